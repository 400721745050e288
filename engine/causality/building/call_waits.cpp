#include "causality/building/call_waits.h"

namespace streamscope {

CallWaits::CallWaits(Draft& draft, Ordering& ordering, QueueLengths queues)
    : m_draft(draft),
      m_graph(draft.graph),
      m_program(m_graph.program),
      m_ends(draft.ends),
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
    if (command.workCount > 0) {
        const StreamSlot stream = m_program.work[command.lastWork()].stream;
        if (std::exchange(m_lastStreams[command.thread], stream) != stream)
            m_processStreams[m_graph.processOf(index)] = stream;
    }
    const WorkIndex heldBehind = m_graph.calls[index].span == SpanId::None ? noIndex : bindWait(index);
    for (WorkIndex work = command.firstWork; work < command.firstWork + command.workCount; ++work) {
        Time& lastEnd = m_lastEnds[m_program.gpuOf(work)];
        lastEnd = std::max(lastEnd, endOf(work));
    }
    return heldBehind;
}

WorkIndex CallWaits::bindWait(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const CallNode& call = m_graph.calls[index];
    const bool issues = command.workCount > 0;
    // A rule can fail to hold: freeing a pool's memory, for one, does not wait. Then only the timing can
    // tell.
    bool isSettled = true;
    if (isSynchronize(call.role))
        bindSynchronize(index);
    else if (call.role == CallRole::Free || call.role == CallRole::HostFree)
        isSettled = call.time.length() <= tolerance::emptyFree || bindByRule(index, Await::Device);
    else if (issues && waitsForOwnWork(index))
        bindTo(index, {command.lastWork(), Hold::OwnWork, Basis::Recorded});
    else
        isSettled = issues && bindFullQueue(index);

    const WorkIndex awaited = isSettled ? noIndex : awaitedByBehaviour(index);
    if (awaited != noIndex)
        bindTo(index, {awaited, Hold::Timing, Basis::Inferred});
    return issues ? awaited : noIndex;
}

/// Returns false, and binds nothing, if the call returned sooner than the rule allows.
bool CallWaits::bindByRule(CommandIndex index, Await await)
{
    HostCommand& command = m_program.commands[index];
    CallNode& call = m_graph.calls[index];
    if (command.stream == noIndex)
        command.stream = m_lastStreams[command.thread];
    if (command.stream == noIndex)
        command.stream = m_processStreams.try_emplace(m_graph.processOf(index), noIndex).first->second;
    if (command.stream == noIndex)
        return true;
    command.await = await;
    call.edge.kind = Hold::Rule;
    WorkIndex last = noIndex;
    for (const Dependency& awaited : m_ordering.awaitedBy(command)) {
        if (last == noIndex || endOf(awaited.work) > endOf(last))
            last = awaited.work;
    }
    if (last == noIndex)
        return true;
    if (endOf(last) > call.time.end + tolerance::clock && call.time.end < m_graph.wall.end) {
        command.await = Await::Nothing;
        call.edge = {};
        return false;
    }
    m_draft.follow(index, m_graph.work[last].call);
    call.edge.from = endOf(last) > call.time.start ? last : noIndex;
    return true;
}

void CallWaits::bindSynchronize(CommandIndex index)
{
    HostCommand& command = m_program.commands[index];
    CallNode& call = m_graph.calls[index];
    const bool isStated =
        call.role == CallRole::StreamSync ? command.stream != noIndex : command.event != noIndex;
    bool bound = false;
    if (call.role == CallRole::EventSync && isStated) {
        bound = bindByRule(index, Await::Event);
        m_draft.follow(index, m_recordedBy[command.event]);
    } else {
        bound = bindByRule(index, call.role == CallRole::DeviceSync ? Await::Device : Await::Stream);
    }
    // Another thread's launch can slip in after a synchronize has begun, and a thread can change its GPU.
    const bool isCertain = isStated || (call.role == CallRole::DeviceSync && m_program.gpus.size() == 1);
    m_contradictions += !bound && isCertain && m_program.threadCount == 1 ? 1 : 0;

    const Time explained = call.edge.from == noIndex ? call.time.start : endOf(call.edge.from);
    if (bound && call.time.end - explained <= tolerance::wakeUp)
        return;
    const Time earliest = bound ? call.time.end - tolerance::wakeUp : m_graph.wall.start;
    const WorkIndex last =
        m_ends.latestIn(m_graph.processOf(index), {earliest, call.time.end}, command.firstWork);
    if (last != noIndex && !(bound && isStated))
        bindTo(index, {last, Hold::Rule, Basis::Recorded});
}

bool CallWaits::waitsForOwnWork(CommandIndex index) const
{
    const HostCommand& command = m_program.commands[index];
    const CallNode& call = m_graph.calls[index];
    const WorkNode& work = m_graph.work[command.lastWork()];
    const SpanDetail& detail = m_graph.detailOf(command.lastWork());
    const bool outlastsIt = work.time.end <= call.time.end + tolerance::clock;
    if (m_graph.launchesBlock && outlastsIt)
        return true;
    const bool crossesBus =
        detail.direction == CopyDirection::HostToDevice || detail.direction == CopyDirection::DeviceToHost;
    const bool staged = m_graph.isPageableCopy(command.lastWork()) &&
                        (detail.direction != CopyDirection::HostToDevice || detail.bytes > stagedAtOnce);
    if (m_graph.isPageableCopy(command.lastWork()) && !staged && !outlastsIt)
        return false;
    // A copy from pageable memory returns once its last piece is staged, a little before it ends.
    if (staged || (call.role == CallRole::Copy && crossesBus))
        return outlastsIt || work.ready <= call.time.end;
    return outlastsIt && call.time.length() >= tolerance::longCall &&
           work.time.end - call.time.start >= tolerance::longCall &&
           call.time.end - work.time.end <= tolerance::wakeUp && work.time.length() >= tolerance::wakeUp;
}

bool CallWaits::bindFullQueue(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const CallNode& call = m_graph.calls[index];
    const bool isStated = m_draft.queueWasFull[index];
    const std::uint32_t queued = m_queues.atCall[index];
    const StreamSlot stream = m_program.work[command.firstWork].stream;
    const bool atTheLimit = tolerance::isAtQueueLimit(queued, m_queues.longest[stream]);
    const Duration slow =
        atTheLimit ? m_graph.typical.launch * 3 / 2 + tolerance::clock : tolerance::longCall;
    if (!isStated && (queued < m_queues.shallowest[stream] || call.time.length() < slow))
        return false;
    const WorkIndex last = m_ends.latestIn(m_graph.processOf(index), call.time, command.firstWork);
    if (last == noIndex)
        return false;
    bindTo(index, {last, Hold::FullQueue, isStated ? Basis::Recorded : Basis::Inferred});
    return true;
}

/// Any call waited if it lasted long and returned right after work ended that it could not have missed by
/// chance: the GPU's last, or one with no other end shortly before it.
WorkIndex CallWaits::awaitedByBehaviour(CommandIndex index) const
{
    const HostCommand& command = m_program.commands[index];
    const CallNode& call = m_graph.calls[index];
    const Duration length = call.time.length();
    const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::HostAlloc ||
                           call.role == CallRole::MallocAsync;
    if (call.role == CallRole::GraphLaunch &&
        length < tolerance::longAllocation + tolerance::perGraphNode * command.workCount)
        return noIndex; // Under a profiler it takes microseconds for each node.
    if (length < (allocates                      ? tolerance::longAllocation
                  : call.role == CallRole::Query ? tolerance::wakeUp
                                                 : tolerance::longCall))
        return noIndex;
    const ProcessId process = m_graph.processOf(index);
    // A loop that sleeps between its queries notices late.
    const Duration wakeUp = std::max(tolerance::wakeUp, shareOf(length, call.role == CallRole::Query
                                                                            ? tolerance::pollingWakeUpShare
                                                                            : tolerance::wakeUpShare));
    const WorkIndex last =
        m_ends.latestIn(process, {call.time.end - wakeUp, call.time.end}, command.firstWork);
    if (last == noIndex)
        return noIndex;
    // A call that had handed its work over by then was not waiting to.
    if (command.workCount > 0 && m_graph.work[command.firstWork].time.start + tolerance::clock < endOf(last))
        return noIndex;
    const Interval before{endOf(last) - shareOf(length, tolerance::quietShare),
                          endOf(last) - tolerance::wakeUp};
    const bool drained = endOf(last) >= m_lastEnds[m_program.gpuOf(last)];
    if (call.role != CallRole::Query && !drained &&
        m_ends.latestIn(process, before, command.firstWork) != noIndex)
        return noIndex;
    return last;
}

void CallWaits::bindTo(CommandIndex index, Edge<Hold> edge)
{
    HostCommand& command = m_program.commands[index];
    CallNode& call = m_graph.calls[index];
    command.await = Await::Work;
    command.target = edge.from;
    m_draft.follow(index, m_graph.work[edge.from].call);
    call.edge = edge;
    if (endOf(edge.from) <= call.time.start)
        call.edge.from = noIndex;
}

} // namespace streamscope
