#pragma once

#include "steps/steps.h"

#include <optional>

namespace streamscope {

/// What is timed in every run of one program: a step, a range, or all its GPU work. It is chosen once, on a
/// recording of the unchanged program, so that no swap can change the unit. It goes by the host's launches or
/// ranges, and so can time a run whose GPU work was not recorded.
class Yardstick {
public:
    enum class Unit : std::uint8_t { Step, Range, Whole };

    /// With `range`, the last range of that name. Throws InputError where there is none, and Cancelled.
    Yardstick(const TracePtr& written, std::string range, const std::stop_token& stop = {});

    Unit unit() const { return m_unit; }
    /// The range that is timed, or that marks the steps. May be empty.
    const std::string& range() const { return m_range; }
    /// Otherwise a run needs only its ranges recorded.
    bool needsCalls() const { return m_range.empty(); }

    /// Until the host and the GPU were both done. None, like the next, for a run that did not get that far.
    std::optional<Duration> timeIn(const Trace& trace) const;
    /// Until the host was.
    std::optional<Duration> hostTimeIn(const Trace& trace) const;
    /// Whether the host waits for the GPU often enough for its own clock to give the time.
    bool hostKeepsTime(const Trace& trace) const;

    /// The part of a recording that is timed, as analysis takes it.
    struct Part {
        TracePtr trace;
        StepsPtr steps;
    };
    Part partOf(const TracePtr& trace, const std::stop_token& stop = {}) const;

private:
    std::optional<Duration> measure(const Trace& trace, bool waitsForGpu) const;
    std::optional<Duration> measureSteps(const Trace& trace, bool waitsForGpu) const;

    Unit m_unit = Unit::Range;
    std::string m_range;
    // A mark is a step's range, or else a launch.
    std::size_t m_marksBefore = 0; ///< The first steady step.
    std::size_t m_marksAfter = 0;  ///< The last one's first.
    double m_marksInStep = 1;
};

constexpr auto namesOf(Yardstick::Unit)
{
    return nameList("step", "range", "whole");
}

} // namespace streamscope
