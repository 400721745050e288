#include "cuda/lab_stream.h"

#include "trace/labels.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// How much work the timer may have to hold at once: a pass, up to a few times a stream's queue.
std::int64_t expectedWork(const Workload& workload, StreamIndex stream)
{
    const std::int64_t most = std::min(4096, 16384 / workload.knobs.streams);
    const std::int64_t rounds = std::min(workload.knobs.iterations.value_or(most), most);
    std::int64_t count = 0;
    for (const Step& step : workload.steps) {
        if (step.kind <= StepKind::Memset && step.appliesTo(stream))
            count += step.repeat * (step.when == Phase::Each ? rounds : 1);
    }
    return std::min(count, most);
}

std::string_view thrustName(StepKind kind)
{
    static const auto names = [] {
        std::map<StepKind, std::string_view> table;
        for (auto index = indexOf(StepKind::ThrustFill); index <= indexOf(StepKind::DeviceVector); ++index)
            table[static_cast<StepKind>(index)] =
                permanentText(displayName({.kind = static_cast<StepKind>(index)}));
        return table;
    }();
    return names.at(kind);
}

/// As CUPTI's tracer names a call that only adds a node to a graph.
std::string_view capturedName(std::string_view call)
{
    if (call == "cudaLaunchKernel")
        return "captured cudaLaunchKernel";
    return call == "cudaMemcpyAsync" ? "captured cudaMemcpyAsync" : "captured cudaMemsetAsync";
}

} // namespace

void synchronizeDevice()
{
    traced("cudaDeviceSynchronize", {}, cudaDeviceSynchronize);
}

LabStream::LabStream(SharedResources& shared, StreamIndex index, StreamView stream,
                     const KernelArguments& arguments, std::span<Stamp> stamps)
    : m_shared(shared),
      m_index(index),
      m_stream(stream),
      m_arguments(arguments),
      m_buffers(shared.workload, index, stream, shared.pool.get(), arguments),
      m_timer(shared.timerPolicy, stamps, expectedWork(shared.workload, index))
{
    const ThrustScratch scratch = shared.workload.knobs.thrustScratch;
    if (scratch != ThrustScratch::Default)
        m_scratch.emplace(scratch == ThrustScratch::Async ? Allocation::Async : Allocation::Caching, stream,
                          nullptr);
}

void LabStream::prepare(std::uint32_t pass, bool rehearsing)
{
    m_rehearsing = rehearsing;
    m_expectedBlocks = 0;
    m_wrongResult.clear();
    m_timer.forget();
    m_buffers.prepare(pass);
}

void LabStream::enqueue(std::string_view name, const CallFacts& facts, auto call) const
{
    if (m_capturing)
        traced(capturedName(name), {}, call);
    else
        traced(name, facts, call);
}

void LabStream::timed(StreamView stream, const WorkRecord& work, bool canStamp, auto issue)
{
    if (m_capturing)
        issue(nullptr);
    else
        m_timer.time(stream, work, canStamp, issue);
}

void LabStream::issue(const Step& step)
{
    switch (step.kind) {
    case StepKind::Kernel:
    case StepKind::MemoryKernel:
    case StepKind::FillKernel: launch(step); break;
    case StepKind::ThrustFill:
    case StepKind::ThrustTransform:
    case StepKind::ThrustSort:
    case StepKind::ThrustReduce:
    case StepKind::ThrustScan:
    case StepKind::DeviceVector: callThrust(step); break;
    case StepKind::CopyToDevice:
    case StepKind::CopyToHost:
    case StepKind::CopyOnDevice: copy(step); break;
    case StepKind::Memset: fillBytes(step); break;
    case StepKind::RecordEvent: record(m_shared.events.at(step.event).get()); break;
    case StepKind::WaitEvent: {
        cudaEvent_t event = m_shared.events.at(step.event).get();
        traced("cudaStreamWaitEvent", {.stream = m_stream.ref, .event = event},
               [&] { return cudaStreamWaitEvent(m_stream.handle, event); });
        break;
    }
    case StepKind::Sleep: {
        const LoggedScope scope{"sleep"};
        sleepFor(step.duration, m_shared.stop);
        break;
    }
    case StepKind::Callback: m_shared.callbacks.enqueue(step, m_stream); break;
    case StepKind::Synchronize: synchronize(step.scope); break;
    case StepKind::Allocate: m_buffers.allocate(m_rehearsing); break;
    case StepKind::Release: m_buffers.release(m_rehearsing); break;
    }
}

void LabStream::expect(const Step& step)
{
    if (isOwnKernel(step.kind))
        m_expectedBlocks += m_shared.kernels.find(step).countedBlocks();
    applyStep(step.kind, m_index, m_buffers.count(),
              {m_buffers.device().contents, m_buffers.spare().contents, m_buffers.host().contents});
}

void LabStream::launch(const Step& step)
{
    const ReadyKernel& kernel = m_shared.kernels.find(step);
    const StreamView stream = step.onDefaultStream ? m_shared.defaultStream : m_stream;
    KernelArguments arguments = m_arguments;
    arguments.nanoseconds = static_cast<std::uint64_t>(step.duration.count());
    arguments.data = m_buffers.device().data();
    arguments.count = m_buffers.count();
    if (m_shared.blocks) {
        arguments.notes = m_shared.blocks->notes();
        arguments.notes.stream = static_cast<std::uint16_t>(m_index);
        arguments.notes.kernel = static_cast<std::uint16_t>(&kernel - m_shared.kernels.kernels().data());
    }
    arguments.pattern = patternWrittenBy(step.kind, m_index, m_buffers.count());
    timed(stream, {.name = kernel.symbol, .detail = {.shape = kernel.shape}}, true, [&](Stamp* stamp) {
        arguments.stamp = stamp;
        enqueue("cudaLaunchKernel", {.stream = stream.ref},
                [&] { return kernel.launch(arguments, stream.handle); });
    });
}

void LabStream::callThrust(const Step& step)
{
    const std::string_view name = thrustName(step.kind);
    const StreamView stream = step.kind == StepKind::DeviceVector ? m_shared.defaultStream : m_stream;
    timed(stream, {.name = name}, false, [&](Stamp* /*stamp*/) {
        // CUPTI shows the calls inside. Without it, the whole is one call.
        std::optional<OwnCall> opaque;
        std::optional<LoggedScope> range;
        if (logsOwnCalls())
            opaque.emplace(name, CallRole::Launch, CallFacts{.stream = stream.ref});
        else
            range.emplace(name);
        const std::optional<MutedScope> scratchUnseen =
            opaque ? std::make_optional<MutedScope>() : std::nullopt;
        try {
            runThrust(step);
        } catch (const std::bad_alloc&) {
            throwCudaError(cudaErrorMemoryAllocation, name, {});
        }
    });
}

void LabStream::runThrust(const Step& step)
{
    const Buffer& buffer = m_buffers.device();
    const ThrustCall call{m_stream.handle, m_shared.workload.knobs.thrustPolicy == ThrustPolicy::Par,
                          m_scratch ? &*m_scratch : nullptr, buffer.data(), m_buffers.count()};
    switch (step.kind) {
    case StepKind::ThrustFill:
        thrustFill(call, patternWrittenBy(step.kind, m_index, call.count).constant);
        break;
    case StepKind::ThrustTransform:
        thrustTransform(call, static_cast<std::uint64_t>(step.duration.count()), m_arguments.stop);
        break;
    case StepKind::ThrustSort: thrustSort(call); break;
    case StepKind::ThrustScan: thrustInclusiveScan(call, m_buffers.spare().data()); break;
    case StepKind::ThrustReduce: {
        const std::uint32_t sum = thrustReduce(call);
        if (const auto expected = sumOf(buffer.contents, call.count); expected && sum != *expected)
            m_wrongResult = fmt::format("thrust::reduce gave {} and not {}", sum, *expected);
        break;
    }
    default:
        if (thrustDeviceVector(call.count, m_rehearsing) != 0)
            m_wrongResult = "a new device_vector was not all 0";
    }
}

void LabStream::copy(const Step& step)
{
    const bool toDevice = step.kind == StepKind::CopyToDevice;
    const bool toHost = step.kind == StepKind::CopyToHost;
    const Buffer& source = toDevice ? m_buffers.host() : m_buffers.device();
    const Buffer& target = toDevice ? m_buffers.device() : toHost ? m_buffers.host() : m_buffers.spare();
    const cudaMemcpyKind kind = toDevice ? cudaMemcpyHostToDevice
                                : toHost ? cudaMemcpyDeviceToHost
                                         : cudaMemcpyDeviceToDevice;
    const CopyDirection direction = toDevice ? CopyDirection::HostToDevice
                                    : toHost ? CopyDirection::DeviceToHost
                                             : CopyDirection::DeviceToDevice;
    const MemoryKind hostKind = m_shared.workload.knobs.hostMemory == HostMemory::Pageable
                                    ? MemoryKind::Pageable
                                    : MemoryKind::Pinned;
    const Bytes size = m_buffers.size();
    const SpanDetail detail{.kind = SpanKind::Copy,
                            .bytes = size,
                            .direction = direction,
                            .source = toDevice ? hostKind : MemoryKind::Device,
                            .destination = toHost ? hostKind : MemoryKind::Device};

    const StreamView stream = step.onDefaultStream ? m_shared.defaultStream : m_stream;
    timed(stream, {.name = copyName(direction), .detail = detail}, false, [&](Stamp* /*stamp*/) {
        if (step.onDefaultStream) {
            traced("cudaMemcpy", {.bytes = size},
                   [&] { return cudaMemcpy(target.data(), source.data(), size.size(), kind); });
        } else {
            enqueue("cudaMemcpyAsync", {.stream = stream.ref, .bytes = size}, [&] {
                return cudaMemcpyAsync(target.data(), source.data(), size.size(), kind, stream.handle);
            });
        }
    });
}

void LabStream::fillBytes(const Step& step)
{
    const Bytes size = m_buffers.size();
    const auto byte = static_cast<int>(patternWrittenBy(StepKind::Memset, m_index, 0).constant & 0xFFU);
    const SpanDetail detail{.kind = SpanKind::Memset, .bytes = size, .destination = MemoryKind::Device};
    const StreamView stream = step.onDefaultStream ? m_shared.defaultStream : m_stream;
    void* data = m_buffers.device().data();
    timed(stream, {.name = "memset", .detail = detail}, false, [&](Stamp* /*stamp*/) {
        if (step.onDefaultStream) {
            traced("cudaMemset", {.bytes = size}, [&] { return cudaMemset(data, byte, size.size()); });
        } else {
            enqueue("cudaMemsetAsync", {.stream = stream.ref, .bytes = size},
                    [&] { return cudaMemsetAsync(data, byte, size.size(), stream.handle); });
        }
    });
}

void LabStream::record(cudaEvent_t event)
{
    traced("cudaEventRecord", {.stream = m_stream.ref, .event = event},
           [&] { return cudaEventRecord(event, m_stream.handle); });
}

void LabStream::synchronize(SyncScope scope)
{
    if (scope == SyncScope::Device) {
        synchronizeDevice();
    } else if (scope == SyncScope::Stream) {
        traced("cudaStreamSynchronize", {.stream = m_stream.ref},
               [&] { return cudaStreamSynchronize(m_stream.handle); });
    } else {
        cudaEvent_t event = m_syncEvent.get();
        record(event);
        traced("cudaEventSynchronize", {.event = event}, [&] { return cudaEventSynchronize(event); });
    }
}

void LabStream::beginCapture()
{
    traced("cudaStreamBeginCapture", {},
           [&] { return cudaStreamBeginCapture(m_stream.handle, cudaStreamCaptureModeThreadLocal); });
    m_capturing = true;
}

void LabStream::endCapture()
{
    m_capturing = false;
    cudaGraph_t made = nullptr;
    traced("cudaStreamEndCapture", {}, [&] { return cudaStreamEndCapture(m_stream.handle, &made); });
    m_captured.reset(made);
}

void LabStream::instantiateGraph()
{
    cudaGraphExec_t made = nullptr;
    traced("cudaGraphInstantiateWithFlags", {},
           [&] { return cudaGraphInstantiateWithFlags(&made, m_captured.get(), 0); });
    m_graph.reset(made);
}

void LabStream::makeGraph(std::span<const Step* const> nodes)
{
    beginCapture();
    try {
        for (const Step* node : nodes)
            issue(*node);
    } catch (...) {
        // While a capture is open nothing can wait for the device, which tidying up must do.
        m_capturing = false;
        cudaGraph_t partial = nullptr;
        checkQuietly(cudaStreamEndCapture(m_stream.handle, &partial), "cudaStreamEndCapture");
        m_captured.reset(partial);
        throw;
    }
    endCapture();
    instantiateGraph();
    traced("cudaGraphDestroy", {}, [&] { return cudaGraphDestroy(m_captured.release()); });
}

void LabStream::destroyGraph()
{
    traced("cudaGraphExecDestroy", {}, [&] { return cudaGraphExecDestroy(m_graph.release()); });
}

void LabStream::launchGraph()
{
    timed(m_stream, {.name = "graph"}, false, [&](Stamp* /*stamp*/) {
        traced("cudaGraphLaunch", {.stream = m_stream.ref},
               [&] { return cudaGraphLaunch(m_graph.get(), m_stream.handle); });
    });
}

void LabStream::verify()
{
    m_buffers.compare();
    Tally tally;
    check(cudaMemcpyAsync(&tally, m_arguments.tally, sizeof tally, cudaMemcpyDeviceToHost, m_stream.handle),
          "cudaMemcpyAsync");
    check(cudaStreamSynchronize(m_stream.handle), "cudaStreamSynchronize");
    if (const std::uint64_t wrong = tally.wrongElements + m_buffers.wrongOnHost(); wrong > 0)
        m_wrongResult =
            fmt::format("{} did not hold what the steps should have left", counted(wrong, "element"));
    else if (tally.finishedBlocks != m_expectedBlocks)
        m_wrongResult = fmt::format("{} of {} blocks finished", tally.finishedBlocks, m_expectedBlocks);
    // A stop cuts kernels short, the comparing ones too.
    if (!m_wrongResult.empty() && !m_shared.stop.stop_requested())
        throw GpuError(fmt::format("Wrong result on stream {}: {}.", m_index + 1, m_wrongResult));
}

void LabStream::tidyUp()
{
    m_buffers.tidyUp();
}

} // namespace streamscope
