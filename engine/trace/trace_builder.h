#pragma once

#include "trace/trace.h"
#include "trace/trace_sink.h"

#include <unordered_map>

namespace streamscope {

/// Collects records, late and unordered ones too, and makes Traces of them. For one thread at a time.
class TraceBuilder final : public TraceSink {
public:
    CatalogBuilder& catalog() override { return m_catalog; }
    void setInfo(const TraceInfo& info) override { m_data.info = info; }
    /// A span that ends before it starts is counted as lost.
    void add(const Span& span) override;
    void add(const MemoryChange& change) override { m_data.memory.push_back(change); }
    void add(const PoolState& state) override { m_data.pools.push_back(state); }
    void advance(Time now) override { m_now = std::max(m_now, now); }
    void lose(std::string_view reason, std::uint64_t count) override;
    void warn(std::string_view message) override;
    void end(const Outcome& outcome) override { m_data.outcome = outcome; }

    const TraceInfo& info() const { return m_data.info; }
    std::size_t spanCount() const { return m_data.starts.size(); }

    /// Bounds a live view's memory: lets go of all but the `count` spans that came last.
    void keepLatest(std::size_t count);

    /// The trace so far. Takes time in proportion to its size.
    TracePtr snapshot() const;
    /// The same without a copy. A trace that nobody ended counts as complete.
    TracePtr finish() &&;

private:
    std::uint64_t replacementKey(const Span& span) const;
    void stretchRunningSpans(TraceData& data) const;

    CatalogBuilder m_catalog;
    TraceData m_data;
    Time m_now = Time::min();
    /// The spans that a later record may replace, and their places counted from the first span ever added.
    std::unordered_map<std::uint64_t, std::uint64_t> m_replaceable;
};

} // namespace streamscope
