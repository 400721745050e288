#pragma once

#include "schedule/program.h"
#include "steps/budget.h"
#include "steps/rank_times.h"
#include "steps/steps.h"
#include "trace/tolerances.h"
#include "trace/trace.h"

#include <map>
#include <ranges>
#include <stop_token>
#include <utility>

// Why each thing in a trace happened when it did. The nodes are calls, the pauses before them, and work. Each
// has one edge, from the last thing that it waited for. It knows mechanisms, and nothing of causes or fixes.
namespace streamscope {

/// How an edge is known, the surest first.
enum class Basis : std::uint8_t {
    Guaranteed, ///< By CUDA's ordering rules.
    Recorded,   ///< The trace holds the mechanism: a queue's number, a kernel's size, the driver's word.
    Inferred,   ///< From timing alone.
};

/// From the work that held a node up. That may be any work in the graph, of any stream or process.
template <typename Kind>
struct Edge {
    WorkIndex from = noIndex;
    Kind kind{};
    Basis basis = Basis::Guaranteed;
};

/// Why a call did not return sooner.
enum class Hold : std::uint8_t {
    None,
    Rule,      ///< A synchronize or a free, with no `from` if all had ended already.
    OwnWork,   ///< A blocking copy or launch.
    FullQueue, ///< Too many launches were unfinished.
    Timing,    ///< It returned just as work ended.
    ReadBack,  ///< It did return, but its thread then waited outside CUDA for another to fetch the result.
};

struct WorkNode {
    Interval time; ///< On the host's clock, and never before its stream's previous work has ended.
    Time ready;    ///< When what it last waited for happened.
    SpanId span = SpanId::None;
    CommandIndex call = noIndex;
    WorkIndex previous = noIndex; ///< In its stream.
    CommandIndex via = noIndex;   ///< The call that made the edge, if that is an event's.
    Edge<LinkKind> edge;          ///< Without `from` where its own launch came last.
};

struct CallNode {
    Interval time;
    SpanId span = SpanId::None;      ///< None for the stand-in that issues work whose call is missing.
    CommandIndex previous = noIndex; ///< On its thread.
    Edge<Hold> edge;
    CallRole role = CallRole::Other;
    bool loadsCode = false;       ///< The driver loaded code in it or just before it.
    bool followsProfiler = false; ///< The pause before it is the profiler's own work.
};

/// The host's time before a call. Its edge is always inferred, since a trace shows no mutexes or queues.
struct Pause {
    Interval time;                   ///< From its thread's last call, or from the call that it waited for.
    CommandIndex handedBy = noIndex; ///< Another thread's call that it waited for.
    Duration ownCode{}; ///< The part that is not the way to the next launch: see tolerance::dispatch.

    bool isMostlyOwnCode() const { return ownCode * 2 > time.length(); }
};

enum class NodeKind : std::uint8_t { Call, Pause, Work };

/// A pause goes by the index of the call that follows it.
struct Node {
    NodeKind kind = NodeKind::Call;
    std::uint32_t index = noIndex;

    bool isWork() const { return kind == NodeKind::Work; }
    friend auto operator<=>(const Node&, const Node&) = default;
};

/// A stream that was made to wait for an event, whether or not that held it up.
struct EventOrder {
    WorkIndex from = noIndex;
    WorkIndex to = noIndex;
    CommandIndex via = noIndex; ///< None where the trace does not name the event, and `from` is a guess.
};

/// A stretch in which a ready kernel had no room, or less than it could use.
struct RoomWait {
    WorkIndex work = noIndex;
    WorkIndex filler = noIndex;
    Interval time;
};

/// A communication kernel.
struct TransferNode {
    WorkIndex work = noIndex;
    TransferRef transfer;
    Time released;            ///< When it had waited for the other ranks.
    WorkIndex last = noIndex; ///< The other rank's kernel that it waited for, if the graph has that.
};

/// What the trace's ordinary calls take, for pricing the calls that a fix puts in.
struct TypicalCosts {
    Duration launch{};
    Duration wakeUp{}; ///< From the awaited work's end to the call's return.
    Duration gap{};
    Duration operatorDispatch{}; ///< From one operator of a framework to the next one's first call.
    double pinnedBytesPerSecond = 0;
    bool isPinnedSpeedMeasured = false; ///< Otherwise it is the usual one for the GPU's generation.
};

/// What made the program's CUDA calls for it.
enum class Framework : std::uint8_t { None, PyTorch, Xla };

/// Calls are in the order in which they acted, and work in order of issue. Everything outside this folder
/// gets it as a constant.
struct Graph {
    TracePtr trace;
    StepsPtr steps; ///< With these, the graph is of the steady steps alone.
    Interval wall;
    /// The same calls and work as durations alone, for the scheduler to replay.
    Program program;
    std::vector<CallNode> calls;
    std::vector<WorkNode> work;
    std::vector<EventOrder> eventOrders;
    std::vector<RoomWait> roomWaits;
    /// For each callback, when it could have run but for the callback thread.
    std::map<WorkIndex, Time> callbacksReady;
    RankTimesPtr ranks;                  ///< Null without communication kernels.
    std::vector<TransferNode> transfers; ///< In order of work.
    std::vector<ProcessId> leftOut;      ///< In order: the ranks of a large job that are not in the graph.
    std::vector<std::uint32_t> members; ///< For each of the program's GPUs, its place in the job, or noIndex.

    std::vector<LaneId> streamLanes;
    std::vector<LaneId> threadLanes; ///< None for a thread of stand-ins.
    std::vector<ProcessId> threadProcesses;
    /// For each thread, its process's last call that issues work. A wait after that holds nothing up, unless
    /// another step follows.
    std::vector<CommandIndex> lastIssues;
    std::vector<DeviceInfo> devices; ///< For each of the program's GPUs.
    std::vector<BudgetPart> parts;   ///< For each of the trace's details.
    std::vector<bool> firstUses;     ///< For each piece of work, whether its kernel had not run before.

    bool endsWithWork = true; ///< The wall time ends with the last work, whatever the host does after it.
    /// From that end to the end of the wall time. In steps, from their last call to where the next step
    /// begins.
    Duration closing{};
    Duration idle{}; ///< As idleTimeOf() has it.
    TypicalCosts typical;
    Framework framework = Framework::None;
    bool launchesBlock = false;
    int connections = defaultConnections; ///< CUDA_DEVICE_MAX_CONNECTIONS.
    std::size_t unnamedEventWaits = 0;
    std::vector<std::string> warnings;

    auto callIndices() const
    {
        return std::views::iota(CommandIndex{0}, static_cast<CommandIndex>(calls.size()));
    }
    auto workIndices() const { return std::views::iota(WorkIndex{0}, static_cast<WorkIndex>(work.size())); }
    const HostCommand& command(CommandIndex index) const { return program.commands[index]; }
    SpanId spanOf(Node node) const { return node.isWork() ? work[node.index].span : calls[node.index].span; }
    const SpanDetail& detailOf(WorkIndex index) const { return trace->detail(work[index].span); }
    ProcessId processOf(CommandIndex index) const { return threadProcesses[command(index).thread]; }
    StreamFlavour flavourOf(WorkIndex index) const
    {
        return program.streams[program.work[index].stream].flavour;
    }

    /// Whether a call is in the trace, and its process had more work to issue.
    bool canHoldUpWork(CommandIndex index) const
    {
        const CommandIndex last = lastIssues[command(index).thread];
        return calls[index].span != SpanId::None && last != noIndex && (index <= last || steps);
    }
    Pause pauseBefore(CommandIndex index) const;
    /// As Pause::ownCode.
    Duration ownCodeIn(Duration pause) const;
    /// When work's call let it go, or as early as it can have if the call went on for longer.
    Time launchOf(WorkIndex index) const;
    /// How much later work started than its launch and its own stream would have it.
    Duration delayOf(WorkIndex index) const;
    /// Of a copy's call, the time before the copy began that staging cannot explain, as when it starts CUDA.
    Duration unexplainedLead(CommandIndex index) const;
    /// Whether a call is slow because it makes its process's context, as the first that needs one does.
    bool startsCuda(CommandIndex index) const;

    /// Whether a call issues a copy to the host.
    bool readsBack(CommandIndex index) const
    {
        return command(index).workCount > 0 &&
               detailOf(command(index).firstWork).direction == CopyDirection::DeviceToHost;
    }
    bool isPageableCopy(WorkIndex index) const;
    /// The engine for a copy between host and device. None for other work.
    std::uint32_t busEngineFor(WorkIndex index) const;
    /// Whether a kernel moves data between ranks, and so spends most of its time waiting for them.
    bool isCollective(SpanId span) const
    {
        return parts[indexOf(trace->detailId(span))] == BudgetPart::Communication;
    }
    bool isCollective(WorkIndex index) const { return isCollective(work[index].span); }
    /// Null for any other work.
    const TransferNode* transferOf(WorkIndex index) const;
    /// Whether `to` all but surely reads what `from` wrote: copy in, then compute, then copy or send out.
    bool handsDataOn(WorkIndex from, WorkIndex to) const;
};

/// Linear in the trace, but for sorting. Throws Cancelled if asked to stop.
std::unique_ptr<const Graph> buildGraph(TracePtr trace, StepsPtr steps, const std::stop_token& stop = {});

/// The calls and work that decided the wall time, earliest first.
std::vector<Node> criticalPathOf(const Graph& graph);

/// The time within `wall` in which no GPU had work, without the gaps that are only a launch's latency. `busy`
/// is in order of start.
template <typename Intervals>
Duration idleTimeOf(Intervals&& busy, Interval wall)
{
    Duration idle{};
    Time free = wall.start;
    const auto resume = [&](Interval time) {
        const Duration gap = std::min(time.start, wall.end) - free;
        idle += gap >= tolerance::noticeable ? gap : Duration{};
        free = std::max(free, time.end);
    };
    std::ranges::for_each(busy, resume);
    resume({wall.end, wall.end});
    return idle;
}

} // namespace streamscope
