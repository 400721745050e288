#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Which frame of a compiled stack is the place that a user would change.
namespace streamscope {

/// "ns::solve" for "void ns::solve<int>(int) [clone .cold]", mangled or not. A lambda goes by the function
/// that holds it.
std::string bareFunctionName(std::string_view symbol);

/// The better site first.
enum class FrameOrigin : std::uint8_t {
    Program,
    Library,  ///< Such as cuBLAS. It is the site only where the stack ends before the program's own frames.
    Plumbing, ///< CUDA itself, a profiler, or what only hands a call on.
};

/// `module` is a file's name without its folder. `source` is empty without debugging information.
FrameOrigin originOfModule(std::string_view module);
FrameOrigin originOfFrame(std::string_view function, std::string_view module, std::string_view source = {});

} // namespace streamscope
