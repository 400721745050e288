#pragma once

#include "causality/building/draft.h"

#include <map>

namespace streamscope {

/// A trace's calls in the order in which they acted, and its work on the host's clock. Nothing here may
/// depend on the order of the trace's records: ties are broken by content.
class CallOrder {
public:
    /// A call, or a piece of work that lacks one, on its way to becoming a command.
    struct Entry {
        Time key; ///< When it acted.
        Interval time;
        SpanId span = SpanId::None;
        SpanId issuer = SpanId::None; ///< The call that its work is linked to: `span`, or one nested in it.
        std::uint32_t thread = 0;
        CallRole role = CallRole::Other;
    };

    /// Reads the graph's trace and wall time, and gives it its streams' and threads' lanes.
    explicit CallOrder(Draft& draft);

    std::span<const Entry> entries() const { return m_entries; }
    std::size_t workCount() const { return m_workCount; }
    StreamSlot slotOf(LaneId lane) const { return lane == LaneId::None ? noIndex : m_slots[indexOf(lane)]; }
    bool isInWall(SpanId id) const
    {
        return m_trace.end(id) >= m_graph.wall.start && m_trace.start(id) <= m_graph.wall.end;
    }
    bool isUsable(SpanId work) const
    {
        return slotOf(m_trace.streamOf(work)) != noIndex && isInWall(work) &&
               (m_issued.empty() || isOfSteps(work));
    }
    std::span<const SpanId> workOf(const Entry& entry) const
    {
        return entry.issuer == SpanId::None ? std::span<const SpanId>{} : m_trace.workOf(entry.issuer);
    }
    Interval onHostClock(SpanId work) const;

private:
    bool isOfSteps(SpanId work) const;
    Interval shifted(SpanId work) const;
    std::vector<LaneId> lanesInOrder(bool streams) const;
    void collectCalls();
    void addThread(LaneId lane, std::vector<SpanId>& calls);
    void alignClocks();
    void orderCalls();
    void placeWorkWithoutCalls();

    Graph& m_graph;
    std::stop_token m_stop;
    const Trace& m_trace;
    std::vector<StreamSlot> m_slots;
    std::vector<Interval> m_issued; ///< For each lane, when it issued the steps. Empty without steps.
    std::vector<Entry> m_entries;
    std::vector<bool> m_hasEntry; ///< For each span: a call whose work an entry issues.
    std::map<ProcessId, Duration> m_shifts;
    std::size_t m_workCount = 0;
};

} // namespace streamscope
