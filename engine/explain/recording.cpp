#include "explain/recording.h"

#include "trace/labels.h"

#include <cmath>

namespace streamscope {

void Recording::follow(CommandIndex index, CommandIndex earlier)
{
    HostCommand& command = program.commands[index];
    if (earlier != noIndex && program.commands[earlier].thread != command.thread &&
        (command.follows == noIndex || command.follows < earlier))
        command.follows = earlier;
}

bool Recording::isPageableCopy(WorkIndex index) const
{
    const SpanDetail& detail = detailOf(index);
    return detail.kind == SpanKind::Copy &&
           (detail.source == MemoryKind::Pageable || detail.destination == MemoryKind::Pageable);
}

std::uint32_t Recording::busEngineFor(WorkIndex index) const
{
    // The program's first servers are each GPU's bus.
    switch (detailOf(index).direction) {
    case CopyDirection::HostToDevice: return 2 * program.gpuOf(index);
    case CopyDirection::DeviceToHost:
        return 2 * program.gpuOf(index) + (devices[program.gpuOf(index)].copyEngines == 1 ? 0 : 1);
    default: return noIndex;
    }
}

bool Recording::isCollective(WorkIndex index) const
{
    std::string_view name = trace->name(work[index].span);
    if (name.starts_with("void "))
        name.remove_prefix(5);
    return name.starts_with("nccl") && program.work[index].kind == SpanKind::Kernel;
}

bool Recording::handsDataOn(WorkIndex from, WorkIndex to) const
{
    const bool fromCopyIn = detailOf(from).direction == CopyDirection::HostToDevice;
    const bool toCopyOut = detailOf(to).direction == CopyDirection::DeviceToHost;
    return (fromCopyIn && program.work[to].kind == SpanKind::Kernel) ||
           (toCopyOut && program.work[from].kind == SpanKind::Kernel) || isCollective(from) ||
           isCollective(to);
}

Time Recording::launchOf(WorkIndex index) const
{
    const HostCommand& command = program.commands[work[index].command];
    const Interval call = calls[work[index].command].time;
    const bool wentOn = command.await != Await::Nothing || work[command.firstWork].time.start < call.end;
    return wentOn ? call.start : call.end;
}

std::string Recording::thrustAlgorithmBefore(CommandIndex index) const
{
    // An algorithm that returns a value synchronizes, copies, synchronizes again and frees.
    constexpr int reach = 5;
    for (int steps = 0;
         steps < reach && program.commands[index].gap < longGap && calls[index].previous != noIndex;
         ++steps) {
        index = calls[index].previous;
        const HostCommand& command = program.commands[index];
        if (command.workCount == 0 || program.work[command.lastWork()].kind != SpanKind::Kernel)
            continue;
        const std::string_view kernel = trace->name(work[command.lastWork()].span);
        const std::string name =
            contains(kernel, "thrust::") || contains(kernel, "cub::") ? shortKernelName(kernel) : "";
        return name.starts_with("thrust::") && framework == Framework::None ? name : "";
    }
    return {};
}

WorkIndex Recording::longestAwaitedBy(CommandIndex index) const
{
    constexpr int reach = 64;
    WorkIndex longest = calls[index].awaited;
    WorkIndex piece = longest;
    for (int steps = 0; piece != noIndex && work[piece].time.end > calls[index].time.start && steps < reach;
         ++steps) {
        // The margin keeps the last of several equal pieces.
        if (work[piece].time.length() > 2 * work[longest].time.length())
            longest = piece;
        piece = work[piece].heldBy;
    }
    return longest;
}

SpanId Recording::namedTimeIn(CommandIndex index, Interval time) const
{
    const LaneId lane = threadLanes[program.commands[index].thread];
    if (lane == LaneId::None)
        return SpanId::None;
    // Of the ranges that take up half, the shortest says the most.
    SpanId best = SpanId::None;
    const Time middle = time.start + time.length() / 2;
    for (const Row& row : trace->rows(lane)) {
        for (const SpanId id : trace->spansIn(row, {middle, middle})) {
            const Interval span = trace->time(id);
            const Duration shared = std::min(span.end, time.end) - std::max(span.start, time.start);
            if (trace->kind(id) != SpanKind::Call && shared >= time.length() / 2 &&
                (best == SpanId::None || span.length() < trace->time(best).length()))
                best = id;
        }
    }
    return best;
}

Framework frameworkOf(const Trace& trace)
{
    if (trace.info().profiler == Profiler::Xla)
        return Framework::Xla;
    const auto isPyTorchs = [](std::string_view name) {
        return name.starts_with("aten::") || contains(name, "at::native::") || contains(name, "at::cuda::");
    };
    return trace.info().profiler == Profiler::PyTorch ||
                   std::ranges::any_of(trace.catalog().strings(), isPyTorchs)
               ? Framework::PyTorch
               : Framework::None;
}

Duration quantileOf(std::vector<Duration>& samples, double share, Duration fallback)
{
    if (samples.empty())
        return fallback;
    const auto chosen = samples.begin() + std::lround(share * static_cast<double>(samples.size() - 1));
    std::ranges::nth_element(samples, chosen);
    return *chosen;
}

} // namespace streamscope
