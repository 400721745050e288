#pragma once

#include "trace/trace_info.h"

#include <array>

namespace streamscope {

enum class Limit : std::uint8_t { Blocks, Threads, Registers, SharedMemory };
constexpr auto namesOf(Limit)
{
    return nameList("block slots", "threads", "registers", "shared memory");
}

/// What blocks take of the SMs, summed over the GPU.
struct Resources {
    std::int64_t blocks = 0;
    std::int64_t threads = 0;
    std::int64_t registers = 0;
    std::int64_t sharedBytes = 0;

    std::int64_t of(Limit limit) const
    {
        return std::array{blocks, threads, registers, sharedBytes}[indexOf(limit)];
    }
    void add(const Resources& each, std::int64_t count)
    {
        blocks += each.blocks * count;
        threads += each.threads * count;
        registers += each.registers * count;
        sharedBytes += each.sharedBytes * count;
    }
    /// How many times `each` fits in these, up to `most`.
    std::int64_t timesHolding(const Resources& each, std::int64_t most) const
    {
        // Most kernels fit, and finding that out takes no division.
        const auto limit = [&most](std::int64_t available, std::int64_t taken) {
            if (taken > 0 && taken * most > available)
                most = std::max<std::int64_t>(available, 0) / taken;
        };
        limit(threads, each.threads);
        limit(blocks, each.blocks);
        limit(registers, each.registers);
        limit(sharedBytes, each.sharedBytes);
        return most;
    }
};

/// What one block of a kernel takes, and how many an empty GPU holds.
struct Footprint {
    Resources block;
    std::int64_t blocksThatFit = 0;
    Limit limit = Limit::Blocks; ///< What runs out first.
    std::int64_t leftOver = 0;   ///< How much of that an SM full of these blocks still has.

    std::int64_t wavesOf(std::int64_t blocks) const { return (blocks + blocksThatFit - 1) / blocksThatFit; }
};

/// With the limits that the source left out taken from the compute capability, where that is known.
DeviceInfo withArchitectureLimits(DeviceInfo device);

Resources capacityOf(const DeviceInfo& device);

/// None where the GPU's size or the block's is unknown.
std::optional<Footprint> footprintOf(const LaunchShape& shape, const DeviceInfo& device);

} // namespace streamscope
