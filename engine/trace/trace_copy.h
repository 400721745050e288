#pragma once

#include "trace/trace.h"
#include "trace/trace_sink.h"

#include <functional>

namespace streamscope {

/// Gives a source trace's lanes and details ids in another catalog, and carries its spans over.
class SpanCopier {
public:
    /// `revise` may change each lane on its way.
    SpanCopier(const Catalog& source, CatalogBuilder& target, const std::function<void(Lane&)>& revise = {});

    LaneId translated(LaneId lane) const;
    DetailId translated(DetailId detail);
    Span translated(Span span);

private:
    const Catalog& m_source;
    CatalogBuilder& m_target;
    std::vector<LaneId> m_lanes;
    std::vector<DetailId> m_details;
};

/// What a saved copy of `trace` says of itself: a running trace has been stopped, and the spans that a live
/// view let go are lost.
Outcome outcomeAsSaved(const Trace& trace);
std::vector<Loss> lossesAsSaved(const Trace& trace);

/// Tells `sink` of the trace's losses and warnings.
void copyRemarks(const Trace& trace, TraceSink& sink);

/// Adds the spans, memory changes and pool states of `trace` to `sink`, moved later by `shift`. `reviseLane`
/// is as for SpanCopier, and `deviceOf` may renumber the others' GPUs to match.
void copyTimedRecords(const Trace& trace, TraceSink& sink, Duration shift,
                      const std::function<void(Lane&)>& reviseLane = {},
                      const std::function<DeviceId(DeviceId)>& deviceOf = std::identity{});

/// Adds every record of `trace` but its info and outcome to `sink`, moved later by `shift`.
void copyRecords(const Trace& trace, TraceSink& sink, Duration shift = {});

} // namespace streamscope
