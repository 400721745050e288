#include "causality/unrecorded.h"

#include "base/stopping.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// No call or pause is all the recorder's. The costs are means, from another moment, so one can exceed a
/// call.
constexpr double mostOfHostTime = 0.8;
/// An empty kernel is recorded as taking about twice its time.
constexpr double mostOfWork = 0.5;
/// From CUDA 12.6 a chain of kernels is launched in about this time, however long it is.
constexpr Duration quickGraphLaunch = 5us;

/// Takes `wanted` from `time`, or all that it can spare. Returns what is still wanted.
Duration take(Duration& time, Duration wanted, double mostShare = mostOfHostTime)
{
    const Duration taken = std::min(wanted, shareOf(std::max(time, 0ns), mostShare));
    time -= taken;
    return wanted - taken;
}

/// Recording each node can make a graph's launch a hundred times as long, so what is left over may be only
/// the error of that cost. It counts in full from the cost's own size, and not at all below half of it.
void shortenGraphLaunch(HostCommand& launch, Duration added)
{
    const Duration recorded = std::max(launch.cost, 0ns) + std::max(launch.tail, 0ns);
    const Duration left = recorded - added;
    const Duration least = std::min(shareOf(recorded, 1 - mostOfHostTime), quickGraphLaunch);
    const Duration kept = std::max(std::min(left, 2 * left - added), least);
    take(launch.tail, take(launch.cost, recorded - kept, 1), 1);
}

class Remover {
public:
    Remover(Program& program, const Graph& graph, const RecorderCosts& costs)
        : m_program(program),
          m_graph(graph),
          m_costs(costs),
          m_kinds(graph.trace->catalog().strings().size()),
          m_threads(program.threadCount)
    {
    }

    void shortenCall(CommandIndex index)
    {
        const CallNode& call = m_graph.calls[index];
        if (call.span == SpanId::None)
            return;
        HostCommand& command = m_program.commands[index];
        Thread& thread = m_threads[command.thread];
        const Kinds kinds = kindsOf(call.span);
        const bool isFirstLaunch = thread.unlaunched != noIndex;
        const Duration added = addedTo(index, kinds.call, thread);
        const Duration eachSide = std::min(m_costs[CostKind::Call], added) / 4;
        const Duration before = std::exchange(thread.owed, m_costs[kinds.site] + eachSide) + eachSide;
        take(command.handOff, before);
        take(command.gap, before);
        if (kinds.call == CostKind::GraphLaunch && !isFirstLaunch)
            shortenGraphLaunch(command, added - 2 * eachSide);
        else
            take(command.tail, take(command.cost, added - 2 * eachSide));
    }

    void shortenWork(WorkIndex index)
    {
        Work& work = m_program.work[index];
        const auto shorten = [&](CostKind kind) { take(work.duration, m_costs[kind], mostOfWork); };
        if (work.kind == SpanKind::Kernel)
            shorten(work.inGraph ? CostKind::GraphNode : CostKind::Kernel);
        else if (work.kind == SpanKind::Copy)
            shorten(CostKind::ReadBack);
    }

private:
    struct Kinds {
        CostKind call;
        CostKind site;
    };
    struct Thread {
        Duration owed{}; ///< By its last call, and spent after that had returned.
        /// A trace shows a graph's size only in its launch.
        CommandIndex unlaunched = noIndex;
        std::int64_t nodes = 0;
    };

    Kinds kindsOf(SpanId span)
    {
        std::optional<Kinds>& kinds = m_kinds[indexOf(m_graph.trace->detail(span).name)];
        if (!kinds) {
            std::string_view name = m_graph.trace->name(span);
            const CostKind call = costKindOf(name);
            name.remove_prefix(call == CostKind::CapturedCall ? capturedPrefix.size() : 0);
            kinds = {call, siteCostKindOf(callRoleOf(name))};
        }
        return *kinds;
    }

    Duration addedTo(CommandIndex index, CostKind kind, Thread& thread)
    {
        // Each cost is the difference of two noisy timings, and no call escapes that of the cheapest.
        if (!isForEachNode(kind))
            return std::max(m_costs[kind], m_costs[CostKind::Call]);
        if (kind == CostKind::Instantiation) {
            thread.unlaunched = index;
            return m_costs[CostKind::Call];
        }
        if (kind == CostKind::GraphLaunch) {
            thread.nodes = m_graph.command(index).workCount;
            if (const CommandIndex made = std::exchange(thread.unlaunched, noIndex); made != noIndex) {
                take(m_program.commands[made].tail, m_costs[CostKind::Instantiation] * thread.nodes);
                kind = CostKind::FirstGraphLaunch;
            }
        }
        return std::max(m_costs[kind] * thread.nodes, m_costs[CostKind::Call]);
    }

    Program& m_program;
    const Graph& m_graph;
    const RecorderCosts& m_costs;
    std::vector<std::optional<Kinds>> m_kinds; ///< For each name.
    std::vector<Thread> m_threads;
};

} // namespace

void takeOutRecorder(Program& program, const Graph& graph, const RecorderCosts& costs,
                     const std::stop_token& stop)
{
    Remover remover{program, graph, costs};
    for (const CommandIndex index : graph.callIndices()) {
        throwIfStopped(stop);
        remover.shortenCall(index);
    }
    for (const WorkIndex index : graph.workIndices())
        remover.shortenWork(index);
}

} // namespace streamscope
