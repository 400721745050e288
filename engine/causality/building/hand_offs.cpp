#include "causality/building/draft.h"

namespace streamscope {
namespace {

/// A thread that goes quiet and comes back just after another's call has returned is taken to have waited for
/// that call. `returns` has its process's calls, by their end.
CommandIndex giverIn(const Graph& graph, std::span<const CommandIndex> returns, CommandIndex taker)
{
    constexpr int reach = 16;
    const Time end = graph.calls[taker].time.start;
    const Interval gap{end - graph.command(taker).gap, end};
    const Duration lastPart = shareOf(gap.length(), tolerance::handOffShare);
    const auto endOf = [&graph](CommandIndex index) { return graph.calls[index].time.end; };
    CommandIndex latest = noIndex;
    auto candidate = std::ranges::upper_bound(returns, gap.end, {}, endOf);
    // The giver may make a few more calls before the taker has woken, so a wait is preferred.
    for (int tried = 0; candidate != returns.begin() && endOf(*--candidate) > gap.start && tried < reach;
         ++tried) {
        const CallNode& call = graph.calls[*candidate];
        if (*candidate >= taker)
            continue;
        if (call.edge.from != noIndex && call.time.end - std::max(call.time.start, gap.start) >= lastPart)
            return *candidate;
        if (gap.end - call.time.end <= lastPart && latest == noIndex)
            latest = *candidate;
    }
    return latest;
}

/// JAX makes no call that waits. Its thread sleeps while a helper waits for the GPU and then copies the
/// result to the host. `copy` is such a helper's call, and `waiter` the last call of the thread that issued
/// the work.
void addReadBack(Graph& graph, CommandIndex waiter, WorkIndex awaited, CommandIndex copy, CommandIndex next)
{
    CommandIndex woken = copy;
    while (graph.calls[woken].previous != noIndex && graph.calls[woken].previous > waiter)
        woken = graph.calls[woken].previous;
    const Time ended = graph.work[awaited].time.end;
    const Time fetched = graph.work[graph.command(copy).firstWork].time.end;
    CallNode& call = graph.calls[waiter];
    if (call.edge.kind != Hold::None || call.time.end > ended || graph.calls[woken].time.start < ended ||
        graph.calls[copy].time.start - ended > tolerance::helperWakeUp ||
        (next != noIndex && graph.calls[next].time.start < fetched))
        return;
    std::vector<HostCommand>& commands = graph.program.commands;
    call.time.end = fetched;
    call.edge = {awaited, Hold::ReadBack, Basis::Inferred};
    commands[waiter].await = Await::Work;
    commands[waiter].target = awaited;
    commands[waiter].tail = fetched - ended;
    commands[woken].handedBy = waiter;
    commands[woken].gap = Duration{};
    if (next != noIndex)
        commands[next].gap = graph.calls[next].time.start - fetched;
}

void addReadBacks(Graph& graph, const std::stop_token& stop)
{
    std::vector<CommandIndex> next(graph.calls.size(), noIndex);
    for (const CommandIndex index : graph.callIndices()) {
        if (graph.calls[index].previous != noIndex)
            next[graph.calls[index].previous] = index;
    }
    struct Computing {
        std::uint32_t thread = noIndex; ///< That launched the last kernel.
        CommandIndex lastCall = noIndex;
        WorkIndex lastWork = noIndex;
    };
    std::map<ProcessId, Computing> processes;
    for (const CommandIndex index : graph.callIndices()) {
        throwIfStopped(stop);
        const HostCommand& command = graph.command(index);
        Computing& computing = processes[graph.processOf(index)];
        if (graph.calls[index].span == SpanId::None)
            continue;
        if (command.workCount > 0 && graph.program.work[command.lastWork()].kind == SpanKind::Kernel)
            computing.thread = command.thread;
        if (command.thread == computing.thread) {
            computing.lastCall = index;
            computing.lastWork = command.workCount > 0 ? command.lastWork() : computing.lastWork;
        } else if (computing.thread != noIndex && graph.readsBack(index)) {
            addReadBack(graph, computing.lastCall, computing.lastWork, index, next[computing.lastCall]);
        }
    }
}

} // namespace

void addHandOffs(Draft& draft)
{
    Graph& graph = draft.graph;
    if (graph.program.threadCount < 2)
        return;
    if (graph.framework == Framework::Xla)
        addReadBacks(graph, draft.stop);
    std::map<ProcessId, std::vector<CommandIndex>> returns;
    for (const CommandIndex index : graph.callIndices()) {
        if (graph.calls[index].span != SpanId::None)
            returns[graph.processOf(index)].push_back(index);
    }
    for (auto& [process, calls] : returns)
        sortBy(calls, [&graph](CommandIndex index) { return graph.calls[index].time.end; }, draft.stop);
    for (const CommandIndex index : graph.callIndices()) {
        throwIfStopped(draft.stop);
        HostCommand& command = graph.program.commands[index];
        if (command.gap < tolerance::slowCall || graph.calls[index].loadsCode)
            continue;
        command.handedBy = giverIn(graph, returns[graph.processOf(index)], index);
        if (command.handedBy != noIndex) {
            command.handOff = graph.calls[index].time.start - graph.calls[command.handedBy].time.end;
            command.gap = std::min(command.handOff, graph.typical.gap);
        }
    }
}

} // namespace streamscope
