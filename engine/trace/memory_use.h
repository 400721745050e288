#pragma once

#include "trace/coverage.h"
#include "trace/trace.h"

#include <map>

namespace streamscope {

/// One GPU's device memory over time, in bytes.
struct MemoryLevels {
    std::vector<Level> inUse;
    /// With what pools, caches and frameworks keep for the program to use again. Empty where the trace shows
    /// none of those.
    std::vector<Level> held;
};

std::map<DeviceId, MemoryLevels> memoryLevelsOf(const Trace& trace);

struct MemoryOwner {
    std::string site; ///< Empty for all that has none, or was allocated before the trace began.
    Bytes size;
};

struct MemoryPeak {
    Bytes inUse;    ///< The most on any one GPU.
    Bytes held;     ///< Likewise, and no less.
    Bytes capacity; ///< Of the GPU with the most in use. 0: unknown.
    /// Of what was in use there and then, the largest first. Empty where no block has a site.
    std::vector<MemoryOwner> owners;
};

/// None where the trace cannot show allocations, which is not the same as showing that there were none.
std::optional<MemoryPeak> memoryPeakOf(const Trace& trace);

} // namespace streamscope
