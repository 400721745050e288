#include "schedule/scheduler.h"

#include "base/large_vector.h"
#include "base/stopping.h"
#include "schedule/meetings.h"
#include "schedule/ordering.h"
#include "schedule/room.h"
#include "schedule/servers.h"

#include <deque>
#include <queue>
#include <utility>

namespace streamscope {
namespace {

/// A kernel that may be overtaken places its blocks wave by wave. More waves than this are run in groups.
constexpr std::int64_t mostSeparateWaves = 64;

/// A discrete-event simulation. A kernel's end is known as soon as it has its resources, so there are events
/// only for the moments at which something competes: a command acts, work becomes ready, room opens.
class Scheduler {
public:
    Scheduler(const Program& program, Time start, std::stop_token stop, Schedule used);
    Schedule run() &&;

private:
    enum class EventKind : std::uint8_t { WorkReady, RoomOpens, ServerTurns, ThreadRuns };

    struct Event {
        Time time;
        EventKind kind;
        std::uint32_t subject;

        friend auto operator<=>(const Event&, const Event&) = default;
    };

    /// How far a thread's current command has come.
    enum class Stage : std::uint8_t { Begin, Admit, Act, Return };

    struct ThreadState {
        CommandIndex command = noIndex;
        Stage stage = Stage::Begin;
        Time clock;
        Time awaitedEnd;
        std::uint32_t pending = 0;
        std::vector<std::uint32_t> sleepers; ///< Threads that wait for this one to get further.
    };

    struct WorkState {
        Time ready; ///< So far, while anything is pending. Then, when it was released.
        std::uint32_t pending = 0;
        std::uint32_t firstWaiter = noIndex;
        WorkIndex behindInQueue = noIndex;
        bool released = false;
        bool placed = false; ///< Its end is known.
    };

    /// An entry in a list of those who wait for some work's end.
    struct Waiter {
        std::uint32_t subject;
        std::uint32_t next;
        LinkKind link;
        bool isThread;
    };

    struct WaitingKernel {
        WorkIndex work;
        std::int64_t blocks;
        bool started = false;
    };

    struct GpuState {
        Room room;
        std::int32_t topPriority = std::numeric_limits<std::int32_t>::max();
        std::deque<WaitingKernel> lowerKernels; ///< By priority, then in order of arrival.
        Time wakesAt = Time::max();
    };

    void runThread(std::uint32_t index);
    bool advance(ThreadState& thread);
    bool hasReached(CommandIndex command, Stage stage, std::uint32_t asker);
    void awaitWork(std::uint32_t threadIndex, WorkIndex work);
    void act(ThreadState& thread);
    void wakeSleepers(ThreadState& thread);

    void issue(WorkIndex index, Time issued);
    void addWaiter(WorkIndex work, Waiter waiter);
    void satisfy(WorkIndex index, Time ready);
    void release(WorkIndex index);
    bool needsRoom(WorkIndex index) const
    {
        return m_program.work[index].footprint != noIndex && m_canFill[m_program.gpuOf(index)];
    }
    void placeKernel(WorkIndex index);
    void placeLowerKernels(std::uint32_t gpuIndex);
    void turnServer(std::uint32_t server);
    void watchServer(std::uint32_t server);
    void leaveMeeting(WorkIndex index);
    bool breakDeadlock();
    void finish(WorkIndex index, Interval time);

    void post(Time time, EventKind kind, std::uint32_t subject)
    {
        m_events.push({std::max(time, m_now), kind, subject});
    }

    const Program& m_program;
    std::stop_token m_stop;
    Ordering m_ordering;
    Schedule m_schedule;
    Time m_now;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> m_events;
    std::vector<ThreadState> m_threads;
    std::vector<CommandIndex> m_nextCommand;
    std::vector<WorkState> m_work;
    std::vector<Waiter> m_waiters;
    std::uint32_t m_spareWaiter = noIndex;
    std::vector<GpuState> m_gpus;
    std::vector<bool> m_canFill;
    Servers m_servers;
    Meetings m_meetings;
    std::vector<Time> m_serverWakesAt;
    std::vector<std::vector<WorkIndex>> m_launches; ///< For each stream, where the launch queue has a depth.
    Room::Placement m_placement;
};

Scheduler::Scheduler(const Program& program, Time start, std::stop_token stop, Schedule used)
    : m_program(program),
      m_stop(std::move(stop)),
      m_ordering(program),
      m_schedule{std::move(used.commands), std::move(used.work), start, start},
      m_now(start),
      m_threads(program.threadCount, {.clock = start}),
      m_nextCommand(program.commands.size()),
      m_canFill(gpusThatCanFill(program)),
      m_servers(program),
      m_meetings(program),
      m_serverWakesAt(program.servers.size(), Time::max()),
      m_launches(program.streams.size())
{
    reserveLarge(m_work, program.work.size());
    reserveLarge(m_schedule.commands, program.commands.size());
    reserveLarge(m_schedule.work, program.work.size());
    m_work.resize(program.work.size());
    throwIfStopped(m_stop);
    m_schedule.commands.resize(program.commands.size());
    m_schedule.work.assign(program.work.size(), {});
    throwIfStopped(m_stop);
    for (auto index = static_cast<CommandIndex>(program.commands.size()); index-- > 0;)
        m_nextCommand[index] = std::exchange(m_threads[program.commands[index].thread].command, index);
    for (const Resources& capacity : program.gpus)
        m_gpus.push_back({Room{capacity}});
    for (const StreamSpec& stream : program.streams)
        m_gpus[stream.gpu].topPriority = std::min(m_gpus[stream.gpu].topPriority, stream.priority);
}

Schedule Scheduler::run() &&
{
    for (std::uint32_t thread = 0; thread < m_threads.size(); ++thread)
        post(m_now, EventKind::ThreadRuns, thread);
    while (!m_events.empty() || breakDeadlock()) {
        throwIfStopped(m_stop);
        const Event event = m_events.top();
        m_events.pop();
        m_now = event.time;
        switch (event.kind) {
        case EventKind::WorkReady: release(event.subject); break;
        case EventKind::RoomOpens: placeLowerKernels(event.subject); break;
        case EventKind::ServerTurns: turnServer(event.subject); break;
        case EventKind::ThreadRuns: runThread(event.subject); break;
        }
    }
    m_schedule.end = std::max(m_schedule.end, m_schedule.lastWorkEnd);
    return std::move(m_schedule);
}

void Scheduler::runThread(std::uint32_t index)
{
    ThreadState& thread = m_threads[index];
    while (thread.command != noIndex && advance(thread))
        throwIfStopped(m_stop);
}

/// Takes the current command one stage on. Returns false if the thread must be woken to go further.
bool Scheduler::advance(ThreadState& thread)
{
    const HostCommand& command = m_program.commands[thread.command];
    Interval& time = m_schedule.commands[thread.command];
    switch (thread.stage) {
    case Stage::Begin:
        if (!hasReached(command.handedBy, Stage::Begin, command.thread))
            return false;
        time.start = thread.clock + command.gap;
        if (command.handedBy != noIndex)
            time.start = std::max(time.start, m_schedule.commands[command.handedBy].end + command.handOff);
        thread.awaitedEnd = time.start;
        thread.stage = Stage::Admit;
        if (command.action == Action::Issue && m_program.launchQueueDepth != 0) {
            std::vector<WorkIndex>& launches = m_launches[m_program.work[command.firstWork].stream];
            if (launches.size() >= m_program.launchQueueDepth)
                awaitWork(command.thread, launches[launches.size() - m_program.launchQueueDepth]);
        }
        break;
    case Stage::Admit:
        thread.clock = thread.awaitedEnd + command.cost;
        thread.stage = Stage::Act;
        break;
    case Stage::Act:
        if (!m_events.empty() && m_events.top().time <= thread.clock && m_now < thread.clock) {
            post(thread.clock, EventKind::ThreadRuns, command.thread);
            return false;
        }
        m_now = std::max(m_now, thread.clock);
        if (!hasReached(command.follows, Stage::Return, command.thread))
            return false;
        act(thread);
        break;
    case Stage::Return:
        time.end = thread.clock = std::max(thread.clock, thread.awaitedEnd + command.tail);
        m_schedule.end = std::max(m_schedule.end, time.end);
        thread.command = m_nextCommand[thread.command];
        thread.stage = Stage::Begin;
        wakeSleepers(thread);
        break;
    }
    return thread.pending == 0;
}

/// Whether `command` has returned or, for Stage::Return, at least acted. If not, `asker` will be woken.
bool Scheduler::hasReached(CommandIndex command, Stage stage, std::uint32_t asker)
{
    if (command == noIndex)
        return true;
    ThreadState& other = m_threads[m_program.commands[command].thread];
    if (other.command > command ||
        (other.command == command && stage == Stage::Return && other.stage == stage))
        return true;
    other.sleepers.push_back(asker);
    return false;
}

void Scheduler::wakeSleepers(ThreadState& thread)
{
    for (const std::uint32_t sleeper : thread.sleepers)
        post(m_now, EventKind::ThreadRuns, sleeper);
    thread.sleepers.clear();
}

void Scheduler::awaitWork(std::uint32_t threadIndex, WorkIndex work)
{
    ThreadState& thread = m_threads[threadIndex];
    if (m_work[work].placed) {
        thread.awaitedEnd = std::max(thread.awaitedEnd, m_schedule.work[work].end);
    } else {
        ++thread.pending;
        addWaiter(work, {.subject = threadIndex, .isThread = true});
    }
}

void Scheduler::act(ThreadState& thread)
{
    const HostCommand& command = m_program.commands[thread.command];
    if (command.follows != noIndex)
        thread.clock = m_now;
    switch (command.action) {
    case Action::None: break;
    case Action::Issue:
        for (std::uint32_t offset = 0; offset < command.workCount; ++offset)
            issue(command.firstWork + offset, thread.clock);
        if (m_program.launchQueueDepth != 0)
            m_launches[m_program.work[command.firstWork].stream].push_back(command.lastWork());
        break;
    case Action::RecordEvent: m_ordering.recordEvent(command); break;
    case Action::WaitForEvent: m_ordering.waitForEvent(thread.command); break;
    }
    thread.awaitedEnd = thread.clock;
    if (command.await != Await::Nothing) {
        for (const Dependency& awaited : m_ordering.awaitedBy(command))
            awaitWork(command.thread, awaited.work);
    }
    thread.stage = Stage::Return;
    wakeSleepers(thread);
}

void Scheduler::issue(WorkIndex index, Time issued)
{
    WorkState& state = m_work[index];
    state.ready = issued;
    state.pending = 1;
    for (const Dependency& before : m_ordering.issue(index)) {
        if (m_work[before.work].placed) {
            state.ready = std::max(state.ready, m_schedule.work[before.work].end +
                                                    m_program.latency(before.link, before.work, index));
        } else {
            ++state.pending;
            addWaiter(before.work, {.subject = index, .link = before.link, .isThread = false});
        }
    }
    if (const WorkIndex ahead = m_ordering.aheadInQueue(); ahead != noIndex && !m_work[ahead].released) {
        ++state.pending;
        m_work[ahead].behindInQueue = index;
    } else if (ahead != noIndex && m_work[ahead].ready > m_now) {
        state.ready =
            std::max(state.ready, m_work[ahead].ready + m_program.latency(LinkKind::Queue, ahead, index));
    }
    const Time launched = issued + m_program.latency(LinkKind::Launch, noIndex, index);
    const Work& work = m_program.work[index];
    if (state.pending > 1 || work.server != noIndex || work.meets || needsRoom(index)) {
        satisfy(index, launched);
        return;
    }
    // Nothing competes for what it needs, so its times are known without an event.
    state.ready = std::max(std::max(state.ready, launched) + work.delay, m_now);
    state.released = true;
    finish(index, {state.ready, state.ready + work.duration});
}

void Scheduler::addWaiter(WorkIndex work, Waiter waiter)
{
    if (m_spareWaiter == noIndex) {
        m_spareWaiter = static_cast<std::uint32_t>(m_waiters.size());
        m_waiters.push_back({.next = noIndex});
    }
    const std::uint32_t slot = std::exchange(m_spareWaiter, m_waiters[m_spareWaiter].next);
    waiter.next = std::exchange(m_work[work].firstWaiter, slot);
    m_waiters[slot] = waiter;
}

void Scheduler::satisfy(WorkIndex index, Time ready)
{
    WorkState& state = m_work[index];
    state.ready = std::max(state.ready, ready);
    if (--state.pending == 0)
        post(state.ready + m_program.work[index].delay, EventKind::WorkReady, index);
}

void Scheduler::release(WorkIndex index)
{
    const Work& work = m_program.work[index];
    WorkState& state = m_work[index];
    state.released = true;
    state.ready = m_now;
    if (state.behindInQueue != noIndex)
        satisfy(state.behindInQueue, m_now + m_program.latency(LinkKind::Queue, index, state.behindInQueue));

    if (work.meets) {
        for (const WorkIndex freed : m_meetings.arrive(index))
            leaveMeeting(freed);
    } else if (needsRoom(index)) {
        placeKernel(index);
    } else if (work.server != noIndex) {
        m_servers.add(index, m_now);
        watchServer(work.server);
    } else {
        finish(index, {m_now, m_now + work.duration});
    }
}

void Scheduler::leaveMeeting(WorkIndex index)
{
    finish(index, {m_work[index].ready, m_now + m_program.work[index].duration});
}

/// Returns whether there are events again.
bool Scheduler::breakDeadlock()
{
    while (m_events.empty()) {
        const WorkIndex stuck = m_meetings.abandon();
        if (stuck == noIndex)
            return false;
        leaveMeeting(stuck);
    }
    return true;
}

void Scheduler::turnServer(std::uint32_t server)
{
    if (m_serverWakesAt[server] != m_now)
        return; // Its time has moved since this event was posted.
    m_serverWakesAt[server] = Time::max();
    if (const auto served = m_servers.turn(server, m_now))
        finish(served->work, served->time);
    watchServer(server);
    if (const std::uint32_t opposite = m_program.servers[server].opposite; opposite != noIndex)
        watchServer(opposite);
}

void Scheduler::watchServer(std::uint32_t server)
{
    const Time due = m_servers.dueAt(server);
    if (std::exchange(m_serverWakesAt[server], due) != due && due != Time::max())
        post(due, EventKind::ServerTurns, server);
}

void Scheduler::placeKernel(WorkIndex index)
{
    const Work& work = m_program.work[index];
    const StreamSpec& stream = m_program.streams[work.stream];
    GpuState& gpu = m_gpus[stream.gpu];
    if (stream.priority == gpu.topPriority) {
        // Nothing that comes later can overtake it, so its whole course is known now.
        const Footprint& footprint = m_program.footprints[work.footprint];
        gpu.room.plan(m_now, work.blocks, footprint, Room::blockTime(work.duration, work.blocks, footprint),
                      m_placement);
        gpu.room.commit(m_placement, footprint, index);
        finish(index, m_placement.time);
        return;
    }
    const auto place =
        std::ranges::upper_bound(gpu.lowerKernels, stream.priority, {}, [this](const WaitingKernel& kernel) {
            return m_program.streams[m_program.work[kernel.work].stream].priority;
        });
    gpu.lowerKernels.insert(place, {index, work.blocks});
    placeLowerKernels(stream.gpu);
}

void Scheduler::placeLowerKernels(std::uint32_t gpuIndex)
{
    GpuState& gpu = m_gpus[gpuIndex];
    if (gpu.wakesAt <= m_now)
        gpu.wakesAt = Time::max();
    while (!gpu.lowerKernels.empty()) {
        WaitingKernel& kernel = gpu.lowerKernels.front();
        const Work& work = m_program.work[kernel.work];
        const Footprint& footprint = m_program.footprints[work.footprint];
        const auto [opens, fitting] = gpu.room.opening(m_now, footprint);
        if (opens > m_now) {
            if (opens < gpu.wakesAt) {
                gpu.wakesAt = opens;
                post(opens, EventKind::RoomOpens, gpuIndex);
            }
            return;
        }
        const std::int64_t grouping = work.blocks / (footprint.blocksThatFit * mostSeparateWaves) + 1;
        const std::int64_t waves = std::clamp<std::int64_t>(kernel.blocks / fitting, 1, grouping);
        const std::int64_t blocks = std::min(kernel.blocks, fitting);
        gpu.room.plan(m_now, blocks, footprint,
                      Room::blockTime(work.duration, work.blocks, footprint) * waves, m_placement);
        gpu.room.commit(m_placement, footprint, kernel.work);
        kernel.blocks -= blocks * waves;

        Interval& time = m_schedule.work[kernel.work];
        time = std::exchange(kernel.started, true) ? time.hull(m_placement.time) : m_placement.time;
        if (kernel.blocks == 0) {
            finish(kernel.work, time);
            gpu.lowerKernels.pop_front();
        }
    }
}

void Scheduler::finish(WorkIndex index, Interval time)
{
    m_schedule.work[index] = time;
    m_schedule.lastWorkEnd = std::max(m_schedule.lastWorkEnd, time.end);
    m_work[index].placed = true;
    for (std::uint32_t slot = m_work[index].firstWaiter; slot != noIndex;) {
        const Waiter waiter = m_waiters[slot];
        m_waiters[slot].next = std::exchange(m_spareWaiter, slot);
        slot = waiter.next;
        if (waiter.isThread) {
            ThreadState& thread = m_threads[waiter.subject];
            thread.awaitedEnd = std::max(thread.awaitedEnd, time.end);
            if (--thread.pending == 0)
                post(m_now, EventKind::ThreadRuns, waiter.subject);
        } else {
            satisfy(waiter.subject, time.end + m_program.latency(waiter.link, index, waiter.subject));
        }
    }
}

} // namespace

Schedule schedule(const Program& program, Time start, const std::stop_token& stop, Schedule used)
{
    return Scheduler{program, start, stop, std::move(used)}.run();
}

} // namespace streamscope
