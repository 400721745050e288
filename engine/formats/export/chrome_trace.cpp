#include "formats/export/chrome_trace.h"

#include "formats/export/argument_json.h"
#include "formats/export/text_output.h"
#include "formats/json_writer.h"
#include "formats/statistics_report.h"
#include "trace/labels.h"
#include "trace/stacks.h"
#include "trace/statistics.h"
#include "trace/trace_copy.h"

#include <set>
#include <utility>

namespace streamscope {
namespace {

/// Viewers take ids from 1 to 2^31 and want no two rows to share one. Real ids are kept where they can be.
class RowNumbers {
public:
    std::int64_t take(std::int64_t wanted)
    {
        if (wanted > 0 && wanted < m_spare && m_taken.insert(wanted).second)
            return wanted;
        while (m_taken.contains(--m_spare)) {
        }
        return m_spare;
    }

private:
    std::set<std::int64_t> m_taken;
    std::int64_t m_spare = 2'000'000'000;
};

void writeDevice(JsonWriter& json, const DeviceInfo& device)
{
    json.key("id").value(indexOf(device.id));
    json.key("name").value(device.name);
    json.key("totalGlobalMem").value(device.memory);
    json.key("computeMajor").value(device.computeMajor);
    json.key("computeMinor").value(device.computeMinor);
    json.key("numSms").value(device.smCount);
    json.key("maxThreadsPerMultiprocessor").value(device.threadsPerSm);
    json.key("maxBlocksPerMultiprocessor").value(device.blocksPerSm);
    json.key("regsPerMultiprocessor").value(device.registersPerSm);
    json.key("sharedMemPerMultiprocessor").value(device.sharedMemoryPerSm);
    json.key("reservedSharedMemPerBlock").value(device.sharedMemoryReservedPerBlock);
    json.key("asyncEngineCount").value(device.copyEngines);
    if (device.power.limit == Milliwatts{})
        return;
    json.key("powerLimitMilliwatts").value(indexOf(device.power.limit));
    json.key("idleMilliwatts").value(indexOf(device.power.idle));
    json.key("busyMilliwatts").value(indexOf(device.power.busy));
}

void writeLane(JsonWriter& json, const Lane& lane)
{
    json.key("kind").value(nameOf(lane.kind));
    json.key("process").value(indexOf(lane.process));
    json.key("device").value(indexOf(lane.device));
    json.key("number").value(lane.number);
    json.key("name").value(lane.name);
    json.key("flavour").value(nameOf(lane.flavour));
    json.key("priority").value(lane.priority);
}

/// What the events cannot say. Other readers ignore it.
void writeOwnMembers(JsonWriter& json, const Trace& trace, Time zero)
{
    const TraceInfo& info = trace.info();
    json.key("source").value(nameOf(info.source));
    json.key("profiler").value(nameOf(info.profiler));
    json.key("timing").value(nameOf(info.timing));
    json.key("title").value(info.title);
    json.key("driver").value(info.driverVersion);
    json.key("toolkit").value(info.toolkitVersion);
    json.key("ending").value(nameOf(outcomeAsSaved(trace).ending));
    if (const std::optional<Interval> window = trace.outcome().window)
        json.key("window_ns").array(std::array{window->start - zero, window->end - zero});
    json.key("environment").object([&] {
        for (const Setting& variable : info.environment)
            json.key(variable.key).value(variable.value);
    });
    writeSwaps(json, info);
    writeRecorderCosts(json, info);
    json.key("processes").object([&] {
        for (const ProcessInfo& process : info.processes)
            json.key(std::to_string(indexOf(process.id))).value(process.name);
    });
    json.key("ranks").objects(info.processes, [&](const ProcessInfo& process) {
        json.key("process").value(indexOf(process.id));
        if (process.rank != Rank::None)
            json.key("rank").value(indexOf(process.rank));
        json.key("world_size").value(process.rankCount);
        json.key("job").value(process.job);
        json.key("clock_shift_ns").value(process.clockShift);
    });
    json.key("dropped").object([&] {
        for (const Loss& loss : lossesAsSaved(trace))
            json.key(loss.reason).value(loss.count);
    });
    json.key("warnings").array(trace.warnings());
    json.key("lanes").objects(trace.catalog().lanes(), [&](const Lane& lane) { writeLane(json, lane); });
}

/// The members of an event's `args` that its detail gives.
void writeDetail(JsonWriter& json, const Catalog& catalog, const SpanDetail& detail)
{
    const auto add = [&json](bool known, std::string_view key, const auto& value) {
        if (known)
            json.key(key).value(value);
    };
    if (detail.stream != LaneId::None && !isGpuWork(detail.kind)) {
        add(true, "device", indexOf(catalog.lane(detail.stream).device));
        add(true, "stream", catalog.lane(detail.stream).number);
    }
    const LaunchShape& shape = detail.shape;
    for (const auto& [key, size] : {std::pair{"grid", shape.grid}, std::pair{"block", shape.block}}) {
        if (size != Extent3{})
            json.key(key).array(std::array{size.x, size.y, size.z});
    }
    add(shape.registersPerThread != 0, "registers per thread", shape.registersPerThread);
    add(shape != LaunchShape{}, "shared memory", shape.sharedMemory);
    add(detail.bytes != Bytes{}, "bytes", detail.bytes);
    add(detail.event != EventId::None, "event_id", indexOf(detail.event));
    add(detail.graph != 0, "graph id", detail.graph);
    add(detail.kind == SpanKind::Copy || detail.direction != CopyDirection::Unknown, "direction",
        nameOf(detail.direction));
    add(detail.source != MemoryKind::Unknown, "from memory", nameOf(detail.source));
    add(detail.destination != MemoryKind::Unknown, "to memory", nameOf(detail.destination));
    add(detail.channel != ChannelId::Unknown, "hardware queue", indexOf(detail.channel));
    add(detail.threadLocalSerial != 0, "thread_local serial", detail.threadLocalSerial);
    add(detail.site != StringId::Empty, "call site", catalog.string(detail.site));
    if (detail.site != StringId::Empty && detail.arguments != StringId::Empty) {
        const std::string stack = SourceStack::fromText(catalog.string(detail.arguments)).text();
        add(!stack.empty(), "call stack", stack);
    }
    writeArguments(json, catalog.string(detail.arguments));
}

class Exporter {
public:
    Exporter(const Trace& trace, TextOutput& out)
        : m_trace(trace), m_out(out), m_zero(trace.extent().start), m_rowOfSpan(trace.spanCount())
    {
    }

    void write()
    {
        const TraceInfo& info = m_trace.info();
        m_json.object([&] {
            m_json.key("schemaVersion").value(1);
            m_json.key("displayTimeUnit").value("ns");
            if (info.source == Source::Imported)
                m_json.key("baseTimeNanoseconds")
                    .value(info.clockOrigin + m_zero.time_since_epoch() - Time{});
            m_json.key("deviceProperties").objects(info.devices, [&](const DeviceInfo& gpu) {
                writeDevice(m_json, gpu);
            });
            m_json.key("streamscope").object([&] { writeOwnMembers(m_json, m_trace, m_zero); });
            m_json.key("traceEvents").array([&] {
                for (const LaneId lane : displayOrder(m_trace.catalog()))
                    writeSpans(lane);
                writeLaunchArrows();
                writeMemory();
            });
        });
        m_out.write(m_json.text());
    }

private:
    struct ViewerRow {
        std::int64_t pid = 0;
        std::int64_t tid = 0;
    };

    void writeEvent(std::string_view phase, std::string_view category, std::string_view name, ViewerRow row,
                    auto writeRest)
    {
        m_json.objectLine([&] {
            m_json.key("ph").value(phase);
            if (!category.empty())
                m_json.key("cat").value(category);
            m_json.key("name").value(name);
            m_json.key("pid").value(row.pid);
            m_json.key("tid").value(row.tid);
            writeRest();
        });
        m_out.write(m_json.take());
    }

    void writeTime(Time time) { m_json.key("ts").microseconds(std::max(time, m_zero) - m_zero); }

    void writeName(std::string_view what, ViewerRow row, std::string_view name)
    {
        writeEvent("M", {}, what, row,
                   [&] { m_json.key("args").object([&] { m_json.key("name").value(name); }); });
    }

    /// A viewer's process: the threads of one of ours, or its streams on one GPU.
    std::int64_t groupOf(ProcessId process, std::optional<DeviceId> device)
    {
        const auto [entry, added] = m_groups.try_emplace({process, device});
        if (!added)
            return entry->second;
        const std::int64_t pid = entry->second = m_pids.take(device ? 0 : static_cast<std::int64_t>(process));
        std::string name = processLabel(m_trace.info(), process);
        if (device)
            name = fmt::format("GPU {} of {}", indexOf(*device), name);
        writeName("process_name", {pid}, fmt::format("{}, {}", name, provenanceOf(m_trace.info())));
        return pid;
    }

    /// Returns the new row's place in m_rows.
    std::uint32_t addRow(const Lane& lane, bool isFirst)
    {
        const std::int64_t pid =
            groupOf(lane.process, lane.isStream() ? std::optional{lane.device} : std::nullopt);
        m_rows.push_back({pid, m_tids.take(isFirst ? lane.number : 0)});
        writeName("thread_name", m_rows.back(), laneLabel(lane) + (isFirst ? "" : ", overlapping"));
        return static_cast<std::uint32_t>(m_rows.size() - 1);
    }

    /// Perfetto drops a span that overlaps another of its row without nesting in it, so those get more rows.
    void writeSpans(LaneId id)
    {
        const Lane& lane = m_trace.catalog().lane(id);
        std::vector<SpanId> spans;
        for (const Row& row : m_trace.rows(id))
            spans.insert(spans.end(), row.begin(), row.end());
        std::ranges::stable_sort(spans, [this](SpanId a, SpanId b) {
            return std::pair{m_trace.start(a), m_trace.end(b)} < std::pair{m_trace.start(b), m_trace.end(a)};
        });
        struct Stack {
            std::uint32_t row;
            std::vector<Time> ends;
        };
        std::vector<Stack> stacks;
        for (const SpanId span : spans) {
            const Interval time = m_trace.time(span);
            auto stack = std::ranges::find_if(stacks, [time](Stack& open) {
                while (!open.ends.empty() && open.ends.back() <= time.start)
                    open.ends.pop_back();
                return open.ends.empty() || time.end <= open.ends.back();
            });
            if (stack == stacks.end())
                stack = stacks.insert(stack, {addRow(lane, stacks.empty())});
            stack->ends.push_back(time.end);
            m_rowOfSpan[indexOf(span)] = stack->row;
            writeSpan(m_trace.span(span), m_rows[stack->row], lane);
        }
    }

    void writeSpan(const Span& span, ViewerRow row, const Lane& lane)
    {
        constexpr auto categories = nameList("kernel", "gpu_memcpy", "gpu_memset", "host_callback",
                                             "cuda_runtime", "user_annotation", "overhead");
        static_assert(categories.size() == enumNames<SpanKind>.size());
        const SpanDetail& detail = m_trace.catalog().detail(span.detail);
        std::string_view name = m_trace.catalog().string(detail.name);
        if (name.empty() && detail.kind == SpanKind::Copy)
            name = copyName(detail.direction);
        const bool isOperator = detail.kind == SpanKind::Range && detail.isMarkedOperator;
        writeEvent("X", isOperator ? "cpu_op" : categories.at(indexOf(detail.kind)), name, row, [&] {
            writeTime(span.time.start);
            m_json.key("dur").microseconds(span.time.length());
            m_json.key("args").object([&] {
                m_json.key("process").value(indexOf(lane.process));
                if (lane.isStream())
                    m_json.key("device").value(indexOf(lane.device));
                m_json.key(lane.isStream() ? "stream" : "thread").value(lane.number);
                writeDetail(m_json, m_trace.catalog(), detail);
                if (span.correlation != Correlation::None)
                    m_json.key("correlation").value(indexOf(span.correlation));
                if (span.certainty != Certainty::Exact)
                    m_json.key("certainty").value(nameOf(span.certainty));
            });
        });
        m_out.step();
    }

    void writeLaunchArrows()
    {
        for (const SpanId work : m_trace.spanIds()) {
            m_out.step();
            const SpanId call = m_trace.callOf(work);
            if (call == SpanId::None || m_trace.start(work) <= m_trace.start(call))
                continue;
            for (const SpanId span : {call, work}) {
                writeEvent(span == call ? "s" : "f", "ac2g", "ac2g", m_rows[m_rowOfSpan[indexOf(span)]], [&] {
                    if (span == work)
                        m_json.key("bp").value("e");
                    m_json.key("id").value(indexOf(work) + 1);
                    writeTime(m_trace.start(span));
                });
            }
        }
    }

    void writeMemory()
    {
        const auto counter = [this](std::string_view category, std::string_view name, DeviceId device,
                                    Time time, Bytes bytes, std::optional<Bytes> threshold) {
            const std::int64_t pid =
                groupOf(m_groups.empty() ? ProcessId::Unknown : m_groups.begin()->first.first, device);
            writeEvent("C", category, name, {pid}, [&] {
                m_json.key("id").value(indexOf(device));
                writeTime(time);
                m_json.key("args").object([&] {
                    m_json.key("bytes").value(bytes);
                    if (threshold)
                        m_json.key("release threshold").value(*threshold);
                });
            });
        };
        for (const auto& [device, levels] : memoryInUse(m_trace)) {
            for (const Level& level : levels)
                counter("gpu_memory", "memory in use", device, level.time, Bytes{level.value}, {});
        }
        for (const PoolState& pool : m_trace.poolStates())
            counter("gpu_pool", nameOf(pool.holder), pool.device, pool.time, pool.reserved,
                    pool.releaseThreshold);
    }

    const Trace& m_trace;
    TextOutput& m_out;
    JsonWriter m_json;
    Time m_zero;
    std::vector<ViewerRow> m_rows;
    std::vector<std::uint32_t> m_rowOfSpan;
    std::map<std::pair<ProcessId, std::optional<DeviceId>>, std::int64_t> m_groups;
    RowNumbers m_pids;
    RowNumbers m_tids;
};

} // namespace

void saveChromeTrace(const Trace& trace, const std::filesystem::path& path, const LoadControl& control)
{
    TextOutput out{path, control, 2 * trace.spanCount()};
    Exporter{trace, out}.write();
    out.commit();
}

} // namespace streamscope
