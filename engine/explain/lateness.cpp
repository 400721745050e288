#include "base/quantities.h"
#include "explain/findings.h"
#include "trace/labels.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// How many calls to look back through. It keeps the answer instant on any trace.
constexpr int reach = 10'000;
/// Less than this is the time that any launch takes.
constexpr Duration noticeable = 20us;

/// The stretch of host time that did most to delay a call.
struct HostDelay {
    Duration length{};
    CommandIndex command = noIndex;
    bool isGap = false;   ///< The time before the command, not the command itself.
    Duration launching{}; ///< Summed over the calls and gaps that have no cause.
    std::size_t calls = 0;
};

HostDelay longestDelay(const Recording& recording, CommandIndex last, Time since)
{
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
    for (int steps = 0; index != noIndex && steps < reach && recording.calls[index].time.end > since;
         ++steps) {
        const RecordedCall& call = recording.calls[index];
        const HostCommand& command = recording.program.commands[index];
        const Duration gap =
            std::min(std::max(command.gap, command.handOff), std::max(call.time.start - since, 0ns));
        const Duration inside =
            index == last ? command.cost : call.time.end - std::max(call.time.start, since);
        if (call.cause)
            consider(inside, index, false);
        else
            delay.launching += inside;
        if (call.followsOwnCode)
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

Lateness lateLaunch(const Recording& recording, WorkIndex index)
{
    const Trace& trace = *recording.trace;
    const RecordedWork& work = recording.work[index];
    const RecordedCall& own = recording.calls[work.command];
    if (own.span == SpanId::None)
        return {.sentence = "The trace lacks the call that issued it."};
    const Time since =
        work.previous == noIndex ? recording.wall.start : recording.work[work.previous].time.end;
    const Duration late = std::max(work.ready - since, 0ns);
    if (late < noticeable && work.cause != Cause::LaunchBound)
        return {
            .sentence = "It started as soon as it was launched.", .heldBy = own.span, .cause = work.cause};

    Lateness answer{
        .sentence = fmt::format("Issued {} late: ", formatDuration(late)), .heldBy = own.span, .delay = late};
    const HostDelay delay = longestDelay(recording, work.command, since);
    if (delay.command == noIndex) {
        answer.cause = work.cause;
        answer.sentence += delay.calls == 0
                               ? "its stream ran dry while the host was launching it."
                               : fmt::format("the host was making {}.", counted(delay.calls, "other call"));
        return answer;
    }
    const RecordedCall& call = recording.calls[delay.command];
    const bool sameThread = trace.laneId(call.span) == trace.laneId(own.span);
    const std::string who = sameThread ? "the host"
                                       : fmt::format("its thread seems to have waited for {}, which",
                                                     laneLabel(trace.lane(call.span)));
    if (delay.isGap) {
        const SpanId named =
            recording.namedTimeIn(delay.command, {call.time.start - delay.length, call.time.start});
        const bool isNamed = named != SpanId::None && trace.time(named).length() < recording.wall.length();
        answer.cause = Cause::HostBusy;
        answer.heldBy = isNamed ? named : call.span;
        answer.sentence +=
            fmt::format("{} was in its own code{} for {}.", who,
                        isNamed ? fmt::format(" ({})", trace.name(named)) : "", formatDuration(delay.length));
        return answer;
    }
    answer.cause = call.blame;
    answer.heldBy = call.span;
    answer.sentence += fmt::format("{} was in {}", who, trace.name(call.span));
    if (const WorkIndex awaited = recording.longestAwaitedBy(delay.command);
        awaited != noIndex && awaited != index) {
        answer.behind = recording.work[awaited].span;
        answer.sentence += fmt::format(", waiting for {}", workLabel(recording, awaited));
    }
    answer.sentence += '.';
    return answer;
}

std::string reasonFor(const Recording& recording, WorkIndex index)
{
    const RecordedWork& work = recording.work[index];
    const std::string holder = workLabel(recording, work.heldBy);
    if (recording.program.work[work.heldBy].kind == SpanKind::Callback && work.link == LinkKind::Server)
        return fmt::format("the driver's one callback thread was running {}", holder);
    if (work.link == LinkKind::Fence ||
        (work.link == LinkKind::Unrecorded && work.cause == Cause::DefaultStream))
        return fmt::format("the legacy default stream put it after {}", holder);
    if (work.link == LinkKind::Event || work.cause == Cause::EventWait)
        return fmt::format("cudaStreamWaitEvent made it wait for {}", holder);
    if (work.cause == Cause::LazyLoading)
        return fmt::format("its code had to be loaded, and that waited for {}", holder);
    if (work.cause == Cause::GpuFull)
        return fmt::format("{} left no room on the SMs", holder);
    if (work.cause == Cause::CopyEngine)
        return fmt::format("the copy engine was busy with {}", holder);
    switch (work.link) {
    case LinkKind::Queue:
        return fmt::format("it shares a hardware queue with {}, which was ahead and not ready", holder);
    case LinkKind::Unrecorded:
        return fmt::format("it started as {} ended, by a dependency that the trace does not record", holder);
    default: break;
    }
    if (work.cause == Cause::DefaultStream)
        return fmt::format("another thread's {} was ahead of it", holder);
    return fmt::format(
        "{} was ahead of it in its stream",
        spanLabel(recording.trace->catalog(), recording.trace->detailId(recording.work[work.heldBy].span)));
}

Lateness lateWork(const Recording& recording, WorkIndex index)
{
    const RecordedWork& work = recording.work[index];
    const RecordedCall& call = recording.calls[work.command];
    const Duration hidden = recording.program.work[index].delay;
    if (work.cause == Cause::HostCallback && work.inferred) {
        return {
            fmt::format(
                "Started {} late: probably a host callback, which the trace does not time, held its stream.",
                formatDuration(hidden)),
            SpanId::None, SpanId::None, work.cause, hidden};
    }
    if (work.heldBy == noIndex && work.cause == Cause::LazyLoading)
        return {
            fmt::format("Started {} after its launch: its code had to be loaded.", formatDuration(hidden)),
            call.span, SpanId::None, work.cause, hidden};

    Lateness answer;
    if (work.heldBy == noIndex) {
        answer = lateLaunch(recording, index);
    } else {
        const Time issued = call.time.start + recording.program.commands[work.command].cost;
        const bool inTurn = work.link == LinkKind::Stream || work.waited == 0ns;
        answer = {.heldBy = recording.work[work.heldBy].span, .cause = work.cause};
        answer.delay = inTurn ? std::max(work.time.start - issued, 0ns) : work.waited;
        answer.sentence = fmt::format(
            "Started {} {}: {}{}.", formatDuration(answer.delay), inTurn ? "after its launch" : "late",
            work.inferred && work.cause ? "probably " : "", reasonFor(recording, index));
    }
    const Duration further = work.time.start - work.ready;
    if (further > 5 * noticeable && call.span != SpanId::None &&
        recording.program.work[index].kind != SpanKind::Callback) {
        answer.sentence +=
            fmt::format(" It then waited {} {}.", formatDuration(further),
                        recording.isPageableCopy(index) ? "while the driver staged pageable memory"
                                                        : "for something that the trace does not show");
    }
    const Duration crowded = work.time.length() - recording.program.work[index].duration;
    if (crowded > std::max(noticeable, work.time.length() / 10))
        answer.sentence +=
            fmt::format(" With the {} to itself it would have taken about {} less.",
                        recording.program.work[index].fillsBus ? "bus" : "SMs", formatDuration(crowded));
    return answer;
}

Lateness explainCall(const Recording& recording, CommandIndex index)
{
    const RecordedCall& call = recording.calls[index];
    const Duration length = call.time.length();
    if (const WorkIndex awaited = recording.longestAwaitedBy(index); awaited != noIndex) {
        const bool isOwn = recording.work[awaited].command == index;
        const std::string why =
            call.cause == Cause::LaunchQueueFull  ? "the launch queue was full until the end of"
            : call.cause == Cause::PageableCopy   ? "the host's memory is pageable, so it waited for"
            : call.cause == Cause::LaunchBlocking ? "CUDA_LAUNCH_BLOCKING made it wait for"
                                                  : "it waited for";
        return {fmt::format("Blocked for {}: {} {}{}.", formatDuration(length), why, isOwn ? "its own " : "",
                            workLabel(recording, awaited)),
                recording.work[awaited].span, SpanId::None, call.cause, length};
    }
    if (!call.cause || call.waited == 0ns)
        return {};
    const std::string_view why = call.cause == Cause::PoolRelease ? "the pool had to map memory again"
                                 : call.cause == Cause::LazyLoading
                                     ? "the driver loaded a kernel's code"
                                     : "that is the call's own cost, not a wait for the GPU";
    return {.sentence = fmt::format("Took {}: {}.", formatDuration(length), why),
            .cause = call.cause,
            .delay = length};
}

} // namespace

std::string workLabel(const Recording& recording, WorkIndex index)
{
    const Trace& trace = *recording.trace;
    const SpanId span = recording.work[index].span;
    return fmt::format("{} ({})", spanLabel(trace.catalog(), trace.detailId(span)),
                       laneLabel(trace.catalog().lane(trace.streamOf(span))));
}

Lateness latenessOf(const Recording& recording, Node node)
{
    return node.isWork ? lateWork(recording, node.index) : explainCall(recording, node.index);
}

} // namespace streamscope
