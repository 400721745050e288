#include "explain/claims.h"

#include "base/stopping.h"

namespace streamscope {
namespace {

constexpr std::size_t mostEvidence = 100;

void keepLongest(std::vector<Wait>& waits)
{
    std::ranges::sort(waits, {}, [](const Wait& wait) { return std::pair{-wait.length, wait.node}; });
    waits.resize(std::min(waits.size(), mostEvidence));
}

} // namespace

void WaitTally::add(Wait wait)
{
    wait.length = std::max(wait.length, Duration{});
    if (wait.length > Duration{}) {
        ++count;
        weakest = std::max(weakest, wait.basis);
        addTime(wait.length);
    } else if (++hidden > mostEvidence) {
        return;
    }
    if (wait.node.index != noIndex && wait.length > shortestKept)
        longest.push_back(wait);
    if (longest.size() > 4 * mostEvidence) {
        keepLongest(longest);
        shortestKept = longest.back().length;
    }
}

void WaitTally::addTime(Duration time)
{
    // A million long waits side by side would overflow the sum.
    total += std::clamp(time, Duration{}, Duration::max() / 2 - total);
}

void WaitTally::close()
{
    keepLongest(longest);
    if (count > 0)
        std::erase_if(longest, [](const Wait& wait) { return wait.length == Duration{}; });
    else
        count = hidden;
}

Claims::Claims(const Graph& graph, const std::stop_token& stop)
    : m_graph(graph), m_calls(graph.calls.size()), m_work(graph.work.size())
{
    for (const CommandIndex index : graph.callIndices()) {
        throwIfStopped(stop);
        const CallNode& call = graph.calls[index];
        if (call.span != SpanId::None &&
            (call.edge.kind != Hold::None || call.loadsCode || call.time.length() >= tolerance::quickCall ||
             graph.command(index).action == Action::None))
            m_notableCalls.push_back(index);
    }
    for (const WorkIndex index : graph.workIndices()) {
        throwIfStopped(stop);
        const Edge<LinkKind>& edge = graph.work[index].edge;
        if (edge.kind == LinkKind::Stream ? graph.program.work[edge.from].kind == SpanKind::Callback
                                          : edge.kind != LinkKind::Launch)
            m_heldWork.push_back(index);
    }
}

void Claims::count(Cause cause, Wait wait)
{
    tallyOf(cause).add(wait);
    if (wait.node.isWork() && wait.length > Duration{}) {
        std::vector<Duration>& waits = m_workWaits[indexOf(cause)];
        waits.resize(m_graph.program.gpus.size());
        Duration& sum = waits[m_graph.program.gpuOf(wait.node.index)];
        sum += std::min(wait.length, Duration::max() / 2 - sum);
    }
}

void Claims::joinCalls(CauseSet causes)
{
    std::vector<std::vector<CommandIndex>> open(m_graph.program.threadCount);
    const auto finish = [this](std::vector<CommandIndex>& run) {
        if (run.size() > 1) {
            const CommandIndex longest = std::ranges::max(
                run, {}, [this](CommandIndex index) { return m_graph.calls[index].time.length(); });
            for (const CommandIndex index : run)
                blame(m_calls[longest].owner.value(), index, longest);
            m_joined.push_back(run);
        }
        run.clear();
    };
    for (const CommandIndex index : m_graph.callIndices()) {
        const HostCommand& command = m_graph.command(index);
        const std::optional<Cause> owner = m_calls[index].owner;
        const bool joins = owner && causes.contains(*owner) && command.await != Await::Nothing;
        std::vector<CommandIndex>& run = open[command.thread];
        // A read-back belongs to the wait before it. Any other work is what that wait held up.
        if (!run.empty() && (m_graph.ownCodeIn(command.gap) * 2 > command.gap ||
                             (command.workCount > 0 && !(joins && m_graph.readsBack(index)))))
            finish(run);
        if (joins)
            run.push_back(index);
    }
    std::ranges::for_each(open, finish);
}

} // namespace streamscope
