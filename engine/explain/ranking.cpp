#include "base/stopping.h"
#include "explain/attribution.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

class Ranker {
public:
    Ranker(const Attribution& attribution, std::stop_token stop)
        : m_attribution(attribution),
          m_wall(attribution.graph().wall.length()),
          m_leastLoss(std::max(shareOf(m_wall, tolerance::leastLoss), 1ns)),
          m_stop(std::move(stop)),
          m_replay(attribution.graph())
    {
    }

    Explanation run() &&
    {
        Explanation explanation{
            .wall = m_wall, .replayWall = replayed({}), .idle = m_attribution.graph().idle};
        CauseSet fixable;
        CauseSet serializers;
        for (const Cause cause : CauseSet::all().list()) {
            findingOf(cause).cause = cause;
            if (tallyOf(cause).count == 0 || !m_attribution.rule(cause).hasFix())
                continue;
            fixable.insert(cause);
            if (m_attribution.rule(cause).serializes())
                serializers.insert(cause);
        }
        if (explanation.idle > 0ns) {
            if (!fixable.empty()) // Otherwise the unchanged replay has just run.
                replay(fixable);
            explanation.unexplained = std::min(m_replay.idle(m_stop), explanation.idle);
        }
        replayEachFix(fixable);
        shareJointGains(serializers);
        list(explanation);
        return explanation;
    }

private:
    const WaitTally& tallyOf(Cause cause) const { return m_attribution.claims().tallyOf(cause); }
    Finding& findingOf(Cause cause) { return m_findings[indexOf(cause)]; }

    Duration replay(CauseSet fixes)
    {
        m_attribution.applyFixes(fixes, m_replay, m_stop);
        return m_walls.emplace_back(fixes, m_replay.run(m_stop)).second;
    }
    Duration replayed(CauseSet fixes)
    {
        const auto known = std::ranges::find(m_walls, fixes, &std::pair<CauseSet, Duration>::first);
        return known == m_walls.end() ? replay(fixes) : known->second;
    }
    Duration predicted(CauseSet fixes) { return replayed(fixes) + unseenWaits(m_wall, replayed({})); }

    void replayEachFix(CauseSet fixable)
    {
        for (const Cause cause : fixable.list()) {
            if (tallyOf(cause).total >= m_leastLoss / 4) {
                findingOf(cause).predictedWall = predicted({cause});
                findingOf(cause).lost = std::max(m_wall - predicted({cause}), 0ns);
            }
        }
    }

    /// Where two causes each keep the streams in turn, fixing either alone gains nothing. What fixing them
    /// together gains beyond their own gains is shared evenly among those without which it is not had.
    void shareJointGains(CauseSet serializers)
    {
        const std::vector<Cause> causes = serializers.list();
        if (causes.size() < 2)
            return;
        const Duration allFixed = predicted(serializers);
        Duration joint = m_wall - allFixed;
        for (const Cause cause : causes)
            joint -= findingOf(cause).lost;
        if (joint < 2 * m_leastLoss)
            return;
        CauseSet partners;
        for (const Cause cause : causes) {
            if (predicted(serializers.without(cause)) - allFixed - findingOf(cause).lost >= m_leastLoss)
                partners.insert(cause);
        }
        const std::vector<Cause> sharers = partners.list();
        if (sharers.size() < 2)
            return;
        for (const Cause cause : sharers) {
            Finding& finding = findingOf(cause);
            finding.lost += joint / std::ssize(sharers);
            finding.predictedWall = predicted({cause});
            finding.needs = partners.without(cause);
            finding.predictedWallWithNeeds = predicted(partners);
        }
    }

    void list(Explanation& explanation)
    {
        CauseSet fixes;
        for (Finding& finding : m_findings) {
            finding.count = tallyOf(finding.cause).count;
            if (finding.count > 0 && finding.lost < m_leastLoss) {
                finding.predictedWall.reset();
                finding.lost = m_attribution.rule(finding.cause).costWithoutFix();
            }
            if (finding.lost < m_leastLoss)
                continue;
            if (finding.predictedWall)
                fixes.insert(finding.cause);
            throwIfStopped(m_stop);
            describe(finding, m_attribution);
            explanation.findings.push_back(std::move(finding));
        }
        std::ranges::stable_sort(explanation.findings, std::greater{}, &Finding::lost);
        if (fixes.list().size() > 1)
            explanation.predictedWallWithAll = predicted(fixes);
    }

    const Attribution& m_attribution;
    Duration m_wall;
    Duration m_leastLoss;
    std::stop_token m_stop;
    Replay m_replay;
    std::vector<std::pair<CauseSet, Duration>> m_walls;
    std::array<Finding, causeCount> m_findings;
};

} // namespace

Explanation rankCauses(const Attribution& attribution, const std::stop_token& stop)
{
    return Ranker{attribution, stop}.run();
}

} // namespace streamscope
