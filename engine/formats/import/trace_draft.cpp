#include "formats/import/trace_draft.h"

#include "formats/import/stray_times.h"
#include "trace/arguments.h"
#include "trace/labels.h"

#include <set>

namespace streamscope {
namespace {

/// A name as every source of a trace gives it.
std::string tidyName(std::string_view written, const SpanDetail& detail)
{
    if (detail.kind == SpanKind::Kernel)
        return validUtf8(demangled(std::string{written}));
    if (detail.kind == SpanKind::Call)
        return validUtf8(plainCallName(written));
    if (written.empty() && detail.kind == SpanKind::Copy)
        return std::string{copyName(detail.direction)};
    return written.empty() && detail.kind == SpanKind::Memset ? "memset" : validUtf8(written);
}

} // namespace

TraceDraft::TraceDraft()
{
    m_data.info = {.source = Source::Imported, .profiler = Profiler::Other};
    m_data.outcome = {};
}

LaneId TraceDraft::addLane(const Lane& lane)
{
    m_lanes.push_back(lane);
    return static_cast<LaneId>(m_lanes.size() - 1);
}

LaneId TraceDraft::thread(ProcessId process, std::int64_t number)
{
    const auto [entry, added] = m_laneIds.try_emplace({false, process, DeviceId::First, number});
    if (added)
        entry->second = addLane({.kind = LaneKind::Thread, .process = process, .number = number});
    return entry->second;
}

LaneId TraceDraft::stream(ProcessId process, DeviceId device, std::int64_t number)
{
    const auto [entry, added] = m_laneIds.try_emplace({true, process, device, number});
    if (added)
        entry->second =
            addLane({.kind = LaneKind::Stream, .process = process, .device = device, .number = number});
    return entry->second;
}

void TraceDraft::add(const Span& span)
{
    if (const std::string_view fault = m_guard.admit(span.time); !fault.empty()) {
        lose(fault, 1);
        return;
    }
    if (spanCount() == noIndex)
        throw InputError("it has more than 4 billion spans");
    m_data.starts.push_back(span.time.start);
    m_data.ends.push_back(span.time.end);
    m_data.lanes.push_back(span.lane);
    m_data.details.push_back(span.detail);
    m_data.correlations.push_back(span.correlation);
    m_data.certainties.push_back(span.certainty);
}

void TraceDraft::add(const MemoryChange& change)
{
    if (const std::string_view fault = m_guard.admit(change); fault.empty())
        m_data.memory.push_back(change);
    else
        lose(fault, 1);
}

void TraceDraft::addUnended(std::span<const Span> ranges)
{
    if (ranges.empty())
        return;
    const Time last = spanCount() == 0 ? Time::min() : std::ranges::max(m_data.ends);
    m_unendedUntil = last;
    for (Span range : ranges) {
        range.time.end = std::max(range.time.start, last);
        add(range);
    }
    warn(counted(ranges.size(), "range") +
         " had not ended when the profiler stopped: drawn to the end of the trace.");
}

void TraceDraft::addStrayOverhead(Interval time, StringId overheadName, ProcessId process)
{
    m_strayOverhead.push_back({time, intern({.kind = SpanKind::Overhead, .name = overheadName}), process});
}

void TraceDraft::describeCall(Correlation call, LaneId stream, bool concernsStream, EventId event)
{
    if (call != Correlation::None)
        m_callNotes.push_back(
            {.call = call, .stream = stream, .concernsStream = concernsStream, .event = event});
}

void TraceDraft::revise(const std::function<bool(Span&)>& revise)
{
    std::size_t kept = 0;
    for (std::size_t index = 0; index < spanCount(); ++index) {
        Span span = m_data.span(index);
        if (revise(span))
            m_data.setSpan(kept++, span);
    }
    m_data.forEachColumn([kept](auto& column) { column.resize(kept); });
}

void TraceDraft::takeSitesFromRanges(bool (*isSite)(std::string_view))
{
    std::vector<bool> isFrame;
    for (const SpanDetail& about : m_names.details())
        isFrame.push_back(about.kind == SpanKind::Range && isSite(name(about.name)));
    if (std::ranges::find(isFrame, true) == isFrame.end())
        return;
    std::vector<std::uint32_t> order;
    for (std::uint32_t index = 0; index < spanCount(); ++index) {
        if (isFrame[indexOf(m_data.details[index])] || isCall(index))
            order.push_back(index);
    }
    std::ranges::sort(order, {}, [this](std::uint32_t index) {
        return std::tuple{m_data.lanes[index], m_data.starts[index], -m_data.ends[index].time_since_epoch(),
                          isCall(index)};
    });
    std::vector<Span> frames;
    for (const std::uint32_t index : order) {
        const Span span = m_data.span(index);
        while (!frames.empty() &&
               (frames.back().lane != span.lane || frames.back().time.end <= span.time.start))
            frames.pop_back();
        if (!isCall(index)) {
            frames.push_back(span);
        } else if (SpanDetail call = detail(span.detail); !frames.empty() && call.site == StringId::Empty) {
            call.site = detail(frames.back().detail).name;
            m_data.details[index] = intern(call);
        }
    }
}

void TraceDraft::adoptStreams()
{
    // Where several processes made calls, the importer has found each stream's, and 0 may be one's number.
    std::optional<ProcessId> caller;
    for (std::size_t index = 0; index < spanCount(); ++index) {
        if (const ProcessId process = lane(m_data.lanes[index]).process; isCall(index))
            caller = std::min(caller.value_or(process), process);
    }
    for (Lane& stream : m_lanes) {
        if (stream.isStream() && stream.process == ProcessId::Unknown)
            stream.process = caller.value_or(ProcessId::Unknown);
    }
}

void TraceDraft::checkTimes(Duration base)
{
    if (m_trustsTimes)
        return;
    if (!mendStrayTimes(*this, base != Duration{}) || !m_unendedUntil)
        return;
    // The end that unended ranges were given may have been a stray's.
    const auto isUnended = [this](std::size_t index) {
        return m_data.ends[index] == m_unendedUntil && detail(m_data.details[index]).kind == SpanKind::Range;
    };
    Time last = Time::min();
    for (std::size_t index = 0; index < spanCount(); ++index)
        last = std::max(last, isUnended(index) ? m_data.starts[index] : m_data.ends[index]);
    for (std::size_t index = 0; index < spanCount(); ++index) {
        if (isUnended(index))
            m_data.ends[index] = last;
    }
}

void TraceDraft::sortCallNotes()
{
    for (CallNote& note : m_callNotes)
        note.process = lane(note.stream).process;
    std::ranges::stable_sort(m_callNotes, {}, &CallNote::key);
}

const TraceDraft::CallNote* TraceDraft::noteOn(std::size_t index) const
{
    if (m_callNotes.empty() || !isCall(index))
        return nullptr;
    const std::pair key{m_data.correlations[index], lane(m_data.lanes[index]).process};
    const auto note = std::ranges::lower_bound(m_callNotes, key, {}, &CallNote::key);
    return note != m_callNotes.end() && note->key() == key ? &*note : nullptr;
}

void TraceDraft::placeStrayOverhead()
{
    if (m_strayOverhead.empty())
        return;
    const auto startOf = [](const auto& overhead) { return overhead.time.start; };
    std::ranges::stable_sort(m_strayOverhead, {}, startOf);
    // No call holds more, and without a bound a crafted file would take quadratic time.
    constexpr std::ptrdiff_t mostInOneCall = 1000;
    std::vector<std::optional<Span>> hosts(m_strayOverhead.size());
    for (std::size_t index = 0; index < spanCount(); ++index) {
        if (!isCall(index))
            continue;
        const Span call = m_data.span(index);
        const auto first = std::ranges::lower_bound(m_strayOverhead, call.time.start, {}, startOf);
        for (auto at = first;
             at != m_strayOverhead.end() && at->time.start < call.time.end && at - first < mostInOneCall;
             ++at) {
            std::optional<Span>& host = hosts[at - m_strayOverhead.begin()];
            const bool mayBeOwn = at->process == ProcessId::Unknown || at->process == lane(call.lane).process;
            if (mayBeOwn && at->time.end <= call.time.end &&
                (!host || call.time.length() < host->time.length()))
                host = call;
        }
    }
    const auto someCall = std::ranges::find_if(
        m_data.details, [this](DetailId id) { return detail(id).kind == SpanKind::Call; });
    const ProcessId process = someCall == m_data.details.end()
                                  ? ProcessId::Unknown
                                  : lane(m_data.lanes[someCall - m_data.details.begin()]).process;
    const LaneId ownLane = addLane({.process = process, .number = -1, .name = "profiler overhead"});
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        const Span host = hosts[index].value_or(Span{.lane = ownLane});
        add({m_strayOverhead[index].time, host.lane, m_strayOverhead[index].detail, host.correlation});
    }
}

void TraceDraft::startAtZero(Duration base)
{
    if (spanCount() == 0 && !m_data.outcome.window)
        return;
    Time first = m_data.outcome.window ? m_data.outcome.window->start : Time::max();
    if (spanCount() > 0)
        first = std::min(first, std::ranges::min(m_data.starts));
    const Duration shift = first.time_since_epoch();
    // Times far on both sides of 0 would leave the range in which differences are safe.
    const auto move = [shift](Time& time) { time = std::min(time - shift, MagnitudeGuard::latest); };
    std::ranges::for_each(m_data.starts, move);
    std::ranges::for_each(m_data.ends, move);
    const auto moveRecords = [&](auto& records) {
        for (auto& record : records)
            move(record.time = std::clamp(record.time, first, MagnitudeGuard::latest));
    };
    moveRecords(m_data.memory);
    moveRecords(m_data.pools);
    if (m_data.outcome.window) {
        move(m_data.outcome.window->start);
        move(m_data.outcome.window->end);
    }
    const bool baseFits = base >= Duration{} && Time{base} <= MagnitudeGuard::latest;
    m_data.info.clockOrigin = std::min(Time{shift + (baseFits ? base : Duration{})}, MagnitudeGuard::latest);
}

Catalog TraceDraft::finalCatalog()
{
    CatalogBuilder catalog;
    std::vector<LaneId> lanes(m_lanes.size(), LaneId::None);
    const auto finalLane = [&](LaneId id) {
        LaneId& known = lanes[indexOf(id)];
        if (known == LaneId::None) {
            Lane description = lane(id);
            description.name = validUtf8(description.name);
            known = catalog.describe(description);
        }
        return known;
    };
    // Demangling is slow, and many details share a name.
    std::map<std::pair<StringId, SpanKind>, StringId> names;
    const auto tidied = [&](SpanDetail about) {
        const auto [entry, added] = names.try_emplace({about.name, about.kind});
        if (added || about.name == StringId::Empty)
            entry->second = catalog.intern(tidyName(name(about.name), about));
        about.name = entry->second;
        about.site = catalog.intern(validUtf8(name(about.site)));
        about.arguments = catalog.intern(name(about.arguments));
        return about;
    };
    const auto finalDetail = [&](SpanDetail about) {
        if (about.stream != LaneId::None)
            about.stream = finalLane(about.stream);
        return catalog.intern(about);
    };
    std::vector<DetailId> details(m_names.details().size(), DetailId::None);
    std::unordered_map<DetailId, SpanDetail> notedCalls;
    for (std::size_t index = 0; index < spanCount(); ++index) {
        const CallNote* const note = noteOn(index);
        m_data.lanes[index] = finalLane(m_data.lanes[index]);
        DetailId& id = m_data.details[index];
        if (note != nullptr) {
            const auto [entry, added] = notedCalls.try_emplace(id);
            if (added)
                entry->second = tidied(detail(id));
            SpanDetail about = entry->second;
            about.stream = note->concernsStream ? note->stream : LaneId::None;
            about.event = note->event;
            id = finalDetail(about);
            continue;
        }
        DetailId& known = details[indexOf(id)];
        if (known == DetailId::None)
            known = finalDetail(tidied(detail(id)));
        id = known;
    }
    for (MemoryChange& change : m_data.memory)
        change.site = catalog.intern(validUtf8(name(change.site)));
    return std::move(static_cast<Catalog&>(catalog));
}

void TraceDraft::keepWhatIsUsed(const Catalog& catalog)
{
    std::set<DeviceId> devices;
    std::set<ProcessId> processes;
    for (const Lane& used : catalog.lanes()) {
        processes.insert(used.process);
        if (used.isStream())
            devices.insert(used.device);
    }
    // Erasing from the set also drops a second entry for the same id.
    std::erase_if(info().devices, [&](const DeviceInfo& device) { return devices.erase(device.id) == 0; });
    std::erase_if(info().processes,
                  [&](const ProcessInfo& process) { return processes.erase(process.id) == 0; });
    for (DeviceInfo& device : info().devices)
        device.name = validUtf8(device.name);
    for (ProcessInfo& process : info().processes)
        process.name = validUtf8(process.name);
}

TracePtr TraceDraft::finish(Duration base) &&
{
    adoptStreams();
    checkTimes(base);
    sortCallNotes();
    placeStrayOverhead();
    startAtZero(base);
    Catalog catalog = finalCatalog();
    m_names = {};
    if (info().profiler != Profiler::Streamscope)
        keepWhatIsUsed(catalog);
    if (std::ranges::none_of(catalog.details(), isGpuWork, &SpanDetail::kind) &&
        info().profiler != Profiler::Streamscope)
        warn("The file holds no GPU work: the profiler recorded only the host, or the program used no GPU.");

    const TracePtr remarks = std::move(m_remarks).finish();
    m_data.losses.assign(remarks->losses().begin(), remarks->losses().end());
    m_data.warnings.assign(remarks->warnings().begin(), remarks->warnings().end());
    return std::make_shared<const Trace>(std::move(catalog), std::move(m_data));
}

DetailId TraceDraft::nvtxRange(std::string_view text)
{
    if (!contains(text, " = "))
        return intern({.kind = SpanKind::Range, .name = name(text)});
    constexpr std::string_view sizes = ", sizes = [";
    const std::size_t sequence = text.find(", seq = ");
    const std::size_t serial =
        std::min({sequence, text.find(", op_id = "),
                  text.starts_with("aten::") ? text.find(sizes) : std::string_view::npos});
    const std::string_view bare = text.substr(0, serial);
    std::string arguments;
    if (const std::size_t at = text.find(sizes, serial); at != std::string_view::npos) {
        const std::string_view list = text.substr(at + sizes.size() - 1);
        appendArgument(arguments, {"Input Dims", list.substr(0, list.find(", input_op_ids = "))});
    }
    // `record_function` gets an op_id too, but no seq, and PyTorch's own are named like "FSDP::all_gather".
    const bool isInLibrary = contains(bare, "::") && (bare[0] < 'A' || bare[0] > 'Z');
    return intern({.kind = SpanKind::Range,
                   .name = name(bare),
                   .isMarkedOperator = sequence != std::string_view::npos || (bare != text && isInLibrary),
                   .arguments = name(arguments)});
}

Bytes plausibleSize(std::int64_t count)
{
    return Bytes{count < 0 || Bytes{count} > MagnitudeGuard::largestSize ? 0 : count};
}

std::uint32_t plausibleCount(std::int64_t count)
{
    return count < 0 || count > std::numeric_limits<std::int32_t>::max() ? 0
                                                                         : static_cast<std::uint32_t>(count);
}

} // namespace streamscope
