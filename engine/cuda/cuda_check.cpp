#include "cuda/cuda_check.h"

#include "base/errors.h"
#include "base/quantities.h"

#include <fmt/format.h>

#include <cstdio>

namespace streamscope {

void throwCudaError(cudaError_t error, std::string_view call, Bytes requested)
{
    if (error == cudaErrorMemoryAllocation) {
        const std::string amount = requested > Bytes{} ? " of " + formatBytes(requested) : "";
        std::size_t free = 0;
        std::size_t total = 0;
        std::string state;
        if (call.find("Host") == std::string_view::npos && cudaMemGetInfo(&free, &total) == cudaSuccess)
            state = fmt::format(", with {} of the GPU's {} free", formatBytes(bytesOf(free)),
                                formatBytes(bytesOf(total)));
        throw GpuError(
            fmt::format("Too little memory: {}{} failed{}. Lower buffer_size, streams or iterations.", call,
                        amount, state));
    }
    const bool lacksCode =
        error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion;
    throw GpuError(
        fmt::format("{} failed: {} ({}).{}", call, cudaGetErrorString(error), cudaGetErrorName(error),
                    lacksCode ? " This build has no code for this GPU: build again on its machine, or with "
                                "CUDAARCHS set to its architecture."
                              : ""));
}

void checkQuietly(cudaError_t error, std::string_view call) noexcept
{
    if (error != cudaSuccess && std::uncaught_exceptions() == 0)
        std::fprintf(stderr, "%.*s failed: %s\n", static_cast<int>(call.size()), call.data(),
                     cudaGetErrorString(error));
}

} // namespace streamscope
