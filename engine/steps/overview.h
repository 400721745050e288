#pragma once

#include "steps/budget.h"
#include "steps/rank_times.h"
#include "steps/slow_steps.h"

namespace streamscope {

/// All the kernels of one name, or all the copies in one direction.
struct WorkShare {
    std::string label;
    BudgetPart part = BudgetPart::Compute;
    Duration time{};
    Bytes bytes;
    double share = 0; ///< Of the time of all the work of its part.
};

/// How long a step takes and where that time goes: what every answer begins with.
struct Overview {
    StepsPtr steps; ///< Null where the trace is taken whole.
    Interval wall;  ///< The steady steps, or else the trace's wall time.
    std::vector<GpuBudget> budget;
    std::vector<WorkShare> largest; ///< The few with the most time of each part, the largest first.
    SlowSteps slow;
    /// Of a whole run that has no steps: it mostly waits for kernels to run for the first time.
    bool isMostlyStartUp = false;
    /// What `wall` would take without the recorder. That takes a replay, so overviewOf() leaves it unknown.
    std::optional<Duration> unrecorded;
    RankTimesPtr ranks; ///< Null without communication kernels.

    /// 1 where the trace is taken whole.
    std::int64_t stepCount() const { return steps ? std::ssize(steps->steady) : 1; }
    /// Of all the GPUs' time.
    double shareOf(BudgetPart part) const;
    /// The part with the largest share.
    BudgetPart bound() const;
};

/// Linear, but for sorting. Throws Cancelled.
Overview overviewOf(const Trace& trace, StepsPtr steps, const std::stop_token& stop = {});
/// For a caller that has the trace's rankTimesOf() already.
Overview overviewOf(const Trace& trace, StepsPtr steps, RankTimesPtr ranks, const std::stop_token& stop);

} // namespace streamscope
