#include "formats/export/chrome_trace.h"

#include "formats/export/text_output.h"
#include "formats/json_writer.h"
#include "formats/statistics_report.h"
#include "trace/labels.h"
#include "trace/statistics.h"
#include "trace/trace_copy.h"

#include <set>
#include <utility>

namespace streamscope {
namespace {

std::string jsonString(std::string_view text)
{
    JsonWriter json;
    json.value(text);
    return std::string{trimmed(json.text())};
}

/// Exact microseconds. `duration` is not negative.
std::string microseconds(Duration duration)
{
    return fmt::format("{}.{:03}", duration.count() / 1000, duration.count() % 1000);
}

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
    json.key("processes").object([&] {
        for (const ProcessInfo& process : info.processes)
            json.key(std::to_string(indexOf(process.id))).value(process.name);
    });
    json.key("dropped").object([&] {
        for (const Loss& loss : lossesAsSaved(trace))
            json.key(loss.reason).value(loss.count);
    });
    json.key("warnings").array(trace.warnings());
    json.key("lanes").objects(trace.catalog().lanes(), [&](const Lane& lane) { writeLane(json, lane); });
}

/// The document's opening, up to where its events go.
std::string opening(const Trace& trace, Time zero)
{
    JsonWriter json;
    json.object([&] {
        json.key("schemaVersion").value(1);
        json.key("displayTimeUnit").value("ns");
        if (trace.info().source == Source::Imported)
            json.key("baseTimeNanoseconds")
                .value(trace.info().clockOrigin + zero.time_since_epoch() - Time{});
        json.key("deviceProperties").objects(trace.info().devices, [&](const DeviceInfo& gpu) {
            writeDevice(json, gpu);
        });
        json.key("streamscope").object([&] { writeOwnMembers(json, trace, zero); });
    });
    const std::string text = json.text();
    return text.substr(0, text.rfind("\n}")) + ",\n  \"traceEvents\": [\n";
}

/// The members of an event, and of its `args`, that are the same for all spans of one detail.
struct DetailText {
    std::string members;
    std::string arguments;
};

DetailText textOf(const Catalog& catalog, const SpanDetail& detail)
{
    constexpr auto categories = nameList("kernel", "gpu_memcpy", "gpu_memset", "host_callback",
                                         "cuda_runtime", "user_annotation", "overhead");
    static_assert(categories.size() == enumNames<SpanKind>.size());
    std::string_view name = catalog.string(detail.name);
    if (name.empty() && detail.kind == SpanKind::Copy)
        name = copyName(detail.direction);
    DetailText text{
        fmt::format(R"("cat":"{}","name":{})", categories.at(indexOf(detail.kind)), jsonString(name))};
    const auto add = [&text](bool known, std::string_view key, const auto& value) {
        if (known)
            text.arguments += fmt::format(R"(,"{}":{})", key, value);
    };
    const auto extent = [](Extent3 size) { return fmt::format("[{},{},{}]", size.x, size.y, size.z); };
    if (detail.stream != LaneId::None && !isGpuWork(detail.kind)) {
        add(true, "device", indexOf(catalog.lane(detail.stream).device));
        add(true, "stream", catalog.lane(detail.stream).number);
    }
    const LaunchShape& shape = detail.shape;
    add(shape.grid != Extent3{}, "grid", extent(shape.grid));
    add(shape.block != Extent3{}, "block", extent(shape.block));
    add(shape.registersPerThread != 0, "registers per thread", shape.registersPerThread);
    add(shape != LaunchShape{}, "shared memory", shape.sharedMemory.count());
    add(detail.bytes != Bytes{}, "bytes", detail.bytes.count());
    add(detail.event != EventId::None, "event_id", static_cast<std::int64_t>(detail.event));
    add(detail.graph != 0, "graph id", detail.graph);
    add(detail.kind == SpanKind::Copy || detail.direction != CopyDirection::Unknown, "direction",
        jsonString(nameOf(detail.direction)));
    add(detail.source != MemoryKind::Unknown, "from memory", jsonString(nameOf(detail.source)));
    add(detail.destination != MemoryKind::Unknown, "to memory", jsonString(nameOf(detail.destination)));
    add(detail.channel != ChannelId::Unknown, "hardware queue", indexOf(detail.channel));
    add(detail.threadLocalSerial != 0, "thread_local serial", detail.threadLocalSerial);
    add(detail.site != StringId::Empty, "call site", jsonString(catalog.string(detail.site)));
    return text;
}

class Exporter {
public:
    Exporter(const Trace& trace, TextOutput& out) : m_trace(trace), m_out(out), m_rowOfSpan(trace.spanCount())
    {
        m_zero = trace.extent().start;
        for (const SpanDetail& detail : trace.catalog().details())
            m_details.push_back(textOf(trace.catalog(), detail));
    }

    void write()
    {
        m_out.write(opening(m_trace, m_zero));
        for (const LaneId lane : displayOrder(m_trace.catalog()))
            writeSpans(lane);
        writeLaunchArrows();
        writeMemory();
        m_out.write("\n  ]\n}\n");
    }

private:
    std::string_view separator() { return std::exchange(m_isFirst, false) ? "" : ",\n"; }
    std::string at(Time time) const { return microseconds(std::max(time, m_zero) - m_zero); }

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
        m_out.print(R"({}{{"ph":"M","name":"process_name","pid":{},"tid":0,"args":{{"name":{}}}}})",
                    separator(), pid, jsonString(fmt::format("{}, {}", name, provenanceOf(m_trace.info()))));
        return pid;
    }

    /// Returns the new row's place in m_rows.
    std::uint32_t addRow(const Lane& lane, bool isFirst)
    {
        const std::int64_t pid =
            groupOf(lane.process, lane.isStream() ? std::optional{lane.device} : std::nullopt);
        const std::int64_t tid = m_tids.take(isFirst ? lane.number : 0);
        m_out.print(R"({}{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                    separator(), pid, tid, jsonString(laneLabel(lane) + (isFirst ? "" : ", overlapping")));
        m_rows.push_back(fmt::format(R"("pid":{},"tid":{})", pid, tid));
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
        const std::string place =
            lane.isStream() ? fmt::format(R"("process":{},"device":{},"stream":{})", indexOf(lane.process),
                                          indexOf(lane.device), lane.number)
                            : fmt::format(R"("process":{},"thread":{})", indexOf(lane.process), lane.number);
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
            writeSpan(m_trace.span(span), m_rows[stack->row], place);
        }
    }

    void writeSpan(const Span& span, std::string_view row, std::string_view place)
    {
        const DetailText& detail = m_details[indexOf(span.detail)];
        m_out.print(R"({}{{"ph":"X",{},{},"ts":{},"dur":{},"args":{{{}{})", separator(), detail.members, row,
                    at(span.time.start), microseconds(span.time.length()), place, detail.arguments);
        if (span.correlation != Correlation::None)
            m_out.print(R"(,"correlation":{})", indexOf(span.correlation));
        if (span.certainty != Certainty::Exact)
            m_out.print(R"(,"certainty":"{}")", nameOf(span.certainty));
        m_out.write("}}");
        m_out.step();
    }

    void writeLaunchArrows()
    {
        for (const SpanId work : m_trace.spanIds()) {
            m_out.step();
            const SpanId call = m_trace.callOf(work);
            if (call == SpanId::None || m_trace.start(work) <= m_trace.start(call))
                continue;
            for (const auto& [phase, span] : {std::pair{R"("s")", call}, std::pair{R"("f","bp":"e")", work}})
                m_out.print(R"({}{{"ph":{},"cat":"ac2g","name":"ac2g","id":{},{},"ts":{}}})", separator(),
                            phase, indexOf(work) + 1, m_rows[m_rowOfSpan[indexOf(span)]],
                            at(m_trace.start(span)));
        }
    }

    void writeMemory()
    {
        const auto counter = [this](std::string_view category, std::string_view name, DeviceId device,
                                    Time time, const std::string& values) {
            const std::int64_t pid =
                groupOf(m_groups.empty() ? ProcessId::Unknown : m_groups.begin()->first.first, device);
            m_out.print(
                R"({}{{"ph":"C","cat":"{}","name":"{}","id":{},"pid":{},"tid":0,"ts":{},"args":{{{}}}}})",
                separator(), category, name, indexOf(device), pid, at(time), values);
        };
        for (const auto& [device, levels] : memoryInUse(m_trace)) {
            for (const Level& level : levels)
                counter("gpu_memory", "memory in use", device, level.time,
                        fmt::format(R"("bytes":{})", level.value));
        }
        for (const PoolState& pool : m_trace.poolStates())
            counter("gpu_pool", "pool", pool.device, pool.time,
                    fmt::format(R"("bytes":{},"release threshold":{})", pool.reserved.count(),
                                pool.releaseThreshold.count()));
    }

    const Trace& m_trace;
    TextOutput& m_out;
    Time m_zero;
    bool m_isFirst = true;
    std::vector<DetailText> m_details;
    std::vector<std::string> m_rows;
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
