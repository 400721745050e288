#include "explain/call_context.h"

namespace streamscope {

namespace {

bool copiesValueOut(const Recording& recording, CommandIndex index)
{
    if (index == noIndex || recording.program.commands[index].workCount != 1)
        return false;
    const SpanDetail& detail = recording.detailOf(recording.program.commands[index].firstWork);
    return detail.direction == CopyDirection::DeviceToHost && detail.bytes > Bytes{} &&
           detail.bytes <= Bytes{16};
}

/// Thrust leaves no range in most programs, but its calls come straight after its kernels.
std::string algorithmAround(const Recording& recording, CommandIndex index)
{
    const CallRole role = recording.calls[index].role;
    const bool isThrusts =
        role == CallRole::StreamSync || (role == CallRole::CopyAsync && copiesValueOut(recording, index));
    return isThrusts ? recording.thrustAlgorithmBefore(index) : "";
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
    context.readsValue = copiesValueOut(recording, index) ||
                         (isSynchronize(call.role) && copiesValueOut(recording, call.previous));
    if (library != around.end())
        context.operation = trace.name(*library);
    else if (std::string algorithm = algorithmAround(recording, index); !algorithm.empty())
        context.operation = std::move(algorithm);
    else if (!around.empty() && trace.time(around.back()).length() < recording.wall.length() / 2)
        context.operation = trace.name(around.back());

    return context;
}

} // namespace streamscope
