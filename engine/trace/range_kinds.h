#pragma once

#include "base/text.h"

// Who made a range, from its name.
namespace streamscope {

/// A library's operation on the user's behalf: "aten::mm", "thrust::sort".
inline bool isOperator(std::string_view name)
{
    return name.starts_with("aten::") || name.starts_with("thrust::") || name.starts_with("cub::") ||
           name.starts_with("c10d::");
}

/// A function that a profiler saw being called: "train.py(12): step" from PyTorch's, "$train.py:12 step" from
/// JAX's.
inline bool isFrame(std::string_view name)
{
    return contains(name, ".py(") || name.starts_with('<') || name.starts_with('$') ||
           name.starts_with("nn.Module: ");
}

/// One of those that is in a source file, and not the framework's own.
inline bool isUserFrame(std::string_view name)
{
    return contains(name, ".py(") && !name.starts_with("torch/") && !name.starts_with("torch\\") &&
           !contains(name, "/torch/") && !contains(name, "\\torch\\");
}

/// What torch.profiler puts around each step.
inline bool isProfilerStep(std::string_view name)
{
    return name.starts_with("ProfilerStep#");
}

/// The name with a # for each number, so that "step 1" and "step 2" are one.
inline std::string seriesName(std::string_view rangeName)
{
    std::string name;
    for (const char letter : rangeName) {
        const bool isNumber = (letter >= '0' && letter <= '9') || letter == '#';
        if (!isNumber || !name.ends_with('#'))
            name += isNumber ? '#' : letter;
    }
    return name;
}

} // namespace streamscope
