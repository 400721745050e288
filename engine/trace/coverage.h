#pragma once

#include "base/units.h"

#include <span>
#include <stop_token>
#include <vector>

namespace streamscope {

/// A level that holds from `time` until the next step.
struct Level {
    Time time;
    std::int64_t value = 0;

    friend bool operator==(Level, Level) = default;
};

/// How many of the intervals cover each moment. It ends at 0, and no two neighbours are equal. Throws
/// Cancelled.
std::vector<Level> depthOf(std::span<const Interval> intervals, const std::stop_token& stop = {});
/// The same from the intervals' starts and ends, each in any order.
std::vector<Level> depthOf(std::vector<Time> starts, std::vector<Time> ends, const std::stop_token& stop);

/// A set of moments, as intervals that ascend and do not touch.
class Coverage {
public:
    Coverage() = default;
    /// Where `depth` is at least `least`.
    Coverage(std::span<const Level> depth, std::int64_t least);
    /// Where any of the intervals is.
    explicit Coverage(std::span<const Interval> intervals) : Coverage(depthOf(intervals), 1) {}

    std::span<const Interval> intervals() const { return m_intervals; }
    Duration total() const { return m_totalBefore.back(); }
    /// How much of `range` is covered. Logarithmic in the number of intervals.
    Duration within(Interval range) const
    {
        std::size_t hint = 0;
        return within(range, hint);
    }
    /// The same, in constant time where `range` is near the last one that was asked with this `hint`.
    Duration within(Interval range, std::size_t& hint) const;

private:
    Duration before(Time time, std::size_t& hint) const;

    std::vector<Interval> m_intervals;
    std::vector<Duration> m_totalBefore{Duration{}};
};

} // namespace streamscope
