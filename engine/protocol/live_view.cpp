#include "protocol/live_view.h"

namespace streamscope {

using namespace std::chrono_literals;

std::optional<Duration> LiveView::timeUntilDue() const
{
    return m_changed ? std::optional{m_due - monotonicNow()} : std::nullopt;
}

TracePtr LiveView::snapshotIfDue(TraceBuilder* builder, bool bounded)
{
    const Time start = monotonicNow();
    m_changed = m_changed && builder != nullptr;
    if (!m_changed || start < m_due)
        return nullptr;
    // Letting go moves every span's id, so it is done seldom and in bulk.
    if (bounded && builder->spanCount() > spanLimit)
        builder->keepLatest(leastSpansKept);
    TracePtr trace = builder->snapshot();
    const Time end = monotonicNow();
    m_changed = false;
    m_due = end + std::max<Duration>(12ms, end - start);
    return trace;
}

} // namespace streamscope
