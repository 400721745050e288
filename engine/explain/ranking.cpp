
#include "base/stopping.h"
#include "explain/attribution.h"
#include "trace/range_kinds.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

Fixes fixesOf(auto&& findings)
{
    Fixes all;
    for (const Finding& finding : findings)
        all = all | finding.fixes;
    return all;
}

double leastLossIn(const StepsPtr& steps)
{
    return steps ? tolerance::leastStepLoss : tolerance::leastLoss;
}

/// A late rank need only be like the others, so it goes before a change to all that gains about as much. What
/// communication costs is only the most that a change could gain.
void putLateRanksFirst(std::vector<Finding>& findings)
{
    for (auto late = findings.begin(); late != findings.end(); ++late) {
        const auto yields = [lost = late->lost](const Finding& other) {
            return !other.isOfLateRanks && (other.cause == Cause::ExposedCommunication
                                                ? lost * tolerance::muchLonger >= other.lost
                                                : ratio(lost, other.lost) >= tolerance::mostlyHidden);
        };
        if (late->isOfLateRanks)
            std::rotate(std::find_if_not(std::reverse_iterator{late}, findings.rend(), yields).base(), late,
                        late + 1);
    }
}

/// Whether whatever hides either of the two is the other.
bool needNoOthers(const Finding& one, const Finding& other)
{
    return (one.fixes | other.fixes).covers(one.fixesWithNeeds | other.fixesWithNeeds);
}

class Ranker {
public:
    Ranker(const Attribution& attribution, std::stop_token stop)
        : m_attribution(attribution),
          m_stop(std::move(stop)),
          m_replay(attribution.graph()),
          m_unchanged(replayUnchanged(attribution, m_replay, m_stop)),
          m_wall(m_unchanged.unrecorded.value_or(attribution.graph().wall.length())),
          m_leastLoss(std::max(shareOf(m_wall, leastLossIn(attribution.graph().steps)), 1ns))
    {
    }

    Explanation run() &&
    {
        Explanation explanation{.overview = {.unrecorded = m_unchanged.unrecorded},
                                .wall = m_attribution.graph().wall.length(),
                                .replayWall = m_unchanged.recorded,
                                .idle = m_attribution.graph().idle,
                                .leastLoss = leastLossIn(m_attribution.graph().steps)};
        std::vector<Finding> causes;
        for (const Cause cause : CauseSet::all().list()) {
            if (m_attribution.claims().tallyOf(cause).count > 0)
                causes.push_back({.cause = cause, .fixes = ruleOf(cause).hasFix() ? Fixes{cause} : Fixes{}});
        }
        if (explanation.idle > 0ns) {
            if (!fixesOf(causes).empty()) // Otherwise the unchanged replay has just run.
                replay(fixesOf(causes));
            explanation.unexplained = std::min(m_replay.idle(m_stop), explanation.idle);
        }
        price(causes);
        for (const Finding& finding : causes) {
            if (finding.lost >= m_leastLoss && m_attribution.graph().steps &&
                ruleOf(finding.cause).happensOnce())
                explanation.notes.push_back(fmt::format(
                    "These steps still load new code, for {:.0f}% of their time. That fades in a longer run.",
                    100 * ratio(finding.lost, m_wall)));
            else if (finding.lost >= m_leastLoss)
                std::ranges::move(bySite(finding), std::back_inserter(explanation.findings));
        }
        std::vector<Finding>& findings = explanation.findings;
        shareGainsOfLateRanks(findings);
        std::ranges::stable_sort(findings, std::greater{}, &Finding::lost);
        joinByLine(findings);
        for (Finding& finding : findings) {
            RankSpread spread = spreadOf(finding, m_attribution);
            finding.ranks = std::move(spread.late);
            finding.isOfLateRanks = spread.isOfLateRanks;
        }
        putWaitsBeforeOwnWork(findings);
        putLateRanksFirst(findings);
        for (Finding& finding : findings) {
            throwIfStopped(m_stop);
            describe(finding, m_attribution);
        }
        auto predictable =
            findings | std::views::filter([](const Finding& one) { return one.predictedWall.has_value(); });
        if (std::ranges::distance(predictable) > 1)
            explanation.predictedWallWithAll = predicted(fixesOf(predictable));
        if (m_powerStretch > 1 && !findings.empty())
            explanation.notes.push_back(fmt::format(
                "With less idle time the GPU would reach its power limit and lower its clocks, so the "
                "predictions take its kernels to be up to {:.0f}% longer.",
                100 * (m_powerStretch - 1)));
        return explanation;
    }

private:
    const Rule& ruleOf(Cause cause) const { return m_attribution.rule(cause); }

    Duration replay(const Fixes& fixes)
    {
        m_attribution.applyFixes(fixes, m_replay, m_stop);
        m_replay.leaveOutRecorder(m_stop);
        const Duration unseen = unseenWaits(m_attribution.graph().wall.length(), m_unchanged.recorded);
        m_walls.emplace_back(fixes, m_replay.run(m_stop) + unseen);
        m_powerStretch = std::max(m_powerStretch, m_replay.powerStretch());
        return m_walls.back().second;
    }
    Duration predicted(const Fixes& fixes)
    {
        const auto known = std::ranges::find(m_walls, fixes, &std::pair<Fixes, Duration>::first);
        return known == m_walls.end() ? replay(fixes) : known->second;
    }

    void predict(Finding& finding)
    {
        finding.predictedWall = predicted(finding.fixes);
        finding.lost = std::max(m_wall - *finding.predictedWall, 0ns);
    }

    /// Gives each cause, at all its sites together, what it costs.
    void price(std::vector<Finding>& causes)
    {
        std::vector<Finding*> serializers;
        for (Finding& finding : causes) {
            if (finding.fixes.empty())
                continue;
            if (m_attribution.claims().tallyOf(finding.cause).total >= m_leastLoss / 4)
                predict(finding);
            if (ruleOf(finding.cause).serializes())
                serializers.push_back(&finding);
        }
        shareJointGains(serializers);
        for (Finding& finding : causes) {
            if (finding.lost < m_leastLoss)
                finding = {.cause = finding.cause,
                           .fixes = {finding.cause},
                           .lost = ruleOf(finding.cause).costWithoutFix()};
        }
    }

    /// Where two things each keep the streams in turn, fixing either alone gains nothing. What fixing them
    /// together gains beyond their own gains is shared evenly among those without which it is not had.
    void shareJointGains(std::span<Finding* const> findings)
    {
        if (findings.size() < 2)
            return;
        const auto pointedAt = std::views::transform([](Finding* finding) -> Finding& { return *finding; });
        const Fixes all = fixesOf(findings | pointedAt);
        Duration joint = m_wall - predicted(all);
        for (const Finding* finding : findings)
            joint -= finding->lost;
        for (Finding* finding : findings) {
            // One whose waits were too short to price may gain much all the same.
            if (joint >= 2 * m_leastLoss && !finding->predictedWall) {
                predict(*finding);
                joint -= finding->lost;
            }
        }
        if (joint < 2 * m_leastLoss)
            return;
        std::vector<Finding*> partners;
        std::ranges::copy_if(findings, std::back_inserter(partners), [&](const Finding* finding) {
            return predicted(all.without(finding->fixes)) - predicted(all) - finding->lost >= m_leastLoss;
        });
        if (partners.size() < 2)
            return;
        const Fixes together = fixesOf(partners | pointedAt);
        // A late rank gains what the others wait for it. The rest is for a change to all of them.
        if (!std::ranges::all_of(partners, &Finding::isOfLateRanks))
            std::erase_if(partners, std::mem_fn(&Finding::isOfLateRanks));
        for (Finding* finding : partners) {
            finding->lost += joint / std::ssize(partners);
            finding->predictedWall = predicted(finding->fixes);
            finding->needs = together.without(finding->fixes).causes();
            finding->fixesWithNeeds = together;
            finding->predictedWallWithNeeds = predicted(together);
        }
    }

    /// A finding for each site that is worth one, and one for the others together.
    std::vector<Finding> bySite(const Finding& whole)
    {
        const std::span<const Site> sites = m_attribution.sites().of(whole.cause);
        if (sites.size() < 2 || sites[1].waited < m_leastLoss / 4 || !whole.predictedWall ||
            !whole.needs.empty())
            return {whole};
        std::vector<Finding> parts;
        for (std::size_t site = 0;
             site < std::min(sites.size(), indexOf(SiteIndex::Rest)) && sites[site].waited >= m_leastLoss / 4;
             ++site) {
            predict(parts.emplace_back(whole.cause, Fixes::at(whole.cause, static_cast<SiteIndex>(site))));
            parts.back().isOfLateRanks = sites[site].isOfLateRanks;
        }
        std::vector<Finding*> sharers;
        std::ranges::transform(parts, std::back_inserter(sharers), [](Finding& part) { return &part; });
        shareJointGains(sharers);
        std::erase_if(parts, [this](const Finding& part) { return part.lost < m_leastLoss; });
        Duration left = whole.lost;
        for (const Finding& part : parts)
            left -= part.lost;
        if (left < m_leastLoss)
            return parts;
        Finding rest{whole.cause, whole.fixes.without(fixesOf(parts))};
        predict(rest);
        // The small sites matter, but only beside the large ones, so all are one finding.
        if (parts.empty() || (rest.lost < m_leastLoss && 2 * left > whole.lost &&
                              std::ranges::none_of(parts, &Finding::isOfLateRanks)))
            return {whole};
        if (rest.lost >= m_leastLoss)
            parts.push_back(rest);
        return parts;
    }

    /// What makes some ranks later than the others, each by itself.
    std::vector<Finding> delaysOfRanks() const
    {
        std::vector<Finding> delays;
        for (const Cause cause : CauseSet::all().list()) {
            const std::span<const Site> sites = m_attribution.sites().of(cause);
            for (std::size_t site = 0; site < std::min(sites.size(), indexOf(SiteIndex::Rest)); ++site) {
                if (sites[site].isOfLateRanks && sites[site].waited >= m_leastLoss)
                    delays.emplace_back(cause, Fixes::at(cause, static_cast<SiteIndex>(site)));
            }
        }
        const auto isNotable = [this](Cause cause) {
            return m_attribution.claims().tallyOf(cause).total >= m_leastLoss;
        };
        if (!isNotable(Cause::SlowRank))
            return delays;
        // A pause that moves from rank to rank has no site of its own.
        if (isNotable(Cause::HostBusy) && std::ranges::count(delays, Cause::HostBusy, &Finding::cause) == 0)
            delays.emplace_back(Cause::HostBusy, Fixes{Cause::HostBusy});
        delays.emplace_back(Cause::SlowRank, Fixes{Cause::SlowRank});
        return delays;
    }

    /// A job waits for its latest rank alone, so what delays one rank hides what delays another.
    void shareGainsOfLateRanks(std::vector<Finding>& findings)
    {
        const auto overlaps = [](const Finding& delay) {
            return [&delay](const Finding& other) { return other.fixes.without(delay.fixes) != other.fixes; };
        };
        std::vector<Finding> delays;
        for (Finding& delay : delaysOfRanks()) {
            if (const auto known = std::ranges::find_if(findings, overlaps(delay)); known != findings.end())
                delay.fixes = known->fixes;
            if (std::ranges::none_of(delays, overlaps(delay)))
                delays.push_back(delay);
        }
        // The sites of one cause have shared theirs.
        if (fixesOf(delays).causes().list().size() < 2)
            return;
        std::vector<Finding*> sharers;
        for (Finding& delay : delays) {
            predict(delay);
            sharers.push_back(&delay);
        }
        shareJointGains(sharers);
        for (const Finding& delay : delays) {
            if (!delay.needs.empty() && delay.lost >= m_leastLoss) {
                std::erase_if(findings, overlaps(delay));
                findings.push_back(delay);
            }
        }
    }

    /// The line that a finding's waits are at, if the trace names it and the finding has no other.
    StringId lineOf(const Finding& finding) const
    {
        const CodePlace place = placeOf(finding, m_attribution);
        const bool isOfCalls =
            ruleOf(finding.cause).joinsOtherCalls() || finding.cause == Cause::RepeatedSetup;
        return place.isLine && isOfCalls && finding.predictedWall &&
                       m_attribution.sites().in(finding.cause, finding.fixes).size() <= 1
                   ? place.name
                   : StringId::Empty;
    }

    /// Several causes under one line take one change. The largest speaks for them.
    void joinByLine(std::vector<Finding>& findings)
    {
        for (auto finding = findings.begin(); finding != findings.end();) {
            const StringId line = lineOf(*finding);
            const auto first = std::ranges::find_if(findings.begin(), finding, [&](const Finding& earlier) {
                return lineOf(earlier) == line && needNoOthers(earlier, *finding);
            });
            // A frame of PyTorch's profiler is a whole function, which may have a line for each.
            if (line == StringId::Empty || first == finding ||
                isFrame(m_attribution.graph().trace->catalog().string(line))) {
                ++finding;
                continue;
            }
            *first = {.cause = first->cause,
                      .fixes = first->fixes | finding->fixes,
                      .isOfLateRanks = first->isOfLateRanks};
            predict(*first);
            finding = findings.erase(finding);
        }
        std::ranges::stable_sort(findings, std::greater{}, &Finding::lost);
    }

    /// The host's own work is presumably needed. Where removing waits would hide most of it behind the GPU's,
    /// or hide much and gain about as much, they come first. Where they would hide it all, it is no finding.
    void putWaitsBeforeOwnWork(std::vector<Finding>& findings)
    {
        constexpr double aboutAsMuch = 0.8;
        const auto isOwnWork = [](const Finding& finding) {
            return (finding.cause == Cause::HostBusy || finding.cause == Cause::LaunchBound) &&
                   !finding.isOfLateRanks; // The other ranks do without it.
        };
        const auto isWait = [this](const Finding& finding) {
            return finding.predictedWall && ruleOf(finding.cause).joinsOtherCalls();
        };
        const Fixes waits = fixesOf(findings | std::views::filter(isWait));
        if (waits.empty())
            return;
        const Fixes ofLateRanks = fixesOf(findings | std::views::filter(&Finding::isOfLateRanks));
        const auto unhidden = [&](const Finding& finding) {
            // What all ranks do may be hidden by a late one, and not by the waits.
            const Fixes ahead = finding.needs.empty() ? waits : waits | ofLateRanks;
            return predicted(ahead) - predicted(ahead | finding.fixes);
        };
        std::erase_if(findings, [&](const Finding& finding) {
            return finding.cause == Cause::HostBusy && isOwnWork(finding) && unhidden(finding) < m_leastLoss;
        });
        for (Finding& finding : findings | std::views::filter(isOwnWork)) {
            const double hidden = 1 - ratio(unhidden(finding), finding.lost);
            const bool gainsAsMuch = ratio(m_wall - predicted(waits), finding.lost) >= aboutAsMuch;
            if (hidden >= (gainsAsMuch ? tolerance::mostlyHidden / 2 : tolerance::mostlyHidden))
                finding.gainAfterWaits = std::max(unhidden(finding), 0ns);
        }
        std::stable_partition(findings.begin(), std::ranges::find_if(findings, isWait) + 1,
                              [](const Finding& finding) { return !finding.gainAfterWaits; });
    }

    const Attribution& m_attribution;
    std::stop_token m_stop;
    Replay m_replay;
    UnchangedReplay m_unchanged;
    Duration m_wall; ///< As Explanation::ownWall().
    Duration m_leastLoss;
    double m_powerStretch = 1; ///< The most in any replay.
    std::vector<std::pair<Fixes, Duration>> m_walls;
};

} // namespace

UnchangedReplay replayUnchanged(const Attribution& attribution, Replay& replay, const std::stop_token& stop)
{
    attribution.applyFixes({}, replay, stop);
    UnchangedReplay times{replay.run(stop)};
    if (replay.leaveOutRecorder(stop))
        times.unrecorded = shareOf(attribution.graph().wall.length(),
                                   std::min(ratio(replay.run(stop), times.recorded), 1.0));
    return times;
}

Explanation rankFindings(const Attribution& attribution, const std::stop_token& stop)
{
    return Ranker{attribution, stop}.run();
}

} // namespace streamscope
