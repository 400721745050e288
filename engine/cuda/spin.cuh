#pragma once

#include "cuda/kernel_arguments.h"

namespace streamscope {

__device__ inline std::uint64_t gpuNow()
{
    std::uint64_t nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

/// Reads of the host's flag take turns on the bus, so if every block made them they would lengthen the
/// kernel.
__device__ inline bool isLookout()
{
    return threadIdx.x == 0 && (blockIdx.x % 128 == 0 || blockIdx.x == gridDim.x - 1);
}

__device__ inline bool stopAsked(StopFlags stop, bool askHost)
{
    if (askHost && *stop.onHost != 0)
        *stop.onDevice = 1;
    return *stop.onDevice != 0;
}

/// Returns at its deadline, or within a millisecond of a stop. False for the latter.
__device__ inline bool spinFor(std::uint64_t nanoseconds, StopFlags stop)
{
    constexpr std::uint64_t betweenLooks = 500'000;
    const std::uint64_t start = gpuNow();
    // A large grid of short blocks would never get to look at the host's flag otherwise.
    if (nanoseconds > 0 && stopAsked(stop, threadIdx.x == 0 && blockIdx.x % 4096 == 4095))
        return false;
    std::uint64_t nextLook = betweenLooks / 2;
    for (std::uint64_t elapsed = 0; elapsed < nanoseconds; elapsed = gpuNow() - start) {
        if (elapsed >= nextLook) {
            if (stopAsked(stop, isLookout()))
                return false;
            nextLook += betweenLooks;
        }
    }
    return true;
}

__device__ inline void leaveNote(const BlockNotes& notes, std::uint64_t start)
{
    const std::uint64_t end = gpuNow();
    std::uint32_t sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    if (const unsigned long long place = atomicAdd(notes.count, 1ULL); place < notes.capacity)
        notes.entries[place] = {start, end, sm, notes.stream, notes.kernel};
}

/// Returns the time for finishBlock(). The first block's start and the last block's end stand for the
/// kernel's, until CUPTI says better.
__device__ inline std::uint64_t beginBlock(const KernelArguments& arguments)
{
    if (arguments.stamp != nullptr && threadIdx.x == 0 && blockIdx.x == 0)
        arguments.stamp->start = gpuNow();
    return arguments.notes.entries != nullptr ? gpuNow() : 0;
}

__device__ inline void finishBlock(const KernelArguments& arguments, std::uint64_t start, bool completed)
{
    __syncthreads(); // Keeps the whole block on its SM for as long as any of it works.
    if (threadIdx.x != 0)
        return;
    if (arguments.notes.entries != nullptr)
        leaveNote(arguments.notes, start);
    if (completed)
        atomicAdd(&arguments.tally->finishedBlocks, 1ULL);
    if (arguments.stamp != nullptr && blockIdx.x == gridDim.x - 1)
        arguments.stamp->end = gpuNow();
}

__device__ inline void spinBlock(const KernelArguments& arguments)
{
    const std::uint64_t start = beginBlock(arguments);
    finishBlock(arguments, start, threadIdx.x == 0 && spinFor(arguments.nanoseconds, arguments.stop));
}

} // namespace streamscope
