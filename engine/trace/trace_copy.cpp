#include "trace/trace_copy.h"

namespace streamscope {

SpanCopier::SpanCopier(const Catalog& source, CatalogBuilder& target,
                       const std::function<void(Lane&)>& revise)
    : m_source(source), m_target(target), m_details(source.details().size(), DetailId::None)
{
    for (Lane lane : source.lanes()) {
        if (revise)
            revise(lane);
        m_lanes.push_back(target.describe(lane));
    }
}

LaneId SpanCopier::translated(LaneId lane) const
{
    return lane == LaneId::None ? lane : m_lanes[indexOf(lane)];
}

DetailId SpanCopier::translated(DetailId detail)
{
    DetailId& known = m_details[indexOf(detail)];
    if (known == DetailId::None) {
        SpanDetail copy = m_source.detail(detail);
        copy.name = m_target.intern(m_source.string(copy.name));
        copy.site = m_target.intern(m_source.string(copy.site));
        copy.arguments = m_target.intern(m_source.string(copy.arguments));
        copy.stream = translated(copy.stream);
        known = m_target.intern(copy);
    }
    return known;
}

Span SpanCopier::translated(Span span)
{
    span.lane = translated(span.lane);
    span.detail = translated(span.detail);
    return span;
}

Outcome outcomeAsSaved(const Trace& trace)
{
    Outcome outcome = trace.outcome();
    if (outcome.ending == Ending::Running)
        outcome.ending = Ending::Stopped;
    return outcome;
}

std::vector<Loss> lossesAsSaved(const Trace& trace)
{
    std::vector<Loss> losses{trace.losses().begin(), trace.losses().end()};
    const Loss evicted{"a live view keeps only the latest spans", trace.evictedSpans()};
    if (evicted.count > 0)
        losses.push_back(evicted);
    return losses;
}

void copyRemarks(const Trace& trace, TraceSink& sink)
{
    for (const Loss& loss : trace.losses())
        sink.lose(loss.reason, loss.count);
    for (const std::string& warning : trace.warnings())
        sink.warn(warning);
}

void copyTimedRecords(const Trace& trace, TraceSink& sink, Duration shift,
                      const std::function<void(Lane&)>& reviseLane,
                      const std::function<DeviceId(DeviceId)>& deviceOf)
{
    SpanCopier copier{trace.catalog(), sink.catalog(), reviseLane};
    for (const SpanId id : trace.spanIds()) {
        Span span = copier.translated(trace.span(id));
        span.time = {span.time.start + shift, span.time.end + shift};
        sink.add(span);
    }
    const auto addShifted = [&](auto records) {
        for (auto record : records) {
            record.time += shift;
            record.device = deviceOf(record.device);
            if constexpr (requires { record.site; })
                record.site = sink.catalog().intern(trace.catalog().string(record.site));
            sink.add(record);
        }
    };
    addShifted(trace.memoryChanges());
    addShifted(trace.poolStates());
}

void copyRecords(const Trace& trace, TraceSink& sink, Duration shift)
{
    copyRemarks(trace, sink);
    copyTimedRecords(trace, sink, shift);
}

} // namespace streamscope
