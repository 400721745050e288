#pragma once

#include "support/trace_sketch.h"

#include <cmath>
#include <random>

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

/// Any number of these fit on the GPU at once.
inline constexpr SpanDetail smallKernel{.shape = {{1, 1, 1}, {64, 1, 1}}};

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

    /// From now on, work, pauses and slow calls are longer or shorter by up to `share`. What waits for them
    /// moves with them, so the trace stays one that could have happened.
    void jitter(double share, unsigned seed)
    {
        m_jitter = share;
        m_random.seed(seed);
    }

    /// A call that is slow by itself.
    SpanId callFor(std::int64_t length, std::string_view name, const SpanDetail& detail = {})
    {
        return callUntil(now + wholeMicros(jittered(length)), name, detail);
    }

    /// Time outside CUDA, in a range if it has a name.
    void pause(std::int64_t length, std::string_view name = {})
    {
        const std::int64_t start = std::exchange(now, now + wholeMicros(jittered(length)));
        if (!name.empty())
            add(thread(m_thread), micros(start, now), name, {.kind = SpanKind::Range});
    }

    void setFlavour(int streamNumber, StreamFlavour flavour)
    {
        Lane lane = builder.catalog().lane(stream(streamNumber));
        lane.flavour = flavour;
        builder.catalog().describe(lane);
    }

    SpanId issue(std::string_view callName, int streamNumber, std::int64_t length, std::string_view name,
                 const SpanDetail& detail, std::int64_t notBefore = 0, bool blocks = false)
    {
        const Correlation correlation = nextCorrelation();
        const Interval time = takeTurn(streamNumber, length, std::max(now + 7, notBefore));
        callUntil(blocks ? ends[streamNumber] + 3 : now + 4, callName, {.stream = stream(streamNumber)},
                  correlation);
        return add(stream(streamNumber), time, name, detail, correlation);
    }

    /// A launch that the driver holds until `released`. It says why in an Overhead span, if that has a name.
    SpanId runHeldUntil(std::int64_t released, std::string_view overhead, int streamNumber,
                        std::int64_t length, std::string_view name = "work")
    {
        if (released > now && !overhead.empty())
            add(thread(m_thread), micros(now, released), overhead, {.kind = SpanKind::Overhead});
        const Correlation correlation = nextCorrelation();
        callUntil(std::max(now, released) + 4, "cudaLaunchKernel", {.stream = stream(streamNumber)},
                  correlation);
        return add(stream(streamNumber), takeTurn(streamNumber, length, now + 2), name, smallKernel,
                   correlation);
    }

    /// The driver's one thread runs it, `wakeUp` after the stream has reached it.
    SpanId callback(int streamNumber, std::int64_t length, std::int64_t wakeUp)
    {
        const Correlation correlation = nextCorrelation();
        callUntil(now + 4, "cudaLaunchHostFunc", {.stream = stream(streamNumber)}, correlation);
        const Interval time = takeTurn(
            streamNumber, length, std::max(std::max(now, ends[streamNumber]) + wakeUp, m_callbacksEnd + 1));
        m_callbacksEnd = ends[streamNumber];
        const LaneId lane =
            builder.catalog().describe({.kind = LaneKind::CallbackThread, .process = process, .number = 99});
        return add(lane, time, "callback", {.kind = SpanKind::Callback, .stream = stream(streamNumber)},
                   correlation);
    }

    /// Makes stream `waiter` wait for the work so far in `awaited`. Returns when its next work may start.
    std::int64_t chain(int awaited, int waiter)
    {
        const auto event = static_cast<EventId>(awaited);
        callUntil(0, "cudaEventRecord", {.stream = stream(awaited), .event = event});
        callUntil(0, "cudaStreamWaitEvent", {.stream = stream(waiter), .event = event});
        return ends[awaited] + 2;
    }

    /// Puts work in a stream's order. The caller adds its span.
    Interval takeTurn(int streamNumber, std::int64_t length, std::int64_t notBefore)
    {
        const std::int64_t start = std::max(ends[streamNumber] + 1, notBefore);
        const Duration taken = jittered(length);
        ends[streamNumber] = start + wholeMicros(taken);
        return {timeAt(start * 1000), timeAt(start * 1000) + taken};
    }

    SpanId run(int streamNumber, std::int64_t length, std::string_view name = "work",
               std::int64_t notBefore = 0)
    {
        return issue("cudaLaunchKernel", streamNumber, length, name, smallKernel, notBefore);
    }

    SpanId synchronize(int streamNumber)
    {
        return callUntil(ends[streamNumber] + 3, "cudaStreamSynchronize", {.stream = stream(streamNumber)});
    }

    std::int64_t lastEnd() const { return ends.empty() ? 0 : std::ranges::max(ends | std::views::values); }

    /// A call that returns when all the work so far has ended.
    SpanId waitForAll(std::string_view name = "cudaDeviceSynchronize", const SpanDetail& detail = {})
    {
        return callUntil(lastEnd() + 3, name, detail);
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
    static std::int64_t wholeMicros(Duration length)
    {
        return std::chrono::round<std::chrono::microseconds>(length).count();
    }

    Duration jittered(std::int64_t length)
    {
        const double swing = static_cast<double>(m_random() % 2001) / 1000 - 1;
        return Duration{std::llround(static_cast<double>(length * 1000) * (1 + m_jitter * swing))};
    }

    double m_jitter = 0;
    std::mt19937 m_random;
    std::int64_t m_callbacksEnd = 0;
    int m_thread = 1;
    std::map<int, std::int64_t> m_clocks;
};

} // namespace streamscope::test
