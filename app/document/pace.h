#pragma once

#include "steps/overview.h"

namespace streamscope {

/// What the figures, tables and findings of a run are of. A run without steps is taken whole either way.
enum class Taken : std::uint8_t { SteadySteps, Whole };

/// How long a step takes and where that time goes, or the same of a whole trace.
struct Pace {
    Overview overview;      ///< Without steps, only its wall time, budget and ranks.
    Duration hostBlocked{}; ///< In all the steps.
    /// For each process, the thread that drives its steps: of those that launch work, the one that is at work
    /// longest.
    std::vector<LaneId> workingThreads;
    /// Beside a run that does the same work in steps of another size: how many of those the steps are worth.
    std::optional<double> matchedSteps;

    const StepsPtr& steps() const { return overview.steps; }
    /// Null unless the collectives of several ranks were matched.
    const RankTimes* ranks() const
    {
        return overview.ranks && !overview.ranks->members.empty() ? overview.ranks.get() : nullptr;
    }
    /// A mean step's share of a time.
    Duration each(Duration time) const
    {
        return matchedSteps ? std::chrono::round<Duration>(time / *matchedSteps)
                            : time / overview.stepCount();
    }
    Duration time() const { return each(overview.wall.length()); }
};
using PacePtr = std::shared_ptr<const Pace>;

/// Of the steps, or without them of the whole trace. Slow. Throws Cancelled, like the next.
PacePtr paceOf(const Trace& trace, StepsPtr steps, const std::stop_token& stop = {});

/// `pace`, for a step of the size that `model` has, as `compare` takes it.
PacePtr matchedPace(const Trace& trace, const PacePtr& pace, const Trace& model, const Pace& modelPace,
                    const std::stop_token& stop = {});

/// Where each of a trace's steps has got to in `replay`, a prediction that was made of them.
StepsPtr replayedSteps(const Trace& trace, const Steps& steps, const Trace& replay,
                       const std::stop_token& stop = {});

/// Whether what comes before the steps is a program's start-up. A profiler's window may open at any time, and
/// a live view lets go of the oldest spans.
bool hasStartUp(const Trace& trace, const Steps& steps);

} // namespace streamscope
