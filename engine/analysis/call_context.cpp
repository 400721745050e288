#include "analysis/call_context.h"

#include "trace/labels.h"

namespace streamscope {

CallContext contextOf(const Recording& recording, CommandIndex index)
{
    const Trace& trace = *recording.trace;
    const RecordedCall& call = recording.calls[index];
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
    if (library != around.end())
        context.operation = trace.name(*library);
    else if (!around.empty() && trace.time(around.back()).length() < recording.wall.length() / 2)
        context.operation = trace.name(around.back());
    else if (isSynchronize(call.role) && call.awaited != noIndex &&
             call.previous == recording.work[call.awaited].command)
        context.operation = shortKernelName(trace.name(recording.work[call.awaited].span));
    if (library == around.end() && around.empty() && !context.operation.starts_with("thrust::"))
        context.operation.clear();
    return context;
}

} // namespace streamscope
