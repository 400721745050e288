#include "document/pace.h"

#include "base/stopping.h"
#include "compare/per_step.h"
#include "steps/step_timing.h"
#include "trace/statistics.h"
#include "trace/tolerances.h"

#include <unordered_map>

namespace streamscope {
namespace {

std::vector<LaneId> workingThreadsOf(const Trace& trace, const Steps& steps, const std::stop_token& stop)
{
    std::map<ProcessId, std::pair<Duration, LaneId>> longest;
    for (std::size_t index = 0; index < trace.catalog().lanes().size(); ++index) {
        const auto id = static_cast<LaneId>(index);
        const Lane& lane = trace.catalog().lane(id);
        if (lane.kind != LaneKind::Thread)
            continue;
        bool launches = false;
        Duration atWork{};
        for (const Row& row : trace.rows(id)) {
            Duration covered{};
            for (const SpanId span : trace.spansIn(row, steps.issuedBy(lane.process))) {
                throwIfStopped(stop);
                launches = launches || !trace.workOf(span).empty();
                covered += trace.time(span).length();
            }
            atWork = std::max(atWork, covered);
        }
        if (launches)
            longest[lane.process] = std::max(longest[lane.process], {atWork, id});
    }
    std::vector<LaneId> threads;
    std::ranges::copy(longest | std::views::values | std::views::values, std::back_inserter(threads));
    return threads;
}

/// For each step, the time that its calls and their work cover. Inside out where there are none.
using StepHulls = std::vector<Interval>;

/// In the trace and in its replay, which keeps the correlations.
std::pair<StepHulls, StepHulls> hullsOf(const Trace& trace, const Steps& steps, const Trace& replay,
                                        const std::stop_token& stop)
{
    std::unordered_map<Correlation, std::size_t> stepOf;
    const Interval issued = steps.issuedBy(steps.process);
    for (const SpanId call : trace.spanIds()) {
        throwIfStopped(stop);
        if (trace.kind(call) != SpanKind::Call || trace.lane(call).process != steps.process ||
            trace.correlation(call) == Correlation::None || !issued.contains(trace.start(call)))
            continue;
        const auto step = std::ranges::upper_bound(steps.steady, trace.start(call), {},
                                                   [](const SteadyStep& one) { return one.issued.end; });
        if (step != steps.steady.end())
            stepOf[trace.correlation(call)] = step - steps.steady.begin();
    }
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
        pace.workingThreads = workingThreadsOf(trace, *steps, stop);
        pace.overview = overviewOf(trace, std::move(steps), stop);
    } else {
        const RankTimesPtr ranks = rankTimesOf(trace, nullptr, stop);
        pace.overview = {.wall = trace.wall(),
                         .budget = recordedBudgetOf(trace, trace.wall(), ranks.get(), stop),
                         .ranks = ranks};
    }
    return std::make_shared<const Pace>(std::move(pace));
}

PacePtr matchedPace(const Trace& trace, const PacePtr& pace, const Trace& model, const Pace& modelPace,
                    const std::stop_token& stop)
{
    if (!pace->steps() || !modelPace.steps())
        return pace;
    const double steps =
        stepsWorth(steadyOf(model, *modelPace.steps(), stop), steadyOf(trace, *pace->steps(), stop));
    if (steps == static_cast<double>(pace->overview.stepCount()))
        return pace;
    Pace matched = *pace;
    matched.matchedSteps = steps;
    return std::make_shared<const Pace>(std::move(matched));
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
