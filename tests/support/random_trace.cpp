#include "support/random_trace.h"

#include "trace/trace_builder.h"

#include <random>

namespace streamscope::test {
namespace {

class Generator {
public:
    Generator(unsigned seed, Duration length) : m_random(seed), m_microseconds(length.count() / 1000) {}

    TracePtr make(int spans) &&
    {
        m_builder.setInfo({.source = Source::Model,
                           .timing = Timing::Predicted,
                           .title = "random \"trace\"",
                           .devices = {{DeviceId::First, "Test GPU", 9, 0, 132, 2048, 32, 65536,
                                        kibibyte * 228, kibibyte, 3, gibibyte}},
                           .driverVersion = "13.0",
                           .environment = {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}},
                           .processes = {{ProcessId{100}, "rank 0"}}});
        addLanes();
        for (int count = 0; count < spans; ++count)
            addSpan(Correlation{static_cast<std::uint32_t>(count / 2)});
        for (int count = 0; count < spans / 10; ++count) {
            m_builder.add(MemoryChange{moment(), DeviceId{below(2)}, Bytes{below(1000)}});
            m_builder.add(PoolState{moment(), DeviceId{below(2)}, Bytes{below(1000)}, Bytes{below(1000)}});
        }
        m_builder.lose("a test says so", below(3));
        m_builder.warn("A test warns.");
        m_builder.end({Ending::Stopped, Interval{Time{}, timeAt(m_microseconds * 1000)}});
        return std::move(m_builder).finish();
    }

private:
    std::uint32_t below(std::int64_t limit) { return static_cast<std::uint32_t>(m_random() % limit); }
    Time moment() { return timeAt(std::int64_t{below(m_microseconds)} * 1000); }
    template <NamedEnum Enum>
    Enum any()
    {
        return static_cast<Enum>(below(std::ssize(enumNames<Enum>)));
    }

    void addLanes()
    {
        for (std::uint32_t process = 0; process < 2; ++process) {
            for (int number = 0; number < 3; ++number) {
                const ProcessId id{100 + process};
                m_streams.at(process).push_back(m_builder.catalog().describe(
                    {LaneKind::Stream, id, DeviceId{below(2)}, number, number == 1 ? "copies" : "",
                     any<StreamFlavour>(), -number}));
                m_threads.at(process).push_back(m_builder.catalog().describe(
                    {.kind = number == 2 ? LaneKind::CallbackThread : LaneKind::Thread,
                     .process = id,
                     .number = number - 1}));
            }
        }
    }

    void addSpan(Correlation correlation)
    {
        constexpr auto names = nameList("cudaLaunchKernel", "cudaStreamSynchronize", "cudaFree",
                                        "void f<int>(int*)", "=1+1 \"<b>\" \\ \n核");
        const std::uint32_t process = below(2);
        SpanDetail detail{.kind = any<SpanKind>(),
                          .name = m_builder.catalog().intern(names.at(below(names.size())))};
        if (detail.kind == SpanKind::Kernel) {
            detail.shape = {{below(3) + 1, 1, 2}, {128, 1, 1}, 32, Bytes{below(2)}};
            detail.channel = ChannelId{below(2)};
            detail.graph = below(2);
        } else if (isGpuWork(detail.kind)) {
            detail.bytes = Bytes{below(3)};
        } else if (detail.kind <= SpanKind::Call) {
            detail.stream = m_streams.at(process).at(below(3));
            detail.event = EventId{below(3)};
            detail.threadLocalSerial = below(2);
            detail.site = m_builder.catalog().intern(below(2) == 0 ? "" : "main.cu:12");
        }
        if (detail.kind == SpanKind::Copy) {
            detail.direction = any<CopyDirection>();
            detail.source = any<MemoryKind>();
            detail.destination = any<MemoryKind>();
        }
        const Time start = moment();
        const Time end =
            std::min(start + std::chrono::microseconds{below(40)}, timeAt(m_microseconds * 1000));
        const LaneId lane = (isGpuWork(detail.kind) ? m_streams : m_threads).at(process).at(below(3));
        const bool isRough = below(10) == 0;
        m_builder.add({{start, end},
                       lane,
                       m_builder.catalog().intern(detail),
                       isRough ? Correlation::None : correlation,
                       isRough ? Certainty::Approximate : Certainty::Exact});
    }

    std::mt19937 m_random;
    std::int64_t m_microseconds;
    TraceBuilder m_builder;
    std::array<std::vector<LaneId>, 2> m_streams;
    std::array<std::vector<LaneId>, 2> m_threads;
};

std::string laneLine(const Catalog& catalog, LaneId id)
{
    if (id == LaneId::None)
        return "none";
    const Lane& lane = catalog.lane(id);
    return fmt::format("{} {}/{}/{} '{}' {} {}", nameOf(lane.kind), indexOf(lane.process),
                       indexOf(lane.device), lane.number, lane.name, nameOf(lane.flavour), lane.priority);
}

} // namespace

TracePtr randomTrace(unsigned seed, int spans, Duration length)
{
    return Generator{seed, length}.make(spans);
}

std::vector<std::string> spanLines(const Trace& trace)
{
    std::vector<std::string> lines;
    for (const SpanId id : trace.spanIds()) {
        const SpanDetail& detail = trace.detail(id);
        const LaunchShape& shape = detail.shape;
        lines.push_back(
            fmt::format("{}+{} {} '{}' on {} #{} {} for {} bytes {} event {} shape {},{},{} {},{},{} {} {} "
                        "channel {} {} {}>{} graph {} serial {} at '{}'",
                        (trace.start(id) - trace.extent().start).count(), trace.time(id).length().count(),
                        nameOf(detail.kind), trace.name(id), laneLine(trace.catalog(), trace.laneId(id)),
                        indexOf(trace.correlation(id)), nameOf(trace.certainty(id)),
                        laneLine(trace.catalog(), detail.stream), detail.bytes.count(), indexOf(detail.event),
                        shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y, shape.block.z,
                        shape.registersPerThread, shape.sharedMemory.count(), indexOf(detail.channel),
                        nameOf(detail.direction), nameOf(detail.source), nameOf(detail.destination),
                        detail.graph, detail.threadLocalSerial, trace.catalog().string(detail.site)));
    }
    return lines;
}

} // namespace streamscope::test
