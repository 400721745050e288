#pragma once

#include "base/units.h"
#include "trace/swaps.h"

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

/// How the recorder steers libstreamscope_swap.so. Each has a C++ library of its own, so only plain data
/// passes. No function calls CUDA or waits for it.
struct SwapControl {
    static constexpr const char* symbol = "streamscopeSwapControl";

    void (*set)(SwapSet swaps);
    SwapCounts (*countsOf)(Swap swap);
    /// Hands over the oldest that has not been taken. False if there is none.
    bool (*takeLevel)(CacheLevel* level);
};

} // namespace streamscope
