#pragma once

#include "base/units.h"

#include <cuda_runtime_api.h>

#include <string_view>

namespace streamscope {

[[noreturn]] void throwCudaError(cudaError_t error, std::string_view call, Bytes requested);

/// Throws GpuError, which names the call and, where there is one, the cure.
inline void check(cudaError_t error, std::string_view call, Bytes requested = {})
{
    if (error != cudaSuccess)
        throwCudaError(error, call, requested);
}

/// For destructors: says so on standard error, unless the stack is already unwinding for a failure.
void checkQuietly(cudaError_t error, std::string_view call) noexcept;

} // namespace streamscope
