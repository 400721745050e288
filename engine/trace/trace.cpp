#include "trace/trace.h"

#include "base/parallel.h"
#include "trace/blocked_calls.h"
#include "trace/row_packing.h"

#include <algorithm>
#include <optional>

namespace streamscope {
namespace {

inline std::uint64_t keyOf(const Trace& trace, SpanId id)
{
    return indexOf(trace.lane(id).process) << 32U | indexOf(trace.correlation(id));
}

/// By process and correlation, then by start.
void sortByCorrelation(const Trace& trace, std::vector<SpanId>& spans)
{
    const auto before = [&trace](SpanId a, SpanId b) {
        if (keyOf(trace, a) != keyOf(trace, b))
            return keyOf(trace, a) < keyOf(trace, b);
        return std::tuple{trace.start(a), trace.end(b), a} < std::tuple{trace.start(b), trace.end(a), b};
    };
    if (!std::ranges::is_sorted(spans, before))
        std::ranges::stable_sort(spans, before); // A merge sort, which is quicker on what is nearly in order.
}

void include(std::optional<Interval>& bounds, Interval interval)
{
    bounds = bounds ? bounds->hull(interval) : interval;
}

} // namespace

Trace::Trace(Catalog catalog, TraceData data) : m_catalog(std::move(catalog)), m_data(std::move(data))
{
    std::ranges::stable_sort(m_data.memory, {}, &MemoryChange::time);
    std::ranges::stable_sort(m_data.pools, {}, &PoolState::time);
    auto rows = beside(spanCount(), [this] { return packRows(*this); });
    linkCallsToWork();
    measureBounds();
    m_blocked = findBlockedCalls(*this);
    m_rows = rows.get();
}

void Trace::linkCallsToWork()
{
    std::vector<SpanId> calls;
    std::vector<SpanId> work;
    for (const SpanId id : spanIds()) {
        if (correlation(id) != Correlation::None && (kind(id) == SpanKind::Call || isStreamWork(kind(id))))
            (kind(id) == SpanKind::Call ? calls : work).push_back(id);
    }
    // Of two calls with one correlation, the outer (the runtime's, around the driver's) sorts first and wins.
    sortByCorrelation(*this, calls);
    sortByCorrelation(*this, work);
    m_links.assign(spanCount(), noIndex);
    m_issuedWork.reserve(work.size());
    auto call = calls.begin();
    for (const SpanId piece : work) {
        const std::uint64_t key = keyOf(*this, piece);
        call = std::find_if(call, calls.end(), [&](SpanId id) { return keyOf(*this, id) >= key; });
        if (call == calls.end() || keyOf(*this, *call) != key)
            continue;
        if (m_links[indexOf(*call)] == noIndex)
            m_links[indexOf(*call)] = static_cast<std::uint32_t>(m_issuedWork.size());
        m_links[indexOf(piece)] = static_cast<std::uint32_t>(*call);
        m_issuedWork.push_back(piece);
    }
}

void Trace::measureBounds()
{
    std::optional<Interval> everything = m_data.outcome.window;
    std::optional<Interval> work;
    for (const SpanId id : spanIds()) {
        include(everything, time(id));
        if (isStreamWork(kind(id))) {
            const SpanId call = callOf(id);
            include(work, {call == SpanId::None ? start(id) : std::min(start(call), start(id)), end(id)});
        }
    }
    m_extent = everything.value_or(Interval{});
    m_wall = m_data.outcome.window.value_or(work.value_or(m_extent));
}

LaneId Trace::streamOf(SpanId id) const
{
    const SpanDetail& about = detail(id);
    if (isGpuWork(about.kind))
        return laneId(id);
    if (about.stream != LaneId::None)
        return about.stream;
    const auto work = workOf(id);
    return work.empty() ? LaneId::None : streamOf(work.front());
}

SpanId Trace::callOf(SpanId work) const
{
    return isStreamWork(kind(work)) ? SpanId{m_links[indexOf(work)]} : SpanId::None;
}

std::span<const SpanId> Trace::workOf(SpanId call) const
{
    if (kind(call) != SpanKind::Call || m_links[indexOf(call)] == noIndex)
        return {};
    const auto first = m_issuedWork.begin() + m_links[indexOf(call)];
    return {first, std::find_if(first, m_issuedWork.end(),
                                [&](SpanId work) { return SpanId{m_links[indexOf(work)]} != call; })};
}

std::span<const SpanId> Trace::spansIn(const Row& row, Interval range) const
{
    const auto first = std::ranges::partition_point(row, [&](SpanId id) { return end(id) < range.start; });
    return {first, std::partition_point(first, row.end(), [&](SpanId id) { return start(id) <= range.end; })};
}

} // namespace streamscope
