#include "explain/call_waits.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// How long before the end of what it should follow work may start, and still be taken to have followed it.
constexpr Duration orderTolerance = 5 * clockTolerance;

class DependencyFinder {
public:
    DependencyFinder(Recording& recording, const WorkEnds& ends)
        : m_recording(recording),
          m_program(recording.program),
          m_ends(ends),
          m_streams(m_program.streams.size()),
          m_threads(m_program.threadCount),
          m_lastEnds(m_program.gpus.size(), Time::min()),
          m_released(m_program.work.size()),
          m_usedNames(recording.trace->catalog().strings().size())
    {
    }

    void run();

private:
    struct StreamState {
        WorkIndex last = noIndex;
        std::size_t unboundWaitsSeen = 0;
        bool hasUnseenCallback = false;
    };

    struct ThreadState {
        StreamSlot stream = noIndex; ///< The last that it gave work to.
        WorkIndex last = noIndex;
        bool waitedForEvent = false;
        bool loadedCode = false;
    };

    void issue(Ordering& ordering, WorkIndex index);
    void takeDependency(WorkIndex index, const Dependency& dependency);
    void noteUnseenEffects(CommandIndex index);

    Time endOf(WorkIndex index) const { return m_recording.work[index].time.end; }

    Recording& m_recording;
    Program& m_program;
    const WorkEnds& m_ends;
    std::vector<StreamState> m_streams;
    std::vector<ThreadState> m_threads;
    std::vector<Time> m_lastEnds; ///< For each GPU, of the work issued so far.
    std::vector<Time> m_released; ///< When each piece of work let its hardware queue move on.
    std::vector<bool> m_usedNames;
    std::size_t m_contradictions = 0;
};

void DependencyFinder::run()
{
    findHardwareQueues(m_recording);
    Ordering ordering{m_program};
    CallWaits callWaits{m_recording, m_ends, ordering, surveyLaunches(m_recording)};
    for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
        HostCommand& command = m_program.commands[index];
        m_threads[command.thread].loadedCode |= m_recording.calls[index].loadsCode;
        switch (command.action) {
        case Action::None: noteUnseenEffects(index); break;
        case Action::Issue:
            for (WorkIndex work = command.firstWork; work <= command.lastWork(); ++work)
                issue(ordering, work);
            break;
        case Action::RecordEvent: ordering.recordEvent(command); break;
        case Action::WaitForEvent:
            ordering.waitForEvent(index);
            m_recording.follow(index, callWaits.recorderOf(command.event));
            break;
        }
        if (const WorkIndex heldBehind = callWaits.take(index); heldBehind != noIndex) {
            m_program.work[command.firstWork].after = heldBehind;
            takeDependency(command.firstWork, {heldBehind, LinkKind::Unrecorded, index});
        }
    }
    m_contradictions += callWaits.contradictions();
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
        m_recording.follow(record.command, previous.command);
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
        if (m_released[ahead] > record.time.start + orderTolerance) {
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
    if (end > record.time.start + orderTolerance) {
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

} // namespace

void findDependencies(Recording& recording, const WorkEnds& ends)
{
    DependencyFinder{recording, ends}.run();
}

} // namespace streamscope
