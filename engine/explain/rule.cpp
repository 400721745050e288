#include "explain/rule.h"

namespace streamscope {

void Rule::fix(Replay& replay) const
{
    for (const WorkIndex index : m_graph.workIndices()) {
        if (m_claims.ownerOfWork(index) == m_cause)
            replay.release(index);
    }
}

std::size_t Rule::pairsIn(const Waits& waits, CallRole free) const
{
    const auto frees = std::ranges::count(waits.calls, free,
                                          [this](CommandIndex index) { return m_graph.calls[index].role; });
    return frees > 0 ? static_cast<std::size_t>(frees) : waits.notable;
}

std::optional<Wait> Rule::leadingWait(const Waits& waits) const
{
    return waits.tally.longest.empty() ? std::nullopt : std::optional{waits.tally.longest.front()};
}

void Rule::blameLastFrees(Claims& claims, CallRole role) const
{
    std::vector<CommandIndex> leaders(m_graph.program.threadCount, noIndex);
    for (const CommandIndex index : claims.notableCalls()) {
        const CallNode& call = m_graph.calls[index];
        const std::uint32_t thread = m_graph.command(index).thread;
        if (call.role == role && claims.blameOf(index) == m_cause)
            leaders[thread] = claims.leaderOf(index);
        else if (call.role == role && !claims.ownerOfCall(index) && call.edge.from != noIndex &&
                 leaders[thread] != noIndex)
            claims.blame(m_cause, index, leaders[thread]);
    }
}

std::vector<std::unique_ptr<Rule>> makeRules(const Claims& claims)
{
    std::vector<std::unique_ptr<Rule>> rules;
#define STREAMSCOPE_MAKE(Name, id) rules.push_back(make##Name(claims));
    STREAMSCOPE_CAUSES(STREAMSCOPE_MAKE)
#undef STREAMSCOPE_MAKE
    return rules;
}

// Here, so that a program which asks for the snippets links every cause.
std::span<const Snippet* const> allSnippets()
{
    return Snippet::all();
}

} // namespace streamscope
