#include "explain/analysis.h"

#include "base/parallel.h"
#include "base/quantities.h"
#include "explain/attribution.h"
#include "formats/overview_report.h"
#include "trace/recorder_costs.h"
#include "trace/slicing.h"

#include <fmt/ranges.h>

namespace streamscope {
namespace {

Explanation explanationOf(const Attribution& attribution, const std::stop_token& stop)
{
    const Graph& graph = attribution.graph();
    auto overview = beside(graph.trace->spanCount(),
                           [&] { return overviewOf(*graph.trace, graph.steps, graph.ranks, stop); });
    auto notes = beside(graph.trace->spanCount(), [&] { return notesOn(attribution.claims()); });
    Explanation explanation = rankFindings(attribution, stop);
    const std::optional<Duration> unrecorded = explanation.overview.unrecorded;
    explanation.overview = overview.get();
    explanation.overview.unrecorded = unrecorded;
    explanation.hasWork = !graph.work.empty();
    std::ranges::move(notes.get(), std::back_inserter(explanation.notes));
    if (explanation.isMostlyUnexplained())
        explanation.unexplainedHint = hintAtUnexplained(attribution.claims(), explanation.unexplained);
    explanation.warnings = caveatsOf(*graph.trace, explanation.overview);
    std::ranges::copy(graph.warnings, std::back_inserter(explanation.warnings));
    if (std::abs(ratio(explanation.replayWall - explanation.wall, explanation.wall)) >
        tolerance::trustedReplay) {
        explanation.warnings.push_back(fmt::format(
            "Replaying the unchanged trace gives {}, not {}: it has waits that analysis cannot see. "
            "Take the predictions as rough.",
            formatDuration(explanation.replayWall), formatDuration(explanation.wall)));
    }
    return explanation;
}

} // namespace

struct Analysis::State {
    Attribution attribution;
    Explanation explanation;
    std::vector<SpanId> criticalPath;
    std::vector<std::uint32_t> places; ///< For each span, its place among the calls or the work.

    State(TracePtr trace, StepsPtr steps, const std::stop_token& stop)
        : attribution(std::move(trace), std::move(steps), stop), explanation(explanationOf(attribution, stop))
    {
        const Graph& graph = attribution.graph();
        for (const Node node : criticalPathOf(graph))
            criticalPath.push_back(graph.spanOf(node));
        places.assign(graph.trace->spanCount(), noIndex);
        for (const WorkIndex index : graph.workIndices())
            places[indexOf(graph.work[index].span)] = index;
        for (const CommandIndex index : graph.callIndices()) {
            if (graph.calls[index].span != SpanId::None)
                places[indexOf(graph.calls[index].span)] = index;
        }
    }

    Node nodeOf(SpanId span) const
    {
        if (indexOf(span) >= places.size())
            return {};
        return {isStreamWork(attribution.graph().trace->kind(span)) ? NodeKind::Work : NodeKind::Call,
                places[indexOf(span)]};
    }

    Duration run(const Fixes& fixes, Replay& replay, const std::stop_token& stop) const
    {
        attribution.applyFixes(fixes, replay, stop);
        replay.closing() += unseenWaits(explanation.wall, explanation.replayWall);
        return replay.run(stop);
    }
};

Analysis::Analysis(TracePtr trace, StepsPtr steps, const std::stop_token& stop)
    : m_state(std::make_unique<State>(std::move(trace), std::move(steps), stop))
{
}

Analysis::~Analysis() = default;

const TracePtr& Analysis::trace() const
{
    return m_state->attribution.graph().trace;
}

const Explanation& Analysis::explanation() const
{
    return m_state->explanation;
}

std::span<const SpanId> Analysis::criticalPath() const
{
    return m_state->criticalPath;
}

std::optional<Cause> Analysis::causeOf(SpanId span) const
{
    const Node node = m_state->nodeOf(span);
    if (node.index == noIndex)
        return std::nullopt;
    return node.isWork() ? m_state->attribution.claims().ownerOfWork(node.index)
                         : m_state->attribution.causeOfCall(node.index);
}

std::vector<SpanId> Analysis::waitsOf(const Finding& finding) const
{
    const Attribution& attribution = m_state->attribution;
    const Claims& claims = attribution.claims();
    const Graph& graph = attribution.graph();
    std::vector<SpanId> spans;
    for (const CommandIndex index : claims.notableCalls()) {
        if (const std::optional<Cause> blame = claims.blameOf(index);
            blame && finding.fixes.covers(*blame, attribution.sites().ofCall(index)))
            spans.push_back(graph.calls[index].span);
    }
    for (const auto& [cause, wait] : claims.pauses()) {
        if (finding.fixes.covers(cause, attribution.sites().ofPause(wait.node.index)))
            spans.push_back(graph.calls[wait.node.index].span);
    }
    for (const WorkIndex index : graph.workIndices()) {
        if (claims.ownerOfWork(index) == finding.cause)
            spans.push_back(graph.work[index].span);
    }
    std::erase(spans, SpanId::None);
    return spans;
}

Lateness Analysis::whyLate(SpanId span) const
{
    const Node node = m_state->nodeOf(span);
    return node.index == noIndex ? Lateness{} : latenessOf(m_state->attribution, node);
}

Duration Analysis::predictWall(const Fixes& fixes, const std::stop_token& stop) const
{
    Replay replay{m_state->attribution.graph()};
    return m_state->run(fixes, replay, stop);
}

TracePtr Analysis::predictTrace(const Fixes& fixes, const std::stop_token& stop) const
{
    Replay replay{m_state->attribution.graph()};
    m_state->run(fixes, replay, stop);
    const std::string& title = trace()->info().title;
    return replay.trace((title.empty() ? "" : title + ", ") +
                        (fixes.empty()
                             ? "replayed"
                             : fmt::format("with {} fixed", fmt::join(fixes.causes().names(), " and "))));
}

Explanation explain(TracePtr trace, StepsPtr steps, const std::stop_token& stop)
{
    return explanationOf(Attribution{std::move(trace), std::move(steps), stop}, stop);
}

std::optional<Duration> unrecordedWallOf(TracePtr trace, StepsPtr steps, const std::stop_token& stop)
{
    if (!RecorderCosts::of(trace->info()))
        return std::nullopt;
    const Attribution attribution{std::move(trace), std::move(steps), stop};
    Replay replay{attribution.graph()};
    return replayUnchanged(attribution, replay, stop).unrecorded;
}

Explanation explainStartUp(const Trace& trace, const StepsPtr& steps, const std::stop_token& stop)
{
    if (!steps || steps->source == StepSource::ProfilerStep)
        return {};
    const Interval issued{steps->startUp.start, steps->steady.front().issued.start};
    if (ratio(issued.length(), trace.extent().length()) < tolerance::leastLoss)
        return {};
    Explanation explanation = explain(launchedIn(trace, issued), nullptr, stop);
    const std::vector<SpanId> ids = spansLaunchedIn(trace, issued);
    for (Finding& finding : explanation.findings) {
        for (SpanId& span : finding.evidence)
            span = ids[indexOf(span)];
    }
    return explanation;
}

} // namespace streamscope
