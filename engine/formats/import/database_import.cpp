#include "formats/import/database_import.h"

#include "formats/import/call_numbers.h"
#include "formats/import/cupti_tables.h"
#include "formats/import/foreign_formats.h"
#include "formats/import/nsight_backtraces.h"
#include "formats/import/nsight_gpus.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// Where a column has two names, the first is Nsight's and the second nvprof's.
void addDevice(DatabaseRow& row, std::string_view name, TraceDraft& draft)
{
    constexpr std::uint32_t threadsPerWarp = 32;
    constexpr std::size_t mostDevices = 4096;
    const auto count = [](Cell column) { return plausibleCount(column.integer()); };
    if (draft.info().devices.size() < mostDevices)
        draft.info().devices.push_back(
            {.id = static_cast<DeviceId>(row("id", "deviceId").integer()),
             .name = std::string{name},
             .computeMajor = count(row("computeMajor", "computeCapabilityMajor")),
             .computeMinor = count(row("computeMinor", "computeCapabilityMinor")),
             .smCount = count(row("smCount", "numMultiprocessors")),
             .threadsPerSm = count(row("maxWarpsPerSm", "maxWarpsPerMultiprocessor")) * threadsPerWarp,
             .blocksPerSm = count(row("maxBlocksPerSm", "maxBlocksPerMultiprocessor")),
             .registersPerSm = count(row("maxRegistersPerSm", "maxRegistersPerMultiprocessor")),
             .sharedMemoryPerSm =
                 plausibleSize(row("maxShmemPerSm", "maxSharedMemoryPerMultiprocessor").integer()),
             .sharedMemoryReservedPerBlock =
                 count(row("computeMajor", "computeCapabilityMajor")) >= 8 ? kibibyte : Bytes{},
             .copyEngines = count(row("asyncEngines", "numMemcpyEngines")),
             .memory = plausibleSize(row("totalMemory", "globalMemorySize").integer())});
}

class NsightImporter : CuptiTables {
public:
    NsightImporter(const Database& database, TraceDraft& draft)
        : CuptiTables(database, draft, Profiler::NsightSystems)
    {
    }

    /// Returns the time since 1970 at which the session began.
    Duration read()
    {
        const NsightBacktraces backtraces{m_database, *this, m_draft};
        readHostSpans(activityTable("RUNTIME"), SpanKind::Call, backtraces);
        readGpuRecords();
        readHostSpans(activityTable("OVERHEAD"), SpanKind::Overhead, backtraces);
        readRanges();
        readNames();
        forEachRow("TARGET_INFO_GPU",
                   [&](DatabaseRow& row) { addDevice(row, row("name").bytes(), m_draft); });
        readAllocations(NsightGpus{m_database, m_draft});

        Duration sessionStart{};
        forEachRow("TARGET_INFO_SESSION_START_TIME",
                   [&](DatabaseRow& row) { sessionStart = Duration{row("utcEpochNs").integer()}; });
        return sessionStart;
    }

private:
    LaneId threadOf(Cell globalId)
    {
        return m_draft.thread(processOf(globalId.integer()), CuptiTables::threadOf(globalId.integer()));
    }

    void readHostSpans(std::string_view tableName, SpanKind kind, const NsightBacktraces& backtraces)
    {
        // By ENUM_CUPTI_OVERHEAD_TYPE, from 6 on.
        constexpr std::array programOverheads{OverheadNames::moduleLoading, OverheadNames::functionLoading,
                                              OverheadNames::commandBufferFull};
        constexpr std::int64_t firstProgramOverhead = 6;
        readSpans(tableName, [&](DatabaseRow& row) {
            const std::int64_t known =
                std::max<std::int64_t>(row("overheadType").integer(), 0) - firstProgramOverhead;
            const std::string_view name = known >= 0 && known < std::ssize(programOverheads)
                                              ? programOverheads.at(known)
                                              : text(row("nameId"));
            SpanDetail detail{.kind = kind, .name = m_draft.name(name)};
            if (kind == SpanKind::Call)
                backtraces.describe(detail, row("callchainId"));
            return std::pair{threadOf(row("globalTid")), detail};
        });
    }

    void readRanges()
    {
        enum Type : std::uint8_t { Mark = 34, ThreadName = 39, PushPop = 59, StartEnd = 60 };
        std::vector<Span> unended;
        forEachRow("NVTX_EVENTS", [&](DatabaseRow& row) {
            const std::string_view name = row("text").isNull() ? text(row("textId")) : row("text").bytes();
            const std::int64_t kind = row("eventType").integer(PushPop);
            if (kind == ThreadName)
                m_draft.lane(threadOf(row("globalTid"))).name = name;
            if (kind != Mark && kind != PushPop && kind != StartEnd)
                return;
            const Span span{
                {timeAt(row("start").integer()), timeAt(row("end").integer(row("start").integer()))},
                threadOf(row("globalTid")),
                m_draft.nvtxRange(name)};
            if (kind != Mark && row("end").isNull())
                unended.push_back(span);
            else
                m_draft.add(span);
        });
        m_draft.addUnended(unended);
    }

    /// The table is there only if nsys ran with --cuda-memory-usage=true.
    void readAllocations(const NsightGpus& gpus)
    {
        constexpr std::int64_t firstDeviceKind = 2;
        forEachRow("CUDA_GPU_MEMORY_USAGE_EVENTS", [&](DatabaseRow& row) {
            const Bytes size = plausibleSize(row("bytes").integer());
            const DeviceId gpu = gpus.gpuOf(processOf(row("globalPid").integer()),
                                            static_cast<DeviceId>(row("deviceId").integer()));
            if (row("memKind").integer(firstDeviceKind) >= firstDeviceKind)
                m_draft.add(MemoryChange{timeAt(row("start").integer()), gpu,
                                         row("memoryOperationType").integer() != 0 ? -size : size});
        });
    }

    /// Every process of the machine is listed. The draft keeps only those that have spans.
    void readNames()
    {
        forEachRow("ThreadNames", [&](DatabaseRow& row) {
            if (Lane& lane = m_draft.lane(threadOf(row("globalTid")));
                lane.name.empty() && !text(row("nameId")).empty())
                lane.name = fmt::format("thread {} ({})", lane.number, text(row("nameId")));
        });
        forEachRow("PROCESSES", [&](DatabaseRow& row) {
            m_draft.info().processes.push_back(
                {processOf(row("globalPid").integer()), std::string{split(row("name").bytes(), '/').back()}});
        });
    }
};

class NvprofImporter : CuptiTables {
public:
    NvprofImporter(const Database& database, TraceDraft& draft)
        : CuptiTables(database, draft, Profiler::Nvprof)
    {
    }

    void read()
    {
        readCalls(activityTable("RUNTIME"), runtimeCallName);
        readCalls(activityTable("DRIVER"), driverCallName);
        readGpuRecords();
        readRanges();
        forEachRow(activityTable("DEVICE"),
                   [&](DatabaseRow& row) { addDevice(row, text(row("name")), m_draft); });
    }

private:
    /// The same thread is a signed 32-bit number in one table and an unsigned one in another.
    LaneId threadOf(std::int64_t process, std::int64_t thread)
    {
        return m_draft.thread(static_cast<ProcessId>(process), static_cast<std::uint32_t>(thread));
    }

    /// From an `objectId`, which begins with the process and the thread, in 32 little-endian bits each.
    LaneId threadOf(std::string_view object)
    {
        const auto wordAt = [object](std::size_t at) {
            std::int64_t word = 0;
            for (const char c : object.substr(std::min(at, object.size()), 4) | std::views::reverse)
                word = word << 8 | static_cast<unsigned char>(c);
            return word;
        };
        return threadOf(wordAt(0), wordAt(4));
    }

    void readCalls(std::string_view tableName, std::string (*nameOfCall)(std::int64_t))
    {
        readSpans(tableName, [&](DatabaseRow& row) {
            const SpanDetail call{.kind = SpanKind::Call,
                                  .name = m_draft.name(nameOfCall(row("cbid").integer()))};
            return std::pair{threadOf(row("processId").integer(), row("threadId").integer()), call};
        });
    }

    void readRanges()
    {
        enum Flag : std::uint8_t { Instant = 1, Opens = 2, Closes = 4 };
        std::multimap<std::int64_t, Span> opened;
        std::map<std::int64_t, Time> closed;
        forEachRow(activityTable("MARKER"), [&](DatabaseRow& row) {
            const Time at = timeAt(row("timestamp").integer());
            if ((row("flags").integer() & Closes) != 0) {
                closed[row("id").integer()] = at;
                return;
            }
            const Span span{
                {at, at}, threadOf(row("objectId").bytes()), m_draft.nvtxRange(text(row("name")))};
            if ((row("flags").integer() & Opens) != 0)
                opened.emplace(row("id").integer(), span);
            else
                m_draft.add(span);
        });
        std::vector<Span> unended;
        for (auto& [number, span] : opened) {
            if (const auto end = closed.extract(number)) {
                span.time.end = end.mapped();
                m_draft.add(span);
            } else {
                unended.push_back(span);
            }
        }
        m_draft.addUnended(unended);
        m_draft.lose("they end what never began", closed.size());
    }
};

} // namespace

TracePtr importDatabase(const std::filesystem::path& path, std::string_view title, const LoadControl& control,
                        std::string_view knownDamage)
{
    const Database database{path, control};
    TraceDraft draft;
    draft.info().title = title;
    if (!knownDamage.empty())
        draft.noteDamagedArchive(knownDamage);
    if (std::error_code none; std::filesystem::file_size(path.string() + "-wal", none) > 0 && !none)
        draft.warn(
            "The database's latest rows are still in its -wal file, which is not read. Let the program that "
            "writes it finish, or run `sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`.");
    Duration base{};
    if (database.has("StringTable") || database.has(activityTable("CONCURRENT_KERNEL")))
        NvprofImporter{database, draft}.read();
    else if (database.has("StringIds") || database.has(activityTable("KERNEL")))
        base = NsightImporter{database, draft}.read();
    else if (database.hasTableStartingWith("rocpd_"))
        throw InputError(rocprofAdvice("a rocpd database"));
    else if (database.isCutShort())
        throw InputError("it is an SQLite database that is cut short, and no span in it can be saved");
    else
        throw InputError("it is an SQLite database, but from neither Nsight Systems nor nvprof");
    if (draft.spanCount() == 0 && database.isCutShort())
        throw InputError("it is cut short, and no span in it can be saved");
    return std::move(draft).finish(base);
}

} // namespace streamscope
