#pragma once

#include "trace/trace.h"

#include <map>
#include <optional>
#include <stop_token>

// What repeats in a trace. All that comes before it is start-up.
namespace streamscope {

enum class StepSource : std::uint8_t {
    ProfilerStep, ///< torch.profiler's ProfilerStep#N.
    Range,
    Gpu, ///< The order of the launches alone.
};
constexpr auto namesOf(StepSource)
{
    return nameList("profiler-step", "range", "gpu");
}

struct SteadyStep {
    Interval issued; ///< When the host made its calls.
    /// From when both the host and the GPU were done with the step before, to when they were done with this.
    /// Later than `issued` where the host is ahead.
    Interval time;
};

/// A loop before or after the steady steps, such as a calibration or a final test.
struct OtherLoop {
    std::size_t count = 0;
    Interval time;
};

struct Steps {
    StepSource source = StepSource::Gpu;
    std::string rangeName;                  ///< Empty for StepSource::Gpu.
    ProcessId process = ProcessId::Unknown; ///< Whose steps these are.
    std::vector<SteadyStep> steady;         ///< At least one. Each begins where the one before it ends.
    /// When each process that has such steps issued those beside these. Any other goes by wall().
    std::map<ProcessId, Interval> issued;
    Interval startUp;
    std::vector<OtherLoop> otherLoops;

    /// Steps run side by side in their streams, so one step's time says little, and only the mean counts.
    bool overlap = false;
    bool areSingleLaunches = false; ///< So a longer run cannot be told from one that does more in a step.

    Duration median{};
    Duration p10{};
    Duration p90{};
    std::size_t typical = 0; ///< A step whose time is the median.

    Interval wall() const { return {steady.front().time.start, steady.back().time.end}; }
    Duration mean() const { return wall().length() / std::ssize(steady); }
    /// When a process issued the work of the steady steps.
    Interval issuedBy(ProcessId other) const;
    bool isSlow(const SteadyStep& step) const;
    /// The step whose time holds `time`, or else the nearest.
    std::size_t indexAt(Time time) const;
};

using StepsPtr = std::shared_ptr<const Steps>;

/// Null where nothing repeats, and for a trace with a window: a lab pass or a chosen part is taken whole.
/// Linear in the trace, but for sorting. Throws Cancelled.
StepsPtr findSteps(const Trace& trace, const std::stop_token& stop = {});

/// Each range of that name is a step. Names that differ only in their numbers are one name. Throws
/// InputError, with the ranges that there are, where none launches work.
StepsPtr stepsOfRange(const Trace& trace, std::string_view name, const std::stop_token& stop = {});

/// The calls and ranges that begin in the steady steps, and the work that those calls issue.
std::vector<SpanId> spansOfSteps(const Trace& trace, const Steps& steps);

} // namespace streamscope
