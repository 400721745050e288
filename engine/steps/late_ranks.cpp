#include "steps/late_ranks.h"

#include "base/quantile.h"
#include "base/stopping.h"
#include "ranks/outliers.h"
#include "ranks/rank_tolerances.h"

#include <numeric>

namespace streamscope {
namespace {

/// Half of how far apart a collective's kernels usually end, which is milliseconds where ranks take turns on
/// a GPU. A rank that is behind by less in a step is not late.
Duration noiseOf(const Job& job)
{
    std::vector<Duration> spreads;
    for (const Collective& collective : job.collectives) {
        if (!job.kindOf(collective.last).needsEveryRank())
            continue;
        const auto [first, last] = std::ranges::minmax(
            job.partsOf(collective), {}, [&job](TransferRef part) { return job[part].time.end; });
        spreads.push_back(job[last].time.end - job[first].time.end);
    }
    return quantileOf(spreads, 0.5) / 2;
}

class LateRankFinder {
public:
    LateRankFinder(RankTimes& times, std::span<const Interval> steps,
                   std::vector<std::vector<Duration>> exposed, std::stop_token stop)
        : m_times(times),
          m_members(times.members),
          m_steps(steps),
          m_exposed(std::move(exposed)),
          m_stop(std::move(stop)),
          m_noise(noiseOf(*times.job))
    {
        std::map<std::uint32_t, Circle> circles;
        for (std::uint32_t member = 0; member < m_members.size(); ++member)
            circles[m_members[member].circle].push_back(member);
        for (Circle& circle : circles | std::views::values) {
            if (circle.size() > 1)
                m_circles.push_back(std::move(circle));
        }
    }

    void run()
    {
        std::ranges::for_each(m_circles, [this](const Circle& circle) { fillInUnrecorded(circle); });
        m_times.late = lateThroughout(judgeSteps());
        for (const std::uint32_t member : m_times.late)
            m_members[member].isLate = true;
        if (m_times.late.size() > 1)
            judgeSteps(); // Now against those that are on time.
        std::ranges::for_each(m_circles, [this](const Circle& circle) { compareCompute(circle); });
    }

private:
    using Circle = std::vector<std::uint32_t>;

    /// Of the members that `counts`.
    static Duration medianOf(const Circle& circle, auto counts, auto timeOf)
    {
        std::vector<Duration> times;
        std::ranges::transform(circle | std::views::filter(counts), std::back_inserter(times), timeOf);
        return quantileOf(times, 0.5);
    }

    /// Where a file says nothing, its rank is taken to be like most.
    void fillInUnrecorded(const Circle& circle)
    {
        for (std::size_t step = 0; step < m_steps.size(); ++step) {
            const auto unrecorded = [&](std::uint32_t member) {
                return m_steps[step].length() - m_members[member].recordedIn(m_steps[step]);
            };
            const auto isRecorded = [&](std::uint32_t member) { return unrecorded(member) == Duration{}; };
            if (std::ranges::all_of(circle, isRecorded))
                continue;
            const Duration usual =
                medianOf(circle, isRecorded, [&](std::uint32_t member) { return m_exposed[member][step]; });
            for (const std::uint32_t member : circle) {
                Duration& own = m_exposed[member][step];
                own += std::clamp(usual - own, {}, unrecorded(member));
            }
        }
    }

    /// A rank can also have less to send than the others, which keeps nobody waiting.
    bool keepOthersWaiting(const Outliers& outliers) const
    {
        const auto wasLast = [this](std::uint32_t member) { return m_members[member].lastArrivals > 0; };
        return std::ranges::any_of(outliers.members, wasLast) &&
               m_members[outliers.members.front()].lateness >= outliers.lead / 2;
    }

    /// Adds a step's lateness to a circle's members, and returns those that kept the others waiting.
    Outliers judge(const Circle& circle, std::span<const Duration> exposed, Duration whole)
    {
        const Duration usual = medianOf(
            circle, [this](std::uint32_t member) { return !m_members[member].isLate; },
            [exposed](std::uint32_t member) { return exposed[member]; });
        Outliers known;
        for (const std::uint32_t member : circle) {
            const Duration lead = usual - exposed[member];
            m_members[member].lateness += lead > m_noise ? lead : Duration{};
            if (!m_members[member].isLate || ratio(lead, whole) < tolerance::leastStepLoss)
                continue;
            known.members.push_back(member);
            if (lead > known.lead) {
                known.lead = lead;
                std::swap(known.members.front(), known.members.back());
            }
        }
        Outliers found = fewOutliersOf(circle, exposed, whole);
        if (!keepOthersWaiting(found))
            found.members.clear();
        const bool isAnother = !found.members.empty() && !m_members[found.members.front()].isLate;
        return known.members.empty() || isAnother ? found : known;
    }

    /// Returns the lead of each step's latest member, summed.
    Duration judgeSteps()
    {
        m_times.lateInSteps.assign(m_steps.size(), noIndex);
        m_times.lost = {};
        for (RankTime& member : m_members) {
            member.lateness = {};
            member.lateSteps = 0;
        }
        std::vector<Duration> exposed(m_exposed.size());
        Duration leads{};
        for (std::size_t step = 0; step < m_steps.size(); ++step) {
            throwIfStopped(m_stop);
            std::ranges::transform(m_exposed, exposed.begin(), [step](const auto& own) { return own[step]; });
            Outliers latest;
            for (const Circle& circle : m_circles) {
                Outliers found = judge(circle, exposed, m_steps[step].length());
                if (found.lead <= m_noise)
                    found.members.clear();
                for (const std::uint32_t member : found.members)
                    ++m_members[member].lateSteps;
                if (found.lead > latest.lead)
                    latest = std::move(found);
            }
            leads += latest.lead;
            if (!latest.members.empty()) {
                m_times.lateInSteps[step] = latest.members.front();
                m_times.lost += latest.lead;
            }
        }
        return leads;
    }

    /// Where most are late the median rank is too, and lateness against it shows nothing. The few must wait.
    bool keepTheFewWaiting(const Circle& circle, Outliers outliers) const
    {
        std::ranges::sort(outliers.members);
        const auto isLate = [&](std::uint32_t member) {
            return std::ranges::binary_search(outliers.members, member);
        };
        const auto waitingOf = [this](std::uint32_t member) { return m_members[member].waiting; };
        const Duration longer =
            medianOf(circle, std::not_fn(isLate), waitingOf) - medianOf(circle, isLate, waitingOf);
        return longer >= outliers.lead / 2 && longer / std::ssize(m_steps) > m_noise;
    }

    std::vector<std::uint32_t> lateThroughout(Duration leads) const
    {
        std::vector<Duration> exposed(m_exposed.size());
        std::ranges::transform(m_exposed, exposed.begin(),
                               [](const auto& own) { return std::reduce(own.begin(), own.end()); });
        std::vector<Outliers> ofCircles;
        for (const Circle& circle : m_circles) {
            Outliers found = outliersOf(circle, exposed, m_times.wall.length());
            const bool areMost = 2 * found.members.size() > circle.size();
            // Ranks that take turns at being late each have only a part of the steps' leads.
            if (ratio(found.lead, leads) >= tolerance::mostlyOneRank &&
                (areMost ? keepTheFewWaiting(circle, found) : keepOthersWaiting(found)))
                ofCircles.push_back(std::move(found));
        }
        std::ranges::stable_sort(ofCircles, std::greater{}, &Outliers::lead);
        std::vector<std::uint32_t> late;
        for (const Outliers& found : ofCircles)
            late.insert(late.end(), found.members.begin(), found.members.end());
        return late;
    }

    void compareCompute(const Circle& circle)
    {
        const auto isOrdinary = [this](std::uint32_t member) { return m_times.isOrdinary(member); };
        if (std::ranges::none_of(circle, isOrdinary))
            return;
        const Duration usual =
            medianOf(circle, isOrdinary, [this](std::uint32_t member) { return m_members[member].compute; });
        for (const std::uint32_t member : circle)
            m_members[member].surplusCompute = std::max(m_members[member].compute - usual, Duration{});
    }

    RankTimes& m_times;
    std::vector<RankTime>& m_members;
    std::span<const Interval> m_steps;
    std::vector<std::vector<Duration>> m_exposed;
    std::stop_token m_stop;
    Duration m_noise;
    std::vector<Circle> m_circles; ///< Those of two members or more.
};

} // namespace

void findLateRanks(RankTimes& times, std::span<const Interval> steps,
                   std::vector<std::vector<Duration>> exposed, const std::stop_token& stop)
{
    LateRankFinder{times, steps, std::move(exposed), stop}.run();
}

} // namespace streamscope
