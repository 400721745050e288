#include "trace/trace_builder.h"

#include "base/errors.h"
#include "base/large_vector.h"
#include "trace/memory_folding.h"

#include <algorithm>

namespace streamscope {
namespace {

/// Nobody reads more, and each new one is compared with all before it.
constexpr std::size_t mostRemarks = 100;

} // namespace

std::string_view MagnitudeGuard::admit(Interval time)
{
    if (time.end < time.start)
        return "they end before they start";
    if (time.start < earliest || time.end > latest || time.length() > m_timeLeft)
        return "their times are impossibly large";
    m_timeLeft -= time.length();
    return {};
}

std::string_view MagnitudeGuard::admit(const MemoryChange& entry)
{
    if (entry.time < earliest || entry.time > latest)
        return "their times are impossibly large";
    if (entry.change > largestSize || entry.change < -largestSize || m_bytesLeft < largestSize)
        return "their sizes are impossibly large";
    m_bytesLeft += -std::max(entry.change, -entry.change);
    return {};
}

std::uint64_t TraceBuilder::replacementKey(const Span& span) const
{
    const SpanKind kind = m_catalog.detail(span.detail).kind;
    const std::uint64_t sort = isStreamWork(kind) ? 0 : indexOf(kind);
    return sort << 61U ^ indexOf(m_catalog.lane(span.lane).process) << 32U ^ indexOf(span.correlation);
}

[[gnu::flatten]] void TraceBuilder::add(const Span& span)
{
    if (const std::string_view fault = m_guard.admit(span.time); !fault.empty()) {
        lose(fault, 1);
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
        m_data.forEachColumn([](auto& column) { column.emplace_back(); });
    }
    m_data.setSpan(index, span);
}

void TraceBuilder::add(const MemoryChange& change)
{
    if (const std::string_view fault = m_guard.admit(change); fault.empty())
        m_data.memory.push_back(change);
    else
        lose(fault, 1);
}

void TraceBuilder::lose(std::string_view reason, std::uint64_t count)
{
    if (count == 0)
        return;
    if (m_data.losses.size() >= mostRemarks &&
        std::ranges::find(m_data.losses, reason, &Loss::reason) == m_data.losses.end())
        reason = "for other reasons";
    const auto known = std::ranges::find(m_data.losses, reason, &Loss::reason);
    if (known == m_data.losses.end())
        m_data.losses.push_back({std::string{reason}, count});
    else
        known->count += count;
}

void TraceBuilder::warn(std::string_view message)
{
    if (m_data.warnings.size() >= mostRemarks)
        message = "There are more warnings than can be listed.";
    if (std::ranges::find(m_data.warnings, message) == m_data.warnings.end())
        m_data.warnings.emplace_back(message);
}

void TraceBuilder::reserve(std::size_t count)
{
    m_data.forEachColumn([count](auto& column) { reserveLarge(column, count); });
}

void TraceBuilder::keepLatest(std::size_t count)
{
    if (spanCount() <= count || count == 0)
        return;
    const auto excess = static_cast<std::ptrdiff_t>(spanCount() - count);
    // The profiler's own running spans say what is in force, such as a swap, and so they stay.
    const auto isInForce = [this](std::size_t index) {
        return m_data.certainties[index] == Certainty::Running &&
               m_catalog.detail(m_data.details[index]).kind == SpanKind::Overhead;
    };
    std::vector<Span> inForce;
    Time earliest = Time::max();
    for (std::size_t index = 0; index < spanCount(); ++index) {
        if (isInForce(index) && index + count < spanCount())
            inForce.push_back(m_data.span(index));
        else if (!isInForce(index) && index + count >= spanCount())
            earliest = std::min(earliest, m_data.starts[index]);
    }
    m_data.forEachColumn([excess](auto& column) { column.erase(column.begin(), column.begin() + excess); });
    m_data.evictedSpans += excess;
    std::erase_if(m_replaceable, [this](const auto& entry) { return entry.second < m_data.evictedSpans; });
    foldBefore(m_data.memory, earliest);
    foldBefore(m_data.pools, earliest);
    for (const Span& span : inForce)
        add(span);
}

void TraceBuilder::stretchRunningSpans(TraceData& data) const
{
    for (std::size_t index = 0; index < data.certainties.size(); ++index) {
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
    // A little spare room costs less than a copy, since its pages were never touched.
    if (m_data.starts.capacity() > spanCount() + spanCount() / 4)
        m_data.forEachColumn([](auto& column) { column.shrink_to_fit(); });
    return std::make_shared<const Trace>(std::move(static_cast<Catalog&>(m_catalog)), std::move(m_data));
}

} // namespace streamscope
