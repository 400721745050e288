#include "causality/building/draft.h"

namespace streamscope {

WorkEnds::WorkEnds(const Graph& graph, const std::stop_token& stop) : m_graph(&graph)
{
    for (const WorkIndex index : graph.workIndices())
        m_ends[graph.processOf(graph.work[index].call)].push_back(index);
    for (auto& [process, ends] : m_ends)
        sortBy(ends, [&graph](WorkIndex index) { return graph.work[index].time.end; }, stop);
}

WorkIndex WorkEnds::latestIn(ProcessId process, Interval time, WorkIndex limit) const
{
    constexpr int reach = 32;
    const auto found = m_ends.find(process);
    if (found == m_ends.end())
        return noIndex;
    const auto endOf = [this](WorkIndex index) { return m_graph->work[index].time.end; };
    const std::vector<WorkIndex>& ends = found->second;
    auto end = std::ranges::upper_bound(ends, time.end, {}, endOf);
    for (int tried = 0; end != ends.begin() && endOf(*--end) >= time.start && tried < reach; ++tried) {
        if (*end < limit)
            return *end;
    }
    return noIndex;
}

void Draft::follow(CommandIndex index, CommandIndex earlier)
{
    HostCommand& command = graph.program.commands[index];
    if (earlier != noIndex && graph.command(earlier).thread != command.thread &&
        (command.follows == noIndex || command.follows < earlier))
        command.follows = earlier;
}

std::unique_ptr<const Graph> buildGraph(TracePtr trace, StepsPtr steps, const std::stop_token& stop)
{
    const Interval wall = steps ? steps->wall() : trace->wall();
    auto graph = std::make_unique<Graph>(std::move(trace), std::move(steps), wall);
    graph->parts = budgetPartsOf(graph->trace->catalog());
    Draft draft{*graph, stop};
    chooseRanks(draft);
    addNodes(draft);
    draft.ends = WorkEnds{*graph, stop};
    addOrdering(draft);
    addContention(draft);
    addTiming(draft);
    addHandOffs(draft);
    addCollectives(draft);
    return graph;
}

} // namespace streamscope
