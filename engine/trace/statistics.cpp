#include "trace/statistics.h"

#include "base/stopping.h"
#include "trace/blocked_calls.h"
#include "trace/labels.h"
#include "trace/stream_ordered_memory.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {
namespace {

template <typename Key>
using IntervalsBy = std::map<Key, std::vector<Interval>>;

template <typename Wanted>
IntervalsBy<DeviceId> intervalsByDevice(const Trace& trace, const std::stop_token& stop, Wanted wanted)
{
    IntervalsBy<DeviceId> intervals;
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (wanted(trace.kind(id)))
            intervals[trace.lane(id).device].push_back(trace.time(id));
    }
    return intervals;
}

std::int64_t peakOf(std::span<const Level> levels)
{
    return levels.empty() ? 0 : std::ranges::max(levels, {}, &Level::value).value;
}

/// Returns, for each GPU, when any kernel runs.
std::map<DeviceId, Coverage> measureGpuWork(const Trace& trace, Statistics& result,
                                            const std::stop_token& stop)
{
    std::map<DeviceId, Coverage> anyKernel;
    IntervalsBy<DeviceId> transfers = intervalsByDevice(
        trace, stop, [](SpanKind kind) { return isGpuWork(kind) && kind != SpanKind::Kernel; });
    IntervalsBy<DeviceId> work =
        intervalsByDevice(trace, stop, [](SpanKind kind) { return kind == SpanKind::Kernel; });
    for (const auto& [device, intervals] : transfers)
        work.try_emplace(device);

    std::optional<Interval> span;
    for (auto& [device, intervals] : work) {
        std::vector<Level> depth = depthOf(intervals, stop);
        Duration busy = anyKernel.try_emplace(device, depth, 1).first->second.total();
        if (const std::vector<Interval>& others = transfers[device]; !others.empty()) {
            intervals.insert(intervals.end(), others.begin(), others.end());
            depth = depthOf(intervals, stop);
            busy = Coverage{depth, 1}.total();
        }
        for (const Interval interval : intervals) {
            span = span ? span->hull(interval) : interval;
            result.gpuWork += interval.length();
        }
        result.gpuBusy += busy;
        result.maxConcurrency = std::max(result.maxConcurrency, peakOf(depth));
    }
    result.gpuSpan = span.value_or(Interval{}).length();
    return anyKernel;
}

void measureStreams(const Trace& trace, std::map<DeviceId, Coverage> anyKernel, Statistics& result,
                    const std::stop_token& stop)
{
    struct Tally {
        StreamStatistics figures;
        const Coverage* overlapping = nullptr; ///< Null until the lane turns out to have GPU work.
        const Coverage* anyKernel = nullptr;
    };
    std::map<DeviceId, Coverage> overlapping = streamsOverlapping(trace, stop);
    std::vector<Tally> tallies(trace.catalog().lanes().size());
    std::size_t kernelHint = 0;
    std::size_t copyHint = 0;
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        const SpanKind kind = trace.kind(id);
        if (!isGpuWork(kind))
            continue;
        Tally& tally = tallies[indexOf(trace.laneId(id))];
        if (tally.overlapping == nullptr)
            tally = {
                {trace.laneId(id)}, &overlapping[trace.lane(id).device], &anyKernel[trace.lane(id).device]};
        StreamStatistics& stream = tally.figures;
        const Interval time = trace.time(id);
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
    Duration kernelBusy{};
    for (const auto& [device, coverage] : anyKernel)
        kernelBusy += coverage.total();
    result.kernelOverlap = ratio(all.kernelTime, kernelBusy);
    result.hiddenCopyShare = all.hiddenCopyShare();
}

Duration hostBlockedTime(const Trace& trace, const std::stop_token& stop)
{
    const FinalWaits finalWaits{trace};
    std::vector<Interval> blocked;
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (trace.isBlocked(id) && !finalWaits.contains(id))
            blocked.push_back(trace.time(id));
    }
    return Coverage{blocked}.total();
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

Statistics statisticsOf(const Trace& trace, const std::stop_token& stop)
{
    Statistics result;
    result.wall = trace.wall().length();
    measureStreams(trace, measureGpuWork(trace, result, stop), result, stop);
    result.hostBlocked = hostBlockedTime(trace, stop);
    result.callbackApis = callbacksByApi(trace);
    for (const CallbackStatistics& api : result.callbackApis)
        result.callbacks += api.count;
    for (const auto& [device, levels] : memoryInUse(trace))
        result.peakMemory = std::max(result.peakMemory, Bytes{peakOf(levels)});
    for (const Loss& loss : trace.losses())
        result.dropped += loss.count;
    return result;
}

std::map<DeviceId, std::vector<Level>> kernelsRunning(const Trace& trace, const std::stop_token& stop)
{
    std::map<DeviceId, std::vector<Level>> running;
    for (const auto& [device, kernels] :
         intervalsByDevice(trace, stop, [](SpanKind kind) { return kind == SpanKind::Kernel; }))
        running[device] = depthOf(kernels, stop);
    return running;
}

std::map<DeviceId, Coverage> streamsOverlapping(const Trace& trace, const std::stop_token& stop)
{
    std::vector<std::vector<Interval>> kernelsOfLane(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (trace.kind(id) == SpanKind::Kernel)
            kernelsOfLane[indexOf(trace.laneId(id))].push_back(trace.time(id));
    }
    IntervalsBy<DeviceId> busyStreams;
    for (std::size_t lane = 0; lane < kernelsOfLane.size(); ++lane) {
        const std::vector<Interval> kernels = std::move(kernelsOfLane[lane]);
        if (kernels.empty())
            continue;
        // Kernels of one stream can overlap each other, which is not overlap between streams.
        const bool inTurn = std::ranges::adjacent_find(kernels, [](Interval a, Interval b) {
                                return a.end > b.start;
                            }) == kernels.end();
        const Coverage merged = inTurn ? Coverage{} : Coverage{kernels};
        const std::span<const Interval> busy = inTurn ? kernels : merged.intervals();
        std::vector<Interval>& all = busyStreams[trace.catalog().lanes()[lane].device];
        all.insert(all.end(), busy.begin(), busy.end());
    }
    std::map<DeviceId, Coverage> overlapping;
    for (const auto& [device, intervals] : busyStreams)
        overlapping.try_emplace(device, depthOf(intervals, stop), 2);
    return overlapping;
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
