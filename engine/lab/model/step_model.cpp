#include "lab/model/step_model.h"

#include "base/quantities.h"
#include "trace/labels.h"
#include "workload/plan.h"

#include <fmt/format.h>

#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Bytes element{4};
/// What a reduction or a scan asks for. A sort asks for as much as it sorts.
constexpr Bytes smallScratch = kibibyte * 16;
/// Keeps a pass's sums in range, however many waves of however long a block there are.
constexpr Duration longestKernel = 1h;

Duration repeated(Duration each, std::int64_t count)
{
    return each > longestKernel / count ? longestKernel : each * count;
}

Piece copyPiece(CopyDirection direction, Bytes size, MemoryKind host, const DeviceProfile& profile)
{
    const bool in = direction == CopyDirection::HostToDevice;
    const bool out = direction == CopyDirection::DeviceToHost;
    const bool pinned = host == MemoryKind::Pinned;
    const Cost cost = in    ? (pinned ? Cost::CopyToDevice : Cost::PageableToDevice)
                      : out ? (pinned ? Cost::CopyToHost : Cost::PageableToHost)
                            : Cost::CopyOnDevice;
    return {{.duration = profile.cost(cost, size)},
            copyName(direction),
            {.kind = SpanKind::Copy,
             .bytes = size,
             .direction = direction,
             .source = in ? host : MemoryKind::Device,
             .destination = out ? host : MemoryKind::Device}};
}

Piece memsetPiece(Duration duration, Bytes size)
{
    return {{.duration = duration},
            "memset",
            {.kind = SpanKind::Memset, .bytes = size, .destination = MemoryKind::Device}};
}

Allocation scratchMode(const Knobs& knobs)
{
    if (knobs.thrustScratch == ThrustScratch::Caching)
        return Allocation::Caching;
    const bool isOrdered =
        knobs.thrustScratch == ThrustScratch::Async || knobs.thrustPolicy == ThrustPolicy::ParNosync;
    return isOrdered ? Allocation::Async : Allocation::MallocFree;
}

void requireGraphSetupCosts(const DeviceProfile& profile)
{
    for (std::size_t index = 0; index < profile.costs.size(); ++index) {
        if (isGraphSetup(static_cast<Cost>(index)) && profile.costs[index].points.empty()) {
            throw InputError(
                fmt::format("launch = graph-each-time needs the cost '{}', which this profile of {} "
                            "lacks; streamscope calibrate writes one that has it",
                            enumNames<Cost>[index], profile.device.name));
        }
    }
}

std::string_view capturedCallFor(StepKind kind)
{
    if (isOwnKernel(kind))
        return "captured cudaLaunchKernel";
    return isCopy(kind) ? "captured cudaMemcpyAsync" : "captured cudaMemsetAsync";
}

} // namespace

StepModel::StepModel(const Workload& workload, const DeviceProfile& profile, ProgramWriter& writer)
    : m_knobs(workload.knobs),
      m_profile(profile),
      m_writer(writer),
      m_memory(workload, profile, writer),
      m_pinsEachTime(m_knobs.streams),
      m_poolThreads(callbackPoolSize(workload))
{
    if (m_knobs.launch == LaunchMode::GraphEachTime)
        requireGraphSetupCosts(profile);
    const Bytes mostShared = profile.device.sharedMemoryPerSm - profile.device.sharedMemoryReservedPerBlock;
    for (const Step& step : workload.steps) {
        if (step.sharedMemory > mostShared) {
            throw InputError(
                fmt::format("'{}' asks for {} of shared memory, and the modelled {} gives a block at most {}",
                            displayName(step), formatBytes(step.sharedMemory), profile.device.name,
                            formatBytes(mostShared)));
        }
        for (StreamIndex stream = 0; stream < m_knobs.streams; ++stream) {
            if (m_knobs.hostMemory == HostMemory::PinnedEachTime && usesHostBuffer(step.kind) &&
                step.appliesTo(stream))
                m_pinsEachTime[stream] = true;
        }
    }
}

void StepModel::issue(const Step& step, StreamIndex stream)
{
    const StreamSlot slot = step.onDefaultStream ? ProgramWriter::defaultStream : m_writer.slotOf(stream);
    const Bytes size = m_knobs.bufferSize(stream);
    switch (step.kind) {
    case StepKind::Kernel:
    case StepKind::MemoryKernel:
    case StepKind::FillKernel: launchOwnKernel(step, slot, pieceOf(step, stream)); break;
    case StepKind::ThrustFill:
    case StepKind::ThrustTransform:
    case StepKind::ThrustSort:
    case StepKind::ThrustReduce:
    case StepKind::ThrustScan: runThrust(step, stream); break;
    case StepKind::DeviceVector: makeDeviceVector(step, size); break;
    case StepKind::CopyToDevice:
    case StepKind::CopyToHost:
    case StepKind::CopyOnDevice: copy(slot, pieceOf(step, stream), !step.onDefaultStream); break;
    case StepKind::Memset: fillBytes(slot, pieceOf(step, stream), !step.onDefaultStream); break;
    case StepKind::RecordEvent: recordEvent(m_writer.eventNamed(step.event), slot); break;
    case StepKind::WaitEvent:
        m_writer.call("cudaStreamWaitEvent", {.cost = m_profile.cost(Cost::EventWait),
                                              .stream = slot,
                                              .event = m_writer.eventNamed(step.event),
                                              .action = Action::WaitForEvent});
        break;
    case StepKind::Sleep: m_writer.range("sleep", m_writer.append({.cost = step.duration})); break;
    case StepKind::Callback: callback(step, slot); break;
    case StepKind::Synchronize: synchronize(step.scope, stream); break;
    case StepKind::Allocate:
        m_memory.take(m_knobs.allocation, slot, size);
        if (m_pinsEachTime[stream])
            m_memory.pin(size);
        break;
    case StepKind::Release:
        if (m_pinsEachTime[stream])
            m_memory.unpin(size);
        m_memory.giveBack(m_knobs.allocation, slot, size);
        break;
    }
}

std::string_view StepModel::nameOfStep(const Step& step)
{
    std::string& name = m_names[&step];
    if (name.empty())
        name = displayName(step);
    return name;
}

std::int64_t StepModel::wavesOf(const LaunchShape& shape) const
{
    return footprintOf(shape, m_profile.device)->wavesOf(static_cast<std::int64_t>(shape.grid.count()));
}

LaunchShape StepModel::shapeOf(const Step& step) const
{
    LaunchShape shape{.block = {static_cast<std::uint32_t>(step.block), 1, 1},
                      .registersPerThread = m_profile.kernelRegisters[indexOf(step.kind)],
                      .sharedMemory = step.sharedMemory};
    const auto fitting = static_cast<int>(footprintOf(shape, m_profile.device)->blocksThatFit);
    shape.grid = {static_cast<std::uint32_t>(step.grid.blocks(fitting)), 1, 1};
    return shape;
}

/// The slowest of three limits: the loads that its threads can have in flight, what its SMs can move, and
/// the memory's bandwidth.
Duration StepModel::memoryTime(const Step& step, const LaunchShape& shape, Bytes size) const
{
    const bool fills = step.kind == StepKind::FillKernel;
    const auto spreadOver = [&](Cost cost, double times) {
        const Duration fixed = m_profile.cost(cost);
        return fixed + std::chrono::round<Duration>((m_profile.cost(cost, size) - fixed) / times);
    };
    const auto blocks = static_cast<double>(shape.grid.count());
    return std::max({spreadOver(fills ? Cost::FillNarrow : Cost::RewriteNarrow,
                                blocks * step.block / (narrowGridBlocks * narrowGridBlock)),
                     spreadOver(fills ? Cost::FillOneSm : Cost::RewriteOneSm,
                                std::min<double>(blocks, m_profile.device.smCount)),
                     m_profile.cost(fills ? Cost::FillWide : Cost::RewriteWide, size)});
}

Piece StepModel::pieceOf(const Step& step, StreamIndex stream)
{
    const Bytes size = m_knobs.bufferSize(stream);
    const MemoryKind host =
        m_knobs.hostMemory == HostMemory::Pageable ? MemoryKind::Pageable : MemoryKind::Pinned;
    switch (step.kind) {
    case StepKind::CopyToDevice: return copyPiece(CopyDirection::HostToDevice, size, host, m_profile);
    case StepKind::CopyToHost: return copyPiece(CopyDirection::DeviceToHost, size, host, m_profile);
    case StepKind::CopyOnDevice: return copyPiece(CopyDirection::DeviceToDevice, size, host, m_profile);
    case StepKind::Memset: return memsetPiece(m_profile.cost(Cost::Memset, size), size);
    default: break;
    }
    const LaunchShape shape = shapeOf(step);
    const std::int64_t waves = wavesOf(shape);
    const Duration duration = step.kind == StepKind::Kernel ? repeated(step.duration, waves) +
                                                                  m_profile.cost(Cost::KernelOverhead, waves)
                                                            : memoryTime(step, shape, size);
    return {{.duration = duration}, nameOfStep(step), {.shape = shape}};
}

void StepModel::addWork(HostCommand& command, StreamSlot slot, const Piece& piece)
{
    m_writer.addWork(command, slot, piece);
    Duration& sinceCallback = m_workSinceCallback[slot];
    sinceCallback = std::min(sinceCallback + piece.work.duration, longestKernel);
    if (m_knobs.launchBlocking && piece.detail.kind != SpanKind::Callback)
        awaitOwnWork(command, m_profile.cost(Cost::WakeUp));
}

void StepModel::awaitOwnWork(HostCommand& command, Duration tail)
{
    command.await = Await::Work;
    command.target = command.lastWork();
    command.tail = tail;
}

Duration StepModel::callCost(Cost cost) const
{
    // Threads take turns in the driver, whatever the call.
    return std::chrono::round<Duration>(
        m_profile.cost(cost, 1) *
        ratio(m_profile.cost(Cost::Launch, m_knobs.threadCount()), m_profile.cost(Cost::Launch, 1)));
}

void StepModel::launch(StreamSlot slot, const Piece& piece, CommandIndex since)
{
    HostCommand command{.cost = callCost(Cost::Launch)};
    addWork(command, slot, piece);
    m_writer.call("cudaLaunchKernel", command, {}, since);
}

void StepModel::launchOwnKernel(const Step& step, StreamSlot slot, const Piece& piece)
{
    CommandIndex since = noIndex;
    if (step.firstUse && m_knobs.moduleLoading == ModuleLoading::Lazy &&
        !std::exchange(m_hasLoadedCode, true)) {
        since = m_writer.append({.stream = slot, .await = Await::Device});
        m_writer.range(OverheadNames::functionLoading,
                       m_writer.append({.cost = m_profile.cost(Cost::Loading)}), SpanKind::Overhead);
    }
    launch(slot, piece, since);
}

void StepModel::launchGraph(std::span<const Step* const> steps, StreamIndex stream)
{
    if (steps.empty())
        return;
    HostCommand command{.cost = m_profile.cost(Cost::GraphLaunch, std::ssize(steps))};
    for (const Step* step : steps) {
        Piece piece = pieceOf(*step, stream);
        piece.work.inGraph = true;
        piece.detail.graph = 1 + stream;
        addWork(command, m_writer.slotOf(stream), piece);
    }
    m_writer.call("cudaGraphLaunch", command);
}

void StepModel::launchNewGraph(std::span<const Step* const> steps, StreamIndex stream)
{
    const auto call = [&](std::string_view name, Cost cost) {
        m_writer.call(name, {.cost = m_profile.cost(cost, std::ssize(steps))});
    };
    call("cudaStreamBeginCapture", Cost::CaptureBegin);
    for (const Step* step : steps)
        call(capturedCallFor(step->kind), Cost::CapturedCall);
    call("cudaStreamEndCapture", Cost::CaptureEnd);
    call("cudaGraphInstantiateWithFlags", Cost::GraphInstantiate);
    call("cudaGraphDestroy", Cost::GraphDestroy);
    launchGraph(steps, stream);
    call("cudaGraphExecDestroy", Cost::GraphExecDestroy);
}

void StepModel::copy(StreamSlot slot, Piece piece, bool isAsync)
{
    const SpanDetail& detail = piece.detail;
    const bool in = detail.source == MemoryKind::Pageable;
    const bool out = detail.destination == MemoryKind::Pageable;
    Duration tail = m_profile.cost(in ? Cost::PageableToDeviceTail : Cost::PageableToHostTail, detail.bytes);
    // Threads share the staging buffer, so the next copy must wait until the host has emptied it.
    if (out && m_knobs.threadCount() > 1 && tail > 0ns)
        piece.work.duration += std::exchange(tail, 0ns);
    HostCommand command{.cost = callCost(Cost::CopyCall)};
    addWork(command, slot, piece);
    if (in || out) {
        command.cost =
            m_profile.cost(in ? Cost::PageableToDeviceLead : Cost::PageableToHostLead, detail.bytes);
        if (in && detail.bytes <= stagedAtOnce && command.await == Await::Nothing)
            command.tail = piece.work.duration + tail;
        else
            awaitOwnWork(command, tail);
    } else if (!isAsync && detail.direction != CopyDirection::DeviceToDevice) {
        awaitOwnWork(command, m_profile.cost(Cost::WakeUp));
    }
    m_writer.call(isAsync ? "cudaMemcpyAsync" : "cudaMemcpy", command, detail.bytes);
}

void StepModel::fillBytes(StreamSlot slot, const Piece& piece, bool isAsync)
{
    HostCommand command{.cost = callCost(Cost::MemsetCall)};
    addWork(command, slot, piece);
    // A plain cudaMemset of device memory returns at once too.
    m_writer.call(isAsync ? "cudaMemsetAsync" : "cudaMemset", command, piece.detail.bytes);
}

void StepModel::callback(const Step& step, StreamSlot slot)
{
    const bool handsOff = m_knobs.callbackWork == CallbackWork::HandedOff;
    if (std::ranges::count(m_callbackApisUsed, step.api) == 0)
        m_callbackApisUsed.push_back(step.api);
    const auto serial = std::ranges::find(m_callbackApisUsed, step.api) - m_callbackApisUsed.begin() + 1;
    // The thread sleeps ever more deeply while it has nothing to do, up to the deepest that was measured.
    const Duration deepest{m_profile.costs[indexOf(Cost::CallbackWakeUp)].points.rbegin()->first};
    const Duration wakeUp =
        m_profile.cost(Cost::CallbackWakeUp, std::min(m_workSinceCallback[slot], deepest).count());

    HostCommand command{.cost = callCost(Cost::CallbackCall)};
    addWork(command, slot,
            {{.duration = handsOff ? m_profile.cost(Cost::CallbackCall) : step.duration, .delay = wakeUp},
             "callback",
             {.kind = SpanKind::Callback, .threadLocalSerial = static_cast<std::uint32_t>(serial)}});
    m_workSinceCallback[slot] = {};
    m_writer.call(nameOf(step.api), command);
    if (handsOff) {
        m_writer.handOff(step.duration, m_nextPoolThread);
        m_nextPoolThread = (m_nextPoolThread + 1) % m_poolThreads;
    }
}

void StepModel::issueAlgorithm(const Step& step, StreamSlot slot, Bytes size)
{
    const bool isVector = step.kind == StepKind::DeviceVector;
    for (AlgorithmPart part : m_profile.algorithm(isVector ? StepKind::ThrustFill : step.kind, size)) {
        if (part.kind == SpanKind::Memset) {
            fillBytes(slot, memsetPiece(part.duration, {}), true);
            continue;
        }
        if (part.kind == SpanKind::Copy) {
            copy(slot, copyPiece(CopyDirection::DeviceToDevice, size, MemoryKind::Device, m_profile), true);
            continue;
        }
        if (step.kind == StepKind::ThrustTransform && step.duration > 0ns) {
            const std::int64_t elements = std::max<std::int64_t>(size.count() / element.count(), 1);
            const auto threads =
                static_cast<std::int64_t>(part.shape.grid.count() * part.shape.block.count());
            part.duration +=
                repeated(step.duration, (elements + threads - 1) / threads * wavesOf(part.shape));
        }
        launch(slot, {{.duration = part.duration},
                      isVector ? "thrust::uninitialized_fill" : nameOfStep(step),
                      {.shape = part.shape}});
    }
}

void StepModel::runThrust(const Step& step, StreamIndex stream)
{
    const StreamSlot slot = m_writer.slotOf(stream);
    const Bytes size = m_knobs.bufferSize(stream);
    const bool sorts = step.kind == StepKind::ThrustSort;
    const Allocation mode = usesScratch(step.kind) ? scratchMode(m_knobs) : Allocation::Preallocated;
    const Bytes scratch = smallScratch + (sorts ? size : Bytes{});
    const CommandIndex since = m_writer.commandCount();

    m_memory.take(mode, slot, scratch);
    issueAlgorithm(step, slot, size);
    if (sorts)
        m_memory.giveBack(mode, slot, scratch);
    if (step.kind == StepKind::ThrustReduce) {
        synchronizeStream(slot);
        copy(slot, copyPiece(CopyDirection::DeviceToHost, element, MemoryKind::Pageable, m_profile), true);
    }
    if (step.kind == StepKind::ThrustReduce || m_knobs.thrustPolicy == ThrustPolicy::Par)
        synchronizeStream(slot);
    if (!sorts)
        m_memory.giveBack(mode, slot, scratch);
    m_writer.range(nameOfStep(step), since);
}

void StepModel::makeDeviceVector(const Step& step, Bytes size)
{
    constexpr StreamSlot slot = ProgramWriter::defaultStream;
    const CommandIndex since = m_writer.commandCount();
    m_memory.take(Allocation::MallocFree, slot, size);
    issueAlgorithm(step, slot, size);
    synchronizeStream(slot);
    m_memory.giveBack(Allocation::MallocFree, slot, size);
    m_writer.range(nameOfStep(step), since);
}

void StepModel::recordEvent(std::uint32_t event, StreamSlot slot)
{
    m_writer.call(
        "cudaEventRecord",
        {.cost = callCost(Cost::EventRecord), .stream = slot, .event = event, .action = Action::RecordEvent});
}

void StepModel::waitFor(std::string_view call, HostCommand command, StreamSlot released)
{
    const Duration idle = m_profile.cost(Cost::IdleSynchronize);
    command.tail = m_profile.cost(Cost::WakeUp);
    command.cost = std::max(idle - command.tail, 0ns);
    command.tail += m_memory.releasePool(released);
    m_writer.call(call, command);
}

void StepModel::synchronizeStream(StreamSlot slot)
{
    waitFor("cudaStreamSynchronize", {.stream = slot, .await = Await::Stream}, slot);
}

void StepModel::synchronize(SyncScope scope, StreamIndex stream)
{
    const StreamSlot slot = m_writer.slotOf(stream);
    if (scope == SyncScope::Stream) {
        synchronizeStream(slot);
    } else if (scope == SyncScope::Device) {
        waitFor("cudaDeviceSynchronize", {.stream = slot, .await = Await::Device}, noIndex);
    } else {
        // A step's names are trimmed, so none of its events begins with a line break.
        const std::uint32_t event = m_writer.eventNamed(fmt::format("\n{}", stream));
        recordEvent(event, slot);
        waitFor("cudaEventSynchronize", {.event = event, .await = Await::Event}, slot);
    }
}

} // namespace streamscope
