// What an allocation and its free cost on an idle GPU, under each cache and beside a warm pool.
// usage: LD_PRELOAD=lib/libstreamscope_swap.so bin/bench-swap
#include "record/swap/swap_control.h"

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

using namespace streamscope;

constexpr std::size_t size = (mebibyte * 4).size();

void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

/// The median of nine rounds.
void measure(const char* name, int count, auto once)
{
    std::array<Duration, 9> rounds{};
    for (Duration& round : rounds) {
        check(cudaDeviceSynchronize());
        const Time start = monotonicNow();
        for (int index = 0; index < count; ++index)
            once();
        round = (monotonicNow() - start) / count;
    }
    std::ranges::sort(rounds);
    std::printf("%-50s %8.2f µs\n", name, ratio(rounds[rounds.size() / 2], std::chrono::microseconds{1}));
}

} // namespace

int main()
{
    const auto* swaps = static_cast<const SwapControl*>(dlsym(RTLD_DEFAULT, SwapControl::symbol));
    if (swaps == nullptr) {
        std::fputs("Put libstreamscope_swap.so into LD_PRELOAD.\n", stderr);
        return 2;
    }
    void* block = nullptr;
    const auto allocateAndFree = [&block] {
        check(cudaMalloc(&block, size));
        check(cudaFree(block));
    };
    measure("cudaMalloc and cudaFree", 50, allocateAndFree);
    swaps->set({Swap::Cache});
    measure("under cache, with the free's wait", 5000, allocateAndFree);
    measure("that wait alone: cudaDeviceSynchronize", 5000, [] { check(cudaDeviceSynchronize()); });
    swaps->set({Swap::NoWait});
    measure("under no-wait", 5000, allocateAndFree);

    swaps->set({});
    cudaMemPool_t pool = nullptr;
    cudaStream_t stream = nullptr;
    std::uint64_t keepsEverything = ~std::uint64_t{};
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keepsEverything));
    check(cudaStreamCreate(&stream));
    measure("cudaMallocAsync and cudaFreeAsync, on a warm pool", 5000, [&] {
        check(cudaMallocAsync(&block, size, stream));
        check(cudaFreeAsync(block, stream));
    });
}
