#include "explain/analysis.h"

#include "base/quantities.h"
#include "base/stopping.h"
#include "explain/findings.h"
#include "explain/replay.h"
#include "explain/work_ends.h"
#include "trace/statistics.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// A replay further than this from the wall time has missed something that matters.
constexpr double trustedReplayError = 0.05;

Explanation explainRecording(const Recording& recording, std::span<const Node> path,
                             const std::stop_token& stop)
{
    Explanation explanation = findCauses(recording, path, stop);
    explanation.hasWork = !recording.program.work.empty();
    explanation.notes = notesOn(recording);
    explanation.warnings = caveatsOf(*recording.trace);
    std::ranges::copy(recording.warnings, std::back_inserter(explanation.warnings));
    const double error = ratio(explanation.replayWall - explanation.wall, explanation.wall);
    if (std::abs(error) > trustedReplayError) {
        explanation.warnings.push_back(fmt::format(
            "Replaying the unchanged trace gives {}, not {}: it has waits that analysis cannot see. "
            "Take the predictions as rough.",
            formatDuration(explanation.replayWall), formatDuration(explanation.wall)));
    }
    return explanation;
}

} // namespace

Recording takeApart(TracePtr trace, const std::stop_token& stop)
{
    Recording recording = transcribe(std::move(trace));
    throwIfStopped(stop);
    const WorkEnds ends{recording};
    findDependencies(recording, ends);
    throwIfStopped(stop);
    findContention(recording);
    settleWaits(recording, ends);
    throwIfStopped(stop);
    blameCalls(recording);
    relateThreads(recording);
    findStarvedRuns(recording);
    return recording;
}

struct Analysis::State {
    Recording recording;
    Explanation explanation;
    std::vector<SpanId> criticalPath;
    std::vector<std::uint32_t> places; ///< For each span, its place among the commands or the work.

    Node nodeOf(SpanId span) const
    {
        if (indexOf(span) >= places.size())
            return {};
        return {places[indexOf(span)], isStreamWork(recording.trace->kind(span))};
    }
};

Analysis::Analysis(TracePtr trace, const std::stop_token& stop)
{
    auto state = std::make_unique<State>(takeApart(std::move(trace), stop));
    const Recording& recording = state->recording;
    const std::vector<Node> path = criticalPathOf(recording);
    state->explanation = explainRecording(recording, path, stop);
    for (const Node node : path)
        state->criticalPath.push_back(node.isWork ? recording.work[node.index].span
                                                  : recording.calls[node.index].span);
    state->places.assign(recording.trace->spanCount(), noIndex);
    for (WorkIndex index = 0; index < recording.work.size(); ++index)
        state->places[indexOf(recording.work[index].span)] = index;
    for (CommandIndex index = 0; index < recording.calls.size(); ++index) {
        if (recording.calls[index].span != SpanId::None)
            state->places[indexOf(recording.calls[index].span)] = index;
    }
    m_state = std::move(state);
}

Analysis::~Analysis() = default;

const TracePtr& Analysis::trace() const
{
    return m_state->recording.trace;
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
    if (node.isWork)
        return m_state->recording.work[node.index].cause;
    const RecordedCall& call = m_state->recording.calls[node.index];
    return call.waited > Duration{} ? call.cause : std::nullopt;
}

Lateness Analysis::whyLate(SpanId span) const
{
    const Node node = m_state->nodeOf(span);
    return node.index == noIndex ? Lateness{} : latenessOf(m_state->recording, node);
}

Duration Analysis::predictWall(CauseSet fixes) const
{
    ReplayMemory scratch;
    return replayWall(m_state->recording, fixes, scratch);
}

TracePtr Analysis::predictTrace(CauseSet fixes) const
{
    return replayTrace(m_state->recording, fixes);
}

Explanation explain(TracePtr trace, const std::stop_token& stop)
{
    const Recording recording = takeApart(std::move(trace), stop);
    return explainRecording(recording, criticalPathOf(recording), stop);
}

} // namespace streamscope
