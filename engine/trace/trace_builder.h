#pragma once

#include "trace/trace.h"
#include "trace/trace_sink.h"

#include <unordered_map>

namespace streamscope {

/// Keeps out records whose times or sizes would make a trace's sums overflow.
class MagnitudeGuard {
public:
    /// Nanoseconds since 1970 fit, and the difference of two such times cannot overflow.
    static constexpr Time latest = timeAt((std::int64_t{1} << 62) - 1);
    static constexpr Time earliest = timeAt(-nanosecondsOf(latest));
    static constexpr Bytes largestSize = gibibyte * (std::int64_t{1} << 20);

    /// Why the record is refused, as a Loss's reason. Empty if it is admitted.
    std::string_view admit(Interval time);
    std::string_view admit(const MemoryChange& entry);

private:
    Duration m_timeLeft = latest.time_since_epoch();
    Bytes m_bytesLeft{std::int64_t{1} << 62};
};

/// Collects records, late and unordered ones too, and makes Traces of them. For one thread at a time.
class TraceBuilder final : public TraceSink {
public:
    CatalogBuilder& catalog() override { return m_catalog; }
    void setInfo(const TraceInfo& info) override { m_data.info = info; }
    /// A span that ends before it starts, or whose times are impossible, is counted as lost.
    void add(const Span& span) override;
    void add(const MemoryChange& change) override;
    void add(const PoolState& state) override { m_data.pools.push_back(state); }
    void advance(Time now) override { m_now = std::max(m_now, now); }
    void lose(std::string_view reason, std::uint64_t count) override;
    void warn(std::string_view message) override;
    void end(const Outcome& outcome) override { m_data.outcome = outcome; }

    const TraceInfo& info() const { return m_data.info; }
    std::size_t spanCount() const { return m_data.starts.size(); }

    /// Makes room for `count` spans in all, so that a large trace is not copied as it grows.
    void reserve(std::size_t count);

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
    MagnitudeGuard m_guard;
    Time m_now = Time::min();
    /// The spans that a later record may replace, and their places counted from the first span ever added.
    std::unordered_map<std::uint64_t, std::uint64_t> m_replaceable;
};

} // namespace streamscope
