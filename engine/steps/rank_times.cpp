#include "steps/rank_times.h"

#include "base/parallel.h"
#include "base/quantile.h"
#include "base/stopping.h"
#include "ranks/rank_tolerances.h"
#include "steps/budget.h"
#include "trace/coverage.h"

#include <numeric>

namespace streamscope {
namespace {

/// For each step, how much of `busy` is in it with no `compute` beside it.
std::vector<Duration> exposedIn(std::span<const Interval> steps, const Coverage& busy,
                                const Coverage& compute)
{
    std::vector<Duration> exposed;
    exposed.reserve(steps.size());
    std::span<const Interval> rest = busy.intervals();
    std::size_t hint = 0;
    for (const Interval step : steps) {
        Duration& sum = exposed.emplace_back();
        for (; !rest.empty() && rest.front().start < step.end; rest = rest.subspan(1)) {
            const Interval part{std::max(rest.front().start, step.start),
                                std::min(rest.front().end, step.end)};
            sum += part.start < part.end ? part.length() - compute.within(part, hint) : Duration{};
            if (rest.front().end > step.end)
                break;
        }
    }
    return exposed;
}

Duration sumOf(std::span<const Duration> times)
{
    return std::reduce(times.begin(), times.end());
}

struct Outlier {
    std::uint32_t member = noIndex;
    Duration lead{}; ///< How much less it communicates than most.
};

/// The member of a circle with the least time in communication, if that sets it clearly apart.
Outlier outlierOf(std::span<const std::uint32_t> circle, std::span<const Duration> exposed, Duration whole)
{
    const std::uint32_t member =
        std::ranges::min(circle, {}, [exposed](std::uint32_t one) { return exposed[one]; });
    std::vector<Duration> others;
    for (const std::uint32_t other : circle) {
        if (other != member)
            others.push_back(exposed[other]);
    }
    const Duration lead = quantileOf(others, 0.5) - exposed[member];
    // A fifth of the others may be late as well.
    const Duration spread = quantileOf(others, 0.9) - quantileOf(others, 0.2);
    const bool standsOut = lead > 2 * spread && ratio(lead, whole) >= tolerance::leastStepLoss;
    return {standsOut ? member : noIndex, lead};
}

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

class RankTimer {
public:
    RankTimer(const Trace& trace, const StepsPtr& steps, RankTimes& times, std::stop_token stop)
        : m_trace(trace),
          m_job(*times.job),
          m_times(times),
          m_stop(std::move(stop)),
          m_parts(budgetPartsOf(trace.catalog())),
          m_noise(noiseOf(m_job)),
          m_exposed(m_job.members.size())
    {
        for (const SteadyStep& step : steps ? steps->steady : std::vector{SteadyStep{.time = times.wall}})
            m_steps.push_back(step.time);
        for (std::uint32_t index = 0; const Lane& lane : trace.catalog().lanes()) {
            if (const LaneId id{index++}; lane.isStream())
                m_streams.emplace(std::pair{lane.process, lane.device}, id);
        }
    }

    void run()
    {
        m_times.members.resize(m_job.members.size());
        m_times.waitingInSteps.resize(m_job.members.size());
        forEachInParallel(m_job.members.size(), [this](std::size_t member) { measure(member); });
        countLastArrivals();
        findCircles();
        findLateRanks();
    }

private:
    void measure(std::size_t index)
    {
        throwIfStopped(m_stop);
        const Participant& member = m_job.members[index];
        RankTime& own = m_times.members[index];
        std::vector<Interval> kernels;
        const auto [first, last] = m_streams.equal_range({member.process, member.device});
        for (const auto& [key, stream] : std::ranges::subrange{first, last}) {
            for (const Row& row : m_trace.rows(stream)) {
                for (const SpanId id : m_trace.spansIn(row, m_times.wall)) {
                    ++own.kernels;
                    if (m_parts[indexOf(m_trace.detailId(id))] == BudgetPart::Compute)
                        kernels.push_back(m_trace.time(id));
                }
            }
        }
        std::vector<Interval> whole;
        std::vector<Interval> waits;
        for (const Transfer& transfer : member.transfers) {
            whole.push_back(transfer.time);
            waits.push_back({transfer.time.start, transfer.released});
        }
        const Coverage compute{kernels};
        m_exposed[index] = exposedIn(m_steps, Coverage{whole}, compute);
        m_times.waitingInSteps[index] = exposedIn(m_steps, Coverage{waits}, compute);
        own.compute = compute.within(m_times.wall);
        own.waiting = sumOf(m_times.waitingInSteps[index]);
        own.moving = sumOf(m_exposed[index]) - own.waiting;
    }

    void countLastArrivals()
    {
        for (const Collective& collective : m_job.collectives) {
            const Time arrival = m_job[collective.last].time.start;
            const auto hadToWait = [&](TransferRef part) {
                return m_job.waitsIn(collective, part) &&
                       m_job[part].time.start + tolerance::collectiveEnds < arrival;
            };
            if (m_times.wall.contains(arrival) && std::ranges::any_of(m_job.partsOf(collective), hadToWait))
                ++m_times.members[collective.last.member].lastArrivals;
        }
    }

    void findCircles()
    {
        std::vector<std::uint32_t> parents(m_job.members.size());
        std::iota(parents.begin(), parents.end(), 0);
        const auto rootOf = [&parents](std::uint32_t member) {
            while (parents[member] != member)
                member = parents[member] = parents[parents[member]];
            return member;
        };
        for (const Collective& collective : m_job.collectives) {
            for (const TransferRef part : m_job.partsOf(collective)) {
                const auto [first, second] =
                    std::minmax({rootOf(part.member), rootOf(collective.last.member)});
                parents[second] = first;
            }
        }
        for (std::uint32_t member = 0; member < parents.size(); ++member)
            m_circles[m_times.members[member].circle = rootOf(member)].push_back(member);
        std::erase_if(m_circles, [](const auto& circle) { return circle.second.size() < 2; });
    }

    /// Of all circles.
    Outlier latestOf(std::span<const Duration> exposed, Duration whole) const
    {
        Outlier latest;
        for (const auto& circle : m_circles | std::views::values) {
            if (const Outlier outlier = outlierOf(circle, exposed, whole); outlier.lead > latest.lead)
                latest = outlier;
        }
        // A rank can also have less to send than the others, which keeps nobody waiting.
        if (latest.member != noIndex && (m_times.members[latest.member].lastArrivals == 0 ||
                                         m_times.members[latest.member].lateness < latest.lead / 2))
            latest.member = noIndex;
        return latest;
    }

    void addLateness(std::span<const Duration> exposed)
    {
        for (const auto& circle : m_circles | std::views::values) {
            std::vector<Duration> times(circle.size());
            std::ranges::transform(circle, times.begin(),
                                   [exposed](std::uint32_t member) { return exposed[member]; });
            const Duration median = quantileOf(times, 0.5);
            for (const std::uint32_t member : circle) {
                if (median - exposed[member] > m_noise)
                    m_times.members[member].lateness += median - exposed[member];
            }
        }
    }

    void findLateRanks()
    {
        std::vector<Duration> exposed(m_exposed.size());
        Duration leads{};
        for (std::size_t step = 0; step < m_steps.size(); ++step) {
            throwIfStopped(m_stop);
            std::ranges::transform(m_exposed, exposed.begin(), [step](const auto& own) { return own[step]; });
            addLateness(exposed);
            Outlier latest = latestOf(exposed, m_steps[step].length());
            latest.member = latest.lead > m_noise ? latest.member : noIndex;
            m_times.lateInSteps.push_back(latest.member);
            m_times.lost += latest.member != noIndex ? latest.lead : Duration{};
            leads += latest.lead;
        }
        std::ranges::transform(m_exposed, exposed.begin(), sumOf);
        if (const Outlier latest = latestOf(exposed, m_times.wall.length());
            ratio(latest.lead, leads) >= tolerance::mostlyOneRank)
            m_times.straggler = latest.member;
    }

    const Trace& m_trace;
    const Job& m_job;
    RankTimes& m_times;
    std::stop_token m_stop;
    std::vector<BudgetPart> m_parts;
    Duration m_noise;
    std::vector<Interval> m_steps;
    std::map<std::uint32_t, std::vector<std::uint32_t>> m_circles; ///< Those of two members or more.
    std::multimap<std::pair<ProcessId, DeviceId>, LaneId> m_streams;
    std::vector<std::vector<Duration>> m_exposed; ///< For each member, in each step.
};

} // namespace

std::vector<std::uint32_t> RankTimes::latestFirst() const
{
    std::vector<Duration> weights(members.size());
    for (const std::uint32_t member : lateInSteps) {
        if (member != noIndex)
            weights[member] = members[member].lateness;
    }
    for (std::size_t member = 0; member < members.size(); ++member) {
        if (ratio(members[member].lateness, wall.length()) >= tolerance::leastStepLoss)
            weights[member] = members[member].lateness;
    }
    std::vector<std::uint32_t> order(members.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&weights](std::uint32_t member) { return weights[member]; });
    return order;
}

std::uint32_t RankTimes::typical() const
{
    std::vector<std::uint32_t> order = latestFirst();
    order.erase(order.begin());
    std::ranges::stable_sort(order, {}, [this](std::uint32_t member) { return members[member].lateness; });
    return order[(order.size() - 1) / 2];
}

RankTimesPtr rankTimesOf(const Trace& trace, const StepsPtr& steps, const std::stop_token& stop)
{
    RankTimes times{jobOf(trace, stop), steps ? steps->wall() : trace.wall()};
    if (!times.job)
        return nullptr;
    if (!times.job->collectives.empty())
        RankTimer{trace, steps, times, stop}.run();
    return std::make_shared<const RankTimes>(std::move(times));
}

} // namespace streamscope
