#include "trace/slicing.h"

#include "trace/memory_folding.h"
#include "trace/range_kinds.h"
#include "trace/swap_periods.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/ranges.h>

#include <set>

namespace streamscope {
namespace {

/// Each thread's last range of that name, the latest first.
std::vector<SpanId> lastRangesNamed(const Trace& trace, std::string_view name)
{
    std::vector<SpanId> last(trace.catalog().lanes().size(), SpanId::None);
    for (const SpanId id : trace.spanIds()) {
        SpanId& known = last[indexOf(trace.laneId(id))];
        const bool isMark = trace.start(id) == trace.end(id);
        if (trace.kind(id) == SpanKind::Range && !isMark && trace.name(id) == name &&
            (known == SpanId::None || trace.start(id) > trace.start(known)))
            known = id;
    }
    std::erase(last, SpanId::None);
    std::ranges::stable_sort(last, std::greater{}, [&trace](SpanId id) { return trace.start(id); });
    return last;
}

/// The time in which a call counts, for each lane and for all of them.
struct Windows {
    std::vector<Interval> ofLane;
    Interval hull;
};

Windows everywhere(const Trace& trace, Interval window)
{
    return {std::vector(trace.catalog().lanes().size(), window), window};
}

/// Adds the GPUs to which a range's own thread gave work during it. Returns whether any was new.
bool addGpusOf(const Trace& trace, SpanId range, std::set<DeviceId>& gpus)
{
    const std::size_t known = gpus.size();
    for (const Row& row : trace.rows(trace.laneId(range))) {
        for (const SpanId call : trace.spansIn(row, trace.time(range))) {
            if (!trace.workOf(call).empty() && trace.streamOf(call) != LaneId::None &&
                trace.time(range).contains(trace.start(call)))
                gpus.insert(trace.catalog().lane(trace.streamOf(call)).device);
        }
    }
    return gpus.size() > known;
}

/// `ranges` is as lastRangesNamed() gives it. A thread without a range, such as PyTorch's for the backward
/// pass, works for those of its process.
Windows windowsOf(const Trace& trace, std::span<const SpanId> ranges)
{
    struct Process {
        Interval latest;
        Interval hull;
        std::set<DeviceId> gpus;
    };
    std::map<ProcessId, Process> processes;
    std::vector<SpanId> chosen;
    Interval hull = trace.time(ranges.front());
    for (const SpanId range : ranges) {
        const Interval time = trace.time(range);
        Process& process = processes.try_emplace(trace.lane(range).process, time, time).first->second;
        // Otherwise it is an earlier step, which a pool gave to another thread.
        if (addGpusOf(trace, range, process.gpus) || time.overlaps(process.latest)) {
            chosen.push_back(range);
            process.hull = process.hull.hull(time);
            hull = hull.hull(time);
        }
    }
    Windows windows{.hull = hull};
    for (const Lane& lane : trace.catalog().lanes()) {
        const auto process = processes.find(lane.process);
        windows.ofLane.push_back(process == processes.end() ? hull : process->second.hull);
    }
    for (const SpanId range : chosen)
        windows.ofLane[indexOf(trace.laneId(range))] = trace.time(range);
    return windows;
}

/// The span itself, unless it is work whose call is known.
SpanId issuerOf(const Trace& trace, SpanId id)
{
    const SpanId call = trace.callOf(id);
    return call == SpanId::None ? id : call;
}

std::vector<SpanId> spansIn(const Trace& trace, const Windows& windows)
{
    std::vector<SpanId> spans;
    for (const SpanId id : trace.spanIds()) {
        const SpanId issuer = issuerOf(trace, id);
        if (windows.ofLane[indexOf(trace.laneId(issuer))].contains(trace.start(issuer)) &&
            !isSwapPeriod(trace, id))
            spans.push_back(id);
    }
    return spans;
}

/// A host that is ahead enters a window while its GPU still runs earlier work, whose time is not the
/// window's.
Interval wallOf(const Trace& trace, const Windows& windows, std::span<const SpanId> kept)
{
    struct Process {
        Time begins = Time::max();
        Time firstWork = Time::max();
    };
    std::map<ProcessId, Process> processes;
    std::set<LaneId> streams;
    Interval wall = windows.hull;
    for (const SpanId id : kept) {
        if (!isStreamWork(trace.kind(id)))
            continue;
        Process& process = processes[trace.lane(id).process];
        process.begins =
            std::min(process.begins, windows.ofLane[indexOf(trace.laneId(issuerOf(trace, id)))].start);
        process.firstWork = std::min(process.firstWork, trace.start(id));
        streams.insert(trace.streamOf(id));
        wall.end = std::max(wall.end, trace.end(id));
    }
    if (processes.empty())
        return wall;
    for (const SpanId id : trace.spanIds()) {
        const SpanId issuer = issuerOf(trace, id);
        const auto entry = processes.find(trace.lane(id).process);
        if (!isStreamWork(trace.kind(id)) || entry == processes.end() ||
            trace.start(issuer) >= windows.ofLane[indexOf(trace.laneId(issuer))].start)
            continue;
        // Work that runs on in a stream of its own has held nothing up.
        Process& process = entry->second;
        if (trace.end(id) <= process.firstWork || streams.contains(trace.streamOf(id)))
            process.begins = std::max(process.begins, std::min(trace.end(id), process.firstWork));
    }
    wall.start = std::ranges::min(processes | std::views::values, {}, &Process::begins).begins;
    return wall;
}

/// The records inside `window`, after one for what held when it began.
template <typename Record>
void addDuring(Interval window, std::span<const Record> all, const Catalog& catalog, TraceSink& slice)
{
    std::vector<Record> records{all.begin(), std::ranges::lower_bound(all, window.end, {}, &Record::time)};
    foldBefore(records, window.start);
    for (Record& record : records) {
        if constexpr (requires { record.site; })
            record.site = slice.catalog().intern(catalog.string(record.site));
        slice.add(record);
    }
}

TracePtr sliceOf(const Trace& trace, const Windows& windows)
{
    TraceBuilder slice;
    copyRemarks(trace, slice);
    SpanCopier copier{trace.catalog(), slice.catalog()};
    const std::vector<SpanId> kept = spansIn(trace, windows);
    slice.reserve(kept.size());
    for (const SpanId id : kept)
        slice.add(copier.translated(trace.span(id)));
    TraceInfo info = trace.info();
    info.swaps = copySwapsDuring(trace, windows.hull, slice);
    slice.setInfo(info);
    addDuring(windows.hull, trace.memoryChanges(), trace.catalog(), slice);
    addDuring(windows.hull, trace.poolStates(), trace.catalog(), slice);
    slice.end({trace.outcome().ending, wallOf(trace, windows, kept)});
    return std::move(slice).finish();
}

std::vector<SpanId> findRanges(const Trace& trace, std::string_view name)
{
    std::set<std::string_view> names;
    for (const SpanDetail& detail : trace.catalog().details()) {
        if (detail.kind == SpanKind::Range)
            names.insert(trace.catalog().string(detail.name));
    }
    const auto alike = std::ranges::find_if(names, [name](auto known) { return sameName(known, name); });
    std::vector<SpanId> ranges =
        lastRangesNamed(trace, names.contains(name) || alike == names.end() ? name : *alike);
    if (!ranges.empty())
        return ranges;
    if (alike != names.end())
        throw InputError(fmt::format("'{}' is a mark, which holds no time", name));
    throw InputError(unknownRange(trace, name));
}

} // namespace

std::string unknownRange(const Trace& trace, std::string_view name)
{
    constexpr std::size_t mostListed = 12;
    std::map<std::string_view, Duration> times;
    for (const SpanId id : trace.spanIds()) {
        if (trace.kind(id) == SpanKind::Range && trace.start(id) != trace.end(id))
            times[trace.name(id)] += trace.time(id).length();
    }
    if (times.empty())
        return fmt::format("there is no range '{}': the trace has no ranges", name);
    std::vector<std::string_view> names;
    std::ranges::copy(times | std::views::keys, std::back_inserter(names));
    // The program's own come first.
    std::ranges::stable_sort(names, {}, [&times](std::string_view known) {
        return std::pair{isOperator(known) || isFrame(known), -times.at(known)};
    });
    const std::optional<std::string_view> nearest = nearestName(name, names);
    return fmt::format("unknown range '{}'{} The ranges are '{}'{}", name,
                       nearest ? fmt::format("; did you mean '{}'?", *nearest) : ".",
                       fmt::join(names | std::views::take(mostListed), "', '"),
                       names.size() > mostListed ? fmt::format(" and {} more", names.size() - mostListed)
                                                 : "");
}

std::vector<SpanId> spansLaunchedIn(const Trace& trace, Interval window)
{
    return spansIn(trace, everywhere(trace, window));
}

TracePtr launchedIn(const Trace& trace, Interval window)
{
    return sliceOf(trace, everywhere(trace, window));
}

TracePtr launchedInRange(const Trace& trace, std::string_view name)
{
    return sliceOf(trace, windowsOf(trace, findRanges(trace, name)));
}

} // namespace streamscope
