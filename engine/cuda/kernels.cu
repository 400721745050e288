#include "cuda/kernels.h"
#include "cuda/spin.cuh"
#include "first_use_image.h"

#include <utility>

namespace streamscope {
namespace {

/// A grid-stride loop that can be stopped. False if it was.
template <typename Action>
__device__ bool forEachElement(const KernelArguments& arguments, Action action)
{
    constexpr std::uint64_t stridesBetweenLooks = 4096;
    const std::uint64_t stride = std::uint64_t{gridDim.x} * blockDim.x;
    std::uint64_t index = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    while (true) {
        const std::uint64_t limit = min(arguments.count, index + stride * stridesBetweenLooks);
#pragma unroll 4
        for (; index < limit; index += stride)
            action(index);
        if (index >= arguments.count)
            return true;
        if (stopAsked(arguments.stop, isLookout()))
            return false;
    }
}

__device__ bool write(const KernelArguments& arguments, Pattern pattern)
{
    return forEachElement(arguments, [&](std::uint64_t index) { arguments.data[index] = pattern.at(index); });
}

__device__ bool compare(const KernelArguments& arguments, Pattern pattern)
{
    unsigned wrong = 0;
    const bool completed = forEachElement(arguments, [&](std::uint64_t index) {
        wrong += __ldcg(arguments.data + index) != pattern.at(index);
    });
    if (wrong != 0)
        atomicAdd(&arguments.tally->wrongElements, static_cast<unsigned long long>(wrong));
    return completed;
}

template <int copy>
__global__ void spin(KernelArguments arguments)
{
    spinBlock(arguments);
}

__global__ void bareSpin(KernelArguments arguments)
{
    if (threadIdx.x == 0 && arguments.nanoseconds > 0)
        spinFor(arguments.nanoseconds, arguments.stop);
    __syncthreads();
}

template <int copy>
__global__ void rewrite(KernelArguments arguments)
{
    const std::uint64_t start = beginBlock(arguments);
    const Pattern ramp{arguments.pattern.constant, arguments.pattern.linear};
    finishBlock(arguments, start,
                !stopAsked(arguments.stop, false) && write(arguments, ramp) && compare(arguments, ramp));
}

template <int copy>
__global__ void fill(KernelArguments arguments)
{
    const std::uint64_t start = beginBlock(arguments);
    finishBlock(arguments, start, write(arguments, {arguments.pattern.constant}));
}

__global__ void writePattern(KernelArguments arguments)
{
    write(arguments, arguments.pattern);
}

__global__ void comparePattern(KernelArguments arguments)
{
    compare(arguments, arguments.pattern);
}

const void* addressOf(void (*kernel)(KernelArguments))
{
    return reinterpret_cast<const void*>(kernel);
}

template <int... copies>
std::array<StepKernels, kernelCopies> kernelsOf(std::integer_sequence<int, copies...>)
{
    return {StepKernels{addressOf(spin<copies>), addressOf(rewrite<copies>), addressOf(fill<copies>)}...};
}

} // namespace

const std::array<StepKernels, kernelCopies> stepKernels =
    kernelsOf(std::make_integer_sequence<int, kernelCopies>{});
const void* const bareSpinKernel = addressOf(bareSpin);
const void* const writePatternKernel = addressOf(writePattern);
const void* const comparePatternKernel = addressOf(comparePattern);

const void* firstUseImage()
{
    return firstUseFatbin;
}

} // namespace streamscope
