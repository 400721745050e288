#include "record/inject/selection.h"

#include <utility>

namespace streamscope {

Selection::Selection(const RecorderBrief& brief)
    : m_origin(brief.origin.time_since_epoch()), m_limits{Time{brief.options.delay}, Time::max()}
{
    if (const auto duration = brief.options.duration; duration && *duration < Time::max() - m_limits.start)
        m_limits.end = m_limits.start + *duration;
    if (brief.options.range.empty())
        m_stretches.push_back({m_limits});
}

void Selection::open(Time time)
{
    const std::scoped_lock lock{m_mutex};
    if (m_depth++ == 0)
        m_stretches.push_back({{std::max(time - m_origin, m_limits.start), m_limits.end}});
}

void Selection::close(Time time)
{
    const std::scoped_lock lock{m_mutex};
    if (std::exchange(m_depth, std::max(m_depth - 1, 0)) != 1)
        return;
    Interval& stretch = m_stretches.back().time;
    stretch.end = std::min(stretch.end, time - m_origin);
    if (stretch.end < stretch.start)
        m_stretches.pop_back();
}

Selection::Stretch* Selection::touching(Interval time)
{
    const auto stretch =
        std::ranges::lower_bound(m_stretches, time.start, {}, [](const Stretch& s) { return s.time.end; });
    const bool touches =
        stretch != m_stretches.end() && stretch->time.start <= std::min(time.end, stretch->time.end);
    return touches ? &*stretch : nullptr;
}

bool Selection::keeps(const Span& span, SpanKind kind)
{
    const std::scoped_lock lock{m_mutex};
    Stretch* stretch = touching(span.time);
    const Correlation correlation = span.correlation;
    if (stretch != nullptr && kind == SpanKind::Call && span.time.start >= stretch->time.start) {
        if (stretch->first == Correlation::None || correlation < stretch->first)
            m_issued.erase(std::exchange(stretch->first, correlation));
        m_issued[stretch->first] = stretch->last = std::max(stretch->last, correlation);
    }
    if (stretch != nullptr || !isStreamWork(kind))
        return stretch != nullptr;
    const auto later = m_issued.upper_bound(correlation);
    return later != m_issued.begin() && correlation <= std::prev(later)->second;
}

bool Selection::keeps(Time time)
{
    const std::scoped_lock lock{m_mutex};
    return touching({time, time}) != nullptr;
}

void SelectedRecords::add(const Span& span)
{
    if (!m_selection.keeps(span, catalog().detail(span.detail).kind))
        return;
    for (const auto& [device, change] : std::exchange(m_skippedMemory, {}))
        m_sink.add(MemoryChange{span.time.start, device, change});
    m_sink.add(span);
}

void SelectedRecords::add(const MemoryChange& change)
{
    if (m_selection.keeps(change.time))
        m_sink.add(change);
    else
        m_skippedMemory[change.device] += change.change;
}

void SelectedRecords::add(const PoolState& state)
{
    if (m_selection.keeps(state.time))
        m_sink.add(state);
}

} // namespace streamscope
