#include "steps/step_timing.h"

#include "base/quantile.h"
#include "trace/tolerances.h"

namespace streamscope {
namespace {

std::vector<Duration> lengthsOf(std::span<const SteadyStep> steps)
{
    std::vector<Duration> lengths(steps.size());
    std::ranges::transform(steps, lengths.begin(), [](const SteadyStep& step) { return step.time.length(); });
    return lengths;
}

/// A profiler that stops leaves a last range with nothing in it, or with half a step.
std::span<const Interval> withoutStubs(const Operations& operations, std::span<const Interval> rounds)
{
    const auto launchesIn = [&](Interval time) {
        const std::size_t first = operations.firstFrom(time.start);
        return std::ranges::count_if(
            operations.list().subspan(first, operations.firstFrom(time.end) - first),
            [](const HostOperation& operation) { return operation.work != SpanId::None; });
    };
    while (!rounds.empty() && launchesIn(rounds.front()) == 0)
        rounds = rounds.subspan(1);
    while (!rounds.empty() && launchesIn(rounds.back()) == 0)
        rounds = rounds.first(rounds.size() - 1);
    const bool isCut =
        rounds.size() > 2 && std::ranges::all_of(rounds.last(3).first(2), [&](Interval earlier) {
            return 2 * launchesIn(rounds.back()) < launchesIn(earlier);
        });
    return rounds.first(rounds.size() - (isCut ? 1 : 0));
}

/// n rounds have n - 1 gaps, so one more is taken from before the first or after the last, whichever the
/// trace has room for. By choice a loop's gap comes first, as loading a batch does, and a range begins its
/// step.
std::vector<Time> hostBoundsOf(const Operations& operations, StepSource source,
                               std::span<const Interval> rounds)
{
    std::vector<Duration> gaps;
    gaps.reserve(rounds.size());
    for (std::size_t round = 1; round < rounds.size(); ++round)
        gaps.push_back(std::max(rounds[round].start - rounds[round - 1].end, Duration{}));
    const Duration gap = quantileOf(gaps, 0.5);
    const Interval extent = operations.trace().extent();
    const Interval all{rounds.front().start, rounds.back().end};
    const std::size_t first = operations.firstFrom(all.start);
    const Time earliest =
        first > 0 && source == StepSource::Gpu ? operations.returned(first - 1) : extent.start;
    const Duration before = std::clamp(all.start - earliest, Duration{}, gap);
    const Duration after = std::clamp(extent.end - all.end, Duration{}, gap);
    const bool gapsLead = source == StepSource::Gpu ? 2 * before >= after : before > 2 * after;

    std::vector<Time> bounds{all.start - (gapsLead ? before : Duration{})};
    bounds.reserve(rounds.size() + 1);
    for (std::size_t round = 1; round < rounds.size(); ++round)
        bounds.push_back(std::max(bounds.back(), gapsLead
                                                     ? std::min(rounds[round - 1].end, rounds[round].start)
                                                     : rounds[round].start));
    bounds.push_back(std::max(bounds.back(), all.end + (gapsLead ? Duration{} : after)));
    // Where neither side has room, the step that lacks its gap would pull the mean down.
    if (ratio(gap - (gapsLead ? before : after), all.length()) > tolerance::leastLoss)
        bounds.erase(gapsLead ? bounds.begin() : bounds.end() - 1);
    return bounds;
}

/// The first start and last end of the work that some operations issued.
Interval workIssuedBy(const Trace& trace, std::span<const HostOperation> operations)
{
    Interval work{Time::max(), Time::min()};
    for (const HostOperation& operation : operations) {
        if (operation.work != SpanId::None)
            work = work.hull(trace.time(operation.work));
        if (operation.work != SpanId::None && trace.detail(operation.work).graph != 0) {
            for (const SpanId node : trace.workOf(operation.span))
                work = work.hull(trace.time(node));
        }
    }
    return work;
}

/// When the work that was launched before `issued` and that holds up the first step's has ended.
Time firstStepsStart(const Operations& operations, Interval issued, std::span<const HostOperation> first)
{
    const Trace& trace = operations.trace();
    std::vector<Time> kernelTimes(trace.catalog().lanes().size());
    std::vector<Time> firstStarts(kernelTimes.size(), Time::max());
    for (const HostOperation& operation : first) {
        if (operation.work != SpanId::None) {
            const std::size_t stream = indexOf(trace.laneId(operation.work));
            kernelTimes[stream] +=
                operation.kind == OperationKind::Kernel ? trace.time(operation.work).length() : Duration{1};
            firstStarts[stream] = std::min(firstStarts[stream], trace.start(operation.work));
        }
    }
    const std::size_t main = std::ranges::max_element(kernelTimes) - kernelTimes.begin();
    Time start = issued.start;
    for (const Row& row :
         firstStarts[main] == Time::max() ? std::span<const Row>{} : trace.rows(static_cast<LaneId>(main))) {
        const auto next = std::ranges::lower_bound(row, firstStarts[main], {},
                                                   [&trace](SpanId id) { return trace.start(id); });
        if (next != row.begin())
            start = std::max(start, std::min(trace.end(*(next - 1)), firstStarts[main]));
    }
    return start;
}

void addSteps(Steps& timed, const Operations& operations, std::span<const Time> bounds)
{
    std::vector<SteadyStep>& steps = timed.steady;
    std::size_t hidden = 0;
    steps.reserve(bounds.size());
    std::size_t next = operations.firstFrom(bounds.front());
    for (std::size_t index = 0; index + 1 < bounds.size(); ++index) {
        const Interval issued{bounds[index], bounds[index + 1]};
        const std::size_t first = next;
        while (next < operations.size() && operations[next].issued < issued.end)
            ++next;
        const auto own = operations.list().subspan(first, next - first);
        const Time start = steps.empty() ? firstStepsStart(operations, issued, own) : steps.back().time.end;
        const Interval work = workIssuedBy(operations.trace(), own);
        steps.push_back({issued, {start, std::max({start, issued.end, work.end})}});
        hidden += work.start < start && 2 * steps.back().time.length() < work.length() ? 1 : 0;
    }
    timed.overlap = 4 * hidden > steps.size();
}

/// How many steps come before the last one that runs some kernel for the first time, with that one.
std::size_t stepsWithNewKernels(const Operations& operations, std::span<const SteadyStep> steps)
{
    // Names count in order of first use.
    const auto early = operations.list().first(operations.firstFrom(steps.back().issued.end));
    const Time lastNew = std::ranges::max_element(early, {}, &HostOperation::name)->issued;
    return std::ranges::upper_bound(steps, lastNew, {},
                                    [](const SteadyStep& step) { return step.issued.start; }) -
           steps.begin();
}

/// The first steps load code, grow pools and try algorithms. A slow step that later ones match is no warm-up.
std::size_t warmUpOf(const Operations& operations, const Steps& all)
{
    const StepSource source = all.source;
    const std::span<const SteadyStep> steps = all.steady;
    if (steps.size() < (source == StepSource::ProfilerStep ? 3 : 2))
        return 0;
    const std::size_t early = std::max<std::size_t>(steps.size() / 4, steps.size() > 3 ? 2 : 1);
    std::vector<Duration> later = lengthsOf(steps.subspan(early));
    const Duration slowest = std::ranges::max(later);
    const Duration usual = quantileOf(later, 0.9);
    // A profiler's user has left the warm-up out already, but for the profiler's own.
    const std::size_t settling =
        source == StepSource::ProfilerStep
            ? 1
            : std::max<std::size_t>(stepsWithNewKernels(operations, steps.first(early)), 3);

    std::size_t count = 0;
    for (std::size_t index = 0; index < std::min(early, settling); ++index)
        count = steps[index].time.length() > 2 * slowest &&
                        (!all.overlap || steps[index].issued.length() > 2 * slowest)
                    ? index + 1
                    : count;
    while (source != StepSource::ProfilerStep && !all.overlap && count < early &&
           steps[count].time.length() > shareOf(usual, tolerance::warmingUp))
        ++count;
    return count;
}

} // namespace

std::optional<Steps> timeSteps(const Operations& operations, StepSource source,
                               std::span<const Interval> rounds)
{
    rounds = source == StepSource::Gpu ? rounds : withoutStubs(operations, rounds);
    if (rounds.empty())
        return std::nullopt;
    Steps steps{.source = source, .process = operations.trace().lane(operations[0].span).process};
    addSteps(steps, operations, hostBoundsOf(operations, source, rounds));
    steps.steady.erase(steps.steady.begin(),
                       steps.steady.begin() + static_cast<std::ptrdiff_t>(warmUpOf(operations, steps)));
    const bool isUnevenPair = source == StepSource::Gpu && steps.steady.size() == 2 &&
                              steps.steady[1].time.length() > 2 * steps.steady[0].time.length();
    if (steps.wall().length() <= Duration{} || isUnevenPair)
        return std::nullopt;
    measureSteps(steps);
    return steps;
}

void measureSteps(Steps& steps)
{
    std::vector<Duration> lengths = lengthsOf(steps.steady);
    steps.median = quantileOf(lengths, 0.5);
    steps.p10 = quantileOf(lengths, 0.1);
    steps.p90 = quantileOf(lengths, 0.9);
    steps.typical = std::ranges::find(steps.steady, steps.median,
                                      [](const SteadyStep& step) { return step.time.length(); }) -
                    steps.steady.begin();
}

} // namespace streamscope
