#pragma once

#include "trace/trace_info.h"

namespace streamscope {

/// What blocks take of the SMs, summed over the GPU.
struct Resources {
    std::int64_t blocks = 0;
    std::int64_t threads = 0;
    std::int64_t registers = 0;
    std::int64_t sharedBytes = 0;

    void add(const Resources& each, std::int64_t count);
    /// How many times `each` fits in these.
    std::int64_t timesHolding(const Resources& each) const;
};

enum class Limit : std::uint8_t { Blocks, Threads, Registers, SharedMemory };
constexpr auto namesOf(Limit)
{
    return nameList("block slots", "threads", "registers", "shared memory");
}

/// What one block of a kernel takes, and how many an empty GPU holds.
struct Footprint {
    Resources block;
    std::int64_t blocksThatFit = 0;
    Limit limit = Limit::Blocks; ///< What runs out first.
};

/// With the limits that the source left out taken from the compute capability, where that is known.
DeviceInfo withArchitectureLimits(DeviceInfo device);

Resources capacityOf(const DeviceInfo& device);

/// None where the GPU's size or the block's is unknown.
std::optional<Footprint> footprintOf(const LaunchShape& shape, const DeviceInfo& device);

} // namespace streamscope
