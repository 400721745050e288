#include "document/pace.h"

#include "base/stopping.h"
#include "steps/step_timing.h"
#include "trace/statistics.h"
#include "trace/tolerances.h"

#include <unordered_map>

namespace streamscope {
namespace {

/// Calls `visit` with each call that the steps' own process makes in them.
void forCallsOf(const Trace& trace, const Steps& steps, const std::stop_token& stop, const auto& visit)
{
    const Interval issued = steps.issuedBy(steps.process);
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (trace.kind(id) == SpanKind::Call && trace.lane(id).process == steps.process &&
            issued.contains(trace.start(id)))
            visit(id);
    }
}

LaneId workingThreadOf(const Trace& trace, const Steps& steps, const std::stop_token& stop)
{
    std::vector<std::size_t> launches(trace.catalog().lanes().size());
    forCallsOf(trace, steps, stop,
               [&](SpanId call) { launches[indexOf(trace.laneId(call))] += trace.workOf(call).size(); });
    const auto most = std::ranges::max_element(launches);
    return most == launches.end() || *most == 0 ? LaneId::None : static_cast<LaneId>(most - launches.begin());
}

/// For each step, the time that its calls and their work cover. Inside out where there are none.
using StepHulls = std::vector<Interval>;

/// In the trace and in its replay, which keeps the correlations.
std::pair<StepHulls, StepHulls> hullsOf(const Trace& trace, const Steps& steps, const Trace& replay,
                                        const std::stop_token& stop)
{
    std::unordered_map<Correlation, std::size_t> stepOf;
    forCallsOf(trace, steps, stop, [&](SpanId call) {
        const auto step = std::ranges::upper_bound(steps.steady, trace.start(call), {},
                                                   [](const SteadyStep& one) { return one.issued.end; });
        if (step != steps.steady.end() && trace.correlation(call) != Correlation::None)
            stepOf[trace.correlation(call)] = step - steps.steady.begin();
    });
    const auto hullsIn = [&](const Trace& one) {
        StepHulls hulls(steps.steady.size(), {Time::max(), Time::min()});
        for (const SpanId id : one.spanIds()) {
            throwIfStopped(stop);
            const auto step = stepOf.find(one.correlation(id));
            if (step != stepOf.end() && one.lane(id).process == steps.process)
                hulls[step->second] = hulls[step->second].hull(one.time(id));
        }
        return hulls;
    };
    return {hullsIn(trace), hullsIn(replay)};
}

} // namespace

PacePtr paceOf(const Trace& trace, StepsPtr steps, const std::stop_token& stop)
{
    Pace pace;
    if (steps) {
        pace.hostBlocked = hostBlockedIn(trace, steps->wall(), stop);
        pace.workingThread = workingThreadOf(trace, *steps, stop);
        pace.overview = overviewOf(trace, std::move(steps), stop);
    } else {
        pace.overview = {.wall = trace.wall(), .budget = budgetOf(trace, trace.wall(), stop)};
    }
    return std::make_shared<const Pace>(std::move(pace));
}

StepsPtr replayedSteps(const Trace& trace, const Steps& steps, const Trace& replay,
                       const std::stop_token& stop)
{
    const auto [recorded, replayed] = hullsOf(trace, steps, replay, stop);
    const Interval wall = replay.wall();
    Steps moved{.source = steps.source,
                .rangeName = steps.rangeName,
                .process = steps.process,
                .startUp = {wall.start, wall.start},
                .overlap = steps.overlap};
    Time start = wall.start;
    for (std::size_t index = 0; index < steps.steady.size(); ++index) {
        Time end = start + wall.length() / std::ssize(steps.steady);
        if (index + 1 == steps.steady.size()) {
            end = wall.end;
        } else if (const Time last = replayed[index].end; last != Time::min()) {
            // A pause at a step's end stays with it, unless the fix has removed that pause.
            const Duration pause = std::max(steps.steady[index].time.end - recorded[index].end, Duration{});
            end = std::clamp(replayed[index + 1].start, last, last + pause);
        }
        const Interval time{start, std::clamp(end, start, wall.end)};
        moved.steady.push_back({time, time});
        start = time.end;
    }
    measureSteps(moved);
    return std::make_shared<const Steps>(std::move(moved));
}

bool hasStartUp(const Trace& trace, const Steps& steps)
{
    return steps.source != StepSource::ProfilerStep && trace.evictedSpans() == 0 &&
           ratio(steps.startUp.length(), trace.extent().length()) >= tolerance::leastLoss;
}

} // namespace streamscope
