#include "trace/coverage.h"

#include <algorithm>

namespace streamscope {

std::vector<Level> depthOf(std::span<const Interval> intervals)
{
    const auto sortedEdges = [intervals](Time Interval::* edge) {
        std::vector<Time> edges(intervals.size());
        std::ranges::transform(intervals, edges.begin(), edge);
        if (!std::ranges::is_sorted(edges))
            std::ranges::sort(edges);
        return edges;
    };
    const std::vector<Time> starts = sortedEdges(&Interval::start);
    const std::vector<Time> ends = sortedEdges(&Interval::end);

    std::vector<Level> levels;
    auto start = starts.begin();
    auto end = ends.begin();
    while (end != ends.end()) {
        const Time time = start == starts.end() ? *end : std::min(*start, *end);
        const auto isLater = [time](Time edge) { return edge > time; };
        start = std::find_if(start, starts.end(), isLater);
        end = std::find_if(end, ends.end(), isLater);
        const std::int64_t depth = (start - starts.begin()) - (end - ends.begin());
        if (depth != (levels.empty() ? 0 : levels.back().value))
            levels.push_back({time, depth});
    }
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

Duration Coverage::before(Time time) const
{
    const auto next = std::ranges::upper_bound(m_intervals, time, {}, &Interval::end);
    const Duration whole = m_totalBefore[next - m_intervals.begin()];
    return next == m_intervals.end() ? whole : whole + std::max(time - next->start, Duration{});
}

} // namespace streamscope
