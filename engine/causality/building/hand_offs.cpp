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

} // namespace

void addHandOffs(Draft& draft)
{
    Graph& graph = draft.graph;
    if (graph.program.threadCount < 2)
        return;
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
