#pragma once

#include "base/enum_names.h"

#include <initializer_list>
#include <vector>

namespace streamscope {

// What can hold work up: each has a file in causes/ and a row in docs/causes.md. Where two could claim a
// wait, the earlier gets it.
#define STREAMSCOPE_CAUSES(CAUSE)                                                                            \
    CAUSE(RepeatedSetup, "repeated-setup")                                                                   \
    CAUSE(HostCallback, "host-callback")                                                                     \
    CAUSE(LaunchQueueFull, "launch-queue-full")                                                              \
    CAUSE(HostSync, "host-sync")                                                                             \
    CAUSE(DeviceFree, "device-free")                                                                         \
    CAUSE(HostAlloc, "host-alloc")                                                                           \
    CAUSE(PageableCopy, "pageable-copy")                                                                     \
    CAUSE(LaunchBlocking, "launch-blocking")                                                                 \
    CAUSE(LazyLoading, "lazy-loading")                                                                       \
    CAUSE(PoolRelease, "pool-release")                                                                       \
    CAUSE(BlockingCall, "blocking-call")                                                                     \
    CAUSE(EventWait, "event-wait")                                                                           \
    CAUSE(DefaultStream, "default-stream")                                                                   \
    CAUSE(HardwareQueue, "hardware-queue")                                                                   \
    CAUSE(CopyEngine, "copy-engine")                                                                         \
    CAUSE(OneStream, "one-stream")                                                                           \
    CAUSE(GpuFull, "gpu-full")                                                                               \
    CAUSE(SlowRank, "slow-rank")                                                                             \
    CAUSE(ExposedCommunication, "exposed-communication")                                                     \
    CAUSE(HostBusy, "host-busy")                                                                             \
    CAUSE(LaunchBound, "launch-bound")

#define STREAMSCOPE_ENUMERATOR(Name, id) Name,
enum class Cause : std::uint8_t { STREAMSCOPE_CAUSES(STREAMSCOPE_ENUMERATOR) };
#undef STREAMSCOPE_ENUMERATOR

constexpr auto namesOf(Cause)
{
#define STREAMSCOPE_ID(Name, id) id,
    return std::to_array<std::string_view>({STREAMSCOPE_CAUSES(STREAMSCOPE_ID)});
#undef STREAMSCOPE_ID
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

    static constexpr CauseSet all() { return fromBits((1U << causeCount) - 1); }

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

    std::vector<std::string_view> names() const
    {
        std::vector<std::string_view> names;
        for (const Cause cause : list())
            names.push_back(nameOf(cause));
        return names;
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
