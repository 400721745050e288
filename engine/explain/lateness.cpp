#include "explain/attribution.h"
#include "trace/labels.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// How many calls to look back through. It keeps the answer instant on any trace.
constexpr int mostCallsBack = 10'000;

/// The stretch of host time that did most to delay a call.
struct HostDelay {
    Duration length{};
    CommandIndex command = noIndex;
    bool isGap = false;   ///< The time before the command, not the command itself.
    Duration launching{}; ///< Summed over the calls and gaps that have no cause.
    std::size_t calls = 0;
};

HostDelay longestDelay(const Claims& claims, CommandIndex last, Time since)
{
    const Graph& graph = claims.graph();
    HostDelay delay;
    Duration blamed{};
    const auto consider = [&](Duration length, CommandIndex index, bool isGap) {
        blamed += length;
        if (length > delay.length) {
            delay.length = length;
            delay.command = index;
            delay.isGap = isGap;
        }
    };
    CommandIndex index = last;
    for (int steps = 0; index != noIndex && steps < mostCallsBack && graph.calls[index].time.end > since;
         ++steps) {
        const CallNode& call = graph.calls[index];
        const HostCommand& command = graph.program.commands[index];
        const Pause pause = graph.pauseBefore(index);
        const Duration gap = std::min(pause.time.length(), std::max(call.time.start - since, 0ns));
        const Duration inside =
            index == last ? command.cost : call.time.end - std::max(call.time.start, since);
        if (claims.ownerOfCall(index))
            consider(inside, index, false);
        else
            delay.launching += inside;
        if (pause.isMostlyOwnCode())
            consider(gap, index, true);
        else
            delay.launching += gap;
        delay.calls += index == last ? 0 : 1;
        index = command.handedBy != noIndex ? command.handedBy : call.previous;
    }
    if (blamed < delay.launching)
        delay.command = noIndex;
    return delay;
}

Lateness lateLaunch(const Claims& claims, WorkIndex index)
{
    const Graph& graph = claims.graph();
    const Trace& trace = *graph.trace;
    const WorkNode& work = graph.work[index];
    const CallNode& own = graph.calls[work.call];
    if (own.span == SpanId::None)
        return {.sentence = "The trace lacks the call that issued it."};
    const Time since = work.previous == noIndex ? graph.wall.start : graph.work[work.previous].time.end;
    const Duration late = std::max(work.ready - since, 0ns);
    if (late < tolerance::noticeable && claims.ownerOfWork(index) != Cause::LaunchBound)
        return {.sentence = "It started as soon as it was launched.",
                .heldBy = own.span,
                .cause = claims.ownerOfWork(index)};

    Lateness answer{
        .sentence = fmt::format("Issued {} late: ", formatDuration(late)), .heldBy = own.span, .delay = late};
    const HostDelay delay = longestDelay(claims, work.call, since);
    if (delay.command == noIndex) {
        answer.cause = claims.ownerOfWork(index);
        answer.sentence += delay.calls == 0
                               ? "its stream ran dry while the host was launching it."
                               : fmt::format("the host was making {}.", counted(delay.calls, "other call"));
        return answer;
    }
    const CallNode& call = graph.calls[delay.command];
    const bool sameThread = trace.laneId(call.span) == trace.laneId(own.span);
    const std::string who = sameThread ? "the host"
                                       : fmt::format("its thread seems to have waited for {}, which",
                                                     laneLabel(trace.lane(call.span)));
    if (delay.isGap) {
        const SpanId named =
            namedTimeIn(graph, delay.command, {call.time.start - delay.length, call.time.start});
        const bool isNamed = named != SpanId::None;
        answer.cause = Cause::HostBusy;
        answer.heldBy = isNamed ? named : call.span;
        answer.sentence +=
            fmt::format("{} was in its own code{} for {}.", who,
                        isNamed ? fmt::format(" ({})", trace.name(named)) : "", formatDuration(delay.length));
        return answer;
    }
    answer.cause = claims.blameOf(delay.command);
    answer.heldBy = call.span;
    answer.sentence += fmt::format("{} was in {}", who, trace.name(call.span));
    if (const WorkIndex awaited = longestAwaitedBy(graph, delay.command);
        awaited != noIndex && awaited != index) {
        answer.behind = graph.work[awaited].span;
        answer.sentence += fmt::format(", waiting for {}", workLabel(graph, awaited));
    }
    answer.sentence += '.';
    return answer;
}

std::string reasonFor(const Graph& graph, WorkIndex index)
{
    const WorkNode& work = graph.work[index];
    const std::string holder = workLabel(graph, work.edge.from);
    switch (work.edge.kind) {
    case LinkKind::Fence: return fmt::format("the legacy default stream put it after {}", holder);
    case LinkKind::Event: return fmt::format("cudaStreamWaitEvent made it wait for {}", holder);
    case LinkKind::Loading: return fmt::format("its code had to be loaded, and that waited for {}", holder);
    case LinkKind::Room: return fmt::format("{} left no room on the SMs", holder);
    case LinkKind::Server:
        return graph.program.work[index].kind == SpanKind::Callback
                   ? fmt::format("the driver's one callback thread was running {}", holder)
                   : fmt::format("the copy engine was busy with {}", holder);
    case LinkKind::Queue:
        return fmt::format("it shares a hardware queue with {}, which was ahead and not ready", holder);
    case LinkKind::Unrecorded:
        return fmt::format("it started as {} ended, by a dependency that the trace does not record", holder);
    default: break;
    }
    if (graph.command(work.call).thread != graph.command(graph.work[work.edge.from].call).thread &&
        graph.calls[work.call].span != SpanId::None &&
        graph.calls[graph.work[work.edge.from].call].span != SpanId::None)
        return fmt::format("another thread's {} was ahead of it", holder);
    return fmt::format(
        "{} was ahead of it in its stream",
        spanLabel(graph.trace->catalog(), graph.trace->detailId(graph.work[work.edge.from].span)));
}

void addWaitForRanks(Lateness& answer, const Graph& graph, const TransferNode& node)
{
    const Job& job = *graph.ranks->job;
    const Transfer& transfer = job[node.transfer];
    if (transfer.collective == noIndex)
        return;
    const TransferRef last = job.collectives[transfer.collective].last;
    if (transfer.waiting() < tolerance::noticeable) {
        answer.sentence += last == node.transfer ? " Its rank was the last to arrive." : "";
        return;
    }
    answer.sentence += fmt::format(" It then waited {} for rank {}, and moved data for {}.",
                                   formatDuration(transfer.waiting()), indexOf(job.members[last.member].rank),
                                   formatDuration(transfer.moving()));
    if (transfer.waiting() > answer.delay)
        answer = {.sentence = answer.sentence, .heldBy = job[last].span, .delay = transfer.waiting()};
}

Lateness lateWork(const Claims& claims, WorkIndex index)
{
    const Graph& graph = claims.graph();
    const WorkNode& work = graph.work[index];
    const CallNode& call = graph.calls[work.call];
    const Duration hidden = graph.program.work[index].delay;
    if (work.edge.kind == LinkKind::UntimedCallback) {
        return {
            fmt::format(
                "Started {} late: probably a host callback, which the trace does not time, held its stream.",
                formatDuration(hidden)),
            SpanId::None, SpanId::None, claims.ownerOfWork(index), hidden};
    }
    if (work.edge.from == noIndex && work.edge.kind == LinkKind::Loading)
        return {
            fmt::format("Started {} after its launch: its code had to be loaded.", formatDuration(hidden)),
            call.span, SpanId::None, claims.ownerOfWork(index), hidden};

    Lateness answer;
    if (work.edge.from == noIndex) {
        answer = lateLaunch(claims, index);
    } else {
        const Time issued = call.time.start + graph.program.commands[work.call].cost;
        const bool inTurn = work.edge.kind == LinkKind::Stream || graph.delayOf(index) == 0ns;
        answer = {.heldBy = graph.work[work.edge.from].span, .cause = claims.ownerOfWork(index)};
        answer.delay = inTurn ? std::max(work.time.start - issued, 0ns) : graph.delayOf(index);
        answer.sentence = fmt::format(
            "Started {} {}: {}{}.", formatDuration(answer.delay), inTurn ? "after its launch" : "late",
            work.edge.basis == Basis::Inferred && claims.ownerOfWork(index) ? "probably " : "",
            reasonFor(graph, index));
    }
    const Duration further = work.time.start - work.ready;
    if (further > 5 * tolerance::noticeable && call.span != SpanId::None &&
        graph.program.work[index].kind != SpanKind::Callback) {
        answer.sentence +=
            fmt::format(" It then waited {} {}.", formatDuration(further),
                        graph.isPageableCopy(index) ? "while the driver staged pageable memory"
                                                    : "for something that the trace does not show");
    }
    const Duration crowded = work.time.length() - graph.program.work[index].duration;
    if (const TransferNode* transfer = graph.transferOf(index))
        addWaitForRanks(answer, graph, *transfer);
    else if (crowded > std::max(tolerance::noticeable, work.time.length() / 10))
        answer.sentence +=
            fmt::format(" With the {} to itself it would have taken about {} less.",
                        graph.program.work[index].fillsBus ? "bus" : "SMs", formatDuration(crowded));
    return answer;
}

Lateness explainCall(const Attribution& attribution, CommandIndex index)
{
    const Graph& graph = attribution.graph();
    const std::optional<Cause> cause = attribution.causeOfCall(index);
    const CallNode& call = graph.calls[index];
    const Duration length = call.time.length();
    if (const WorkIndex awaited = longestAwaitedBy(graph, index); awaited != noIndex) {
        const bool isOwn = graph.work[awaited].call == index;
        const std::string why =
            call.edge.kind == Hold::FullQueue      ? "the launch queue was full until the end of"
            : call.edge.kind != Hold::OwnWork      ? "it waited for"
            : graph.isPageableCopy(call.edge.from) ? "the host's memory is pageable, so it waited for"
            : graph.launchesBlock && call.role != CallRole::Copy ? "CUDA_LAUNCH_BLOCKING made it wait for"
                                                                 : "it waited for";
        return {fmt::format("{} {}: {} {}{}.", graph.trace->isBlocked(call.span) ? "Blocked for" : "Took",
                            formatDuration(length), why, isOwn ? "its own " : "", workLabel(graph, awaited)),
                graph.work[awaited].span, SpanId::None, cause, length};
    }
    if (!cause)
        return {};
    const std::string_view why = cause == Cause::PoolRelease ? "the pool had to map memory again"
                                 : cause == Cause::LazyLoading
                                     ? "the driver loaded a kernel's code"
                                     : "that is the call's own cost, not a wait for the GPU";
    return {.sentence = fmt::format("Took {}: {}.", formatDuration(length), why),
            .cause = cause,
            .delay = length};
}

} // namespace

Lateness latenessOf(const Attribution& attribution, Node node)
{
    return node.isWork() ? lateWork(attribution.claims(), node.index) : explainCall(attribution, node.index);
}

} // namespace streamscope
