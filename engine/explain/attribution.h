#pragma once

#include "explain/explanation.h"
#include "explain/rule.h"

namespace streamscope {

/// A trace's graph, with each wait given to its cause. Once made it never changes.
class Attribution {
public:
    /// Throws Cancelled if asked to stop, like all else here that takes `stop`.
    Attribution(TracePtr trace, const std::stop_token& stop);
    Attribution(const Attribution&) = delete;

    const Graph& graph() const { return *m_graph; }
    const Claims& claims() const { return m_claims; }
    const Rule& rule(Cause cause) const { return *m_rules[indexOf(cause)]; }
    /// A call's owner, if it waited at all.
    std::optional<Cause> causeOfCall(CommandIndex index) const;

    /// Makes `replay` the program as it would be with these causes fixed.
    void applyFixes(CauseSet fixes, Replay& replay, const std::stop_token& stop) const;

private:
    std::unique_ptr<const Graph> m_graph;
    Claims m_claims;
    std::vector<std::unique_ptr<Rule>> m_rules;
};

/// Where the unchanged replay is shorter than the trace, it has missed waits, and no fix may claim to remove
/// them. Where it is longer, gains count from the trace's own time.
inline Duration unseenWaits(Duration wall, Duration replayWall)
{
    return std::max(wall - replayWall, Duration{});
}

/// Replays each cause's fix, and ranks the causes by what that gains.
Explanation rankCauses(const Attribution& attribution, const std::stop_token& stop);
/// Fills in a finding's text and confidence from its cause and figures.
void describe(Finding& finding, const Attribution& attribution);
/// What is worth knowing of a trace besides its findings.
std::vector<std::string> notesOn(const Claims& claims);
Lateness latenessOf(const Attribution& attribution, Node node);

} // namespace streamscope
