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

Claims::Claims(const Graph& graph, const std::stop_token& stop)
    : m_graph(graph), m_calls(graph.calls.size()), m_work(graph.work.size())
{
    m_shortestKept.fill(Duration::min());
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
    WaitTally& tally = m_tallies[indexOf(cause)];
    wait.length = std::max(wait.length, Duration{});
    if (wait.length > Duration{}) {
        ++tally.count;
        tally.weakest = std::max(tally.weakest, wait.basis);
        addTime(cause, wait.length);
    } else if (++tally.hidden > mostEvidence) {
        return;
    }
    if (wait.node.index != noIndex && wait.length > m_shortestKept[indexOf(cause)])
        tally.longest.push_back(wait);
    if (tally.longest.size() > 4 * mostEvidence) {
        keepLongest(tally.longest);
        m_shortestKept[indexOf(cause)] = tally.longest.back().length;
    }
}

void Claims::addTime(Cause cause, Duration time)
{
    // A million long waits side by side would overflow the sum.
    Duration& total = m_tallies[indexOf(cause)].total;
    total += std::clamp(time, Duration{}, Duration::max() / 2 - total);
}

void Claims::joinCalls(CauseSet causes)
{
    std::vector<std::vector<CommandIndex>> open(m_graph.program.threadCount);
    const auto finish = [this](std::vector<CommandIndex>& run) {
        if (run.size() > 1) {
            const CommandIndex longest = std::ranges::max(
                run, {}, [this](CommandIndex index) { return m_graph.calls[index].time.length(); });
            for (const CommandIndex index : run)
                m_calls[index].blame = m_calls[longest].owner;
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

void Claims::close()
{
    for (WaitTally& tally : m_tallies) {
        keepLongest(tally.longest);
        if (tally.count > 0)
            std::erase_if(tally.longest, [](const Wait& wait) { return wait.length == Duration{}; });
        else
            tally.count = tally.hidden;
    }
}

} // namespace streamscope
