#pragma once

#include "ranks/recorded_times.h"
#include "steps/budget.h"
#include "steps/steps.h"

// Who waits for whom in a job of several ranks.
namespace streamscope {

/// Communication counts while no compute runs beside it, as in a budget.
struct RankTime {
    Duration compute{};
    Duration waiting{}; ///< For other ranks to arrive.
    Duration moving{};  ///< With any waiting for ranks that the trace lacks.
    Duration waitingBesideCompute{};
    /// How much less time than its circle's median rank on time it spent in communication, summed over the
    /// steps in which it did. The rank that the others wait for finds them ready.
    Duration lateness{};
    Duration surplusCompute{}; ///< Over that median rank's.
    std::size_t lateSteps = 0;
    std::size_t lastArrivals = 0; ///< At collectives in which another rank had to wait for it.
    std::size_t kernels = 0;
    std::uint32_t circle = 0;    ///< The first member of those that collectives tie it to, directly or not.
    bool isLate = false;         ///< It is one of RankTimes::late.
    Interval recorded = allTime; ///< Outside this, nothing is known of it.

    Duration recordedIn(Interval time) const;
    /// The part of `lateness` that its kernels do not explain.
    Duration hostLateness() const { return std::max(lateness - surplusCompute, Duration{}); }
};

struct RankTimes {
    JobPtr job;
    Interval wall;
    std::vector<RankTime> members; ///< Like the job's. Empty, like the next two, unless some have met.
    /// For each member, its waiting in each step. A trace that is taken whole is one step.
    std::vector<std::vector<Duration>> waitingInSteps;
    /// For each step, the member that kept the others waiting longest. noIndex where none stands out.
    std::vector<std::uint32_t> lateInSteps;
    /// The members that do so through most of the run, and about equally. The latest comes first.
    std::vector<std::uint32_t> late;
    Duration lost{}; ///< The lateness of each step's late member, summed.

    /// The late member, or noIndex for none or several.
    std::uint32_t straggler() const { return late.size() == 1 ? late.front() : noIndex; }
    Rank rankOf(std::uint32_t member) const { return job->members[member].rank; }
    /// On time, and recorded throughout: a measure for the others.
    bool isOrdinary(std::uint32_t member) const
    {
        return !members[member].isLate && members[member].recordedIn(wall) == wall.length();
    }
    /// The members that kept the others waiting in some step, the latest first, and then all others by rank.
    std::vector<std::uint32_t> latestFirst() const;
    /// One that is as late as most that are on time, and is not the latest.
    std::uint32_t typical() const;
};

using RankTimesPtr = std::shared_ptr<const RankTimes>;

/// budgetOf(), but what a rank's file does not cover is not idle time. `ranks` may be null.
std::vector<GpuBudget> recordedBudgetOf(const Trace& trace, Interval time, const RankTimes* ranks,
                                        const std::stop_token& stop = {});

/// Of the steady steps, or without those of the whole trace. Null for a trace without communication kernels.
/// Linear, but for sorting. Throws Cancelled.
RankTimesPtr rankTimesOf(const Trace& trace, const StepsPtr& steps, const std::stop_token& stop = {});

} // namespace streamscope
