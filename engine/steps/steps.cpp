#include "steps/steps.h"

#include "base/parallel.h"
#include "base/text.h"
#include "ranks/transfers.h"
#include "steps/settings.h"
#include "steps/step_ranges.h"
#include "steps/step_timing.h"
#include "trace/range_kinds.h"
#include "trace/slicing.h"
#include "trace/swap_periods.h"
#include "trace/tolerances.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {
namespace {

/// When one setting of the swaps was in force. Empty for a trace that has no other.
using Stretches = std::vector<Interval>;

Stretches stretchesOf(const Trace& trace, SwapSet swaps)
{
    Stretches stretches;
    for (const SwapPeriod& period : swapPeriodsOf(trace)) {
        if (period.swaps == swaps)
            stretches.push_back(period.time);
    }
    return stretches;
}

/// The loop is found in the whole trace, so that every setting has the same step.
std::span<const Interval> roundsWithin(std::span<const Interval> rounds, const Stretches& stretches)
{
    constexpr std::size_t fewest = 3;
    if (stretches.empty())
        return rounds;
    std::span<const Interval> most;
    for (const Interval stretch : stretches) {
        const auto first = std::ranges::lower_bound(rounds, stretch.start, {}, &Interval::start);
        const std::span own{first,
                            std::ranges::upper_bound(first, rounds.end(), stretch.end, {}, &Interval::end)};
        most = own.size() >= std::max(most.size(), fewest) ? own : most;
    }
    return most;
}

std::optional<Steps> stepsByLoop(const Operations& operations, const std::optional<MainLoop>& loop,
                                 const Operations& all, const Stretches& stretches)
{
    if (!loop)
        return std::nullopt;
    std::vector<Interval> rounds;
    rounds.reserve(loop->count());
    for (std::size_t step = 0; step < loop->count(); ++step)
        rounds.push_back(
            {operations[loop->starts[step]].issued, operations.returned(loop->starts[step + 1] - 1)});
    std::optional<Steps> steps = timeSteps(all, StepSource::Gpu, roundsWithin(rounds, stretches));
    if (steps) {
        steps->otherLoops = loop->others;
        steps->areSingleLaunches =
            2 * std::size_t{loop->starts.back() - loop->starts.front()} < 3 * loop->count() &&
            operations.trace().workOf(operations[loop->starts.front()].span).size() <= 1;
    }
    return steps;
}

std::optional<Steps> stepsBySeries(const Operations& operations, const RangeSeries& series,
                                   const Stretches& stretches)
{
    std::optional<Steps> steps =
        timeSteps(operations, isProfilerStep(series.name) ? StepSource::ProfilerStep : StepSource::Range,
                  roundsWithin(series.times, stretches));
    if (steps)
        steps->rangeName = steps->source == StepSource::ProfilerStep ? seriesName(series.name) : series.name;
    return steps;
}

std::optional<Steps> stepsIn(const Operations& operations, std::span<const RangeSeries> ranges,
                             const Stretches& stretches, const std::stop_token& stop)
{
    if (const auto marked = std::ranges::find_if(ranges, isProfilerStep, &RangeSeries::name);
        marked != ranges.end()) {
        if (std::optional<Steps> steps = stepsBySeries(operations, *marked, stretches))
            return steps;
    }
    const std::optional<MainLoop> loop = mainLoopOf(operations, stop);
    if (const RangeSeries* series = stepSeriesOf(ranges, operations, loop))
        return stepsBySeries(operations, *series, stretches);
    // Threads that run side by side shuffle each other's order.
    if (const std::optional<Operations> own = loop ? std::nullopt : operations.ofBusiestThread())
        return stepsByLoop(*own, mainLoopOf(*own, stop), operations, stretches);
    return stepsByLoop(operations, loop, operations, stretches);
}

/// The steps that lie mostly in `time`, by when they were issued.
std::span<const SteadyStep> stepsWithin(const Steps& steps, Interval time)
{
    const auto middleOf = [](const SteadyStep& step) { return step.time.start + step.time.length() / 2; };
    return {std::ranges::lower_bound(steps.steady, time.start, {}, middleOf),
            std::ranges::upper_bound(steps.steady, time.end, {}, middleOf)};
}

/// Whether a process whose file is short runs beside enough of the lead's steps in `shared` to judge by.
bool sharesSomeSteps(const Steps& lead, const Steps& other, Interval shared)
{
    constexpr std::size_t fewest = 2;
    if (shared.length() <= Duration{})
        return false;
    const std::size_t count = stepsWithin(lead, shared).size();
    return count >= fewest && stepsWithin(other, shared).size() == count;
}

/// The process with the longest steady time leads. Those that run beside it at its pace are ranks of one
/// job, and the job is steady only once they all are.
StepsPtr joined(const Trace& trace, std::vector<Steps> processes, const std::stop_token& stop)
{
    if (processes.empty())
        return nullptr;
    const Steps& lead = *std::ranges::max_element(processes, {}, [](const Steps& steps) {
        return std::pair{steps.source != StepSource::Gpu, steps.median * std::ssize(steps.steady)};
    });
    Interval common = lead.wall();
    std::vector<const Steps*> ranks;
    std::optional<std::vector<Participant>> participants; // Slow to find, and seldom needed.
    const auto communicates = [&](const Steps& steps) {
        if (!participants)
            participants = participantsOf(trace, stop);
        return std::ranges::count(*participants, steps.process, &Participant::process) > 0;
    };
    for (const Steps& other : processes) {
        const Interval shared{std::max(common.start, other.wall().start),
                              std::min(common.end, other.wall().end)};
        const bool keepsPace = std::abs(ratio(other.mean(), lead.mean()) - 1) <= 2 * tolerance::sameRound;
        if ((keepsPace && 2 * shared.length() > lead.wall().length()) ||
            (sharesSomeSteps(lead, other, shared) && communicates(lead) && communicates(other))) {
            ranks.push_back(&other);
            common = shared;
        }
    }
    Steps job = lead;
    if (const std::span<const SteadyStep> kept = stepsWithin(lead, common); !kept.empty())
        job.steady = {kept.begin(), kept.end()};
    for (const Steps* rank : ranks) {
        if (const std::span<const SteadyStep> own = stepsWithin(*rank, job.wall()); !own.empty())
            job.issued[rank->process] = {own.front().issued.start, own.back().issued.end};
    }
    job.issued[job.process] = {job.steady.front().issued.start, job.steady.back().issued.end};
    job.startUp = {std::min(trace.extent().start, job.wall().start), job.wall().start};
    // What comes before a later setting's steps is another setting.
    if (const auto periods = swapPeriodsOf(trace);
        periods.size() > 1 && job.wall().start + job.wall().length() / 2 > periods.front().time.end)
        job.startUp.start = job.startUp.end;
    measureSteps(job);
    return std::make_shared<const Steps>(std::move(job));
}

StepsPtr foundSteps(const Trace& trace, const Stretches& stretches, const std::stop_token& stop)
{
    auto ranges =
        rangeSeriesOf(trace, [](std::string_view name) { return !isOperator(name) && !isFrame(name); }, stop);
    const std::map<ProcessId, Operations> operations = operationsOf(trace, stop);
    std::vector<std::pair<const Operations*, std::span<const RangeSeries>>> searches;
    searches.reserve(operations.size());
    for (const auto& [process, own] : operations)
        searches.emplace_back(&own, ranges[process]);
    std::vector<std::optional<Steps>> found(searches.size());
    forEachInParallel(searches.size(), [&](std::size_t index) {
        found[index] = stepsIn(*searches[index].first, searches[index].second, stretches, stop);
    });
    std::vector<Steps> processes;
    for (std::optional<Steps>& steps : found) {
        if (steps)
            processes.push_back(std::move(*steps));
    }
    return joined(trace, std::move(processes), stop);
}

StepsPtr namedSteps(const Trace& trace, std::string_view name, const Stretches& stretches,
                    const std::stop_token& stop)
{
    const std::string wanted = seriesName(name);
    const auto isWanted = [&wanted](std::string_view known) {
        const std::string series = seriesName(known);
        return sameName(series, wanted) || sameName(series, wanted + '#') || sameName(series, wanted + " #");
    };
    auto ranges = rangeSeriesOf(trace, isWanted, stop);
    if (ranges.empty())
        throw InputError(unknownRange(trace, name));
    std::vector<Steps> processes;
    for (const auto& [process, operations] : operationsOf(trace, stop)) {
        if (ranges[process].empty())
            continue;
        const RangeSeries& series =
            *std::ranges::max_element(ranges[process], {}, [name](const RangeSeries& one) {
                return std::pair{one.name == name, one.times.size()};
            });
        if (std::optional<Steps> steps = stepsBySeries(operations, series, stretches))
            processes.push_back(std::move(*steps));
    }
    return joined(trace, std::move(processes), stop);
}

StepsPtr ofLastSetting(const Trace& trace, const std::function<StepsPtr(const Stretches&)>& find)
{
    const std::vector<SwapPeriod> periods = swapPeriodsOf(trace);
    // A live view may hold the end of a setting whose period it has let go.
    if (periods.size() == 1)
        return find(periods.front().time.start > trace.extent().start && trace.evictedSpans() > 0
                        ? Stretches{periods.front().time}
                        : Stretches{});
    std::set<SwapSet> tried;
    for (const SwapPeriod& period : periods | std::views::reverse) {
        if (StepsPtr steps =
                tried.insert(period.swaps).second ? find(stretchesOf(trace, period.swaps)) : nullptr)
            return steps;
    }
    return nullptr;
}

} // namespace

Interval Steps::issuedBy(ProcessId other) const
{
    const auto own = issued.find(other);
    return own == issued.end() ? wall() : own->second;
}

bool Steps::isSlow(const SteadyStep& step) const
{
    return !overlap && step.time.length() > shareOf(median, tolerance::slowStep) + tolerance::slowCall;
}

std::size_t Steps::indexAt(Time time) const
{
    const auto found =
        std::ranges::upper_bound(steady, time, {}, [](const SteadyStep& step) { return step.time.end; });
    return std::min<std::size_t>(found - steady.begin(), steady.size() - 1);
}

StepsPtr findSteps(const Trace& trace, const std::stop_token& stop)
{
    if (trace.outcome().window)
        return nullptr;
    return ofLastSetting(trace,
                         [&](const Stretches& stretches) { return foundSteps(trace, stretches, stop); });
}

StepsPtr stepsOfRange(const Trace& trace, std::string_view name, const std::stop_token& stop)
{
    StepsPtr steps = ofLastSetting(
        trace, [&](const Stretches& stretches) { return namedSteps(trace, name, stretches, stop); });
    if (!steps)
        throw InputError(fmt::format("no GPU work is launched in the ranges named '{}'", name));
    return steps;
}

StepsPtr stepsUnder(const Trace& trace, SwapSet swaps, std::string_view range, const std::stop_token& stop)
{
    Stretches stretches = stretchesOf(trace, swaps);
    if (stretches.empty())
        return nullptr;
    if (swapPeriodsOf(trace).size() == 1 && trace.evictedSpans() == 0)
        stretches.clear();
    return range.empty() ? foundSteps(trace, stretches, stop) : namedSteps(trace, range, stretches, stop);
}

std::vector<SpanId> spansOfSteps(const Trace& trace, const Steps& steps)
{
    std::vector<Interval> ofLane;
    for (const Lane& lane : trace.catalog().lanes())
        ofLane.push_back(steps.issuedBy(lane.process));
    std::vector<SpanId> spans;
    for (const SpanId id : trace.spanIds()) {
        const SpanId call = isStreamWork(trace.kind(id)) ? trace.callOf(id) : id;
        if (call == SpanId::None ? steps.wall().contains(trace.start(id))
                                 : ofLane[indexOf(trace.laneId(call))].contains(trace.start(call)))
            spans.push_back(id);
    }
    return spans;
}

} // namespace streamscope
