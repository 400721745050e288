#pragma once

#include "base/text.h"

#include <algorithm>
#include <array>

namespace streamscope {

/// Whether a kernel moves data between ranks. Such a kernel spends much of its time waiting for the others.
inline bool isCommunicationKernel(std::string_view name)
{
    constexpr auto signs = std::to_array<std::string_view>({
        "ncclDevKernel",
        "ncclKernel",
        "ncclSymDevKernel",
        "ncclSymkDevKernel", // NCCL, and RCCL after it
        "rcclGenericKernel",
        "mscclKernel", // RCCL
        "nvshmemi_",   // NVSHMEM
        "deep_ep::",
        "dpsk::ep::",           // DeepEP
        "cross_device_reduce_", // vLLM and SGLang
        "_shot_all_reduce_kernel",
        "multimem_all_", // PyTorch's symmetric memory
    });
    return name.starts_with("nccl") || name.starts_with("void nccl") ||
           std::ranges::any_of(signs, [name](std::string_view sign) { return contains(name, sign); });
}

} // namespace streamscope
