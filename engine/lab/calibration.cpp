#include "lab/calibration.h"

#include "base/quantile.h"
#include "causality/graph.h"
#include "workload/workload_file.h"

#include <fmt/chrono.h>

#include <numeric>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A mean, since the model adds costs up, but without the stalls that had some other cause.
Duration typicalOf(std::vector<Duration> samples)
{
    const Duration median = quantileOf(samples, 0.5);
    std::erase_if(samples, [&](Duration sample) {
        return std::chrono::abs(sample - median) > 2 * std::chrono::abs(median) + 5us;
    });
    return std::reduce(samples.begin(), samples.end()) / std::ssize(samples);
}

[[noreturn]] void refuseUnmeasured(Cost cost)
{
    throw InputError(fmt::format("the calibration runs do not show the cost '{}'", nameOf(cost)));
}

/// One recording of a calibration workload.
struct Pass {
    std::unique_ptr<const Graph> graph;
    Workload workload;
    std::map<StreamSlot, StreamIndex> streams;

    explicit Pass(const TracePtr& trace)
        : graph(buildGraph(trace, nullptr)),
          workload(parseWorkloadFile(trace->info().workload, trace->info().origin).variants.front().workload)
    {
        for (const Work& work : graph->program.work)
            streams.try_emplace(work.stream, static_cast<StreamIndex>(streams.size()));
    }

    Bytes bufferOf(WorkIndex index) const
    {
        return workload.knobs.bufferSize(streams.at(graph->program.work[index].stream));
    }
    Duration lengthOf(WorkIndex index) const { return graph->work[index].time.length(); }
    auto work() const { return std::views::iota(WorkIndex{0}, static_cast<WorkIndex>(graph->work.size())); }
};

/// One call of a pass.
struct Call {
    const CallNode& record;
    const HostCommand& command;
    Bytes size; ///< Its own, or else that of the last call that had one.
    const Pass& pass;

    Duration length() const { return record.time.length(); }
};

class ProfileFitter {
public:
    explicit ProfileFitter(std::span<const TracePtr> traces)
    {
        for (const TracePtr& trace : traces) {
            const TraceInfo& info = trace->info();
            if (info.source != Source::Gpu || info.timing != Timing::Cupti || info.devices.empty())
                throw InputError("calibration needs runs on a GPU that CUPTI timed; streamscope doctor says "
                                 "what is missing");
            if (info.devices.front().name != traces.front()->info().devices.front().name)
                throw InputError("the calibration runs are not all from one GPU");
            m_passes.emplace_back(trace);
        }
    }

    DeviceProfile run() &&
    {
        readCalls();
        readGraphSetup();
        readAllocations();
        readCopies();
        readKernels();
        readCallbacks();
        readLatencies();
        readAlgorithms();
        finishCurves();
        readDuplex();
        readQueueDepth();
        const TraceInfo& info = m_passes.front().graph->trace->info();
        m_profile.device = withArchitectureLimits(info.devices.front());
        m_profile.device.id = DeviceId::First;
        m_profile.driverVersion = info.driverVersion;
        m_profile.toolkitVersion = info.toolkitVersion;
        m_profile.measuredOn = fmt::format("{:%F}", fmt::gmtime(info.recordedAt.time_since_epoch().count()));
        return std::move(m_profile);
    }

private:
    /// The recordings whose names begin like this.
    std::vector<std::reference_wrapper<const Pass>> passesOf(std::string_view name) const
    {
        std::vector<std::reference_wrapper<const Pass>> found;
        for (const Pass& pass : m_passes) {
            const std::string_view origin = pass.graph->trace->info().origin;
            if (origin.starts_with(fmt::format("calibration-{}", name)) && !pass.graph->work.empty())
                found.emplace_back(pass);
        }
        if (found.empty())
            throw InputError(fmt::format("calibration lacks a run of calibration-{}", name));
        return found;
    }

    void forEachCall(std::string_view name, CallRole role,
                     const std::function<void(const Call&)>& action) const
    {
        for (const Pass& pass : passesOf(name)) {
            Bytes size;
            for (CommandIndex index = 0; index < pass.graph->calls.size(); ++index) {
                const CallNode& record = pass.graph->calls[index];
                if (record.span != SpanId::None && pass.graph->trace->detail(record.span).bytes > Bytes{})
                    size = pass.graph->trace->detail(record.span).bytes;
                if (record.role == role)
                    action({record, pass.graph->program.commands[index], size, pass});
            }
        }
    }

    void note(Cost cost, Duration time, std::int64_t amount = 0)
    {
        m_samples[indexOf(cost)][amount].push_back(time);
    }
    void noteLengths(Cost cost, std::string_view name, CallRole role, bool bySize = false)
    {
        forEachCall(name, role,
                    [&](const Call& call) { note(cost, call.length(), bySize ? call.size.count() : 0); });
    }
    Duration typical(Cost cost, std::int64_t amount = 0)
    {
        const std::vector<Duration>& samples = m_samples[indexOf(cost)][amount];
        if (samples.empty())
            refuseUnmeasured(cost);
        return typicalOf(samples);
    }

    void readCalls();
    void readGraphSetup();
    void readAllocations();
    void readCopies();
    void readKernels();
    void readCallbacks();
    void readLatencies();
    void readAlgorithms();
    void finishCurves();
    void readDuplex();
    void readQueueDepth();

    std::vector<Pass> m_passes;
    std::array<std::map<std::int64_t, std::vector<Duration>>, enumNames<Cost>.size()> m_samples;
    DeviceProfile m_profile;
};

void ProfileFitter::readCalls()
{
    for (const Pass& pass : passesOf("threads-1.")) {
        note(Cost::Opening, pass.graph->program.commands.front().gap);
        note(Cost::Closing, pass.graph->closing);
    }
    forEachCall("threads-", CallRole::Launch, [this](const Call& call) {
        note(Cost::Launch, call.length(), call.pass.workload.knobs.threadCount());
        note(Cost::BetweenCalls, call.command.gap);
    });
    const Duration launch = typical(Cost::Launch, 1);
    forEachCall("idle", CallRole::Launch,
                [&](const Call& call) { note(Cost::AfterWait, call.length() - launch); });
    forEachCall("idle", CallRole::StreamSync, [this](const Call& call) {
        note(call.record.edge.from == noIndex ? Cost::IdleSynchronize : Cost::WakeUp, call.command.tail);
    });
    forEachCall("graph-", CallRole::GraphLaunch,
                [this](const Call& call) { note(Cost::GraphLaunch, call.length(), call.command.workCount); });
    forEachCall("loading", CallRole::Launch,
                [&](const Call& call) { note(Cost::Loading, call.length() - launch); });
    noteLengths(Cost::CopyCall, "engine", CallRole::CopyAsync);
    noteLengths(Cost::MemsetCall, "thrust-sort", CallRole::Memset);
    noteLengths(Cost::CallbackCall, "callback-queue", CallRole::HostFunction);
    noteLengths(Cost::EventRecord, "events", CallRole::EventRecord);
    noteLengths(Cost::EventWait, "events", CallRole::StreamWaitEvent);
}

void ProfileFitter::readGraphSetup()
{
    constexpr auto shownBy =
        std::to_array<std::pair<Cost, std::string_view>>({{Cost::CaptureBegin, "cudaStreamBeginCapture"},
                                                          {Cost::CapturedCall, "captured "},
                                                          {Cost::CaptureEnd, "cudaStreamEndCapture"},
                                                          {Cost::GraphInstantiate, "cudaGraphInstantiate"},
                                                          {Cost::GraphDestroy, "cudaGraphDestroy"},
                                                          {Cost::GraphExecDestroy, "cudaGraphExecDestroy"}});
    for (const Pass& pass : passesOf("recapture-")) {
        const Trace& trace = *pass.graph->trace;
        const int nodes = pass.workload.steps.front().repeat;
        for (const SpanId id : trace.spanIds()) {
            for (const auto& [cost, name] : shownBy) {
                if (trace.name(id).starts_with(name))
                    note(cost, trace.end(id) - trace.start(id), cost >= Cost::GraphInstantiate ? nodes : 0);
            }
        }
    }
}

void ProfileFitter::readAllocations()
{
    noteLengths(Cost::Malloc, "malloc-free", CallRole::Malloc, true);
    noteLengths(Cost::Free, "malloc-free", CallRole::Free, true);
    noteLengths(Cost::FreshMalloc, "malloc.", CallRole::Malloc, true);
    noteLengths(Cost::HostAlloc, "pinning", CallRole::HostAlloc, true);
    noteLengths(Cost::HostFree, "pinning", CallRole::HostFree, true);
    noteLengths(Cost::PoolMalloc, "pool-growth", CallRole::MallocAsync);
    noteLengths(Cost::PoolFree, "pool-growth", CallRole::FreeAsync);
    const Duration quick = typical(Cost::PoolMalloc);
    const Duration wakeUp = typical(Cost::WakeUp);
    forEachCall("async", CallRole::MallocAsync, [&](const Call& call) {
        note(Cost::PoolGrowth, call.length() - quick, std::max(call.size, poolChunk).count());
    });
    forEachCall("async", CallRole::EventSync, [&](const Call& call) {
        note(Cost::PoolRelease, call.command.tail - wakeUp, std::max(call.size, poolChunk).count());
    });
}

void ProfileFitter::readCopies()
{
    for (const Pass& pass : passesOf("copies")) {
        for (const WorkIndex index : pass.work()) {
            const SpanDetail& detail = pass.graph->detailOf(index);
            const Cost cost = detail.kind == SpanKind::Memset                   ? Cost::Memset
                              : detail.direction == CopyDirection::HostToDevice ? Cost::CopyToDevice
                              : detail.direction == CopyDirection::DeviceToHost ? Cost::CopyToHost
                                                                                : Cost::CopyOnDevice;
            if (detail.kind != SpanKind::Kernel)
                note(cost, pass.lengthOf(index), detail.bytes.count());
        }
    }
    forEachCall("pageable.", CallRole::CopyAsync, [this](const Call& call) {
        if (call.command.workCount != 1)
            return;
        const Interval copy = call.pass.graph->work[call.command.firstWork].time;
        const bool in =
            call.pass.graph->detailOf(call.command.firstWork).direction == CopyDirection::HostToDevice;
        const std::int64_t size = call.size.count();
        note(in ? Cost::PageableToDevice : Cost::PageableToHost, copy.length(), size);
        note(in ? Cost::PageableToDeviceLead : Cost::PageableToHostLead, copy.start - call.record.time.start,
             size);
        note(in ? Cost::PageableToDeviceTail : Cost::PageableToHostTail, call.record.time.end - copy.end,
             size);
    });
}

void ProfileFitter::readKernels()
{
    for (const Pass& pass : passesOf("waves")) {
        for (const WorkIndex index : pass.work()) {
            const Work& work = pass.graph->program.work[index];
            if (work.footprint == noIndex)
                continue;
            const std::int64_t waves = pass.graph->program.footprints[work.footprint].wavesOf(work.blocks);
            note(Cost::KernelOverhead, pass.lengthOf(index) - pass.workload.steps.front().duration * waves,
                 waves);
            m_profile.kernelRegisters[indexOf(StepKind::Kernel)] =
                pass.graph->detailOf(index).shape.registersPerThread;
        }
    }
    for (const std::string_view name : {"memory", "one-block"}) {
        for (const Pass& pass : passesOf(name)) {
            for (const WorkIndex index : pass.work()) {
                const LaunchShape& shape = pass.graph->detailOf(index).shape;
                const StepKind kind = pass.workload.steps[index % pass.workload.steps.size()].kind;
                const bool fills = kind == StepKind::FillKernel;
                const Cost cost = shape.grid.count() == 1 ? (fills ? Cost::FillOneSm : Cost::RewriteOneSm)
                                  : shape.grid.count() == narrowGridBlocks
                                      ? (fills ? Cost::FillNarrow : Cost::RewriteNarrow)
                                      : (fills ? Cost::FillWide : Cost::RewriteWide);
                note(cost, pass.lengthOf(index), pass.bufferOf(index).count());
                m_profile.kernelRegisters.at(indexOf(kind)) = shape.registersPerThread;
            }
        }
    }
}

void ProfileFitter::readCallbacks()
{
    for (const Pass& pass : passesOf("callbacks")) {
        for (const WorkIndex index : pass.work()) {
            const WorkNode& work = pass.graph->work[index];
            if (pass.graph->program.work[index].kind == SpanKind::Callback)
                note(Cost::CallbackWakeUp, work.time.start - pass.graph->callbacksReady.at(index),
                     pass.workload.steps.front().duration.count());
        }
    }
}

void ProfileFitter::readLatencies()
{
    using enum Handover;
    // A callback's own latencies are Cost::CallbackWakeUp.
    constexpr auto shownBy =
        std::to_array<std::pair<Handover, std::string_view>>({{LaunchKernel, "idle"},
                                                              {LaunchCopy, "copies"},
                                                              {KernelToKernel, "waves"},
                                                              {KernelToCopy, "copies"},
                                                              {CopyToKernel, "copies"},
                                                              {CopyToCopy, "copies"},
                                                              {AcrossStreams, "events"},
                                                              {InGraph, "graph-500"},
                                                              {InQueue, "queues"},
                                                              {NextCopy, "engine"},
                                                              {FromCallback, "callbacks"},
                                                              {NextCallback, "callback-queue"}});
    for (const auto& [handover, name] : shownBy) {
        std::vector<Duration> samples;
        for (const Pass& pass : passesOf(name))
            samples.push_back(pass.graph->program.latencies[handover]);
        m_profile.latencies[handover] = quantileOf(samples, 0.5);
    }
}

void ProfileFitter::readAlgorithms()
{
    for (auto index = indexOf(StepKind::ThrustFill); index <= indexOf(StepKind::ThrustScan); ++index) {
        const auto kind = static_cast<StepKind>(index);
        std::map<Bytes, std::vector<AlgorithmRun>> repeats;
        for (const Pass& pass : passesOf(nameOf(kind))) {
            for (const WorkIndex work : pass.work()) {
                const SpanDetail& detail = pass.graph->detailOf(work);
                std::vector<AlgorithmRun>& runs = repeats[pass.bufferOf(work)];
                if (work == 0 || pass.bufferOf(work - 1) != pass.bufferOf(work))
                    runs.emplace_back();
                LaunchShape shape = detail.shape;
                if (detail.kind == SpanKind::Kernel)
                    shape.grid = {static_cast<std::uint32_t>(shape.grid.count()), 1, 1};
                if (detail.direction != CopyDirection::DeviceToHost)
                    runs.back().push_back({detail.kind, pass.lengthOf(work), shape});
            }
        }
        for (const auto& [size, runs] : repeats) {
            AlgorithmRun& fitted = m_profile.algorithms[kind][size] = runs.back();
            for (std::size_t place = 0; place < fitted.size(); ++place) {
                std::vector<Duration> samples;
                for (const AlgorithmRun& run : runs) {
                    if (run.size() == fitted.size())
                        samples.push_back(run[place].duration);
                }
                fitted[place].duration = typicalOf(samples);
            }
        }
    }
}

void ProfileFitter::finishCurves()
{
    for (std::size_t index = 0; index < m_samples.size(); ++index) {
        const auto cost = static_cast<Cost>(index);
        if (m_samples[index].empty())
            refuseUnmeasured(cost);
        for (const auto& [amount, samples] : m_samples[index]) {
            // Small blocks share a page, and whichever opens a new one pays for all.
            const Duration time = cost == Cost::FreshMalloc
                                      ? std::reduce(samples.begin(), samples.end()) / std::ssize(samples)
                                      : typical(cost, amount);
            m_profile.costs[index].points[amount] = mayBeNegative(cost) ? time : std::max(time, 0ns);
        }
    }
}

void ProfileFitter::readDuplex()
{
    std::array<std::vector<Duration>, 2> lengths;
    Bytes size;
    for (const Pass& pass : passesOf("duplex")) {
        for (const WorkIndex index : pass.work()) {
            size = pass.bufferOf(index);
            lengths[pass.graph->detailOf(index).direction == CopyDirection::HostToDevice ? 0 : 1].push_back(
                pass.lengthOf(index));
        }
    }
    for (const std::size_t side : {0U, 1U}) {
        const Duration alone = m_profile.cost(side == 0 ? Cost::CopyToDevice : Cost::CopyToHost, size);
        m_profile.duplexPercent[side] = static_cast<std::uint32_t>(
            std::clamp(100 * ratio(quantileOf(lengths[side], 0.5), alone), 100.0, 1000.0));
    }
}

void ProfileFitter::readQueueDepth()
{
    for (const Pass& pass : passesOf("queue-depth")) {
        const Graph* graph = pass.graph.get();
        WorkIndex ended = 0;
        for (const WorkIndex index : pass.work()) {
            while (ended < index &&
                   graph->work[ended].time.end <= graph->calls[graph->work[index].call].time.end)
                ++ended;
            m_profile.launchQueueDepth = std::max(m_profile.launchQueueDepth, index + 1 - ended);
        }
    }
}

} // namespace

DeviceProfile fitProfile(std::span<const TracePtr> traces)
{
    return ProfileFitter{traces}.run();
}

} // namespace streamscope
