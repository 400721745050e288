#include "explain/call_waits.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A call not known to wait must last this long, or chance explains work ending as it returns.
constexpr Duration longCall = 200us;
/// Allocating is slow by itself, so it takes more to call it waiting.
constexpr Duration longAllocation = 2ms;
constexpr Duration longestWakeUp = 50us;

} // namespace

CallWaits::CallWaits(Recording& recording, const WorkEnds& ends, Ordering& ordering, QueueLengths queues)
    : m_recording(recording),
      m_program(recording.program),
      m_ends(ends),
      m_ordering(ordering),
      m_queues(std::move(queues)),
      m_lastStreams(m_program.threadCount, noIndex),
      m_lastEnds(m_program.gpus.size(), Time::min()),
      m_recordedBy(m_program.eventCount, noIndex)
{
}

WorkIndex CallWaits::take(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    if (command.action == Action::RecordEvent)
        m_recordedBy[command.event] = index;
    if (command.workCount > 0)
        m_lastStreams[command.thread] = m_program.work[command.lastWork()].stream;
    const WorkIndex heldBehind = m_recording.calls[index].span == SpanId::None ? noIndex : bindWait(index);
    for (WorkIndex work = command.firstWork; work < command.firstWork + command.workCount; ++work) {
        Time& lastEnd = m_lastEnds[m_program.gpuOf(work)];
        lastEnd = std::max(lastEnd, endOf(work));
    }
    return heldBehind;
}

WorkIndex CallWaits::bindWait(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const RecordedCall& call = m_recording.calls[index];
    const bool issues = command.workCount > 0;
    // A rule can fail to hold: freeing a pool's memory, for one, does not wait. Then only the timing can
    // tell.
    bool isSettled = true;
    if (isSynchronize(call.role))
        bindSynchronize(index);
    else if (call.role == CallRole::Free || call.role == CallRole::HostFree)
        isSettled = call.time.length() <= emptyFree || bindByRule(index, Await::Device);
    else if (issues && waitsForOwnWork(index))
        bindTo(index, command.lastWork());
    else
        isSettled = issues && bindFullQueue(index);

    const WorkIndex awaited = isSettled ? noIndex : awaitedByBehaviour(index);
    if (awaited != noIndex)
        bindTo(index, awaited);
    return issues ? awaited : noIndex;
}

/// Returns false, and binds nothing, if the call returned sooner than the rule allows.
bool CallWaits::bindByRule(CommandIndex index, Await await)
{
    HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    if (command.stream == noIndex)
        command.stream = m_lastStreams[command.thread];
    for (std::uint32_t other = 0; command.stream == noIndex && other < m_lastStreams.size(); ++other) {
        if (m_recording.threadProcesses[other] == m_recording.processOf(index))
            command.stream = m_lastStreams[other];
    }
    if (command.stream == noIndex)
        return true;
    command.await = await;
    WorkIndex last = noIndex;
    for (const Dependency& awaited : m_ordering.awaitedBy(command)) {
        if (last == noIndex || endOf(awaited.work) > endOf(last))
            last = awaited.work;
    }
    if (last == noIndex)
        return true;
    if (endOf(last) > call.time.end + clockTolerance && call.time.end < m_recording.wall.end) {
        command.await = Await::Nothing;
        return false;
    }
    m_recording.follow(index, m_recording.work[last].command);
    call.awaited = endOf(last) > call.time.start ? last : noIndex;
    return true;
}

void CallWaits::bindSynchronize(CommandIndex index)
{
    HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    const bool isStated =
        call.role == CallRole::StreamSync ? command.stream != noIndex : command.event != noIndex;
    bool bound = false;
    if (call.role == CallRole::EventSync && isStated) {
        bound = bindByRule(index, Await::Event);
        m_recording.follow(index, m_recordedBy[command.event]);
    } else {
        bound = bindByRule(index, call.role == CallRole::DeviceSync ? Await::Device : Await::Stream);
    }
    // Another thread's launch can slip in after a synchronize has begun, and a thread can change its GPU.
    const bool isCertain = isStated || (call.role == CallRole::DeviceSync && m_program.gpus.size() == 1);
    m_contradictions += !bound && isCertain && m_program.threadCount == 1 ? 1 : 0;

    const Time explained = call.awaited == noIndex ? call.time.start : endOf(call.awaited);
    if (bound && call.time.end - explained <= longestWakeUp)
        return;
    const Time earliest = bound ? call.time.end - longestWakeUp : m_recording.wall.start;
    const WorkIndex last =
        m_ends.latestIn(m_recording.processOf(index), {earliest, call.time.end}, command.firstWork);
    if (last != noIndex && !(bound && isStated))
        bindTo(index, last);
}

bool CallWaits::waitsForOwnWork(CommandIndex index) const
{
    const HostCommand& command = m_program.commands[index];
    const RecordedCall& call = m_recording.calls[index];
    const RecordedWork& work = m_recording.work[command.lastWork()];
    const SpanDetail& detail = m_recording.detailOf(command.lastWork());
    const bool outlastsIt = work.time.end <= call.time.end + clockTolerance;
    if (m_recording.launchesBlock && outlastsIt)
        return true;
    const bool crossesBus =
        detail.direction == CopyDirection::HostToDevice || detail.direction == CopyDirection::DeviceToHost;
    const bool staged = m_recording.isPageableCopy(command.lastWork()) &&
                        (detail.direction != CopyDirection::HostToDevice || detail.bytes > stagedAtOnce);
    if (m_recording.isPageableCopy(command.lastWork()) && !staged && !outlastsIt)
        return false;
    // A copy from pageable memory returns once its last piece is staged, a little before it ends.
    if (staged || (call.role == CallRole::Copy && crossesBus))
        return outlastsIt || work.ready <= call.time.end;
    return outlastsIt && call.time.length() >= longCall && work.time.end - call.time.start >= longCall &&
           call.time.end - work.time.end <= longestWakeUp && work.time.length() >= longestWakeUp;
}

bool CallWaits::bindFullQueue(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    const std::uint32_t queued = m_queues.atCall[index];
    const bool atTheLimit =
        queued + queued / 16 >= m_queues.longest[m_program.work[command.firstWork].stream];
    const Duration slow = atTheLimit ? m_recording.typical.launch * 3 / 2 + 2us : longCall;
    if (!call.queueWasFull && (queued < shallowestQueue || call.time.length() < slow))
        return false;
    const WorkIndex last = m_ends.latestIn(m_recording.processOf(index), call.time, command.firstWork);
    if (last == noIndex)
        return false;
    bindTo(index, last);
    call.cause = Cause::LaunchQueueFull;
    call.inferred = !call.queueWasFull;
    return true;
}

/// Any call waited if it lasted long and returned right after work ended that it could not have missed by
/// chance: the GPU's last, or one with no other end shortly before it.
WorkIndex CallWaits::awaitedByBehaviour(CommandIndex index) const
{
    const HostCommand& command = m_program.commands[index];
    const RecordedCall& call = m_recording.calls[index];
    const Duration length = call.time.length();
    const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::HostAlloc ||
                           call.role == CallRole::MallocAsync;
    if (call.role == CallRole::GraphLaunch && length < longAllocation + 10us * command.workCount)
        return noIndex; // Under a profiler it takes microseconds for each node.
    if (length < (allocates ? longAllocation : call.role == CallRole::Query ? longestWakeUp : longCall))
        return noIndex;
    const ProcessId process = m_recording.processOf(index);
    // A loop that sleeps between its queries notices late.
    const Duration wakeUp = std::max(longestWakeUp, length / (call.role == CallRole::Query ? 2 : 20));
    const WorkIndex last =
        m_ends.latestIn(process, {call.time.end - wakeUp, call.time.end}, command.firstWork);
    if (last == noIndex)
        return noIndex;
    // A call that had handed its work over by then was not waiting to.
    if (command.workCount > 0 &&
        m_recording.work[command.firstWork].time.start + clockTolerance < endOf(last))
        return noIndex;
    const Interval before{endOf(last) - length / 4, endOf(last) - longestWakeUp};
    const bool drained = endOf(last) >= m_lastEnds[m_program.gpuOf(last)];
    if (call.role != CallRole::Query && !drained &&
        m_ends.latestIn(process, before, command.firstWork) != noIndex)
        return noIndex;
    return last;
}

void CallWaits::bindTo(CommandIndex index, WorkIndex work)
{
    HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    command.await = Await::Work;
    command.target = work;
    m_recording.follow(index, m_recording.work[work].command);
    call.awaited = endOf(work) > call.time.start ? work : noIndex;
}

} // namespace streamscope
