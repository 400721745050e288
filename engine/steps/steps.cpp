#include "steps/steps.h"

#include "base/parallel.h"
#include "base/text.h"
#include "steps/step_ranges.h"
#include "steps/step_timing.h"
#include "trace/range_kinds.h"
#include "trace/slicing.h"
#include "trace/tolerances.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

std::optional<Steps> stepsByLoop(const Operations& operations, const std::optional<MainLoop>& loop,
                                 const Operations& all)
{
    if (!loop)
        return std::nullopt;
    std::vector<Interval> rounds;
    rounds.reserve(loop->count());
    for (std::size_t step = 0; step < loop->count(); ++step)
        rounds.push_back(
            {operations[loop->starts[step]].issued, operations.returned(loop->starts[step + 1] - 1)});
    std::optional<Steps> steps = timeSteps(all, StepSource::Gpu, rounds);
    if (steps) {
        steps->otherLoops = loop->others;
        steps->areSingleLaunches =
            2 * std::size_t{loop->starts.back() - loop->starts.front()} < 3 * loop->count() &&
            operations.trace().workOf(operations[loop->starts.front()].span).size() <= 1;
    }
    return steps;
}

std::optional<Steps> stepsBySeries(const Operations& operations, const RangeSeries& series)
{
    std::optional<Steps> steps = timeSteps(
        operations, isProfilerStep(series.name) ? StepSource::ProfilerStep : StepSource::Range, series.times);
    if (steps)
        steps->rangeName = steps->source == StepSource::ProfilerStep ? seriesName(series.name) : series.name;
    return steps;
}

std::optional<Steps> stepsIn(const Operations& operations, std::span<const RangeSeries> ranges,
                             const std::stop_token& stop)
{
    if (const auto marked = std::ranges::find_if(ranges, isProfilerStep, &RangeSeries::name);
        marked != ranges.end()) {
        if (std::optional<Steps> steps = stepsBySeries(operations, *marked))
            return steps;
    }
    const std::optional<MainLoop> loop = mainLoopOf(operations, stop);
    if (const RangeSeries* series = stepSeriesOf(ranges, operations, loop))
        return stepsBySeries(operations, *series);
    // Threads that run side by side shuffle each other's order.
    if (const std::optional<Operations> own = loop ? std::nullopt : operations.ofBusiestThread())
        return stepsByLoop(*own, mainLoopOf(*own, stop), operations);
    return stepsByLoop(operations, loop, operations);
}

/// The steps that lie mostly in `time`, by when they were issued.
std::span<const SteadyStep> stepsWithin(const Steps& steps, Interval time)
{
    const auto middleOf = [](const SteadyStep& step) { return step.time.start + step.time.length() / 2; };
    return {std::ranges::lower_bound(steps.steady, time.start, {}, middleOf),
            std::ranges::upper_bound(steps.steady, time.end, {}, middleOf)};
}

/// The process with the longest steady time leads. Those that run beside it at its pace are ranks of one
/// job, and the job is steady only once they all are.
StepsPtr joined(const Trace& trace, std::vector<Steps> processes)
{
    if (processes.empty())
        return nullptr;
    const Steps& lead = *std::ranges::max_element(processes, {}, [](const Steps& steps) {
        return std::pair{steps.source != StepSource::Gpu, steps.median * std::ssize(steps.steady)};
    });
    Interval common = lead.wall();
    std::vector<const Steps*> ranks;
    for (const Steps& other : processes) {
        const Interval shared{std::max(common.start, other.wall().start),
                              std::min(common.end, other.wall().end)};
        const double pace = ratio(other.mean(), lead.mean());
        if (std::abs(pace - 1) <= 2 * tolerance::sameRound && 2 * shared.length() > lead.wall().length()) {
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
    measureSteps(job);
    return std::make_shared<const Steps>(std::move(job));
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
    auto ranges =
        rangeSeriesOf(trace, [](std::string_view name) { return !isOperator(name) && !isFrame(name); }, stop);
    const std::map<ProcessId, Operations> operations = operationsOf(trace, stop);
    std::vector<std::pair<const Operations*, std::span<const RangeSeries>>> searches;
    for (const auto& [process, own] : operations)
        searches.emplace_back(&own, ranges[process]);
    std::vector<std::optional<Steps>> found(searches.size());
    forEachInParallel(searches.size(), [&](std::size_t index) {
        found[index] = stepsIn(*searches[index].first, searches[index].second, stop);
    });
    std::vector<Steps> processes;
    for (std::optional<Steps>& steps : found) {
        if (steps)
            processes.push_back(std::move(*steps));
    }
    return joined(trace, std::move(processes));
}

StepsPtr stepsOfRange(const Trace& trace, std::string_view name, const std::stop_token& stop)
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
        if (std::optional<Steps> steps = stepsBySeries(operations, series))
            processes.push_back(std::move(*steps));
    }
    if (processes.empty())
        throw InputError(fmt::format("no GPU work is launched in the ranges named '{}'", name));
    return joined(trace, std::move(processes));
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
