#pragma once

#include "base/units.h"
#include "trace/swaps.h"

#include <optional>

namespace streamscope {

struct SwapCounts {
    std::uint64_t acted = 0;
    std::uint64_t passedThrough = 0;
};

/// The device memory that the cache has from this time on, lent out or spare.
struct CacheLevel {
    Time time; ///< By monotonicNow().
    int device = 0;
    Bytes held;
};

/// A call that the cache may answer without the driver, so that no profiler hears of it.
struct CachedCall {
    enum class Function : std::uint8_t { MemAlloc, MemAllocHost, MemHostAlloc, MemFree, MemFreeHost };

    Function function = Function::MemAlloc;
    std::size_t size = 0;
    unsigned long long address = 0;
    std::optional<int> status; ///< None as it begins.
};
using CallObserver = void (*)(const CachedCall& call);

/// How the recorder steers libstreamscope_swap.so. Each has a C++ library of its own, so only plain data
/// passes. No function calls CUDA or waits for it.
struct SwapControl {
    static constexpr const char* symbol = "streamscopeSwapControl";

    void (*set)(SwapSet swaps);
    SwapCounts (*countsOf)(Swap swap);
    /// Hands over the oldest that has not been taken. False if there is none.
    bool (*takeLevel)(CacheLevel* level);
    /// It hears of each such call as it begins and as it ends, on the calling thread. Null: nobody does.
    void (*setObserver)(CallObserver observer);
};

} // namespace streamscope
