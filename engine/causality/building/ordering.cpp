#include "causality/building/call_waits.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

class DependencyFinder {
public:
    explicit DependencyFinder(Draft& draft)
        : m_draft(draft),
          m_graph(draft.graph),
          m_program(m_graph.program),
          m_streams(m_program.streams.size()),
          m_threads(m_program.threadCount),
          m_lastEnds(m_program.gpus.size(), Time::min()),
          m_released(m_program.work.size()),
          m_usedNames(m_graph.trace->catalog().strings().size())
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
        bool captures = false; ///< Its launches go into a graph.
    };

    void issue(Ordering& ordering, WorkIndex index);
    void takeDependency(WorkIndex index, const Dependency& dependency);
    void noteUnseenEffects(CommandIndex index);

    Time endOf(WorkIndex index) const { return m_graph.work[index].time.end; }

    Draft& m_draft;
    Graph& m_graph;
    Program& m_program;
    std::vector<StreamState> m_streams;
    std::vector<ThreadState> m_threads;
    std::vector<Time> m_lastEnds; ///< For each GPU, of the work issued so far.
    std::vector<Time> m_released; ///< When each piece of work let its hardware queue move on.
    std::vector<bool> m_usedNames;
    std::size_t m_contradictions = 0;
};

void DependencyFinder::run()
{
    findHardwareQueues(m_draft);
    for (std::vector<bool>* flags : {&m_graph.firstUses, &m_draft.mayFollowEvent, &m_draft.mayFollowCallback})
        flags->resize(m_graph.work.size());
    Ordering ordering{m_program};
    CallWaits callWaits{m_draft, ordering, surveyLaunches(m_draft)};
    for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
        throwIfStopped(m_draft.stop);
        HostCommand& command = m_program.commands[index];
        m_threads[command.thread].loadedCode |= m_graph.calls[index].loadsCode;
        switch (command.action) {
        case Action::None: noteUnseenEffects(index); break;
        case Action::Issue:
            for (WorkIndex work = command.firstWork; work <= command.lastWork(); ++work)
                issue(ordering, work);
            break;
        case Action::RecordEvent: ordering.recordEvent(command); break;
        case Action::WaitForEvent:
            ordering.waitForEvent(index);
            m_draft.follow(index, callWaits.recorderOf(command.event));
            break;
        }
        if (const WorkIndex heldBehind = callWaits.take(index); heldBehind != noIndex) {
            m_program.work[command.firstWork].after = heldBehind;
            takeDependency(command.firstWork, {heldBehind, LinkKind::Unrecorded, index});
        }
    }
    m_contradictions += callWaits.contradictions();
    if (m_draft.launchesWithoutWork > 0) {
        m_graph.warnings.push_back(fmt::format("The trace lacks the kernels of {}.",
                                               counted(m_draft.launchesWithoutWork, "launch", "launches")));
    }
    if (m_contradictions > 0) {
        m_graph.warnings.push_back(fmt::format(
            "In {} the recorded times contradict CUDA's ordering rules. Analysis went by the times.",
            counted(m_contradictions, "place")));
    }
}

void DependencyFinder::noteUnseenEffects(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    const StreamSlot stream = command.stream != noIndex ? command.stream : m_threads[command.thread].stream;
    m_threads[command.thread].waitedForEvent |= m_graph.calls[index].role == CallRole::StreamWaitEvent;
    const SpanId span = m_graph.calls[index].span;
    bool& captures = m_threads[command.thread].captures;
    if (m_graph.calls[index].role == CallRole::Other && m_graph.trace->name(span).ends_with("Capture"))
        captures = m_graph.trace->name(span).ends_with("BeginCapture");
    else if (m_graph.calls[index].role == CallRole::Launch)
        m_draft.launchesWithoutWork += !captures && m_graph.trace->workOf(span).empty() ? 1 : 0;
    else if (m_graph.calls[index].role == CallRole::StreamWaitEvent)
        ++m_graph.unnamedEventWaits;
    else if (m_graph.calls[index].role == CallRole::HostFunction && stream != noIndex)
        m_streams[stream].hasUnseenCallback = true;
}

void DependencyFinder::issue(Ordering& ordering, WorkIndex index)
{
    Work& work = m_program.work[index];
    WorkNode& node = m_graph.work[index];
    StreamState& stream = m_streams[work.stream];
    ThreadState& thread = m_threads[m_program.commands[node.call].thread];
    Time& lastEnd = m_lastEnds[m_program.gpuOf(index)];

    node.previous = std::exchange(stream.last, index);
    m_draft.mayFollowCallback[index] = std::exchange(stream.hasUnseenCallback, false);
    m_draft.mayFollowEvent[index] =
        std::exchange(stream.unboundWaitsSeen, m_graph.unnamedEventWaits) != m_graph.unnamedEventWaits;
    if (std::exchange(thread.waitedForEvent, false) && thread.stream != work.stream && thread.last != noIndex)
        m_graph.eventOrders.push_back({thread.last, index});
    thread.stream = work.stream;
    thread.last = index;
    if (work.kind == SpanKind::Kernel) {
        auto used = m_usedNames[indexOf(m_graph.detailOf(index).name)];
        m_graph.firstUses[index] = !used;
        used = true;
        work.loadsCode =
            std::exchange(thread.loadedCode, false) && lastEnd <= node.time.start + tolerance::clock;
    }
    if (node.previous != noIndex) {
        const WorkNode& previous = m_graph.work[node.previous];
        m_draft.follow(node.call, previous.call);
        // A dependent launch may begin before its predecessor ends. What counts is how much longer it runs.
        if (node.time.start < previous.time.end) {
            m_contradictions += node.time.end < previous.time.start && !work.inGraph ? 1 : 0;
            node.time = {previous.time.end, std::max(node.time.end, previous.time.end)};
            work.runsOn = true;
        }
    }
    const Interval call = m_graph.calls[node.call].time;
    m_contradictions += node.time.start + tolerance::clock < call.start && call.length() > 0ns ? 1 : 0;

    node.ready = Time::min();
    for (const Dependency& dependency : ordering.issue(index))
        takeDependency(index, dependency);
    if (const WorkIndex ahead = ordering.aheadInQueue(); ahead != noIndex) {
        if (m_released[ahead] > node.time.start + tolerance::coincidence) {
            work.queue = noIndex;
        } else if (m_released[ahead] > node.ready) {
            node.ready = m_released[ahead];
            node.edge = {ahead, LinkKind::Queue,
                         m_draft.queuesAreGuessed ? Basis::Inferred : Basis::Recorded};
        }
    }
    // Work that goes on to wait for room has left its queue by then.
    const Time ready = std::max(node.ready, std::min(call.end, node.time.start));
    m_released[index] = node.time.start - ready < tolerance::noticeable ? node.time.start : ready;
    work.duration = node.time.length();
    lastEnd = std::max(lastEnd, node.time.end);
}

void DependencyFinder::takeDependency(WorkIndex index, const Dependency& dependency)
{
    WorkNode& node = m_graph.work[index];
    const Time end = endOf(dependency.work);
    if (end > node.time.start + tolerance::coincidence) {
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
    if (dependency.link == LinkKind::Event)
        m_graph.eventOrders.push_back({dependency.work, index, dependency.via});
    if (end > node.ready || (end == node.ready && dependency.link == LinkKind::Stream)) {
        node.ready = end;
        const Basis basis = dependency.link == LinkKind::Unrecorded ? Basis::Inferred
                            : dependency.link == LinkKind::Loading  ? Basis::Recorded
                                                                    : Basis::Guaranteed;
        node.edge = {dependency.work, dependency.link, basis};
        node.via = dependency.via;
    }
}

} // namespace

void addOrdering(Draft& draft)
{
    DependencyFinder{draft}.run();
}

} // namespace streamscope
