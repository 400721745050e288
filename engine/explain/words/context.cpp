#include "explain/words/context.h"

#include "trace/labels.h"
#include "trace/stacks.h"

#include <fmt/format.h>

namespace streamscope {

namespace {

bool copiesValueOut(const Graph& graph, CommandIndex index)
{
    if (index == noIndex || graph.program.commands[index].workCount != 1)
        return false;
    const SpanDetail& detail = graph.detailOf(graph.program.commands[index].firstWork);
    return detail.direction == CopyDirection::DeviceToHost && detail.bytes > Bytes{} &&
           detail.bytes <= tolerance::oneValue;
}

/// Thrust leaves no range in most programs, but its calls come straight after its kernels.
std::string algorithmAround(const Graph& graph, CommandIndex index)
{
    const CallRole role = graph.calls[index].role;
    const bool isThrusts =
        role == CallRole::StreamSync || (role == CallRole::CopyAsync && copiesValueOut(graph, index));
    return isThrusts ? thrustAlgorithmBefore(graph, index) : "";
}

} // namespace

std::string CallContext::placeOf(std::string_view call) const
{
    std::string text{call};
    if (!operation.empty())
        text += " in " + operation;
    if (!site.empty())
        text += (operation.empty() ? " in " : ", called from ") + site;
    return text;
}

CallContext contextOf(const Graph& graph, CommandIndex index)
{
    const Trace& trace = *graph.trace;
    const CallNode& call = graph.calls[index];
    if (call.span == SpanId::None)
        return {};
    const Interval time = trace.time(call.span);
    std::vector<SpanId> around;
    for (const Row& row : trace.rows(trace.laneId(call.span))) {
        for (const SpanId id : trace.spansIn(row, {time.start, time.start})) {
            if (trace.kind(id) == SpanKind::Range && trace.end(id) >= time.end)
                around.push_back(id);
        }
    }
    std::ranges::stable_sort(around, std::greater{}, [&](SpanId id) { return trace.time(id).length(); });
    // The outermost operator is the one that the user wrote.
    const auto library = std::ranges::find_if(around, [&](SpanId id) {
        return trace.name(id).starts_with("aten::") || trace.name(id).starts_with("thrust::");
    });
    CallContext context{.site = std::string{trace.catalog().string(trace.detail(call.span).site)}};
    context.native = stackOf(trace.catalog(), trace.detail(call.span)).native;
    context.readsValue =
        copiesValueOut(graph, index) || (isSynchronize(call.role) && copiesValueOut(graph, call.previous));
    if (library != around.end())
        context.operation = trace.name(*library);
    else if (std::string algorithm = algorithmAround(graph, index); !algorithm.empty())
        context.operation = std::move(algorithm);
    else if (!around.empty() && trace.time(around.back()).length() < graph.wall.length() / 2)
        context.operation = trace.name(around.back());

    return context;
}

std::string thrustAlgorithmBefore(const Graph& graph, CommandIndex index)
{
    // An algorithm that returns a value synchronizes, copies, synchronizes again and frees.
    constexpr int reach = 5;
    for (int steps = 0; steps < reach && graph.program.commands[index].gap < tolerance::slowCall &&
                        graph.calls[index].previous != noIndex;
         ++steps) {
        index = graph.calls[index].previous;
        const HostCommand& command = graph.program.commands[index];
        if (command.workCount == 0 || graph.program.work[command.lastWork()].kind != SpanKind::Kernel)
            continue;
        const std::string_view kernel = graph.trace->name(graph.work[command.lastWork()].span);
        const std::string name =
            contains(kernel, "thrust::") || contains(kernel, "cub::") ? shortKernelName(kernel) : "";
        return name.starts_with("thrust::") && graph.framework == Framework::None ? name : "";
    }
    return {};
}

WorkIndex longestAwaitedBy(const Graph& graph, CommandIndex index)
{
    constexpr int reach = 64;
    WorkIndex longest = graph.calls[index].edge.from;
    WorkIndex piece = longest;
    for (int steps = 0;
         piece != noIndex && graph.work[piece].time.end > graph.calls[index].time.start && steps < reach;
         ++steps) {
        // The margin keeps the last of several equal pieces.
        if (graph.work[piece].time.length() > 2 * graph.work[longest].time.length())
            longest = piece;
        piece = graph.work[piece].edge.from;
    }
    return longest;
}

SpanId namedTimeIn(const Graph& graph, CommandIndex index, Interval time)
{
    const LaneId lane = graph.threadLanes[graph.program.commands[index].thread];
    if (lane == LaneId::None)
        return SpanId::None;
    // Of the ranges that take up half, the shortest says the most.
    SpanId best = SpanId::None;
    const Time middle = time.start + time.length() / 2;
    for (const Row& row : graph.trace->rows(lane)) {
        for (const SpanId id : graph.trace->spansIn(row, {middle, middle})) {
            const Interval span = graph.trace->time(id);
            const Duration shared = std::min(span.end, time.end) - std::max(span.start, time.start);
            if (graph.trace->kind(id) != SpanKind::Call && shared >= time.length() / 2 &&
                (best == SpanId::None || span.length() < graph.trace->time(best).length()))
                best = id;
        }
    }
    return best != SpanId::None && graph.trace->time(best).length() < graph.wall.length() ? best
                                                                                          : SpanId::None;
}

std::string workLabel(const Graph& graph, WorkIndex index)
{
    const Trace& trace = *graph.trace;
    const SpanId span = graph.work[index].span;
    return fmt::format("{} ({})", spanLabel(trace.catalog(), trace.detailId(span)),
                       laneLabel(trace.catalog().lane(trace.streamOf(span))));
}

} // namespace streamscope
