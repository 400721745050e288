#pragma once

#include "trace/trace_builder.h"

namespace streamscope::test {

/// [start, end) in microseconds.
constexpr Interval micros(std::int64_t start, std::int64_t end)
{
    return {timeAt(start * 1000), timeAt(end * 1000)};
}

/// Writes small traces by hand, for one process and GPU. Each member returns the id of what it added.
class TraceSketch {
public:
    LaneId thread(int number) { return builder.catalog().thread(process, number); }
    LaneId stream(int number) { return builder.catalog().stream(process, DeviceId::First, number); }

    SpanId add(LaneId lane, Interval time, std::string_view name, SpanDetail detail,
               Correlation correlation = Correlation::None, Certainty certainty = Certainty::Exact);
    /// A kernel whose launch is not in the trace.
    SpanId kernel(int streamNumber, Interval time, std::string_view name = "work");
    /// A call on thread 1.
    SpanId call(std::string_view name, Interval time);
    SpanId range(std::string_view name, Interval time);
    /// A call on thread 1 and the kernel, copy or memset that it issued. Returns the work.
    SpanId launch(Interval callTime, int streamNumber, Interval workTime, SpanKind kind = SpanKind::Kernel,
                  std::string_view name = "work");

    Correlation nextCorrelation() { return Correlation{++m_correlations}; }
    /// The trace so far, complete.
    TracePtr trace() const { return TraceBuilder{builder}.finish(); }

    static constexpr ProcessId process{100};
    TraceBuilder builder;

private:
    std::uint32_t m_correlations = 0;
};

} // namespace streamscope::test
