#include "explain/words/words.h"

#include "trace/coverage.h"

namespace streamscope {
namespace {

std::string timesFor(std::size_t count, Duration total)
{
    return count == 1 ? fmt::format("once, for {}", formatDuration(total))
                      : fmt::format("{} times, for {} in all", count, formatDuration(total));
}

} // namespace

Words::Words(Finding& written, const Graph& whole, const Places& allPlaces, const Waits& waits,
             std::optional<Wait> leading)
    : finding(written),
      graph(whole),
      places(allPlaces),
      tally(waits.tally),
      calls(waits.calls),
      lead(leading.value_or(Wait{}))
{
    if (leading) {
        command = lead.node.isWork() ? graph.work[lead.node.index].call : lead.node.index;
        work = lead.node.isWork() ? lead.node.index : longestAwaitedBy(graph, command);
        context = contextOf(graph, command);
        if (graph.calls[command].span != SpanId::None)
            call = graph.trace->name(graph.calls[command].span);
        evidence.push_back(lead.node);
    }
    for (const Wait& wait : tally.longest) {
        if (wait.node != lead.node && evidence.size() < tally.longest.size())
            evidence.push_back(wait.node);
    }
    for (const Node node : evidence) {
        finding.evidence.push_back(graph.spanOf(node));
        finding.evidenceTimes.push_back(node.kind == NodeKind::Pause ? graph.pauseBefore(node.index).time
                                        : node.isWork()              ? graph.work[node.index].time
                                                                     : graph.calls[node.index].time);
    }
    library = libraryOf(graph, isIn("aten::") ? noIndex : work);
}

std::string Words::howOften() const
{
    return timesFor(tally.count, tally.total);
}

std::string Words::heldHost() const
{
    std::vector<Interval> blocked;
    std::vector<Interval> others;
    for (const CommandIndex index : calls) {
        const SpanId span = graph.calls[index].span;
        (graph.trace->isBlocked(span) ? blocked : others).push_back(graph.trace->time(span));
    }
    const Duration own = Coverage{others}.total();
    std::string ownTime = fmt::format("took {} in {} that did not wait for the GPU", formatDuration(own),
                                      counted(others.size(), "call"));
    if (blocked.empty())
        return ownTime;
    const bool isWorthSaying = ratio(own, graph.wall.length()) >= tolerance::leastLoss;
    return fmt::format("blocked the host {}{}", timesFor(blocked.size(), Coverage{blocked}.total()),
                       isWorthSaying ? ", and " + ownTime : "");
}

std::string Words::longestWait() const
{
    if (work == noIndex || graph.work[work].call == command)
        return {};
    return fmt::format(" The longest wait was for {}.", workLabel(graph, work));
}

void Words::advise(std::string advice, const Snippet* snippet) const
{
    finding.advice = std::move(advice);
    finding.fix = snippet == nullptr ? "" : snippet->textFor(library);
}

void Words::assume(std::string assumption) const
{
    finding.assumptions.push_back(std::move(assumption));
}

std::string Words::holder() const
{
    const WorkIndex from = work == noIndex ? noIndex : graph.work[work].edge.from;
    return from == noIndex ? "other work" : workLabel(graph, from);
}

} // namespace streamscope
