#include "trace/coverage.h"

#include "base/sorting.h"

#include <functional>

namespace streamscope {

std::vector<Level> depthOf(std::span<const Interval> intervals, const std::stop_token& stop)
{
    const auto edges = [intervals](Time Interval::* edge) {
        std::vector<Time> times(intervals.size());
        std::ranges::transform(intervals, times.begin(), edge);
        return times;
    };
    return depthOf(edges(&Interval::start), edges(&Interval::end), stop);
}

std::vector<Level> depthOf(std::vector<Time> starts, std::vector<Time> ends, const std::stop_token& stop)
{
    sortBy(starts, std::identity{}, stop);
    sortBy(ends, std::identity{}, stop);
    const std::size_t count = starts.size();
    const auto at = [count](const std::vector<Time>& edges, std::size_t index) {
        return index < count ? edges[index] : Time::max();
    };

    // Whether a start or an end comes next is unpredictable, so this merge has no branch on it.
    std::vector<Level> levels(2 * count);
    std::size_t kept = 0;
    std::int64_t depthBefore = 0;
    for (std::size_t start = 0, end = 0; end < count;) {
        const bool opens = at(starts, start) <= ends[end] && start < count;
        const Time time = std::min(at(starts, start), ends[end]);
        start += opens ? 1 : 0;
        end += opens ? 0 : 1;
        const auto depth = static_cast<std::int64_t>(start - end);
        const bool isLastAtItsTime = std::min(at(starts, start), at(ends, end)) != time || end == count;
        levels[kept] = {time, depth};
        kept += isLastAtItsTime && depth != depthBefore ? 1 : 0;
        depthBefore = isLastAtItsTime ? depth : depthBefore;
    }
    levels.resize(kept);
    return levels;
}

Coverage::Coverage(std::span<const Level> depth, std::int64_t least)
{
    bool inside = false;
    Time entered;
    for (const Level& level : depth) {
        if (inside == (level.value >= least))
            continue;
        inside = !inside;
        if (inside) {
            entered = level.time;
        } else {
            m_intervals.push_back({entered, level.time});
            m_totalBefore.push_back(total() + (level.time - entered));
        }
    }
}

Duration Coverage::within(Interval range, std::size_t& hint) const
{
    const Duration beforeStart = before(range.start, hint);
    return before(range.end, hint) - beforeStart;
}

Duration Coverage::before(Time time, std::size_t& hint) const
{
    // Gallops outwards from the hint until the answer is enclosed.
    std::size_t low = std::min(hint, m_intervals.size());
    std::size_t high = low;
    for (std::size_t stride = 1; low > 0 && m_intervals[low - 1].end > time; stride *= 4)
        low -= std::min(low, stride);
    for (std::size_t stride = 1; high < m_intervals.size() && m_intervals[high].end <= time; stride *= 4)
        high = std::min(high + stride, m_intervals.size());
    const auto enclosed = intervals().subspan(low, high - low);
    hint = low + (std::ranges::upper_bound(enclosed, time, {}, &Interval::end) - enclosed.begin());
    const Duration whole = m_totalBefore[hint];
    return hint == m_intervals.size() ? whole : whole + std::max(time - m_intervals[hint].start, Duration{});
}

} // namespace streamscope
