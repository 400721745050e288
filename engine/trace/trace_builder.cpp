#include "trace/trace_builder.h"

#include "base/errors.h"

#include <algorithm>

namespace streamscope {
namespace {

template <typename Action>
void forEachColumn(TraceData& data, Action action)
{
    action(data.starts);
    action(data.ends);
    action(data.lanes);
    action(data.details);
    action(data.correlations);
    action(data.certainties);
}

/// Sums the changes before `time` into one for each device, so the level after them stays right.
void foldMemoryBefore(std::vector<MemoryChange>& changes, Time time)
{
    std::map<DeviceId, Bytes> levels;
    std::erase_if(changes, [&](const MemoryChange& entry) {
        if (entry.time < time)
            levels[entry.device] += entry.change;
        return entry.time < time;
    });
    for (const auto& [device, level] : levels)
        changes.insert(changes.begin(), {time, device, level});
}

} // namespace

std::uint64_t TraceBuilder::replacementKey(const Span& span) const
{
    const SpanKind kind = m_catalog.detail(span.detail).kind;
    const std::uint64_t sort = isStreamWork(kind) ? 0 : indexOf(kind);
    return sort << 61U ^ indexOf(m_catalog.lane(span.lane).process) << 32U ^ indexOf(span.correlation);
}

void TraceBuilder::add(const Span& span)
{
    if (span.time.end < span.time.start) {
        lose("they end before they start", 1);
        return;
    }
    const bool exact = span.certainty == Certainty::Exact;
    std::size_t index = spanCount();
    if (span.correlation != Correlation::None && !(exact && m_replaceable.empty())) {
        const auto entry = m_replaceable.try_emplace(replacementKey(span), m_data.evictedSpans + index).first;
        index = entry->second - m_data.evictedSpans;
        if (exact)
            m_replaceable.erase(entry);
    }
    if (index == spanCount()) {
        if (index == noIndex)
            throw InputError("the trace has more than 4 billion spans");
        forEachColumn(m_data, [](auto& column) { column.emplace_back(); });
    }
    m_data.starts[index] = span.time.start;
    m_data.ends[index] = span.time.end;
    m_data.lanes[index] = span.lane;
    m_data.details[index] = span.detail;
    m_data.correlations[index] = span.correlation;
    m_data.certainties[index] = span.certainty;
}

void TraceBuilder::lose(std::string_view reason, std::uint64_t count)
{
    if (count == 0)
        return;
    const auto known = std::ranges::find(m_data.losses, reason, &Loss::reason);
    if (known == m_data.losses.end())
        m_data.losses.push_back({std::string{reason}, count});
    else
        known->count += count;
}

void TraceBuilder::warn(std::string_view message)
{
    if (std::ranges::find(m_data.warnings, message) == m_data.warnings.end())
        m_data.warnings.emplace_back(message);
}

void TraceBuilder::keepLatest(std::size_t count)
{
    if (spanCount() <= count || count == 0)
        return;
    const auto excess = static_cast<std::ptrdiff_t>(spanCount() - count);
    forEachColumn(m_data, [excess](auto& column) { column.erase(column.begin(), column.begin() + excess); });
    m_data.evictedSpans += excess;
    std::erase_if(m_replaceable, [this](const auto& entry) { return entry.second < m_data.evictedSpans; });
    const Time earliest = std::ranges::min(m_data.starts);
    foldMemoryBefore(m_data.memory, earliest);
    std::erase_if(m_data.pools, [earliest](const PoolState& state) { return state.time < earliest; });
}

void TraceBuilder::stretchRunningSpans(TraceData& data) const
{
    for (const auto& [key, place] : m_replaceable) {
        const std::size_t index = place - data.evictedSpans;
        if (data.certainties[index] == Certainty::Running)
            data.ends[index] = std::max(data.ends[index], m_now);
    }
}

TracePtr TraceBuilder::snapshot() const
{
    TraceData data = m_data;
    stretchRunningSpans(data);
    return std::make_shared<const Trace>(static_cast<const Catalog&>(m_catalog), std::move(data));
}

TracePtr TraceBuilder::finish() &&
{
    if (m_data.outcome.ending == Ending::Running)
        m_data.outcome.ending = Ending::Complete;
    stretchRunningSpans(m_data);
    forEachColumn(m_data, [](auto& column) { column.shrink_to_fit(); });
    return std::make_shared<const Trace>(std::move(static_cast<Catalog&>(m_catalog)), std::move(m_data));
}

} // namespace streamscope
