#include "support/trace_sketch.h"

namespace streamscope::test {

SpanId TraceSketch::add(LaneId lane, Interval time, std::string_view name, SpanDetail detail,
                        Correlation correlation, Certainty certainty)
{
    const auto id = static_cast<SpanId>(builder.spanCount());
    detail.name = builder.catalog().intern(name);
    builder.add(Span{time, lane, builder.catalog().intern(detail), correlation, certainty});
    return id;
}

SpanId TraceSketch::kernel(int streamNumber, Interval time, std::string_view name)
{
    return add(stream(streamNumber), time, name, {.kind = SpanKind::Kernel});
}

SpanId TraceSketch::call(std::string_view name, Interval time)
{
    return add(thread(1), time, name, {.kind = SpanKind::Call}, nextCorrelation());
}

SpanId TraceSketch::range(std::string_view name, Interval time)
{
    return add(thread(1), time, name, {.kind = SpanKind::Range});
}

SpanId TraceSketch::launch(Interval callTime, int streamNumber, Interval workTime, SpanKind kind,
                           std::string_view name)
{
    constexpr auto calls = nameList("cudaLaunchKernel", "cudaMemcpyAsync", "cudaMemsetAsync");
    const Correlation correlation = nextCorrelation();
    add(thread(1), callTime, calls.at(indexOf(kind)),
        {.kind = SpanKind::Call, .stream = stream(streamNumber)}, correlation);
    return add(stream(streamNumber), workTime, name, {.kind = kind}, correlation);
}

} // namespace streamscope::test
