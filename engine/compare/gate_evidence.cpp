#include "compare/gate_evidence.h"

#include "base/text.h"

namespace streamscope {
namespace {

/// A launch can fail, and a profiler can stop just behind the last few.
constexpr double toleratedLaunchesWithoutKernels = 0.01;
/// As much as a cause must cost to be a finding.
constexpr double toleratedTimeWithoutCalls = 0.02;

/// Launches into a graph that is being captured have no kernel by right, and of a runtime call and the
/// driver's inside it only one has.
bool hasKernelsOfLaunches(const Trace& trace)
{
    struct Launch {
        Interval time;
        bool hasKernel = false;
    };
    std::map<LaneId, std::vector<Launch>> launches;
    std::map<ProcessId, std::map<Time, int>> captures;
    for (const SpanId id : trace.spanIds()) {
        if (trace.role(id) == CallRole::Launch)
            launches[trace.laneId(id)].push_back({trace.time(id), !trace.workOf(id).empty()});
        else if (trace.kind(id) == SpanKind::Call && contains(trace.name(id), "StreamBeginCapture"))
            ++captures[trace.lane(id).process][trace.start(id)];
        else if (trace.kind(id) == SpanKind::Call && contains(trace.name(id), "StreamEndCapture"))
            --captures[trace.lane(id).process][trace.start(id)];
    }
    for (auto& [process, changes] : captures) {
        for (int open = 0; auto& [time, change] : changes)
            change = open = std::max(open + change, 0);
    }
    double all = 0;
    double missing = 0;
    for (auto& [thread, made] : launches) {
        const std::map<Time, int>& open = captures[trace.catalog().lane(thread).process];
        std::ranges::sort(made, {}, [](const Launch& launch) { return launch.time.start; });
        for (auto next = made.begin(); next != made.end(); ++all) {
            Launch outer = *next;
            for (++next; next != made.end() && next->time.start < outer.time.end; ++next)
                outer.hasKernel |= next->hasKernel;
            const auto later = open.upper_bound(outer.time.start);
            const bool isCaptured = later != open.begin() && std::prev(later)->second > 0;
            missing += outer.hasKernel || isCaptured ? 0 : 1;
        }
    }
    return missing <= all * toleratedLaunchesWithoutKernels;
}

/// Work that was queued before the profiler started has no call, and hides nothing of the host.
bool hasCallsOfWork(const Trace& trace)
{
    Time firstCall = Time::max();
    std::vector<Time> firstLaunched(trace.catalog().lanes().size(), Time::max());
    for (const SpanId id : trace.spanIds()) {
        Time& first = trace.kind(id) == SpanKind::Call ? firstCall : firstLaunched[indexOf(trace.laneId(id))];
        if (trace.kind(id) == SpanKind::Call || trace.callOf(id) != SpanId::None)
            first = std::min(first, trace.start(id));
    }
    Duration all{};
    Duration missing{};
    bool hasLaunchedWork = false;
    for (const SpanId id : trace.spanIds()) {
        if (!isGpuWork(trace.kind(id)))
            continue;
        const Time launched = firstLaunched[indexOf(trace.laneId(id))];
        const bool wasQueued =
            launched != Time::max() && trace.start(id) < launched &&
            ratio(firstCall - trace.start(id), trace.wall().length()) <= toleratedTimeWithoutCalls;
        hasLaunchedWork |= launched != Time::max();
        all += trace.time(id).length();
        if (trace.callOf(id) == SpanId::None && !wasQueued)
            missing += trace.time(id).length();
    }
    return hasLaunchedWork && ratio(missing, all) <= toleratedTimeWithoutCalls;
}

/// What the trace does not say of its work, and whether any of that work could have run side by side.
struct Gaps {
    bool severalStreams = false;
    bool severalThreads = false;
    bool flavour = false;
    bool queue = false;
    bool geometry = false;
    bool hostMemory = false;
    bool callbacks = false;
    bool insideLibraries = false;
};

Gaps gapsIn(const Trace& trace)
{
    Gaps gaps;
    std::map<std::pair<ProcessId, DeviceId>, LaneId> streams;
    std::map<ProcessId, LaneId> threads;
    for (const SpanId id : trace.spanIds()) {
        gaps.callbacks |= trace.role(id) == CallRole::HostFunction && trace.workOf(id).empty();
        const SpanDetail& detail = trace.detail(id);
        if (!isGpuWork(detail.kind))
            continue;
        const Lane& stream = trace.lane(id);
        gaps.severalStreams |=
            streams.try_emplace({stream.process, stream.device}, trace.laneId(id)).first->second !=
            trace.laneId(id);
        gaps.flavour |= stream.flavour == StreamFlavour::Unknown;
        gaps.hostMemory |=
            (detail.direction == CopyDirection::HostToDevice && detail.source == MemoryKind::Unknown) ||
            (detail.direction == CopyDirection::DeviceToHost && detail.destination == MemoryKind::Unknown) ||
            (detail.kind == SpanKind::Copy && detail.direction == CopyDirection::Unknown);
        if (detail.kind == SpanKind::Kernel) {
            const DeviceInfo* gpu = trace.info().device(stream.device);
            gaps.geometry |= detail.shape.grid.count() == 0 || detail.shape.block.count() == 0 ||
                             gpu == nullptr || gpu->smCount == 0;
            gaps.queue |= detail.channel == ChannelId::Unknown && detail.graph == 0;
        }
        if (const SpanId call = trace.callOf(id); call != SpanId::None) {
            gaps.severalThreads |=
                threads.try_emplace(stream.process, trace.laneId(call)).first->second != trace.laneId(call);
            gaps.insideLibraries |= trace.role(call) == CallRole::Other;
        }
    }
    return gaps;
}

} // namespace

Evidence evidenceIn(const Trace& trace)
{
    using enum Cause;
    const TraceInfo& info = trace.info();
    const bool byEvents = info.timing == Timing::Events;
    Evidence evidence{.hasCalls = hasCallsOfWork(trace),
                      .hasKernels = byEvents || info.timing == Timing::Off || hasKernelsOfLaunches(trace)};
    const auto hide = [&evidence](bool applies, CauseSet causes, std::string_view why) {
        for (const Cause cause : (applies ? causes : CauseSet{}).list())
            evidence.blindSpots.try_emplace(cause, why);
    };
    constexpr CauseSet all = CauseSet::all();
    constexpr CauseSet inCalls{HostSync,     DeviceFree,   HostAlloc, PoolRelease,  EventWait,
                               HostCallback, BlockingCall, HostBusy,  RepeatedSetup};
    const Gaps gaps = gapsIn(trace);

    hide(info.timing == Timing::Off, all, "was made with timing off. Run it with --timing cupti");
    hide(!evidence.hasCalls, all,
         "lacks the calls that launched its work. Record the calls too, or use `streamscope record`");
    hide(byEvents, {GpuFull, HardwareQueue, CopyEngine, LazyLoading},
         "was timed by CUDA events, which cannot tell waiting from running. Run it with --timing cupti");
    hide(byEvents && gaps.insideLibraries, inCalls | CauseSet{PageableCopy},
         "was timed by CUDA events, which miss the calls inside a library. Run it with --timing cupti");
    hide(info.profiler == Profiler::Xla, inCalls,
         "is from JAX or TensorFlow, which record only some calls. Use `streamscope record`");
    hide(gaps.callbacks, {HostCallback}, "has host callbacks that were not timed. Use `streamscope record`");
    hide(gaps.hostMemory, {PageableCopy, OneStream},
         "does not say whether host memory was pinned. Use `streamscope record`");
    hide(gaps.flavour && (gaps.severalStreams || gaps.severalThreads), {DefaultStream},
         "does not say which streams fence with the default stream. Use `streamscope record`");
    hide(gaps.queue && gaps.severalStreams, {HardwareQueue},
         "does not name its kernels' hardware queues. Use `streamscope record`");
    hide(gaps.geometry && gaps.severalStreams, {GpuFull},
         "lacks its kernels' geometry or the GPU's limits. Use `streamscope record`");
    return evidence;
}

} // namespace streamscope
