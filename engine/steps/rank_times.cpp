#include "steps/rank_times.h"

#include "base/parallel.h"
#include "base/stopping.h"
#include "ranks/rank_tolerances.h"
#include "steps/late_ranks.h"
#include "trace/coverage.h"

#include <numeric>
#include <utility>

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

class RankTimer {
public:
    RankTimer(const Trace& trace, const StepsPtr& steps, RankTimes& times, std::stop_token stop)
        : m_trace(trace),
          m_job(*times.job),
          m_stepsOfJob(steps),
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
        findCircles();
        findRecordedTimes();
        findLateRanks(m_times, m_steps, std::move(m_exposed), m_stop);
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
        const Coverage waiting{waits};
        m_times.waitingInSteps[index] = exposedIn(m_steps, waiting, compute);
        own.compute = compute.within(m_times.wall);
        own.waiting = sumOf(m_times.waitingInSteps[index]);
        own.waitingBesideCompute = waiting.within(m_times.wall) - own.waiting;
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

    void findRecordedTimes()
    {
        for (std::size_t member = 0; Interval time : recordedTimesOf(m_trace, m_job)) {
            // A rank's first step begins before its first work, and may begin with the very pause that is
            // sought.
            if (m_stepsOfJob && m_stepsOfJob->issued.contains(m_job.members[member].process))
                time.start = std::min(time.start, m_times.wall.start);
            m_times.members[member++].recorded = time;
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
            m_times.members[member].circle = rootOf(member);
    }

    const Trace& m_trace;
    const Job& m_job;
    StepsPtr m_stepsOfJob; ///< May be null.
    RankTimes& m_times;
    std::stop_token m_stop;
    std::vector<BudgetPart> m_parts;
    std::vector<Interval> m_steps;
    std::multimap<std::pair<ProcessId, DeviceId>, LaneId> m_streams;
    std::vector<std::vector<Duration>> m_exposed; ///< For each member, in each step.
};

} // namespace

Duration RankTime::recordedIn(Interval time) const
{
    return recorded.overlaps(time) ? std::min(time.end, recorded.end) - std::max(time.start, recorded.start)
                                   : Duration{};
}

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
    const auto isMeasure = std::bind_front(&RankTimes::isOrdinary, this);
    if (std::ranges::any_of(order, isMeasure))
        std::erase_if(order, std::not_fn(isMeasure));
    std::ranges::stable_sort(order, {}, [this](std::uint32_t member) { return members[member].lateness; });
    return order[(order.size() - 1) / 2];
}

std::vector<GpuBudget> recordedBudgetOf(const Trace& trace, Interval time, const RankTimes* ranks,
                                        const std::stop_token& stop)
{
    std::vector<GpuBudget> budget = budgetOf(trace, time, stop);
    if (ranks == nullptr)
        return budget;
    const std::vector<Participant>& members = ranks->job->members;
    for (std::uint32_t member = 0; member < ranks->members.size(); ++member) {
        const Duration unrecorded = time.length() - ranks->members[member].recordedIn(time);
        const DeviceId device = members[member].device;
        if (unrecorded == Duration{})
            continue;
        const bool isAlone = std::ranges::count(members, device, &Participant::device) == 1;
        const auto own = std::ranges::find_if(budget, [&](const GpuBudget& gpu) {
            return gpu.device == device &&
                   (gpu.rank ? std::cmp_equal(*gpu.rank, indexOf(members[member].rank)) : isAlone);
        });
        if (own == budget.end())
            continue;
        Duration& idle = own->parts[indexOf(BudgetPart::Idle)];
        idle -= std::min(unrecorded, idle);
        if (own->total() == Duration{})
            budget.erase(own);
    }
    return budget;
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
