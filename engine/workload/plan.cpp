#include "workload/plan.h"

#include <algorithm>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr int mostPoolThreads = 4;

std::optional<SyncScope> scopeAfterIteration(HostSync synchronize)
{
    switch (synchronize) {
    case HostSync::Stream: return SyncScope::Stream;
    case HostSync::Event: return SyncScope::Event;
    case HostSync::Device: return SyncScope::Device;
    default: return std::nullopt;
    }
}

std::vector<Step> iterationOf(const Workload& workload)
{
    std::vector<Step> steps;
    std::vector<StreamIndex> allocatingStreams;
    for (const Step& step : workload.steps) {
        if (step.when == Phase::Each && !launchesIterationsAsGraphs(workload.knobs.launch))
            steps.push_back(step);
        if (step.kind == StepKind::Allocate || step.kind == StepKind::Release)
            allocatingStreams = step.streams;
    }
    if (!workload.has(StepKind::Allocate))
        steps.insert(steps.begin(), {.kind = StepKind::Allocate, .streams = allocatingStreams});
    if (!workload.has(StepKind::Release))
        steps.push_back({.kind = StepKind::Release, .streams = allocatingStreams});
    if (const auto scope = scopeAfterIteration(workload.knobs.synchronize))
        steps.push_back({.kind = StepKind::Synchronize, .scope = *scope});
    return steps;
}

} // namespace

Plan::Plan(Workload workload)
    : m_workload(std::move(workload)),
      m_iteration(iterationOf(m_workload)),
      m_graphNodes(knobs().streams),
      m_roundEnd{.kind = StepKind::Synchronize, .scope = SyncScope::Device}
{
    if (!launchesIterationsAsGraphs(knobs().launch))
        return;
    for (const Step& step : m_workload.steps) {
        for (StreamIndex stream = 0; stream < knobs().streams; ++stream) {
            if (step.when == Phase::Each && step.appliesTo(stream))
                m_graphNodes[stream].insert(m_graphNodes[stream].end(), step.repeat, &step);
        }
    }
}

Plan::Cursor::Cursor(const Plan& plan, int thread) : m_plan(&plan)
{
    for (StreamIndex stream = 0; stream < plan.knobs().streams; ++stream) {
        if (plan.knobs().threadOf(stream) != thread)
            continue;
        m_streams.push_back(stream);
        if (plan.workload().loopsOn(stream))
            m_loopingStreams.push_back(stream);
    }
    queue(plan.workload().steps, Phase::Before, m_streams);
}

std::optional<Operation> Plan::Cursor::next()
{
    while (m_queue.empty() && !m_ended)
        queueNextTurn();
    if (m_queue.empty())
        return std::nullopt;
    const Operation operation = m_queue.front();
    if (operation.launchesGraph() || ++m_repeated == operation.step->repeat) {
        m_repeated = 0;
        m_queue.pop_front();
    }
    return operation;
}

void Plan::Cursor::queue(std::span<const Step> steps, Phase phase, std::span<const StreamIndex> streams)
{
    for (const Step& step : steps) {
        for (const StreamIndex stream : streams) {
            if (step.when == phase && step.appliesTo(stream))
                m_queue.push_back({&step, stream});
        }
    }
}

/// A turn is one iteration of one stream.
void Plan::Cursor::queueNextTurn()
{
    const Knobs& knobs = m_plan->knobs();
    const std::int64_t streamCount = std::ssize(m_loopingStreams);
    if (streamCount == 0 || (knobs.iterations && m_turn == *knobs.iterations * streamCount)) {
        queue(m_plan->workload().steps, Phase::After, m_streams);
        m_ended = true;
        return;
    }

    const std::int64_t turnsInARow =
        knobs.issueOrder == IssueOrder::StreamByStream ? knobs.iterations.value_or(endlessBatch) : 1;
    const std::size_t taken = knobs.issueOrder == IssueOrder::StepByStep ? m_loopingStreams.size() : 1;
    const auto streams = std::span{m_loopingStreams}.subspan(m_turn / turnsInARow % streamCount, taken);
    if (launchesIterationsAsGraphs(knobs.launch)) {
        for (const StreamIndex stream : streams)
            m_queue.push_back({.stream = stream});
    }
    queue(m_plan->iteration(), Phase::Each, streams);
    m_turn += static_cast<std::int64_t>(taken);
    if (knobs.synchronize == HostSync::Round && m_turn % (turnsInARow * streamCount) == 0)
        m_queue.push_back({&m_plan->m_roundEnd, m_loopingStreams.back()});
}

bool runsOutsideAllocation(const Workload& workload, StreamIndex stream, bool (*uses)(StepKind))
{
    const bool placed = workload.has(StepKind::Allocate) || workload.has(StepKind::Release);
    return std::ranges::any_of(workload.steps, [&](const Step& step) {
        return step.appliesTo(stream) && uses(step.kind) && (placed || step.when != Phase::Each);
    });
}

int callbackPoolSize(const Workload& workload)
{
    return workload.has(StepKind::Callback) ? std::min(workload.knobs.streams, mostPoolThreads) : 0;
}

Workload warmUpFor(const Workload& workload)
{
    Workload shortened = workload;
    shortened.knobs.iterations = std::min<std::int64_t>(workload.knobs.iterations.value_or(2), 2);
    for (Step& step : shortened.steps) {
        step.duration = std::min<Duration>(step.duration, 100us);
        step.repeat = std::min(step.repeat, 2);
        step.firstUse = false;
    }
    return shortened;
}

} // namespace streamscope
