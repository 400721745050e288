#include "analysis/work_ends.h"
#include "model/ordering.h"

#include <fmt/format.h>

#include <charconv>
#include <deque>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A call not known to wait must last this long, or chance explains work ending as it returns.
constexpr Duration longCall = 200us;
/// Allocating is slow by itself, so it takes more to call it waiting.
constexpr Duration longAllocation = 2ms;
constexpr Duration longestWakeUp = 50us;
/// No driver's launch queue is known to fill with fewer launches.
constexpr std::uint32_t shallowestQueue = 256;
constexpr std::uint32_t usualQueueDepth = 1024;

class DependencyFinder {
public:
    DependencyFinder(Recording& recording, const WorkEnds& ends)
        : m_recording(recording),
          m_program(recording.program),
          m_ends(ends),
          m_streams(m_program.streams.size()),
          m_threads(m_program.threadCount),
          m_lastEnds(m_program.gpus.size(), Time::min()),
          m_recordedBy(m_program.eventCount, noIndex),
          m_released(m_program.work.size()),
          m_usedNames(recording.trace->catalog().strings().size())
    {
    }

    void run();

private:
    struct StreamState {
        WorkIndex last = noIndex;
        std::uint32_t mostQueued = 0;
        std::size_t unboundWaitsSeen = 0;
        bool hasUnseenCallback = false;
    };

    struct ThreadState {
        StreamSlot stream = noIndex; ///< The last that it gave work to.
        WorkIndex last = noIndex;
        bool waitedForEvent = false;
        bool loadedCode = false;
    };

    void readEnvironment();
    void surveyLaunches();
    void guessQueues();
    void issue(Ordering& ordering, WorkIndex index);
    void takeDependency(WorkIndex index, const Dependency& dependency);
    void follow(CommandIndex index, CommandIndex earlier);
    void noteUnseenEffects(CommandIndex index);

    void bindWait(Ordering& ordering, CommandIndex index);
    bool bindByRule(Ordering& ordering, CommandIndex index, Await await);
    void bindSynchronize(Ordering& ordering, CommandIndex index);
    bool waitsForOwnWork(CommandIndex index) const;
    bool bindFullQueue(CommandIndex index);
    void bindByBehaviour(CommandIndex index);
    void bindTo(CommandIndex index, WorkIndex work);

    Time endOf(WorkIndex index) const { return m_recording.work[index].time.end; }

    Recording& m_recording;
    Program& m_program;
    const WorkEnds& m_ends;
    std::vector<StreamState> m_streams;
    std::vector<ThreadState> m_threads;
    std::vector<Time> m_lastEnds; ///< For each GPU, of the work issued so far.
    std::vector<Time> m_lastEndsBeforeCall;
    std::vector<CommandIndex> m_recordedBy;
    std::vector<Time> m_released;        ///< When each piece of work let its hardware queue move on.
    std::vector<std::uint32_t> m_queued; ///< For each command: its stream's unfinished launches as it began.
    std::vector<bool> m_usedNames;
    std::size_t m_contradictions = 0;
};

void DependencyFinder::run()
{
    readEnvironment();
    surveyLaunches();
    guessQueues();
    Ordering ordering{m_program};
    for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
        HostCommand& command = m_program.commands[index];
        m_threads[command.thread].loadedCode |= m_recording.calls[index].loadsCode;
        m_lastEndsBeforeCall = m_lastEnds;
        switch (command.action) {
        case Action::None: noteUnseenEffects(index); break;
        case Action::Issue:
            for (WorkIndex work = command.firstWork; work <= command.lastWork(); ++work)
                issue(ordering, work);
            break;
        case Action::RecordEvent:
            ordering.recordEvent(command);
            m_recordedBy[command.event] = index;
            break;
        case Action::WaitForEvent:
            ordering.waitForEvent(index);
            follow(index, m_recordedBy[command.event]);
            break;
        }
        if (m_recording.calls[index].span != SpanId::None)
            bindWait(ordering, index);
    }
    if (m_recording.launchesWithoutWork > 0) {
        m_recording.warnings.push_back(
            fmt::format("The trace lacks the kernels of {}.",
                        counted(m_recording.launchesWithoutWork, "launch", "launches")));
    }
    if (m_contradictions > 0) {
        m_recording.warnings.push_back(fmt::format(
            "In {} the recorded times contradict CUDA's ordering rules. Analysis went by the times.",
            counted(m_contradictions, "place")));
    }
}

void DependencyFinder::readEnvironment()
{
    const TraceInfo& info = m_recording.trace->info();
    const std::string connections = info.environmentValue("CUDA_DEVICE_MAX_CONNECTIONS").value_or("");
    std::from_chars(connections.data(), connections.data() + connections.size(), m_recording.connections);
    m_recording.connections = std::clamp(m_recording.connections, 1, 32);
}

void DependencyFinder::surveyLaunches()
{
    std::vector<std::deque<Time>> unfinished(m_streams.size());
    std::vector<Duration> costs;
    std::size_t launches = 0;
    std::size_t outlasting = 0;
    m_queued.resize(m_program.commands.size());
    for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
        const HostCommand& command = m_program.commands[index];
        const RecordedCall& call = m_recording.calls[index];
        if (command.workCount == 0 || call.span == SpanId::None)
            continue;
        const StreamSlot stream = m_program.work[command.firstWork].stream;
        std::deque<Time>& queue = unfinished[stream];
        while (!queue.empty() && queue.front() <= call.time.start)
            queue.pop_front();
        m_queued[index] = static_cast<std::uint32_t>(queue.size());
        m_streams[stream].mostQueued = std::max(m_streams[stream].mostQueued, m_queued[index]);
        queue.push_back(endOf(command.lastWork()));
        if (call.role != CallRole::Launch)
            continue;
        ++launches;
        if (queue.back() <= call.time.end)
            ++outlasting;
        else if (m_queued[index] < shallowestQueue && !call.loadsCode)
            costs.push_back(call.time.length());
    }
    m_recording.typical.launch = std::min<Duration>(quantileOf(costs, 0.5, 5us), 30us);
    // The variable is not in every trace, but launches that all outlast their kernels say the same.
    const auto setting = m_recording.trace->info().environmentValue("CUDA_LAUNCH_BLOCKING");
    m_recording.launchesBlock = setting ? *setting == "1" : launches >= 3 && outlasting == launches;

    m_program.launchQueueDepth = usualQueueDepth;
    for (const StreamState& stream : m_streams)
        m_program.launchQueueDepth = std::max(m_program.launchQueueDepth, stream.mostQueued + 2);
}

/// Streams get hardware queues in turn. Where the trace does not name them, assumes so, unless that would
/// have kept some kernel from starting when it did.
void DependencyFinder::guessQueues()
{
    if (std::ranges::any_of(m_recording.trace->catalog().details(),
                            [](const SpanDetail& detail) { return detail.channel != ChannelId::Unknown; }))
        return;
    const auto connections = static_cast<std::uint32_t>(m_recording.connections);
    std::vector<std::uint32_t> queueOf(m_streams.size(), noIndex);
    for (const Work& work : m_program.work)
        queueOf[work.stream] = 0;
    std::vector<std::uint32_t> streamsOn(m_program.gpus.size());
    for (StreamSlot slot = 0; slot < queueOf.size(); ++slot) {
        const std::uint32_t gpu = m_program.streams[slot].gpu;
        if (queueOf[slot] != noIndex)
            queueOf[slot] = gpu * connections + streamsOn[gpu]++ % connections;
    }
    if (std::ranges::none_of(streamsOn, [&](std::uint32_t count) { return count > connections; }))
        return;
    std::vector<Time> lastStarts(m_program.gpus.size() * connections, Time::min());
    for (WorkIndex index = 0; index < m_program.work.size(); ++index) {
        const Time start = m_recording.work[index].time.start;
        if (m_program.work[index].kind == SpanKind::Kernel &&
            std::exchange(lastStarts[queueOf[m_program.work[index].stream]], start) > start + clockTolerance)
            return;
    }
    for (Work& work : m_program.work)
        work.queue = work.kind == SpanKind::Kernel && !work.inGraph ? queueOf[work.stream] : noIndex;
    m_program.queueCount = static_cast<std::uint32_t>(lastStarts.size());
    m_recording.queuesAreGuessed = true;
}

void DependencyFinder::follow(CommandIndex index, CommandIndex earlier)
{
    HostCommand& command = m_program.commands[index];
    if (earlier != noIndex && m_program.commands[earlier].thread != command.thread &&
        (command.follows == noIndex || command.follows < earlier))
        command.follows = earlier;
}

void DependencyFinder::noteUnseenEffects(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const StreamSlot stream = command.stream != noIndex ? command.stream : m_threads[command.thread].stream;
    m_threads[command.thread].waitedForEvent |= m_recording.calls[index].role == CallRole::StreamWaitEvent;
    if (m_recording.calls[index].role == CallRole::Launch)
        ++m_recording.launchesWithoutWork;
    else if (m_recording.calls[index].role == CallRole::StreamWaitEvent)
        ++m_recording.unboundEventWaits;
    else if (m_recording.calls[index].role == CallRole::HostFunction && stream != noIndex)
        m_streams[stream].hasUnseenCallback = true;
}

void DependencyFinder::issue(Ordering& ordering, WorkIndex index)
{
    Work& work = m_program.work[index];
    RecordedWork& record = m_recording.work[index];
    StreamState& stream = m_streams[work.stream];
    ThreadState& thread = m_threads[m_program.commands[record.command].thread];
    Time& lastEnd = m_lastEnds[m_program.gpuOf(index)];

    record.previous = std::exchange(stream.last, index);
    record.mayFollowCallback = std::exchange(stream.hasUnseenCallback, false);
    record.mayFollowEvent = std::exchange(stream.unboundWaitsSeen, m_recording.unboundEventWaits) !=
                            m_recording.unboundEventWaits;
    if (std::exchange(thread.waitedForEvent, false) && thread.stream != work.stream)
        record.likelyProducer = thread.last;
    thread.stream = work.stream;
    thread.last = index;
    if (work.kind == SpanKind::Kernel) {
        auto used = m_usedNames[indexOf(m_recording.detailOf(index).name)];
        record.isFirstUse = !used;
        used = true;
        work.loadsCode =
            std::exchange(thread.loadedCode, false) && lastEnd <= record.time.start + clockTolerance;
    }
    if (record.previous != noIndex) {
        const RecordedWork& previous = m_recording.work[record.previous];
        follow(record.command, previous.command);
        // A dependent launch may begin before its predecessor ends. What counts is how much longer it runs.
        if (record.time.start < previous.time.end) {
            m_contradictions += record.time.end < previous.time.start && !work.inGraph ? 1 : 0;
            record.time = {previous.time.end, std::max(record.time.end, previous.time.end)};
            work.runsOn = true;
        }
    }
    const Interval call = m_recording.calls[record.command].time;
    m_contradictions += record.time.start + clockTolerance < call.start && call.length() > 0ns ? 1 : 0;

    record.ready = Time::min();
    for (const Dependency& dependency : ordering.issue(index))
        takeDependency(index, dependency);
    if (const WorkIndex ahead = ordering.aheadInQueue(); ahead != noIndex) {
        if (m_released[ahead] > record.time.start + 5 * clockTolerance) {
            work.queue = noIndex;
        } else if (m_released[ahead] > record.ready) {
            record.ready = m_released[ahead];
            record.heldBy = ahead;
            record.link = LinkKind::Queue;
        }
    }
    // Work that goes on to wait for room has left its queue by then.
    const Time ready = std::max(record.ready, std::min(call.end, record.time.start));
    m_released[index] = record.time.start - ready < 20us ? record.time.start : ready;
    work.duration = record.time.length();
    lastEnd = std::max(lastEnd, record.time.end);
}

void DependencyFinder::takeDependency(WorkIndex index, const Dependency& dependency)
{
    RecordedWork& record = m_recording.work[index];
    const Time end = endOf(dependency.work);
    if (end > record.time.start + 5 * clockTolerance) {
        ++m_contradictions;
        if (dependency.link == LinkKind::Event) {
            m_program.commands[dependency.via].action = Action::None;
        } else if (dependency.link == LinkKind::Fence) {
            for (const WorkIndex side : {index, dependency.work}) {
                StreamFlavour& flavour = m_program.streams[m_program.work[side].stream].flavour;
                flavour = flavour == StreamFlavour::LegacyDefault ? flavour : StreamFlavour::NonBlocking;
            }
        }
        return;
    }
    if (dependency.link == LinkKind::Event && m_recording.handsDataOn(dependency.work, index))
        m_recording.calls[dependency.via].carriesData = true;
    if (end > record.ready || (end == record.ready && dependency.link == LinkKind::Stream)) {
        record.ready = end;
        record.heldBy = dependency.work;
        record.link = dependency.link;
        record.via = dependency.via;
    }
}

void DependencyFinder::bindWait(Ordering& ordering, CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const RecordedCall& call = m_recording.calls[index];
    if (isSynchronize(call.role)) {
        bindSynchronize(ordering, index);
    } else if (call.role == CallRole::Free || call.role == CallRole::HostFree) {
        // Freeing a null pointer returns at once, and freeing a pool's memory does not wait.
        if (call.time.length() > 3us && !bindByRule(ordering, index, Await::Device))
            bindByBehaviour(index);
    } else if (command.workCount > 0 && waitsForOwnWork(index)) {
        bindTo(index, command.lastWork());
    } else if (command.workCount == 0 || !bindFullQueue(index)) {
        bindByBehaviour(index);
    }
}

/// Returns false, and binds nothing, if the call returned sooner than the rule allows.
bool DependencyFinder::bindByRule(Ordering& ordering, CommandIndex index, Await await)
{
    HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    if (command.stream == noIndex)
        command.stream = m_threads[command.thread].stream;
    for (std::uint32_t other = 0; command.stream == noIndex && other < m_threads.size(); ++other) {
        if (m_recording.threadProcesses[other] == m_recording.processOf(index))
            command.stream = m_threads[other].stream;
    }
    if (command.stream == noIndex)
        return true;
    command.await = await;
    WorkIndex last = noIndex;
    for (const Dependency& awaited : ordering.awaitedBy(command)) {
        if (last == noIndex || endOf(awaited.work) > endOf(last))
            last = awaited.work;
    }
    if (last == noIndex)
        return true;
    if (endOf(last) > call.time.end + clockTolerance && call.time.end < m_recording.wall.end) {
        command.await = Await::Nothing;
        return false;
    }
    follow(index, m_recording.work[last].command);
    call.awaited = endOf(last) > call.time.start ? last : noIndex;
    return true;
}

void DependencyFinder::bindSynchronize(Ordering& ordering, CommandIndex index)
{
    HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    const bool isStated =
        call.role == CallRole::StreamSync ? command.stream != noIndex : command.event != noIndex;
    bool bound = false;
    if (call.role == CallRole::EventSync && isStated) {
        bound = bindByRule(ordering, index, Await::Event);
        follow(index, m_recordedBy[command.event]);
    } else {
        bound =
            bindByRule(ordering, index, call.role == CallRole::DeviceSync ? Await::Device : Await::Stream);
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

bool DependencyFinder::waitsForOwnWork(CommandIndex index) const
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

bool DependencyFinder::bindFullQueue(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    const std::uint32_t queued = m_queued[index];
    const bool atTheLimit =
        queued + queued / 16 >= m_streams[m_program.work[command.firstWork].stream].mostQueued;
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
void DependencyFinder::bindByBehaviour(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const RecordedCall& call = m_recording.calls[index];
    const Duration length = call.time.length();
    const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::HostAlloc ||
                           call.role == CallRole::MallocAsync;
    if (call.role == CallRole::GraphLaunch && length < longAllocation + 10us * command.workCount)
        return; // Under a profiler it takes microseconds for each node.
    if (length < (allocates ? longAllocation : call.role == CallRole::Query ? longestWakeUp : longCall))
        return;
    const ProcessId process = m_recording.processOf(index);
    // A loop that sleeps between its queries notices late.
    const Duration wakeUp = std::max(longestWakeUp, length / (call.role == CallRole::Query ? 2 : 20));
    const WorkIndex last =
        m_ends.latestIn(process, {call.time.end - wakeUp, call.time.end}, command.firstWork);
    if (last == noIndex)
        return;
    // A call that had handed its work over by then was not waiting to.
    if (command.workCount > 0 &&
        m_recording.work[command.firstWork].time.start + clockTolerance < endOf(last))
        return;
    const Interval before{endOf(last) - length / 4, endOf(last) - longestWakeUp};
    const bool drained = endOf(last) >= m_lastEndsBeforeCall[m_program.gpuOf(last)];
    if (call.role != CallRole::Query && !drained &&
        m_ends.latestIn(process, before, command.firstWork) != noIndex)
        return;
    bindTo(index, last);
    if (command.workCount == 0)
        return;
    // What the call issued was held up with it.
    m_program.work[command.firstWork].after = last;
    takeDependency(command.firstWork, {last, LinkKind::Unrecorded, index});
}

void DependencyFinder::bindTo(CommandIndex index, WorkIndex work)
{
    HostCommand& command = m_program.commands[index];
    RecordedCall& call = m_recording.calls[index];
    command.await = Await::Work;
    command.target = work;
    follow(index, m_recording.work[work].command);
    call.awaited = endOf(work) > call.time.start ? work : noIndex;
}

} // namespace

void findDependencies(Recording& recording, const WorkEnds& ends)
{
    DependencyFinder{recording, ends}.run();
}

} // namespace streamscope
