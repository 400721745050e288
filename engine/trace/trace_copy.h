#pragma once

#include "trace/trace.h"
#include "trace/trace_sink.h"

namespace streamscope {

/// Gives a source trace's lanes and details ids in another catalog, and carries its spans over.
class SpanCopier {
public:
    SpanCopier(const Catalog& source, CatalogBuilder& target);

    LaneId translated(LaneId lane) const;
    DetailId translated(DetailId detail);
    Span translated(Span span);

private:
    const Catalog& m_source;
    CatalogBuilder& m_target;
    std::vector<LaneId> m_lanes;
    std::vector<DetailId> m_details;
};

/// Tells `sink` of the trace's losses and warnings.
void copyRemarks(const Trace& trace, TraceSink& sink);

/// Adds every record of `trace` but its info and outcome to `sink`, moved later by `shift`.
void copyRecords(const Trace& trace, TraceSink& sink, Duration shift = {});

} // namespace streamscope
