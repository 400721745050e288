#pragma once

#include "base/enum_names.h"

#include <initializer_list>
#include <vector>

namespace streamscope {

/// What can hold work up. docs/causes.md describes each.
enum class Cause : std::uint8_t {
    HostSync,
    DeviceFree,
    HostAlloc,
    PoolRelease,
    PageableCopy,
    DefaultStream,
    EventWait,
    HostCallback,
    LazyLoading,
    LaunchBlocking,
    LaunchBound,
    LaunchQueueFull,
    HardwareQueue,
    CopyEngine,
    GpuFull,
    BlockingCall,
    HostBusy,
};
constexpr auto namesOf(Cause)
{
    return nameList("host-sync", "device-free", "host-alloc", "pool-release", "pageable-copy",
                    "default-stream", "event-wait", "host-callback", "lazy-loading", "launch-blocking",
                    "launch-bound", "launch-queue-full", "hardware-queue", "copy-engine", "gpu-full",
                    "blocking-call", "host-busy");
}
inline constexpr std::size_t causeCount = enumNames<Cause>.size();

class CauseSet {
public:
    constexpr CauseSet() = default;
    constexpr CauseSet(std::initializer_list<Cause> causes)
    {
        for (const Cause cause : causes)
            insert(cause);
    }

    constexpr void insert(Cause cause) { m_bits |= bit(cause); }
    constexpr bool contains(Cause cause) const { return (m_bits & bit(cause)) != 0; }
    constexpr bool empty() const { return m_bits == 0; }
    constexpr CauseSet without(Cause cause) const { return fromBits(m_bits & ~bit(cause)); }

    /// In the order of the enumeration.
    std::vector<Cause> list() const
    {
        std::vector<Cause> causes;
        for (std::size_t index = 0; index < causeCount; ++index) {
            if (contains(static_cast<Cause>(index)))
                causes.push_back(static_cast<Cause>(index));
        }
        return causes;
    }

    friend constexpr CauseSet operator|(CauseSet a, CauseSet b) { return fromBits(a.m_bits | b.m_bits); }
    friend constexpr CauseSet operator&(CauseSet a, CauseSet b) { return fromBits(a.m_bits & b.m_bits); }
    friend constexpr bool operator==(CauseSet, CauseSet) = default;

private:
    static constexpr std::uint32_t bit(Cause cause) { return 1U << static_cast<unsigned>(cause); }
    static constexpr CauseSet fromBits(std::uint32_t bits)
    {
        CauseSet set;
        set.m_bits = bits;
        return set;
    }

    std::uint32_t m_bits = 0;
};

} // namespace streamscope
