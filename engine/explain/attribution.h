#pragma once

#include "explain/explanation.h"
#include "explain/sites.h"

namespace streamscope {

/// A trace's graph, with each wait given to its cause and its site. Once made it never changes.
class Attribution {
public:
    /// Of the steady steps, or without those of the whole trace. Throws Cancelled if asked to stop, like all
    /// else here that takes `stop`.
    Attribution(TracePtr trace, StepsPtr steps, const std::stop_token& stop);
    Attribution(const Attribution&) = delete;

    const Graph& graph() const { return *m_graph; }
    const Claims& claims() const { return m_claims; }
    const Places& places() const { return m_places; }
    const Sites& sites() const { return m_sites; }
    const Rule& rule(Cause cause) const { return *m_rules[indexOf(cause)]; }
    /// A call's owner, if it waited at all.
    std::optional<Cause> causeOfCall(CommandIndex index) const;
    /// Those of a cause's waits that these fixes do away with.
    Waits waitsOf(Cause cause, const Fixes& fixes) const;

    /// Makes `replay` the program as it would be with these fixes.
    void applyFixes(const Fixes& fixes, Replay& replay, const std::stop_token& stop) const;

private:
    std::vector<std::unique_ptr<Rule>> claimAll(const std::stop_token& stop);

    std::unique_ptr<const Graph> m_graph;
    Claims m_claims;
    std::vector<std::unique_ptr<Rule>> m_rules;
    Places m_places;
    Sites m_sites;
};

/// Where the unchanged replay is shorter than the trace, it has missed waits, and no fix may claim to remove
/// them. Where it is longer, gains count from the trace's own time.
inline Duration unseenWaits(Duration wall, Duration replayWall)
{
    return std::max(wall - replayWall, Duration{});
}

struct UnchangedReplay {
    Duration recorded{};
    std::optional<Duration> unrecorded; ///< As in Overview.
};
UnchangedReplay replayUnchanged(const Attribution& attribution, Replay& replay, const std::stop_token& stop);

/// Replays each fix, and ranks the findings by what that gains.
Explanation rankFindings(const Attribution& attribution, const std::stop_token& stop);
/// Where a finding's waits are, or most of them. Empty where they have no place in common.
CodePlace placeOf(const Finding& finding, const Attribution& attribution);
/// How a finding's waits are spread over a job.
struct RankSpread {
    std::vector<Rank> late; ///< As Finding::ranks.
    bool isOfLateRanks = false;
    std::size_t sharers = 1; ///< How many ranks have them in one step.
};
RankSpread spreadOf(const Finding& finding, const Attribution& attribution);
/// Fills in a finding's count, site, text and confidence from its fixes and figures.
void describe(Finding& finding, const Attribution& attribution);
/// What is worth knowing of a trace besides its findings.
std::vector<std::string> notesOn(const Claims& claims);
/// As Explanation::unexplainedHint.
std::string hintAtUnexplained(const Claims& claims, Duration unexplained);
Lateness latenessOf(const Attribution& attribution, Node node);

} // namespace streamscope
