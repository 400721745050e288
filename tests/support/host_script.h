#pragma once

#include "support/trace_sketch.h"

namespace streamscope::test {

constexpr SpanDetail copyOf(CopyDirection direction, Bytes bytes, MemoryKind host = MemoryKind::Pinned)
{
    const bool out = direction == CopyDirection::DeviceToHost;
    return {.kind = SpanKind::Copy,
            .bytes = bytes,
            .direction = direction,
            .source = out ? MemoryKind::Device : host,
            .destination = out ? host : MemoryKind::Device};
}

/// Writes down what a program would do, call by call, with times in microseconds. It knows stream order and
/// nothing else of CUDA: a test states any other wait itself.
class HostScript : public TraceSketch {
public:
    HostScript() { info.devices = {{.name = "test GPU", .computeMajor = 9, .smCount = 132}}; }

    /// The calls from now on are this thread's, from time `from` at the earliest.
    void onThread(int number, std::int64_t from = 0)
    {
        m_clocks[m_thread] = now;
        m_thread = number;
        now = std::max(m_clocks[number], from);
    }

    SpanId callUntil(std::int64_t end, std::string_view name, SpanDetail detail = {},
                     Correlation correlation = Correlation::None)
    {
        detail.kind = SpanKind::Call;
        const Interval time = micros(now, std::max(end, now + 1));
        now = std::max(end, now + 1) + 1;
        return add(thread(m_thread), time, name, detail, correlation);
    }

    SpanId issue(std::string_view callName, int streamNumber, std::int64_t length, std::string_view name,
                 const SpanDetail& detail, std::int64_t notBefore = 0, bool blocks = false)
    {
        const Correlation correlation = nextCorrelation();
        const std::int64_t start = std::max({now + 7, ends[streamNumber] + 1, notBefore});
        ends[streamNumber] = start + length;
        callUntil(blocks ? start + length + 3 : now + 4, callName, {.stream = stream(streamNumber)},
                  correlation);
        return add(stream(streamNumber), micros(start, start + length), name, detail, correlation);
    }

    SpanId run(int streamNumber, std::int64_t length, std::string_view name = "work",
               std::int64_t notBefore = 0)
    {
        return issue("cudaLaunchKernel", streamNumber, length, name, {.shape = {{1, 1, 1}, {64, 1, 1}}},
                     notBefore);
    }

    SpanId synchronize(int streamNumber)
    {
        return callUntil(ends[streamNumber] + 3, "cudaStreamSynchronize", {.stream = stream(streamNumber)});
    }

    /// A call that returns when all the work so far has ended.
    SpanId waitForAll(std::string_view name = "cudaDeviceSynchronize", const SpanDetail& detail = {})
    {
        return callUntil(std::ranges::max(ends | std::views::values) + 3, name, detail);
    }

    TracePtr finish()
    {
        waitForAll();
        builder.setInfo(info);
        return trace();
    }

    TraceInfo info;
    std::int64_t now = 0;
    std::map<int, std::int64_t> ends; ///< Of each stream's work so far.

private:
    int m_thread = 1;
    std::map<int, std::int64_t> m_clocks;
};

} // namespace streamscope::test
