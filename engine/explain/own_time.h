#pragma once

#include "causality/graph.h"
#include "trace/coverage.h"

namespace streamscope {

/// Tells a rank's own host time from that in which its GPU waits for other ranks. A rank that is on time has
/// long calls too, in each that waits for its collectives.
class OwnTime {
public:
    /// The graph has ranks that meet.
    explicit OwnTime(const Graph& graph) : m_graph(graph)
    {
        std::map<std::uint32_t, std::vector<Interval>> waits;
        for (const TransferNode& node : graph.transfers)
            waits[node.transfer.member].push_back({graph.work[node.work].time.start, node.released});
        for (const auto& [member, own] : waits) {
            m_members.emplace(graph.ranks->job->members[member].process, member);
            m_waiting.emplace(member, Coverage{own});
        }
    }

    /// The member of the job that made a call, or noIndex.
    std::uint32_t memberOf(CommandIndex call) const
    {
        const auto found = m_members.find(m_graph.processOf(call));
        return found == m_members.end() ? noIndex : found->second;
    }
    /// Those that make calls.
    auto members() const { return m_members | std::views::values; }

    /// Of a wait of some `length` in a member's call, or in the pause before it.
    Duration in(Node node, Duration length) const
    {
        const Interval time = node.kind == NodeKind::Call ? m_graph.calls[node.index].time
                                                          : m_graph.pauseBefore(node.index).time;
        const std::uint32_t member = memberOf(node.index);
        const RankTime& own = m_graph.ranks->members[member];
        // Waiting beside the rank's own kernels holds its host no longer than they do.
        const double exposed = 1 - ratio(own.waitingBesideCompute, own.waiting + own.waitingBesideCompute);
        return std::clamp(time.length() - shareOf(m_waiting.at(member).within(time), exposed), {},
                          std::max(length, {}));
    }

private:
    const Graph& m_graph;
    std::map<ProcessId, std::uint32_t> m_members;
    std::map<std::uint32_t, Coverage> m_waiting;
};

} // namespace streamscope
