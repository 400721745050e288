#include "cuda/spin.cuh"
#include "cuda/thrust_steps.h"

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace streamscope {
namespace {

struct ScratchAllocator {
    using value_type = char;
    ScratchSource* source;

    char* allocate(std::ptrdiff_t size)
    {
        return static_cast<char*>(source->lend(static_cast<std::size_t>(size)));
    }
    void deallocate(char* data, std::size_t) { source->takeBack(data); }
};

struct SlowIncrement {
    std::uint64_t nanoseconds;
    StopFlags stop;

    __device__ std::uint32_t operator()(std::uint32_t value) const
    {
        spinFor(nanoseconds, stop);
        return value + 1;
    }
};

template <typename Algorithm>
auto withPolicy(const ThrustCall& call, Algorithm algorithm)
{
    if (call.synchronizes)
        return algorithm(thrust::cuda::par.on(call.stream));
    return algorithm(thrust::cuda::par_nosync.on(call.stream));
}

template <typename Algorithm>
auto withPolicyAndScratch(const ThrustCall& call, Algorithm algorithm)
{
    if (call.scratch == nullptr)
        return withPolicy(call, algorithm);
    ScratchAllocator allocator{call.scratch};
    if (call.synchronizes)
        return algorithm(thrust::cuda::par(allocator).on(call.stream));
    return algorithm(thrust::cuda::par_nosync(allocator).on(call.stream));
}

} // namespace

void thrustFill(const ThrustCall& call, std::uint32_t value)
{
    withPolicy(call,
               [&](const auto& policy) { thrust::fill(policy, call.data, call.data + call.count, value); });
}

void thrustTransform(const ThrustCall& call, std::uint64_t nanoseconds, StopFlags stop)
{
    withPolicy(call, [&](const auto& policy) {
        thrust::transform(policy, call.data, call.data + call.count, call.data,
                          SlowIncrement{nanoseconds, stop});
    });
}

void thrustSort(const ThrustCall& call)
{
    withPolicyAndScratch(
        call, [&](const auto& policy) { thrust::sort(policy, call.data, call.data + call.count); });
}

std::uint32_t thrustReduce(const ThrustCall& call)
{
    return withPolicyAndScratch(
        call, [&](const auto& policy) { return thrust::reduce(policy, call.data, call.data + call.count); });
}

void thrustInclusiveScan(const ThrustCall& call, std::uint32_t* output)
{
    withPolicyAndScratch(call, [&](const auto& policy) {
        thrust::inclusive_scan(policy, call.data, call.data + call.count, output);
    });
}

std::size_t thrustDeviceVector(std::size_t count, bool countNonZero)
{
    const thrust::device_vector<std::uint32_t> vector(count);
    if (!countNonZero)
        return 0;
    std::vector<std::uint32_t> tail(std::min<std::size_t>(count, 1U << 20U));
    thrust::copy(vector.end() - static_cast<std::ptrdiff_t>(tail.size()), vector.end(), tail.begin());
    return tail.size() - static_cast<std::size_t>(std::count(tail.begin(), tail.end(), 0U));
}

} // namespace streamscope
