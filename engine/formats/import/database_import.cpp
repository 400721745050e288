#include "formats/import/database_import.h"

#include "formats/import/call_numbers.h"
#include "formats/import/cupti_tables.h"
#include "formats/import/foreign_formats.h"
#include "formats/import/nsight_gpus.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using Column = Table::Column;

/// Where a column has two names, the first is Nsight's and the second nvprof's.
void readDevices(Table& table, TraceDraft& draft,
                 const std::function<std::string_view(const Column&)>& nameIn)
{
    constexpr std::uint32_t threadsPerWarp = 32;
    constexpr std::size_t mostDevices = 4096;
    const Column id = table.column("id", "deviceId");
    const Column name = table.column("name");
    const Column major = table.column("computeMajor", "computeCapabilityMajor");
    const Column minor = table.column("computeMinor", "computeCapabilityMinor");
    const Column sms = table.column("smCount", "numMultiprocessors");
    const Column warps = table.column("maxWarpsPerSm", "maxWarpsPerMultiprocessor");
    const Column blocks = table.column("maxBlocksPerSm", "maxBlocksPerMultiprocessor");
    const Column registers = table.column("maxRegistersPerSm", "maxRegistersPerMultiprocessor");
    const Column shared = table.column("maxShmemPerSm", "maxSharedMemoryPerMultiprocessor");
    const Column engines = table.column("asyncEngines", "numMemcpyEngines");
    const Column memory = table.column("totalMemory", "globalMemorySize");
    table.forEachRow(draft, [&] {
        const auto count = [](const Column& column) { return plausibleCount(column.integer()); };
        if (draft.info().devices.size() < mostDevices)
            draft.info().devices.push_back(
                {.id = static_cast<DeviceId>(id.integer()),
                 .name = std::string{nameIn(name)},
                 .computeMajor = count(major),
                 .computeMinor = count(minor),
                 .smCount = count(sms),
                 .threadsPerSm = count(warps) * threadsPerWarp,
                 .blocksPerSm = count(blocks),
                 .registersPerSm = count(registers),
                 .sharedMemoryPerSm = plausibleSize(shared.integer()),
                 .sharedMemoryReservedPerBlock = count(major) >= 8 ? kibibyte : Bytes{},
                 .copyEngines = count(engines),
                 .memory = plausibleSize(memory.integer())});
    });
}

class NsightImporter {
public:
    NsightImporter(const Database& database, TraceDraft& draft)
        : m_database(database), m_draft(draft), m_cupti(database, draft, Profiler::NsightSystems)
    {
    }

    /// Returns the time since 1970 at which the session began.
    Duration read()
    {
        readHostSpans(activityTable("RUNTIME"), SpanKind::Call);
        m_cupti.readGpuRecords();
        readHostSpans(activityTable("OVERHEAD"), SpanKind::Overhead);
        readRanges();
        readNames();
        Table gpus{m_database, "TARGET_INFO_GPU"};
        readDevices(gpus, m_draft, &Column::bytes);
        readAllocations(NsightGpus{m_database, m_draft});

        Duration sessionStart{};
        Table session{m_database, "TARGET_INFO_SESSION_START_TIME"};
        const Column start = session.column("utcEpochNs");
        session.forEachRow(m_draft, [&] { sessionStart = Duration{start.integer()}; });
        return sessionStart;
    }

private:
    LaneId threadOf(const Column& globalId)
    {
        return m_draft.thread(CuptiTables::processOf(globalId.integer()),
                              CuptiTables::threadOf(globalId.integer()));
    }

    void readHostSpans(std::string_view tableName, SpanKind kind)
    {
        // By ENUM_CUPTI_OVERHEAD_TYPE, from 6 on.
        constexpr std::array programOverheads{OverheadNames::moduleLoading, OverheadNames::functionLoading,
                                              OverheadNames::commandBufferFull};
        constexpr std::int64_t firstProgramOverhead = 6;
        Table table{m_database, tableName};
        const Column thread = table.column("globalTid");
        const Column name = table.column("nameId");
        const Column type = table.column("overheadType");
        m_cupti.readSpans(table, [&] {
            const std::int64_t known = std::max<std::int64_t>(type.integer(), 0) - firstProgramOverhead;
            const std::string_view text = known >= 0 && known < std::ssize(programOverheads)
                                              ? programOverheads.at(known)
                                              : m_cupti.text(name);
            return std::pair{threadOf(thread), SpanDetail{.kind = kind, .name = m_draft.name(text)}};
        });
    }

    void readRanges()
    {
        enum Type : std::uint8_t { Mark = 34, ThreadName = 39, PushPop = 59, StartEnd = 60 };
        Table table{m_database, "NVTX_EVENTS"};
        const Column start = table.column("start");
        const Column end = table.column("end");
        const Column type = table.column("eventType");
        const Column thread = table.column("globalTid");
        const Column text = table.column("text");
        const Column textId = table.column("textId");
        std::vector<Span> unended;
        table.forEachRow(m_draft, [&] {
            const std::string_view name = text.isNull() ? m_cupti.text(textId) : text.bytes();
            const std::int64_t kind = type.integer(PushPop);
            if (kind == ThreadName)
                m_draft.lane(threadOf(thread)).name = name;
            if (kind != Mark && kind != PushPop && kind != StartEnd)
                return;
            const Span span{
                {timeAt(start.integer()), timeAt(end.integer(start.integer()))},
                threadOf(thread),
                m_draft.intern({.kind = SpanKind::Range, .name = m_draft.name(withoutSerialNumbers(name))})};
            if (kind != Mark && end.isNull())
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
        Table table{m_database, "CUDA_GPU_MEMORY_USAGE_EVENTS"};
        const Column time = table.column("start");
        const Column device = table.column("deviceId");
        const Column process = table.column("globalPid");
        const Column bytes = table.column("bytes");
        const Column kind = table.column("memKind");
        const Column isRelease = table.column("memoryOperationType");
        table.forEachRow(m_draft, [&] {
            const Bytes size = plausibleSize(bytes.integer());
            const DeviceId gpu = gpus.gpuOf(CuptiTables::processOf(process.integer()),
                                            static_cast<DeviceId>(device.integer()));
            if (kind.integer(firstDeviceKind) >= firstDeviceKind)
                m_draft.add(
                    MemoryChange{timeAt(time.integer()), gpu, isRelease.integer() != 0 ? -size : size});
        });
    }

    /// Every process of the machine is listed. The draft keeps only those that have spans.
    void readNames()
    {
        Table threads{m_database, "ThreadNames"};
        const Column thread = threads.column("globalTid");
        const Column threadName = threads.column("nameId");
        threads.forEachRow(m_draft, [&] {
            if (Lane& lane = m_draft.lane(threadOf(thread));
                lane.name.empty() && !m_cupti.text(threadName).empty())
                lane.name = fmt::format("thread {} ({})", lane.number, m_cupti.text(threadName));
        });
        Table processes{m_database, "PROCESSES"};
        const Column process = processes.column("globalPid");
        const Column path = processes.column("name");
        processes.forEachRow(m_draft, [&] {
            m_draft.info().processes.push_back(
                {CuptiTables::processOf(process.integer()), std::string{split(path.bytes(), '/').back()}});
        });
    }

    const Database& m_database;
    TraceDraft& m_draft;
    CuptiTables m_cupti;
};

class NvprofImporter {
public:
    NvprofImporter(const Database& database, TraceDraft& draft)
        : m_database(database), m_draft(draft), m_cupti(database, draft, Profiler::Nvprof)
    {
    }

    void read()
    {
        readCalls(activityTable("RUNTIME"), runtimeCallName);
        readCalls(activityTable("DRIVER"), driverCallName);
        m_cupti.readGpuRecords();
        readRanges();
        Table gpus{m_database, activityTable("DEVICE")};
        readDevices(gpus, m_draft, [this](const Column& name) { return m_cupti.text(name); });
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
        Table table{m_database, tableName};
        const Column process = table.column("processId");
        const Column thread = table.column("threadId");
        const Column number = table.column("cbid");
        m_cupti.readSpans(table, [&] {
            const SpanDetail call{.kind = SpanKind::Call, .name = m_draft.name(nameOfCall(number.integer()))};
            return std::pair{threadOf(process.integer(), thread.integer()), call};
        });
    }

    void readRanges()
    {
        enum Flag : std::uint8_t { Instant = 1, Opens = 2, Closes = 4 };
        Table table{m_database, activityTable("MARKER")};
        const Column flags = table.column("flags");
        const Column time = table.column("timestamp");
        const Column id = table.column("id");
        const Column object = table.column("objectId");
        const Column name = table.column("name");
        std::multimap<std::int64_t, Span> opened;
        std::map<std::int64_t, Time> closed;
        table.forEachRow(m_draft, [&] {
            const Time at = timeAt(time.integer());
            if ((flags.integer() & Closes) != 0) {
                closed[id.integer()] = at;
                return;
            }
            const Span span{{at, at},
                            threadOf(object.bytes()),
                            m_draft.intern({.kind = SpanKind::Range,
                                            .name = m_draft.name(withoutSerialNumbers(m_cupti.text(name)))})};
            if ((flags.integer() & Opens) != 0)
                opened.emplace(id.integer(), span);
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

    const Database& m_database;
    TraceDraft& m_draft;
    CuptiTables m_cupti;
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
