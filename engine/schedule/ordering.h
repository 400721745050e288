#pragma once

#include "schedule/program.h"

#include <set>
#include <span>

namespace streamscope {

struct Dependency {
    WorkIndex work = noIndex;
    LinkKind link = LinkKind::Stream;
    CommandIndex via = noIndex; ///< LinkKind::Event: the call that made the stream wait.
};

/// CUDA's ordering rules: streams, events, the legacy default stream and synchronizes. Tell it of each
/// action in the order in which they happen. Work only ever depends on work issued earlier, so there can be
/// no cycle. A result lasts until the next call.
class Ordering {
public:
    explicit Ordering(const Program& program);

    /// What must end before this work starts.
    std::span<const Dependency> issue(WorkIndex index);
    void recordEvent(const HostCommand& command);
    void waitForEvent(CommandIndex index);
    /// What must end before this command returns.
    std::span<const Dependency> awaitedBy(const HostCommand& command);

    /// The work that entered the same hardware queue just before the work last issued.
    WorkIndex aheadInQueue() const { return m_aheadInQueue; }

private:
    /// All that a stream's next work must follow: its last work, and the frontiers that it has joined since.
    struct Frontier {
        WorkIndex work = noIndex;
        std::uint32_t join = noIndex;
    };

    /// Joins never change, so frontiers share them, and recording or joining one takes constant time.
    struct Join {
        Frontier added;
        std::uint32_t earlier = noIndex;
        CommandIndex via = noIndex;
        LinkKind link = LinkKind::Event;
        bool isRemembered = false; ///< In m_awaited, for some waiter.
        std::uint64_t lastListing = 0;
    };

    struct StreamState {
        Frontier frontier;
        WorkIndex last = noIndex;
        std::uint64_t fenceSeen = 0;
        std::size_t loggedAt = 0; ///< Its latest place in GpuState::log, from 1.
        bool unfenced = false;
        std::size_t listedAt = 0; ///< Where m_result has its work, if it has.
    };

    struct GpuState {
        StreamSlot legacy = noIndex;
        std::uint64_t fence = 0;
        std::vector<StreamSlot> streams;  ///< That were given work.
        std::vector<StreamSlot> unfenced; ///< Blocking streams used since the legacy stream last was.
        // So that a device synchronize need not visit every stream, each thread reads on in a log of the
        // streams that were given work.
        std::vector<StreamSlot> log;
        std::size_t logRead = 0;
        std::vector<std::size_t> logReadBy;
    };

    Frontier& enter(StreamSlot slot);
    void join(Frontier& into, Frontier from, LinkKind link, CommandIndex via = noIndex);
    /// Makes m_result the frontier's work, the latest of each stream. `waiter` is a stream's slot, or a
    /// thread counted on from the last slot. What it has waited for before may be left out.
    void list(Frontier frontier, std::size_t waiter);
    void addToResult(Dependency dependency);

    const Program& m_program;
    std::vector<StreamState> m_streams;
    std::vector<GpuState> m_gpus;
    std::vector<Frontier> m_events;
    std::vector<WorkIndex> m_lastInQueue;
    std::vector<std::uint32_t> m_issueOrder;
    std::uint32_t m_issued = 0;
    WorkIndex m_aheadInQueue = noIndex;
    std::vector<Join> m_joins;
    std::set<std::pair<std::uint32_t, std::size_t>> m_awaited; ///< Joins, with who has waited for them.
    std::uint64_t m_listings = 0;
    std::vector<std::uint32_t> m_listed;
    std::vector<Dependency> m_result;
};

} // namespace streamscope
