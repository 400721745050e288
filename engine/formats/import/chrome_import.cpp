#include "formats/import/chrome_import.h"

#include "formats/import/call_numbers.h"
#include "formats/import/chrome_arguments.h"
#include "formats/import/chrome_details.h"
#include "formats/import/chrome_header.h"
#include "formats/import/chrome_memory.h"
#include "formats/import/chrome_notation.h"
#include "formats/import/chrome_ranks.h"
#include "formats/import/chrome_rows.h"
#include "formats/import/chrome_scanner.h"
#include "ranks/process_ranks.h"
#include "trace/range_kinds.h"

#include <fmt/format.h>

#include <utility>

namespace streamscope {
namespace {

using chrome::Category;
using chrome::Event;
using chrome::Field;
using json::Raw;

constexpr std::size_t longestCategory = 40;

/// Microseconds in decimal, as nanoseconds.
std::optional<Duration> durationOf(Raw text)
{
    const std::optional<std::int64_t> count = json::thousandths(text);
    if (!count || *count > nanosecondsOf(MagnitudeGuard::latest) ||
        *count < nanosecondsOf(MagnitudeGuard::earliest))
        return std::nullopt;
    return Duration{*count};
}

/// CUPTI's ids have 32 bits, and "none" is printed as -1 or as 4294967295.
std::optional<std::int64_t> idIn(const Event& event, Field field)
{
    const std::int64_t id = event.number(field, -1);
    return id < 0 || id == std::int64_t{noIndex} ? std::nullopt : std::optional{id};
}

Correlation correlationIn(const Event& event, Field field)
{
    return static_cast<Correlation>(idIn(event, field).value_or(0));
}

class Importer final : public chrome::Handler {
public:
    explicit Importer(const ImportLimits& limits) : m_limits(limits) {}

    void header(Raw key, Raw value) override
    {
        m_header.read(key, value, m_limits, m_draft);
        if (m_header.rank)
            m_rows.declareRank(*m_header.rank);
    }

    void event(const Event& written) override
    {
        const Event* const rewritten = m_notation.rewritten(written);
        const Event& event = rewritten != nullptr ? *rewritten : written;
        const Raw phase = event[Field::Phase];
        switch (phase.size() == 1 ? phase.front() : '?') {
        case 'X': readComplete(event); break;
        case 'B': readBegin(event); break;
        case 'E': readEnd(event); break;
        case 'M': readMetadata(event); break;
        case 'i':
        case 'I': readInstant(event); break;
        case 'C': readCounter(event); break;
        case 's':
        case 't':
        case 'f': break; // Flows repeat the correlations.
        default: ++m_notShown;
        }
    }

    TracePtr finish(const chrome::ScanReport& report, const std::string& damage, std::string_view title) &&
    {
        m_notation.confirm();
        m_arguments.finish();
        closeOpenEvents();
        reportDamage(report, damage);
        // A real span can begin and end at our own export's time 0.
        if (!m_header.isOwnExport)
            m_untimed.clear();
        std::ranges::for_each(m_untimed, [this](const Span& span) { m_draft.add(span); });
        m_draft.lose(untimedReason, m_untimedCount - m_untimed.size());

        TraceInfo& info = m_draft.info();
        const std::vector<ProcessInfo> listed = info.processes;
        const bool isXla = m_rows.settle();
        separateRanks();
        if (m_header.isOwnExport) {
            m_rows.describe(m_header.lanes);
            info.processes = listed;
        } else {
            info.profiler = isXla ? Profiler::Xla : m_hasCategories ? Profiler::PyTorch : Profiler::Other;
            m_draft.takeSitesFromRanges(isUserFrame);
        }
        for (ProcessInfo& process : info.processes) {
            process.rankCount = m_header.rankCount;
            if (const auto own = std::ranges::find(m_header.ranks, process.id, &ProcessInfo::id);
                own != m_header.ranks.end())
                process = {process.id, process.name, own->rank, own->rankCount, own->job, own->clockShift};
            process.rank = rankOf(process);
        }
        constexpr std::uint64_t xlaCap = 1'000'000;
        if (isXla && report.events > xlaCap * 99 / 100 && report.events < xlaCap * 102 / 100)
            m_draft.warn(
                "The file has about a million events, which is where JAX and TensorFlow cut a trace off. "
                "Raise TF_PROFILER_TRACE_VIEWER_MAX_EVENTS to keep them all.");
        if (info.title.empty())
            info.title = title;
        if (m_header.isOwnExport)
            m_draft.trustTimes();
        TracePtr trace = std::move(m_draft).finish(m_header.baseTime);
        if (!m_header.isOwnExport && !isXla)
            chrome::refuseRanksUnderOneId(*trace);
        return trace;
    }

private:
    // These wait until it is known whose they are.
    struct CallNote {
        chrome::Ranks::Record record;
        bool concernsStream;
        EventId event;
    };
    struct Overhead {
        chrome::Ranks::Record record;
        Interval time;
        StringId name;
    };

    void separateRanks()
    {
        chrome::Ranks ranks{m_draft, m_rows, m_header.isOwnExport};
        for (const CallNote& note : std::exchange(m_callNotes, {}))
            m_draft.describeCall(note.record.correlation, ranks.streamOf(note.record), note.concernsStream,
                                 note.event);
        for (const Overhead& overhead : m_overheads)
            m_draft.addStrayOverhead(overhead.time, overhead.name, ranks.ownerOf(overhead.record));
        addMemoryChanges(ranks);
        ranks.describeGpus();
        m_rows.nameProcesses(ranks.callerCount());
    }

    /// A range that never ended still says where the host was. A kernel or call would falsify the figures.
    void closeOpenEvents()
    {
        std::vector<Span> ranges;
        for (const auto& [row, open] : m_open) {
            for (const Span& span : open) {
                if (span.lane == row ||
                    (span.lane != LaneId::None && m_draft.detail(span.detail).kind == SpanKind::Range))
                    ranges.push_back(span);
                else if (span.lane != LaneId::None)
                    m_draft.lose("they begin and never end", 1);
            }
        }
        m_draft.addUnended(ranges);
    }

    void reportDamage(const chrome::ScanReport& report, const std::string& damage)
    {
        const bool isDamaged =
            report.isCut || report.malformedEvents > 0 || report.hasStrayText || !damage.empty();
        if (report.events == 0 && report.eventLists == 0 && !report.isCut && report.malformedEvents == 0)
            throw InputError("it is JSON, but not a trace: it has no `traceEvents`");
        if (m_draft.spanCount() == 0 && isDamaged)
            throw InputError("its JSON is cut short or malformed, and no span in it can be saved");
        m_draft.lose("their JSON is malformed", report.malformedEvents);
        m_draft.lose("the file ends in the middle of one", report.isCutInEvent ? 1 : 0);
        if (!damage.empty())
            m_draft.noteDamagedArchive(damage);
        if (report.eventLists > 1)
            m_draft.warn(
                fmt::format("The file is {} traces joined, which are read as one, on the last one's base "
                            "time. Open the separate files together instead.",
                            report.eventLists));
        if (report.hasStrayText)
            m_draft.warn(
                "Text that is not JSON was skipped. If it was once events, the figures are too low.");
        if (report.isCut)
            m_draft.outcome().ending = Ending::Cut;
        if (m_unknownWork > 0)
            m_draft.warn(fmt::format(
                "{} a GPU and a stream but an unknown category, such as '{}': not counted as GPU work.",
                counted(m_unknownWork, "event has", "events have"), m_unknownCategory));
        if (m_isFromRocprof)
            m_draft.warn(
                "The file was converted from AMD's rocprofv3, whose kernels are shown as ranges and not "
                "counted as GPU work. On AMD GPUs, record with `torch.profiler`.");
        if (m_notShown > 0)
            m_draft.warn(fmt::format("{} not shown: counters, samples and asynchronous events are not read.",
                                     counted(m_notShown, "event is", "events are")));
    }

    std::optional<Time> startOf(const Event& event)
    {
        const std::optional<Duration> start = durationOf(event[Field::Start]);
        if (!start)
            m_draft.lose("their times are missing or not numbers", 1);
        return start ? std::optional{Time{*start}} : std::nullopt;
    }

    void readComplete(const Event& event)
    {
        const Category category = chrome::categoryOf(event[Field::Category]);
        m_hasCategories |= category != Category::Unknown;
        if (category == Category::Sync)
            readSync(event);
        if (!isSpan(category))
            return;
        const std::optional<Duration> start = durationOf(event[Field::Start]);
        const auto length = event.has(Field::Length) ? durationOf(event[Field::Length]) : Duration{};
        if (!start || !length) {
            m_draft.lose("their times are missing or not numbers", 1);
            return;
        }
        const Interval time{Time{*start}, Time{*start + *length}};
        // Its pid is -1, perhaps with a rank's label.
        if (category == Category::Overhead && contains(event[Field::Pid], "-1") && !isUntimed(time))
            m_overheads.push_back({{m_rows.stream(event, -1), m_draft.spanCount(), Correlation::None},
                                   time,
                                   chrome::internText(event[Field::Name], m_draft)});
        else
            add(spanOf(event, category, time));
    }

    static bool isSpan(Category category)
    {
        return category < Category::Sync || category == Category::Unknown;
    }

    void add(const Span& span)
    {
        constexpr std::size_t mostUntimedKept = 1000;
        if (!isUntimed(span.time))
            m_draft.add(span);
        else if (++m_untimedCount <= mostUntimedKept)
            m_untimed.push_back(span);
    }

    Span spanOf(const Event& event, Category category, Interval time)
    {
        Span span{.time = time,
                  .correlation = correlationIn(event, Field::Correlation),
                  .certainty = chrome::certaintyOf(event)};
        SpanDetail detail;
        if (category == Category::Unknown) {
            span.lane = m_rows.undecided(event);
            detail = chrome::xlaWork(event, m_draft);
            m_isFromRocprof |= event[Field::Category] == "kernel_dispatch";
            if (event.has(Field::Device) && event.has(Field::Stream) && m_unknownWork++ == 0)
                m_unknownCategory = validUtf8(event[Field::Category].substr(0, longestCategory));
        } else if (category <= Category::Memset) {
            span.lane = m_rows.stream(event);
            detail = chrome::pytorchWork(static_cast<SpanKind>(category), event, m_draft);
        } else {
            span.lane = m_rows.thread(event);
            detail = hostDetail(event, category);
        }
        detail.arguments = m_arguments.read(event);
        chrome::addOwnDetails(event, detail, m_draft);
        span.detail = m_draft.intern(detail);
        return span;
    }

    SpanDetail hostDetail(const Event& event, Category category)
    {
        const Raw name = event[Field::Name];
        SpanDetail detail{.kind = SpanKind::Call, .name = chrome::internText(name, m_draft)};
        if (category == Category::Range || category == Category::Overhead) {
            detail.kind = category == Category::Range ? SpanKind::Range : SpanKind::Overhead;
            detail.isMarkedOperator = event[Field::Category] == "cpu_op";
            return detail;
        }
        if (category == Category::Callback)
            detail.kind = SpanKind::Callback;
        // What PyTorch writes for a call that is newer than it is.
        if (name == "INVALID" && event.has(Field::CallNumber)) {
            const std::int64_t number = event.number(Field::CallNumber);
            detail.name = m_draft.name(category == Category::DriverCall ? driverCallName(number)
                                                                        : runtimeCallName(number));
        }
        detail.bytes = plausibleSize(event.number(Field::Size));
        detail.event = EventId{static_cast<std::uint64_t>(event.number(Field::Event))};
        // A table of events that went through pandas has every column in every row, with NaN or null.
        if (json::integer(event[Field::Device]) && json::integer(event[Field::Stream]))
            detail.stream = m_rows.stream(event);
        return detail;
    }

    void readSync(const Event& event)
    {
        const Correlation record = correlationIn(event, Field::WaitedRecord);
        EventId waited = EventId::None;
        if (const auto id = idIn(event, event.has(Field::WaitedEvent) ? Field::WaitedEvent : Field::Event))
            waited = EventId{static_cast<std::uint64_t>(*id) + 1};
        else if (record != Correlation::None)
            waited = EventId{std::uint64_t{1} << 32U | indexOf(record)};
        const auto describe = [&](Correlation call, std::optional<std::int64_t> stream) {
            if (call != Correlation::None)
                m_callNotes.push_back({{m_rows.stream(event, stream.value_or(-1)), m_draft.spanCount(), call},
                                       stream.has_value(),
                                       waited});
        };
        describe(correlationIn(event, Field::Correlation), idIn(event, Field::Stream));
        describe(record, idIn(event, Field::WaitedStream));
    }

    void readBegin(const Event& event)
    {
        const Category category = chrome::categoryOf(event[Field::Category]);
        if (const std::optional<Time> start = startOf(event))
            m_open[m_rows.undecided(event)].push_back(
                isSpan(category) ? spanOf(event, category, {*start, *start}) : Span{});
    }

    void readEnd(const Event& event)
    {
        std::vector<Span>& open = m_open[m_rows.undecided(event)];
        if (open.empty()) {
            m_draft.lose("they end what never began", 1);
            return;
        }
        Span span = open.back();
        open.pop_back();
        if (const std::optional<Time> end = startOf(event); end && span.lane != LaneId::None) {
            span.time.end = *end;
            add(span);
        }
    }

    void readMetadata(const Event& event)
    {
        if (event[Field::Name] == "process_name")
            m_rows.nameProcess(event);
        else if (event[Field::Name] == "thread_name")
            m_rows.nameThread(event);
    }

    void readInstant(const Event& event)
    {
        constexpr std::int64_t cudaAllocator = 1;
        if (event[Field::Name] == "[memory]") {
            if (event.number(Field::AllocatorType) == cudaAllocator)
                readAllocation(event);
            return;
        }
        // Those for the whole trace mark where the profiler started and stopped.
        if (event[Field::Scope] == "g")
            return;
        if (const std::optional<Time> time = startOf(event))
            add(spanOf(event, Category::Range, {*time, *time}));
    }

    void readAllocation(const Event& event)
    {
        const std::optional<Time> time = startOf(event);
        const DeviceId device{plausibleCount(event.number(Field::AllocatorDevice))};
        const LaneId thread = m_rows.thread(event);
        const auto sizeOf = [&event](Field field) {
            return event.has(field) ? std::optional{plausibleSize(event.number(field))} : std::nullopt;
        };
        const std::int64_t change =
            std::max(event.number(Field::Size), -std::numeric_limits<std::int64_t>::max());
        if (time)
            m_memory.push_back(
                {*time, thread, device, change < 0 ? -plausibleSize(-change) : plausibleSize(change),
                 sizeOf(Field::Allocated), sizeOf(Field::Reserved), event.number(Field::Address)});
    }

    static MemoryHolder holderNamed(std::string_view name)
    {
        constexpr auto& names = enumNames<MemoryHolder>;
        return static_cast<MemoryHolder>((std::ranges::find(names, name) - names.begin()) %
                                         std::ssize(names));
    }

    void readCounter(const Event& event)
    {
        const Category category = chrome::categoryOf(event[Field::Category]);
        if (category != Category::Memory && category != Category::Pool) {
            ++m_notShown;
            return;
        }
        const std::optional<Time> time = startOf(event);
        const auto device = static_cast<DeviceId>(event.number(Field::Id));
        const Bytes size = plausibleSize(event.number(Field::Size));
        if (time && category == Category::Memory)
            m_memory.push_back({.time = *time, .device = device, .total = size});
        else if (time)
            m_draft.add(PoolState{*time, device, size, Bytes{event.number(Field::ReleaseThreshold)},
                                  holderNamed(event[Field::Name])});
    }

    void addMemoryChanges(chrome::Ranks& ranks)
    {
        for (chrome::MemoryEvent& event : m_memory)
            event.device = ranks.gpuOf(event.thread == LaneId::None ? ProcessId::Unknown
                                                                    : m_draft.lane(event.thread).process,
                                       event.device);
        chrome::addAllocations(std::move(m_memory), m_draft);
    }

    const ImportLimits& m_limits;
    TraceDraft m_draft;
    chrome::Header m_header;
    chrome::Rows m_rows{m_draft};
    std::map<LaneId, std::vector<Span>> m_open;
    chrome::Notation m_notation;
    chrome::ArgumentReader m_arguments{m_draft};
    std::vector<chrome::MemoryEvent> m_memory;
    std::vector<CallNote> m_callNotes;
    std::vector<Overhead> m_overheads;
    std::vector<Span> m_untimed;
    std::uint64_t m_untimedCount = 0;
    std::uint64_t m_notShown = 0;
    std::uint64_t m_unknownWork = 0;
    std::string m_unknownCategory;
    bool m_hasCategories = false;
    bool m_isFromRocprof = false;
};

} // namespace

TracePtr importChromeTrace(TraceInput& input, std::string_view title)
{
    Importer importer{input.control().limits};
    const chrome::ScanReport report = chrome::scan(input, importer);
    return std::move(importer).finish(report, input.damage(), title);
}

} // namespace streamscope
