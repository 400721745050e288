#include "causality/building/draft.h"

#include <numeric>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

bool involvesCallback(Handover handover)
{
    return handover == Handover::LaunchCallback ||
           (handover >= Handover::ToCallback && handover <= Handover::NextCallback);
}

/// For a kind of handover that the trace never shows, which a fix can bring about.
Duration assumedLatency(Handover handover)
{
    switch (handover) {
    case Handover::KernelToKernel: return 1500ns;
    case Handover::InGraph: return 200ns;
    case Handover::InQueue:
    case Handover::NextCopy: return 1us;
    case Handover::Immediate: return {};
    case Handover::LaunchCallback:
    case Handover::ToCallback: return 30us;
    default: return 4us;
    }
}

/// Whether the trace shows just when the last thing that this work needed had happened.
bool showsLatency(const Graph& graph, WorkIndex index)
{
    const WorkNode& node = graph.work[index];
    const CallNode& call = graph.calls[node.call];
    const HostCommand& command = graph.program.commands[node.call];
    const Time launched = graph.launchOf(index);
    const bool isFirst = command.firstWork == index;
    if (node.ready < launched)
        return isFirst && launched == call.time.end && call.span != SpanId::None;
    const bool mayHaveBeenHandingOver =
        isFirst && command.await == Await::Nothing && node.ready < call.time.end;
    return node.ready >= launched + tolerance::shortestWait && !mayHaveBeenHandingOver &&
           !graph.isPageableCopy(index);
}

/// Each kind's mean, so that the sums come out right, without the stalls that have some other cause.
Latencies fitLatencies(const Draft& draft)
{
    const Graph& graph = draft.graph;
    const Program& program = graph.program;
    std::array<std::vector<Duration>, indexOf(Handover::Immediate) + 1> samples;
    Duration quickestWakeUp = Duration::max();
    for (WorkIndex index = 0; index < program.work.size(); ++index) {
        const WorkNode& node = graph.work[index];
        throwIfStopped(draft.stop);
        // The callback thread's waking varies so much that each callback keeps its own.
        if (program.work[index].kind == SpanKind::Callback && node.edge.kind != LinkKind::Server)
            quickestWakeUp =
                std::clamp(node.time.start - graph.callbacksReady.at(index), 0ns, quickestWakeUp);
        if (!showsLatency(graph, index))
            continue;
        const Time launched = graph.launchOf(index);
        const bool byLaunch = node.ready < launched;
        const Handover handover =
            handoverOf(byLaunch ? LinkKind::Launch : node.edge.kind,
                       program.work[byLaunch ? index : node.edge.from], program.work[index]);
        const Duration latency = node.time.start - std::max(node.ready, launched);
        if (latency <=
            (involvesCallback(handover) ? tolerance::longestCallbackLatency : tolerance::longestLatency))
            samples[indexOf(handover)].push_back(std::max(latency, 0ns));
    }
    Latencies latencies;
    for (std::size_t kind = 0; kind < indexOf(Handover::Immediate); ++kind) {
        const auto handover = static_cast<Handover>(kind);
        throwIfStopped(draft.stop);
        std::vector<Duration>& found = samples[kind];
        const Duration median = quantileOf(found, 0.5);
        std::erase_if(found, [&](Duration latency) { return latency > 2 * median + tolerance::coincidence; });
        latencies[handover] = found.empty() ? assumedLatency(handover)
                                            : std::reduce(found.begin(), found.end()) / std::ssize(found);
    }
    if (quickestWakeUp != Duration::max())
        latencies[Handover::LaunchCallback] = latencies[Handover::ToCallback] = quickestWakeUp;
    latencies[Handover::NextCallback] = std::min(latencies[Handover::NextCallback], quickestWakeUp);
    return latencies;
}

class WaitSettler {
public:
    explicit WaitSettler(Draft& draft)
        : m_draft(draft),
          m_graph(draft.graph),
          m_program(m_graph.program),
          m_mayLackWork(draft.launchesWithoutWork > 0 || !m_graph.trace->losses().empty() ||
                        m_graph.trace->info().isFromOtherProfiler())
    {
    }

    void run()
    {
        m_program.latencies = fitLatencies(m_draft);
        for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
            throwIfStopped(m_draft.stop);
            HostCommand& command = m_program.commands[index];
            const CallNode& call = m_graph.calls[index];
            Time acted = call.time.start;
            if (command.workCount > 0) {
                acted = issueTime(index);
                for (WorkIndex work = command.firstWork; work <= command.lastWork(); ++work)
                    settle(work, acted);
            }
            if (call.span == SpanId::None)
                continue;
            const Time free =
                call.previous == noIndex ? m_graph.wall.start : m_graph.calls[call.previous].time.end;
            command.gap = std::max(call.time.start - free, 0ns);
            command.cost = acted - call.time.start;
            const Time released = call.edge.from == noIndex ? acted : m_graph.work[call.edge.from].time.end;
            command.tail = call.time.end - std::max(acted, released);
        }
        keepCallbacksInTurn();
        keepGuessedOrders();
        measureTypicalCosts();
    }

private:
    /// One that held nothing up would, once the host was quicker.
    void keepGuessedOrders()
    {
        for (const EventOrder& order : m_graph.eventOrders) {
            Work& work = m_program.work[order.to];
            if (order.via == noIndex && work.after == noIndex &&
                m_graph.work[order.from].time.end <= m_graph.work[order.to].time.start - work.delay)
                work.after = order.from;
        }
    }

    void measureTypicalCosts()
    {
        std::vector<Duration> wakeUps;
        std::vector<Duration> gaps;
        for (const CommandIndex index : m_graph.callIndices()) {
            const CallNode& call = m_graph.calls[index];
            throwIfStopped(m_draft.stop);
            if (call.edge.from != noIndex && isSynchronize(call.role))
                wakeUps.push_back(m_graph.command(index).tail);
            if (call.span != SpanId::None && m_graph.command(index).gap < tolerance::slowCall)
                gaps.push_back(m_graph.command(index).gap);
        }
        m_graph.typical.wakeUp = std::clamp(quantileOf(wakeUps, 0.5, tolerance::usualWakeUp), 0ns,
                                            tolerance::slowestTypicalWakeUp);
        m_graph.typical.gap = quantileOf(gaps, 0.5, tolerance::usualGap);
        std::erase_if(gaps, [](Duration gap) { return gap < tolerance::shortestOperatorDispatch; });
        m_graph.typical.operatorDispatch = quantileOf(gaps, 0.5, tolerance::usualOperatorDispatch);
    }

    /// A callback that queued behind another waited for the thread to wake just as that one did.
    void keepCallbacksInTurn()
    {
        std::vector<std::pair<Time, WorkIndex>> queued;
        for (const WorkIndex index : m_graph.callbacksReady | std::views::keys) {
            if (m_graph.work[index].edge.kind == LinkKind::Server)
                queued.emplace_back(m_graph.work[index].time.start, index);
        }
        std::ranges::sort(queued);
        for (const auto& [start, index] : queued) {
            const WorkIndex ahead = m_graph.work[index].edge.from;
            const Time woken = m_graph.callbacksReady.at(ahead) + m_program.work[ahead].delay;
            m_program.work[index].delay =
                std::max(woken + tolerance::rounding - m_graph.callbacksReady.at(index), 0ns);
        }
    }

    /// When a call handed its work over: as it returned, unless it went on for longer than that.
    Time issueTime(CommandIndex index) const
    {
        const WorkIndex first = m_program.commands[index].firstWork;
        const WorkNode& work = m_graph.work[first];
        const Interval call = m_graph.calls[index].time;
        if (m_graph.launchOf(first) == call.end)
            return call.end;
        const bool awaits = m_program.commands[index].await != Await::Nothing;
        const bool wasQueued = work.ready > call.start + m_graph.typical.launch &&
                               (awaits || work.time.start - work.ready <= tolerance::quickCall);
        if (!wasQueued)
            return std::clamp(work.time.start - m_program.latency(LinkKind::Launch, noIndex, first),
                              call.start, call.end);
        // Another thread's work that got ahead of this was handed over first.
        const Time rival = work.edge.from < first ? issuedAt(work.edge.from) + 1ns : Time::min();
        return std::min(std::max(call.start + m_graph.typical.launch, rival), call.end);
    }

    Time issuedAt(WorkIndex settled) const
    {
        const CommandIndex call = m_graph.work[settled].call;
        return m_graph.calls[call].time.start + m_graph.command(call).cost;
    }

    void settle(WorkIndex index, Time issued)
    {
        Work& work = m_program.work[index];
        WorkNode& node = m_graph.work[index];
        Duration latency = m_program.latency(LinkKind::Launch, noIndex, index);
        const Duration afterHolder =
            node.edge.from == noIndex ? 0ns : m_program.latency(node.edge.kind, node.edge.from, index);
        if (node.edge.from != noIndex && node.ready + afterHolder >= issued + latency) {
            latency = afterHolder;
        } else {
            node.ready = issued;
            node.edge = {};
            node.via = noIndex;
        }
        const Duration late = node.time.start - node.ready - latency;
        if (work.kind == SpanKind::Callback && node.edge.kind != LinkKind::Server)
            work.delay = std::max(late, 0ns);
        else if (late > latency + tolerance::coincidence && work.kind != SpanKind::Callback)
            explainLateStart(index, late);
    }

    void explainLateStart(WorkIndex index, Duration late)
    {
        Work& work = m_program.work[index];
        WorkNode& node = m_graph.work[index];
        const CallNode& call = m_graph.calls[node.call];
        if (m_draft.mayFollowCallback[index]) {
            node.edge = {node.edge.from, LinkKind::UntimedCallback, Basis::Inferred};
            work.delay = late;
            return;
        }
        // Staging, loading and the rest of a blocked call take their time after the wait.
        if (m_program.commands[node.call].await != Await::Nothing &&
            node.time.start < call.time.end + tolerance::coincidence) {
            work.delay = late;
            return;
        }
        const Interval justBefore{
            std::max(node.time.start - tolerance::noticeable, node.ready + tolerance::shortestWait),
            node.time.start + tolerance::rounding / 2};
        const WorkIndex holder = m_draft.ends.latestIn(m_graph.processOf(node.call), justBefore, index);
        if (holder != noIndex && work.after == noIndex && !work.loadsCode) {
            work.after = holder;
            node.ready = m_graph.work[holder].time.end;
            node.edge = {holder, likelyMechanism(index, holder), Basis::Inferred};
            node.via = noIndex;
            if (node.edge.kind == LinkKind::Room)
                m_graph.roomWaits.push_back(
                    {index,
                     holder,
                     {std::max(node.time.start - late, m_graph.work[holder].time.start), node.time.start}});
        } else if (work.loadsCode) {
            node.edge = {node.edge.from, LinkKind::Loading, Basis::Recorded};
            work.delay = late;
        } else if (call.span == SpanId::None || (m_mayLackWork && late >= tolerance::longestLatency)) {
            work.delay = late; // It stands for work that came before the trace, or was left out of it.
        }
    }

    /// Why work started just as `holder` ended, when no recorded rule ties them.
    LinkKind likelyMechanism(WorkIndex index, WorkIndex holder) const
    {
        const Work& work = m_program.work[index];
        const Work& other = m_program.work[holder];
        const CallNode& call = m_graph.calls[m_graph.work[index].call];
        if (call.span == SpanId::None || call.role == CallRole::GraphLaunch || work.inGraph || other.inGraph)
            return LinkKind::Unrecorded;
        if (m_draft.mayFollowEvent[index])
            return LinkKind::Event;
        const auto [lower, higher] = std::minmax({m_graph.flavourOf(index), m_graph.flavourOf(holder)});
        if (lower == StreamFlavour::Unknown && higher == StreamFlavour::LegacyDefault)
            return LinkKind::Fence;
        if (work.kind != other.kind || m_program.gpuOf(index) != m_program.gpuOf(holder))
            return LinkKind::Unrecorded;
        if (work.kind != SpanKind::Kernel)
            return work.kind == SpanKind::Copy ? LinkKind::Server : LinkKind::Unrecorded;
        if (other.footprint != noIndex && other.blocks >= m_graph.devices[m_program.gpuOf(holder)].smCount)
            return LinkKind::Room;
        const bool loadsLazily = m_graph.trace->info().environmentValue("CUDA_MODULE_LOADING") != "EAGER";
        return m_graph.firstUses[index] && loadsLazily ? LinkKind::Loading : LinkKind::Unrecorded;
    }

    Draft& m_draft;
    Graph& m_graph;
    Program& m_program;
    bool m_mayLackWork;
};

} // namespace

void addTiming(Draft& draft)
{
    WaitSettler{draft}.run();
}

} // namespace streamscope
