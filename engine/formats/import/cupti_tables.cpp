#include "formats/import/cupti_tables.h"

#include "trace/page_migrations.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using Column = Table::Column;

/// By CUpti_ActivityMemcpyKind, and from 11 on by Nsight's kinds for unified memory.
/// Arrays are on the device.
CopyDirection directionOf(std::int64_t kind)
{
    using enum CopyDirection;
    constexpr std::array directions{Unknown,        HostToDevice,   DeviceToHost,   HostToDevice,
                                    DeviceToHost,   DeviceToDevice, DeviceToDevice, DeviceToDevice,
                                    DeviceToDevice, HostToHost,     Peer,           HostToDevice,
                                    DeviceToHost,   DeviceToDevice};
    return kind >= 0 && kind < std::ssize(directions) ? directions.at(kind) : Unknown;
}

SpanDetail migration(CopyDirection direction, Bytes size, TraceDraft& draft)
{
    return {.kind = SpanKind::Copy,
            .name = draft.name(pageMigrationName(direction)),
            .bytes = size,
            .direction = direction,
            .source = MemoryKind::Managed,
            .destination = MemoryKind::Managed};
}

/// By CUpti_ActivityStreamFlag.
StreamFlavour flavourOf(std::int64_t flag)
{
    using enum StreamFlavour;
    constexpr std::array flavours{Unknown, Blocking, NonBlocking, LegacyDefault};
    return flag >= 0 && flag < std::ssize(flavours) ? flavours.at(flag) : Unknown;
}

bool isNone(const Column& id)
{
    return id.integer(-1) < 0 || id.integer() == noIndex;
}

/// A function that gives the current row's extent from the columns `name`X, `name`Y and `name`Z.
auto extentColumns(Table& table, const std::string& name)
{
    return [x = table.column(name + 'X'), y = table.column(name + 'Y'), z = table.column(name + 'Z')] {
        return Extent3{plausibleCount(x.integer()), plausibleCount(y.integer()), plausibleCount(z.integer())};
    };
}

/// Nsight gives a graph's nodes ids with the graph's in the high half.
std::uint32_t graphOf(const Column& graph, const Column& node)
{
    if (graph.integer() != 0 || node.integer() == 0)
        return plausibleCount(graph.integer());
    return std::max(plausibleCount(node.integer() >> 32), 1U);
}

} // namespace

std::string activityTable(std::string_view kind)
{
    return fmt::format("CUPTI_ACTIVITY_KIND_{}", kind);
}

CuptiTables::CuptiTables(const Database& database, TraceDraft& draft, Profiler profiler)
    : m_database(database), m_draft(draft), m_isNsight(profiler == Profiler::NsightSystems)
{
    draft.info().profiler = profiler;
    if (database.isCutShort())
        draft.outcome().ending = Ending::Cut;
    Table table{database, m_isNsight ? "StringIds" : "StringTable"};
    const Column id = table.column("id", "_id_");
    const Column value = table.column("value");
    table.forEachRow(draft, [&] { m_strings.try_emplace(id.integer(), value.bytes()); });
}

std::string_view CuptiTables::text(const Column& id) const
{
    const auto found = id.isNull() ? m_strings.end() : m_strings.find(id.integer());
    return found == m_strings.end() ? std::string_view{} : found->second;
}

void CuptiTables::readSpans(Table& table, const std::function<std::pair<LaneId, SpanDetail>()>& describe)
{
    const Column start = table.column("start");
    const Column end = table.column("end");
    const Column correlation = table.column("correlationId");
    table.forEachRow(m_draft, [&] {
        const Interval time{timeAt(start.integer()), timeAt(end.integer())};
        if (start.isNull() || end.isNull() || isUntimed(time)) {
            m_draft.lose(untimedReason, 1);
            return;
        }
        const auto [lane, detail] = describe();
        m_draft.add({time, lane, m_draft.intern(detail), static_cast<Correlation>(correlation.integer())});
    });
}

MemoryKind CuptiTables::memoryKind(const Column& column) const
{
    using enum MemoryKind;
    constexpr std::array kinds{Pageable, Pinned, Device, Device, Managed, Device, Managed};
    const std::int64_t first = m_isNsight ? 0 : 1;
    const std::int64_t kind = column.integer(-1);
    return kind >= first && kind - first < std::ssize(kinds) ? kinds.at(kind - first) : Unknown;
}

void CuptiTables::readWork(Table& table, const std::function<SpanDetail()>& describe)
{
    const Column process = table.column("globalPid");
    const Column device = table.column("deviceId");
    const Column stream = table.column("streamId");
    const Column graph = table.column("graphId");
    const Column node = table.column("graphNodeId");
    const Column correlation = table.column("correlationId");
    readSpans(table, [&] {
        SpanDetail detail = describe();
        detail.graph = graphOf(graph, node);
        const auto gpu = static_cast<DeviceId>(device.integer());
        const ProcessId owner = processOf(process.integer());
        // Only a prefetch has a call and takes its turn in a stream.
        if (isPageMigration(detail, m_draft.name(detail.name)) && correlation.integer() == 0)
            return std::pair{migrationLane(owner, gpu), detail};
        return std::pair{m_draft.stream(owner, gpu, stream.integer()), detail};
    });
}

LaneId CuptiTables::migrationLane(ProcessId process, DeviceId device)
{
    constexpr std::int64_t noStreamsNumber = -2;
    const LaneId id = m_draft.stream(process, device, noStreamsNumber);
    m_draft.lane(id).name = "page migrations";
    m_draft.lane(id).flavour = StreamFlavour::NonBlocking; // They fence nothing.
    return id;
}

void CuptiTables::readKernels(std::string_view tableName)
{
    Table table{m_database, tableName};
    const Column fullName = table.column("demangledName", "name");
    const Column shortName = table.column("shortName");
    const auto grid = extentColumns(table, "grid");
    const auto block = extentColumns(table, "block");
    const Column registers = table.column("registersPerThread");
    const Column staticShared = table.column("staticSharedMemory");
    const Column dynamicShared = table.column("dynamicSharedMemory");
    readWork(table, [&] {
        const std::string_view name = text(fullName);
        const Bytes shared =
            Bytes{plausibleCount(staticShared.integer())} + Bytes{plausibleCount(dynamicShared.integer())};
        return SpanDetail{.name = m_draft.name(name.empty() ? text(shortName) : name),
                          .shape = {grid(), block(), plausibleCount(registers.integer()), shared}};
    });
}

void CuptiTables::readCopies(std::string_view tableName)
{
    Table table{m_database, tableName};
    const Column bytes = table.column("bytes");
    const Column kind = table.column("copyKind");
    const Column source = table.column("srcKind");
    const Column destination = table.column("dstKind");
    readWork(table, [&] {
        constexpr std::int64_t firstUnified = 11;
        constexpr std::int64_t lastUnified = 13;
        if (m_isNsight && kind.integer() >= firstUnified && kind.integer() <= lastUnified)
            return migration(directionOf(kind.integer()), plausibleSize(bytes.integer()), m_draft);
        return SpanDetail{.kind = SpanKind::Copy,
                          .bytes = plausibleSize(bytes.integer()),
                          .direction = directionOf(kind.integer()),
                          .source = memoryKind(source),
                          .destination = memoryKind(destination)};
    });
}

/// nvprof keeps page migrations among its counters of unified memory.
void CuptiTables::readMigrations()
{
    // By CUpti_ActivityUnifiedMemoryCounterKind. The others count faults and thrashing.
    const std::map<std::int64_t, CopyDirection> transfers{{1, CopyDirection::HostToDevice},
                                                          {2, CopyDirection::DeviceToHost},
                                                          {8, CopyDirection::DeviceToDevice}};
    Table table{m_database, activityTable("UNIFIED_MEMORY_COUNTER")};
    const Column kind = table.column("counterKind");
    const Column bytes = table.column("value");
    const Column start = table.column("start");
    const Column end = table.column("end");
    const Column source = table.column("srcId");
    const Column destination = table.column("dstId");
    table.forEachRow(m_draft, [&] {
        const auto transfer = transfers.find(kind.integer());
        if (transfer == transfers.end())
            return;
        const Column& gpu = transfer->second == CopyDirection::DeviceToHost ? source : destination;
        m_draft.add({{timeAt(start.integer()), timeAt(end.integer())},
                     migrationLane(ProcessId::Unknown, static_cast<DeviceId>(gpu.integer())),
                     m_draft.intern(migration(transfer->second, plausibleSize(bytes.integer()), m_draft))});
    });
}

void CuptiTables::readMemsets()
{
    Table table{m_database, activityTable("MEMSET")};
    const Column bytes = table.column("bytes");
    readWork(table,
             [&] { return SpanDetail{.kind = SpanKind::Memset, .bytes = plausibleSize(bytes.integer())}; });
}

void CuptiTables::readWholeGraphs()
{
    Table table{m_database, activityTable("GRAPH_TRACE")};
    const Column graph = table.column("graphId");
    std::size_t count = 0;
    readWork(table, [&] {
        ++count;
        return SpanDetail{.name = m_draft.name(fmt::format("CUDA graph {}", graph.integer()))};
    });
    if (count > 0)
        m_draft.warn(fmt::format("{} recorded whole, and each counts as one kernel. Profile with "
                                 "`nsys profile --cuda-graph-trace=node` to see inside them.",
                                 counted(count, "graph launch was", "graph launches were")));
}

void CuptiTables::readWaits(std::string_view tableName)
{
    // nvprof's rows name a context and no device.
    std::map<std::int64_t, std::int64_t> deviceOfContext;
    Table contexts{m_database, activityTable("CONTEXT")};
    const Column contextId = contexts.column("contextId");
    const Column contextDevice = contexts.column("deviceId");
    contexts.forEachRow(m_draft, [&] { deviceOfContext[contextId.integer()] = contextDevice.integer(); });

    Table table{m_database, tableName};
    const Column process = table.column("globalPid");
    const Column device = table.column("deviceId");
    const Column context = table.column("contextId");
    const Column stream = table.column("streamId");
    const Column event = table.column("eventId", "cudaEventId");
    const Column correlation = table.column("correlationId");
    table.forEachRow(m_draft, [&] {
        const auto gpu =
            static_cast<DeviceId>(device.isNull() ? deviceOfContext[context.integer()] : device.integer());
        m_draft.describeCall(
            static_cast<Correlation>(correlation.integer()),
            m_draft.stream(processOf(process.integer()), gpu, stream.integer()), !isNone(stream),
            isNone(event) ? EventId::None : EventId{static_cast<std::uint64_t>(event.integer()) + 1});
    });
}

void CuptiTables::describeStreams()
{
    // Stream numbers are unique within a process, whichever the GPU.
    std::map<std::pair<ProcessId, std::int64_t>, std::pair<StreamFlavour, std::int32_t>> known;
    Table streams{m_database, m_isNsight ? "TARGET_INFO_CUDA_STREAM" : activityTable("STREAM")};
    const Column process = streams.column("processId");
    const Column stream = streams.column("streamId");
    const Column flag = streams.column("flag");
    const Column priority = streams.column("priority");
    streams.forEachRow(m_draft, [&] {
        known[{static_cast<ProcessId>(process.integer()), stream.integer()}] = {
            flavourOf(flag.integer()), static_cast<std::int32_t>(priority.integer())};
    });
    for (const std::string& name : {std::string{"TARGET_INFO_CUDA_CONTEXT_INFO"},
                                    std::string{"TARGET_INFO_CUDA_NULL_STREAM"}, activityTable("CONTEXT")}) {
        Table contexts{m_database, name};
        const Column owner = contexts.column("processId");
        const Column nullStream = contexts.column("nullStreamId", "streamId");
        contexts.forEachRow(m_draft, [&] {
            known[{static_cast<ProcessId>(owner.integer()), nullStream.integer(-1)}].first =
                StreamFlavour::LegacyDefault;
        });
    }
    for (std::size_t index = 0; index < m_draft.laneCount(); ++index) {
        Lane& lane = m_draft.lane(static_cast<LaneId>(index));
        if (const auto found = known.find({lane.process, lane.number});
            lane.isStream() && found != known.end())
            std::tie(lane.flavour, lane.priority) = found->second;
    }
}

void CuptiTables::readGpuRecords()
{
    readKernels(activityTable("KERNEL"));
    readKernels(activityTable("CONCURRENT_KERNEL"));
    readCopies(activityTable("MEMCPY"));
    readCopies(activityTable("MEMCPY2"));
    readMigrations();
    readMemsets();
    readWholeGraphs();
    readWaits(activityTable("SYNCHRONIZATION"));
    readWaits(activityTable("CUDA_EVENT"));
    describeStreams();
}

} // namespace streamscope
