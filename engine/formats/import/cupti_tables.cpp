#include "formats/import/cupti_tables.h"

#include "formats/import/cupti_kinds.h"
#include "trace/page_migrations.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

SpanDetail migration(CopyDirection direction, Bytes size, TraceDraft& draft)
{
    return {.kind = SpanKind::Copy,
            .name = draft.name(pageMigrationName(direction)),
            .bytes = size,
            .direction = direction,
            .source = MemoryKind::Managed,
            .destination = MemoryKind::Managed};
}

bool isNone(Cell id)
{
    return id.integer(-1) < 0 || id.integer() == noIndex;
}

Extent3 extentOf(Cell x, Cell y, Cell z)
{
    return {plausibleCount(x.integer()), plausibleCount(y.integer()), plausibleCount(z.integer())};
}

/// Nsight gives a graph's nodes ids with the graph's in the high half.
std::uint32_t graphOf(Cell graph, Cell node)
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
    forEachRow(m_isNsight ? "StringIds" : "StringTable", [&](DatabaseRow& row) {
        m_strings.try_emplace(row("id", "_id_").integer(), row("value").bytes());
    });
}

std::string_view CuptiTables::text(Cell id) const
{
    const auto found = id.isNull() ? m_strings.end() : m_strings.find(id.integer());
    return found == m_strings.end() ? std::string_view{} : found->second;
}

void CuptiTables::readSpans(std::string_view table,
                            const std::function<std::pair<LaneId, SpanDetail>(DatabaseRow&)>& describe)
{
    forEachRow(table, [&](DatabaseRow& row) {
        const Cell start = row("start");
        const Cell end = row("end");
        const Interval time{timeAt(start.integer()), timeAt(end.integer())};
        if (start.isNull() || end.isNull() || isUntimed(time)) {
            m_draft.lose(untimedReason, 1);
            return;
        }
        const auto [lane, detail] = describe(row);
        m_draft.add(
            {time, lane, m_draft.intern(detail), static_cast<Correlation>(row("correlationId").integer())});
    });
}

void CuptiTables::readWork(std::string_view table, const std::function<SpanDetail(DatabaseRow&)>& describe)
{
    readSpans(table, [&](DatabaseRow& row) {
        SpanDetail detail = describe(row);
        detail.graph = graphOf(row("graphId"), row("graphNodeId"));
        const auto gpu = static_cast<DeviceId>(row("deviceId").integer());
        const ProcessId owner = processOf(row("globalPid").integer());
        // Only a prefetch has a call and takes its turn in a stream.
        if (isPageMigration(detail, m_draft.name(detail.name)) && row("correlationId").integer() == 0)
            return std::pair{migrationLane(owner, gpu), detail};
        return std::pair{m_draft.stream(owner, gpu, row("streamId").integer()), detail};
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
    readWork(tableName, [&](DatabaseRow& row) {
        const std::string_view name = text(row("demangledName", "name"));
        const Bytes shared = Bytes{plausibleCount(row("staticSharedMemory").integer())} +
                             Bytes{plausibleCount(row("dynamicSharedMemory").integer())};
        return SpanDetail{.name = m_draft.name(name.empty() ? text(row("shortName")) : name),
                          .shape = {extentOf(row("gridX"), row("gridY"), row("gridZ")),
                                    extentOf(row("blockX"), row("blockY"), row("blockZ")),
                                    plausibleCount(row("registersPerThread").integer()), shared}};
    });
}

void CuptiTables::readCopies(std::string_view tableName)
{
    readWork(tableName, [&](DatabaseRow& row) {
        constexpr std::int64_t firstUnified = 11;
        constexpr std::int64_t lastUnified = 13;
        const std::int64_t kind = row("copyKind").integer();
        const Bytes size = plausibleSize(row("bytes").integer());
        // Nsight leaves out CUPTI's first kind of memory, which is the unknown one.
        const auto memoryKind = [this](Cell cell) {
            return memoryKindOf(std::min<std::int64_t>(cell.integer(-1), noIndex) + (m_isNsight ? 1 : 0));
        };
        if (m_isNsight && kind >= firstUnified && kind <= lastUnified)
            return migration(directionOf(kind), size, m_draft);
        return SpanDetail{.kind = SpanKind::Copy,
                          .bytes = size,
                          .direction = directionOf(kind),
                          .source = memoryKind(row("srcKind")),
                          .destination = memoryKind(row("dstKind"))};
    });
}

/// nvprof keeps page migrations among its counters of unified memory.
void CuptiTables::readMigrations()
{
    // By CUpti_ActivityUnifiedMemoryCounterKind. The others count faults and thrashing.
    const std::map<std::int64_t, CopyDirection> transfers{{1, CopyDirection::HostToDevice},
                                                          {2, CopyDirection::DeviceToHost},
                                                          {8, CopyDirection::DeviceToDevice}};
    forEachRow(activityTable("UNIFIED_MEMORY_COUNTER"), [&](DatabaseRow& row) {
        const auto transfer = transfers.find(row("counterKind").integer());
        if (transfer == transfers.end())
            return;
        const Cell gpu = row(transfer->second == CopyDirection::DeviceToHost ? "srcId" : "dstId");
        m_draft.add(
            {{timeAt(row("start").integer()), timeAt(row("end").integer())},
             migrationLane(ProcessId::Unknown, static_cast<DeviceId>(gpu.integer())),
             m_draft.intern(migration(transfer->second, plausibleSize(row("value").integer()), m_draft))});
    });
}

void CuptiTables::readMemsets()
{
    readWork(activityTable("MEMSET"), [&](DatabaseRow& row) {
        return SpanDetail{.kind = SpanKind::Memset, .bytes = plausibleSize(row("bytes").integer())};
    });
}

void CuptiTables::readWholeGraphs()
{
    std::size_t count = 0;
    readWork(activityTable("GRAPH_TRACE"), [&](DatabaseRow& row) {
        ++count;
        return SpanDetail{.name = m_draft.name(fmt::format("CUDA graph {}", row("graphId").integer()))};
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
    forEachRow(activityTable("CONTEXT"), [&](DatabaseRow& row) {
        deviceOfContext[row("contextId").integer()] = row("deviceId").integer();
    });

    forEachRow(tableName, [&](DatabaseRow& row) {
        const Cell event = row("eventId", "cudaEventId");
        const auto gpu =
            static_cast<DeviceId>(row("deviceId").isNull() ? deviceOfContext[row("contextId").integer()]
                                                           : row("deviceId").integer());
        m_draft.describeCall(
            static_cast<Correlation>(row("correlationId").integer()),
            m_draft.stream(processOf(row("globalPid").integer()), gpu, row("streamId").integer()),
            !isNone(row("streamId")),
            isNone(event) ? EventId::None : EventId{static_cast<std::uint64_t>(event.integer()) + 1});
    });
}

void CuptiTables::describeStreams()
{
    // Stream numbers are unique within a process, whichever the GPU.
    std::map<std::pair<ProcessId, std::int64_t>, std::pair<StreamFlavour, std::int32_t>> known;
    forEachRow(m_isNsight ? "TARGET_INFO_CUDA_STREAM" : activityTable("STREAM"), [&](DatabaseRow& row) {
        known[{static_cast<ProcessId>(row("processId").integer()), row("streamId").integer()}] = {
            flavourOf(row("flag").integer()), static_cast<std::int32_t>(row("priority").integer())};
    });
    for (const std::string& name : {std::string{"TARGET_INFO_CUDA_CONTEXT_INFO"},
                                    std::string{"TARGET_INFO_CUDA_NULL_STREAM"}, activityTable("CONTEXT")}) {
        forEachRow(name, [&](DatabaseRow& row) {
            known[{static_cast<ProcessId>(row("processId").integer()),
                   row("nullStreamId", "streamId").integer(-1)}]
                .first = StreamFlavour::LegacyDefault;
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
