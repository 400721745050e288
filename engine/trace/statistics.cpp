#include "trace/statistics.h"

#include "base/stopping.h"
#include "trace/blocked_calls.h"
#include "trace/labels.h"
#include "trace/stream_ordered_memory.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {
namespace {

/// The starts and ends of one GPU's work, each in the order of the spans.
struct Edges {
    std::vector<Time> starts;
    std::vector<Time> ends;

    void add(Interval time)
    {
        starts.push_back(time.start);
        ends.push_back(time.end);
    }
};

template <typename Wanted>
std::map<DeviceId, Edges> edgesByDevice(const Trace& trace, const std::stop_token& stop, Wanted wanted)
{
    std::map<DeviceId, Edges> edges;
    std::vector<Edges*> edgesOfLane;
    std::map<DeviceId, std::size_t> counts;
    for (const Lane& lane : trace.catalog().lanes()) {
        for (const Row& row : trace.rows(static_cast<LaneId>(edgesOfLane.size())))
            counts[lane.device] += lane.isStream() ? row.size() : 0;
        edgesOfLane.push_back(&edges[lane.device]);
    }
    for (const auto& [device, count] : counts) {
        edges[device].starts.reserve(count);
        edges[device].ends.reserve(count);
    }
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (wanted(trace.kind(id)))
            edgesOfLane[indexOf(trace.laneId(id))]->add(trace.time(id));
    }
    std::erase_if(edges, [](const auto& entry) { return entry.second.starts.empty(); });
    return edges;
}

/// How many streams of a GPU run a kernel. None where no stream overlaps itself, so that this is the number
/// of kernels.
std::optional<std::vector<Level>> streamsRunning(const Trace& trace, std::span<const LaneId> streams,
                                                 const std::stop_token& stop)
{
    if (std::ranges::all_of(streams, [&trace](LaneId stream) { return trace.rows(stream).size() <= 1; }))
        return std::nullopt;
    Edges busy;
    for (const LaneId stream : streams) {
        std::vector<Interval> kernels;
        for (const SpanId id : trace.rows(stream) | std::views::join) {
            if (trace.kind(id) == SpanKind::Kernel)
                kernels.push_back(trace.time(id));
        }
        const Coverage merged{depthOf(kernels, stop), 1};
        for (const Interval time : merged.intervals())
            busy.add(time);
    }
    return depthOf(std::move(busy.starts), std::move(busy.ends), stop);
}

std::int64_t peakOf(std::span<const Level> levels)
{
    return levels.empty() ? 0 : std::ranges::max(levels, {}, &Level::value).value;
}

void measureStreams(const Trace& trace, const std::map<DeviceId, KernelActivity>& activity,
                    Statistics& result, const std::stop_token& stop)
{
    struct Tally {
        StreamStatistics figures;
        const Coverage* overlapping = nullptr; ///< Null until the lane turns out to have GPU work.
        const Coverage* anyKernel = nullptr;
    };
    const Coverage never;
    std::map<DeviceId, Coverage> anyKernel;
    for (const auto& [device, kernels] : activity) {
        result.gpuBusy += anyKernel.try_emplace(device, kernels.running, 1).first->second.total();
        result.maxConcurrency = std::max(result.maxConcurrency, peakOf(kernels.running));
    }
    Interval span{Time::max(), Time::min()};
    std::vector<Tally> tallies(trace.catalog().lanes().size());
    std::size_t kernelHint = 0;
    std::size_t copyHint = 0;
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        const SpanKind kind = trace.kind(id);
        if (!isGpuWork(kind))
            continue;
        Tally& tally = tallies[indexOf(trace.laneId(id))];
        if (tally.overlapping == nullptr) {
            const DeviceId device = trace.lane(id).device;
            tally = {{trace.laneId(id)},
                     activity.contains(device) ? &activity.at(device).streamsOverlapping : &never,
                     &anyKernel[device]};
        }
        StreamStatistics& stream = tally.figures;
        const Interval time = trace.time(id);
        span = span.hull(time);
        result.gpuWork += time.length();
        if (kind == SpanKind::Kernel) {
            ++stream.kernels;
            stream.kernelTime += time.length();
            stream.kernelTimeBesideOthers += tally.overlapping->within(time, kernelHint);
            result.overlapIsUpperBound |= trace.certainty(id) != Certainty::Exact;
        } else if (kind == SpanKind::Copy) {
            ++stream.copies;
            stream.copyTime += time.length();
            stream.copyTimeHidden += tally.anyKernel->within(time, copyHint);
        } else {
            ++result.memsets;
        }
    }

    StreamStatistics all;
    for (const LaneId lane : displayOrder(trace.catalog())) {
        if (tallies[indexOf(lane)].overlapping == nullptr)
            continue;
        const StreamStatistics& stream = result.streams.emplace_back(tallies[indexOf(lane)].figures);
        result.kernels += stream.kernels;
        result.copies += stream.copies;
        all.kernelTime += stream.kernelTime;
        all.copyTime += stream.copyTime;
        all.copyTimeHidden += stream.copyTimeHidden;
    }
    result.gpuSpan = result.streams.empty() ? Duration{} : span.length();
    result.kernelOverlap = ratio(all.kernelTime, result.gpuBusy);
    result.hiddenCopyShare = all.hiddenCopyShare();
}

std::vector<CallbackStatistics> callbacksByApi(const Trace& trace)
{
    std::map<std::string_view, std::vector<SpanId>> callbacks;
    if (std::ranges::count(trace.catalog().details(), SpanKind::Callback, &SpanDetail::kind) == 0)
        return {};
    std::set<LaneId> issuingThreads;
    for (const SpanId id : trace.spanIds()) {
        const SpanId call = trace.callOf(id);
        if (call != SpanId::None)
            issuingThreads.insert(trace.laneId(call));
        if (trace.kind(id) == SpanKind::Callback)
            callbacks[call == SpanId::None ? "unknown" : trace.name(call)].push_back(id);
    }
    std::vector<CallbackStatistics> apis;
    for (const auto& [api, ids] : callbacks) {
        std::set<std::int64_t> threads;
        std::set<std::uint32_t> threadLocals;
        std::vector<Interval> times;
        bool onIssuingThread = false;
        for (const SpanId id : ids) {
            threads.insert(trace.lane(id).number);
            threadLocals.insert(trace.detail(id).threadLocalSerial);
            times.push_back(trace.time(id));
            onIssuingThread |= issuingThreads.contains(trace.laneId(id));
        }
        threadLocals.erase(0);
        apis.push_back({std::string{api},
                        ids.size(),
                        {threads.begin(), threads.end()},
                        onIssuingThread,
                        peakOf(depthOf(times)),
                        threadLocals.size()});
    }
    return apis;
}

} // namespace

std::map<DeviceId, KernelActivity> kernelActivity(const Trace& trace, const std::stop_token& stop)
{
    std::map<DeviceId, std::vector<LaneId>> streams;
    for (std::uint32_t index = 0; const Lane& lane : trace.catalog().lanes()) {
        if (const LaneId id{index++}; lane.isStream())
            streams[lane.device].push_back(id);
    }
    std::map<DeviceId, KernelActivity> activity;
    for (auto& [device, edges] :
         edgesByDevice(trace, stop, [](SpanKind kind) { return kind == SpanKind::Kernel; })) {
        const std::optional<std::vector<Level>> busyStreams = streamsRunning(trace, streams[device], stop);
        KernelActivity& kernels = activity[device];
        kernels.running = depthOf(std::move(edges.starts), std::move(edges.ends), stop);
        kernels.streamsOverlapping = {busyStreams ? *busyStreams : kernels.running, 2};
    }
    return activity;
}

Statistics statisticsOf(const Trace& trace, const std::stop_token& stop)
{
    return statisticsOf(trace, kernelActivity(trace, stop), stop);
}

Statistics statisticsOf(const Trace& trace, const std::map<DeviceId, KernelActivity>& activity,
                        const std::stop_token& stop)
{
    Statistics result;
    result.wall = trace.wall().length();
    measureStreams(trace, activity, result, stop);
    if (result.copies + result.memsets > 0) { // Otherwise the kernels' figures stand for all work.
        result.gpuBusy = {};
        for (auto& [device, work] : edgesByDevice(trace, stop, isGpuWork)) {
            const std::vector<Level> depth = depthOf(std::move(work.starts), std::move(work.ends), stop);
            result.gpuBusy += Coverage{depth, 1}.total();
            result.maxConcurrency = std::max(result.maxConcurrency, peakOf(depth));
        }
    }
    // A slice's calls may begin by waiting for work that it has left out.
    result.hostBlocked = hostBlockedIn(
        trace, {trace.outcome().window.value_or(trace.extent()).start, trace.extent().end}, stop);
    result.callbackApis = callbacksByApi(trace);
    for (const CallbackStatistics& api : result.callbackApis)
        result.callbacks += api.count;
    for (const auto& [device, levels] : memoryInUse(trace))
        result.peakMemory = std::max(result.peakMemory, Bytes{peakOf(levels)});
    for (const Loss& loss : trace.losses())
        result.dropped += loss.count;
    return result;
}

Duration hostBlockedIn(const Trace& trace, Interval time, const std::stop_token& stop)
{
    const FinalWaits finalWaits{trace};
    std::vector<Interval> blocked;
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (trace.isBlocked(id) && !finalWaits.contains(id))
            blocked.push_back(trace.time(id));
    }
    return Coverage{blocked}.within(time);
}

std::map<DeviceId, std::vector<Level>> memoryInUse(const Trace& trace)
{
    std::map<DeviceId, std::vector<Level>> inUse;
    for (const MemoryChange& entry : memoryChangesInStreamOrder(trace)) {
        std::vector<Level>& levels = inUse[entry.device];
        if (levels.empty() || levels.back().time != entry.time)
            levels.push_back({entry.time, levels.empty() ? 0 : levels.back().value});
        levels.back().value += entry.change.count();
    }
    return inUse;
}

std::vector<std::string> caveatsOf(const Trace& trace)
{
    std::vector<std::string> caveats{trace.warnings().begin(), trace.warnings().end()};
    for (const Loss& loss : trace.losses())
        caveats.push_back(
            fmt::format("{} dropped: {}.", counted(loss.count, "record was", "records were"), loss.reason));
    if (trace.evictedSpans() > 0)
        caveats.push_back(fmt::format("Only the latest {} are kept.", counted(trace.spanCount(), "span")));
    if (trace.info().timing == Timing::Events)
        caveats.emplace_back("Timed by CUDA events, which include queueing: overlap is an upper bound.");
    if (trace.info().timing == Timing::Off)
        caveats.emplace_back(
            "Timing was off: only the wall time was measured, free of the cost of recording.");
    switch (trace.outcome().ending) {
    case Ending::Stopped: caveats.emplace_back("The run was stopped before its end."); break;
    case Ending::Failed: caveats.emplace_back("The run failed."); break;
    case Ending::Cut:
        caveats.emplace_back("The trace is cut short: it holds what came before the cut.");
        break;
    case Ending::Complete:
    case Ending::Running: break;
    }
    return caveats;
}

} // namespace streamscope
