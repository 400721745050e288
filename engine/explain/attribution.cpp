#include "explain/attribution.h"

#include "base/stopping.h"

namespace streamscope {
namespace {

/// A call that goes with another's adds its time, and is no wait of its own.
void countCall(WaitTally& tally, const Claims& claims, std::span<const std::unique_ptr<Rule>> rules,
               CommandIndex index)
{
    const std::optional<Cause> owner = claims.ownerOfCall(index);
    if (owner && owner == claims.blameOf(index))
        tally.add(rules[indexOf(*owner)]->waitIn(index));
    else if (owner)
        tally.addTime(rules[indexOf(*owner)]->waitIn(index).length);
}

} // namespace

Attribution::Attribution(TracePtr trace, StepsPtr steps, const std::stop_token& stop)
    : m_graph(buildGraph(std::move(trace), std::move(steps), stop)),
      m_claims(*m_graph, stop),
      m_rules(claimAll(stop)),
      m_places(*m_graph, stop),
      m_sites(m_claims, m_rules, m_places, stop)
{
}

std::vector<std::unique_ptr<Rule>> Attribution::claimAll(const std::stop_token& stop)
{
    std::vector<std::unique_ptr<Rule>> rules = makeRules(m_claims);
    CauseSet joiners;
    for (const Cause cause : CauseSet::all().list()) {
        throwIfStopped(stop);
        rules[indexOf(cause)]->claim(m_claims);
        if (rules[indexOf(cause)]->joinsOtherCalls())
            joiners.insert(cause);
    }
    m_claims.joinCalls(joiners);
    for (const auto& rule : rules) {
        throwIfStopped(stop);
        rule->claimRest(m_claims);
    }
    for (const CommandIndex index : m_claims.notableCalls()) {
        throwIfStopped(stop);
        if (const std::optional<Cause> blame = m_claims.blameOf(index))
            countCall(m_claims.tallyOf(*blame), m_claims, rules, index);
    }
    for (const Cause cause : CauseSet::all().list())
        m_claims.tallyOf(cause).close();
    return rules;
}

std::optional<Cause> Attribution::causeOfCall(CommandIndex index) const
{
    const std::optional<Cause> owner = m_claims.ownerOfCall(index);
    return owner && rule(*owner).waitIn(index).length > Duration{} ? owner : std::nullopt;
}

Waits Attribution::waitsOf(Cause cause, const Fixes& fixes) const
{
    Waits waits;
    std::ranges::copy_if(m_claims.callsBlamedOn(cause), std::back_inserter(waits.calls),
                         [&](CommandIndex index) { return fixes.covers(cause, m_sites.ofCall(index)); });
    if (fixes.covers(Fixes{cause})) {
        waits.tally = m_claims.tallyOf(cause);
    } else {
        for (const CommandIndex index : waits.calls)
            countCall(waits.tally, m_claims, m_rules, index);
        for (const auto& [owner, wait] : m_claims.pauses()) {
            if (owner == cause && fixes.covers(cause, m_sites.ofPause(wait.node.index)))
                waits.tally.add(wait);
        }
        waits.tally.close();
    }
    // Beside a long pause, the many that are barely more than dispatch would only muddle the count.
    if (!waits.tally.longest.empty() && waits.tally.longest.front().node.kind == NodeKind::Pause) {
        const Duration least =
            waits.tally.longest.front().length / (tolerance::muchLonger * tolerance::muchLonger);
        waits.notable = std::ranges::count_if(m_claims.pauses(), [&](const auto& pause) {
            return pause.first == cause && pause.second.length >= least &&
                   fixes.covers(cause, m_sites.ofPause(pause.second.node.index));
        });
    } else {
        waits.notable = waits.tally.count;
    }
    return waits;
}

void Attribution::applyFixes(const Fixes& fixes, Replay& replay, const std::stop_token& stop) const
{
    replay.reset(stop);
    for (const CommandIndex index : m_claims.notableCalls()) {
        if (const std::optional<Cause> blame = m_claims.blameOf(index);
            blame && fixes.covers(*blame, m_sites.ofCall(index)))
            rule(m_claims.ownerOfCall(index).value_or(*blame)).fixCall(replay, index);
    }
    for (const auto& [cause, wait] : m_claims.pauses()) {
        if (fixes.covers(cause, m_sites.ofPause(wait.node.index)))
            replay.shortenPause(wait.node.index, wait.length);
    }
    for (const Cause cause : CauseSet::all().list()) {
        throwIfStopped(stop);
        if (fixes.covers(cause, SiteIndex::First))
            rule(cause).fix(replay);
        else
            rule(cause).keep(replay);
    }
}

} // namespace streamscope
