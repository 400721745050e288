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

/// The member with the least time in communication, if that sets it clearly apart.
Outlier outlierOf(std::vector<Duration> exposed, Duration whole)
{
    const auto least = std::ranges::min_element(exposed);
    const auto member = static_cast<std::uint32_t>(least - exposed.begin());
    const Duration own = *least;
    exposed.erase(least);
    const Duration lead = quantileOf(exposed, 0.5) - own;
    // A fifth of the others may be late as well.
    const Duration spread = quantileOf(exposed, 0.9) - quantileOf(exposed, 0.2);
    const bool standsOut = lead > 2 * spread && ratio(lead, whole) >= tolerance::leastStepLoss;
    return {standsOut ? member : noIndex, lead};
}

class RankTimer {
public:
    RankTimer(const Trace& trace, const StepsPtr& steps, RankTimes& times, std::stop_token stop)
        : m_trace(trace),
          m_job(*times.job),
          m_times(times),
          m_stop(std::move(stop)),
          m_parts(budgetPartsOf(trace.catalog())),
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

    /// A rank can also have less to send than the others, which keeps nobody waiting.
    bool isEverLast(std::uint32_t member) const
    {
        return member != noIndex && m_times.members[member].lastArrivals > 0;
    }

    void findLateRanks()
    {
        std::vector<Duration> exposed(m_exposed.size());
        Duration leads{};
        for (std::size_t step = 0; step < m_steps.size(); ++step) {
            throwIfStopped(m_stop);
            std::ranges::transform(m_exposed, exposed.begin(), [step](const auto& own) { return own[step]; });
            const Outlier outlier = outlierOf(exposed, m_steps[step].length());
            m_times.lateInSteps.push_back(isEverLast(outlier.member) ? outlier.member : noIndex);
            m_times.lost += isEverLast(outlier.member) ? outlier.lead : Duration{};
            leads += outlier.lead;
            const Duration median = quantileOf(exposed, 0.5);
            for (std::size_t member = 0; member < exposed.size(); ++member)
                m_times.members[member].lateness += std::max(median - m_exposed[member][step], Duration{});
        }
        std::ranges::transform(m_exposed, exposed.begin(), sumOf);
        const Outlier outlier = outlierOf(exposed, m_times.wall.length());
        if (isEverLast(outlier.member) && ratio(outlier.lead, leads) >= tolerance::mostlyOneRank)
            m_times.straggler = outlier.member;
    }

    const Trace& m_trace;
    const Job& m_job;
    RankTimes& m_times;
    std::stop_token m_stop;
    std::vector<BudgetPart> m_parts;
    std::vector<Interval> m_steps;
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
