#include "explain/attribution.h"

#include "base/stopping.h"

namespace streamscope {

Attribution::Attribution(TracePtr trace, const std::stop_token& stop)
    : m_graph(buildGraph(std::move(trace), stop)), m_claims(*m_graph, stop), m_rules(makeRules(m_claims))
{
    CauseSet joiners;
    for (const Cause cause : CauseSet::all().list()) {
        throwIfStopped(stop);
        m_rules[indexOf(cause)]->claim(m_claims);
        if (rule(cause).joinsOtherCalls())
            joiners.insert(cause);
    }
    m_claims.joinCalls(joiners);
    for (const auto& rule : m_rules) {
        throwIfStopped(stop);
        rule->claimRest(m_claims);
    }
    for (const CommandIndex index : m_claims.notableCalls()) {
        throwIfStopped(stop);
        const std::optional<Cause> owner = m_claims.ownerOfCall(index);
        if (owner && owner == m_claims.blameOf(index))
            m_claims.count(*owner, rule(*owner).waitIn(index));
        else if (owner)
            m_claims.addTime(*m_claims.blameOf(index), rule(*owner).waitIn(index).length);
    }
    m_claims.close();
}

std::optional<Cause> Attribution::causeOfCall(CommandIndex index) const
{
    const std::optional<Cause> owner = m_claims.ownerOfCall(index);
    return owner && rule(*owner).waitIn(index).length > Duration{} ? owner : std::nullopt;
}

void Attribution::applyFixes(CauseSet fixes, Replay& replay, const std::stop_token& stop) const
{
    replay.reset(stop);
    for (const CommandIndex index : m_claims.notableCalls()) {
        if (const std::optional<Cause> blame = m_claims.blameOf(index); blame && fixes.contains(*blame))
            rule(m_claims.ownerOfCall(index).value_or(*blame)).fixCall(replay, index);
    }
    for (const Cause cause : CauseSet::all().list()) {
        throwIfStopped(stop);
        if (fixes.contains(cause))
            rule(cause).fix(replay);
        else
            rule(cause).keep(replay);
    }
}

} // namespace streamscope
