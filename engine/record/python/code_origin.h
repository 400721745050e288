#pragma once

#include "trace/stacks.h"

// What a Python function's file says about it.
namespace streamscope {

/// A stack is shown by its frames of the first of these that it has.
enum class CodeOrigin : std::uint8_t {
    User,
    Library,
    Command,   ///< `python -c`, with which multiprocessing starts its workers too, and exec() of a string.
    Framework, ///< What stands between any program and CUDA, and the code that it generates.
    Python,    ///< The standard library, and the scripts with which pip starts a package.
    Hidden,    ///< It has no file.
};

struct CodeRole {
    CodeOrigin origin = CodeOrigin::Hidden;
    HostActivity activity = HostActivity::Unknown;
    bool runsBackward = false; ///< It waits while autograd's threads work.
    bool idles = false;        ///< As the innermost frame, it waits for another Python thread or for input.
    bool startsThread = false;
    /// A wait in it is its author's choice, unlike that in torch.cuda.synchronize(), which is its caller's.
    bool waitsUnasked = false;
};

CodeRole roleOf(std::string_view file, std::string_view function);

} // namespace streamscope
