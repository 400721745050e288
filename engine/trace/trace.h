#pragma once

#include "trace/catalog.h"
#include "trace/trace_info.h"

#include <memory>
#include <ranges>
#include <span>
#include <vector>

namespace streamscope {

/// A trace's records, spans as columns in the order in which they came.
struct TraceData {
    TraceInfo info;
    Outcome outcome{.ending = Ending::Running};
    std::vector<Loss> losses;
    std::vector<std::string> warnings;
    std::vector<MemoryChange> memory;
    std::vector<PoolState> pools;
    std::uint64_t evictedSpans = 0;

    std::vector<Time> starts;
    std::vector<Time> ends;
    std::vector<LaneId> lanes;
    std::vector<DetailId> details;
    std::vector<Correlation> correlations;
    std::vector<Certainty> certainties;

    Span span(std::size_t index) const
    {
        return {{starts[index], ends[index]},
                lanes[index],
                details[index],
                correlations[index],
                certainties[index]};
    }
    void setSpan(std::size_t index, const Span& span)
    {
        starts[index] = span.time.start;
        ends[index] = span.time.end;
        lanes[index] = span.lane;
        details[index] = span.detail;
        correlations[index] = span.correlation;
        certainties[index] = span.certainty;
    }
    void forEachColumn(auto action)
    {
        action(starts);
        action(ends);
        action(lanes);
        action(details);
        action(correlations);
        action(certainties);
    }
};

/// Spans of one lane that do not overlap, so both their starts and their ends ascend.
using Row = std::vector<SpanId>;

/// An indexed trace. It never changes, so any thread may read it; a live run is a series of these.
/// A SpanId counts from 0 in order of arrival, and names the same span in each of the series.
class Trace {
public:
    Trace() = default;
    Trace(Catalog catalog, TraceData data);

    const TraceInfo& info() const { return m_data.info; }
    const Outcome& outcome() const { return m_data.outcome; }
    const Catalog& catalog() const { return m_catalog; }
    std::span<const Loss> losses() const { return m_data.losses; }
    std::span<const std::string> warnings() const { return m_data.warnings; }
    /// In order of time.
    std::span<const MemoryChange> memoryChanges() const { return m_data.memory; }
    std::span<const PoolState> poolStates() const { return m_data.pools; }
    /// How many of the oldest spans a bounded live view has let go. Ids have moved down by as many.
    std::uint64_t evictedSpans() const { return m_data.evictedSpans; }

    std::size_t spanCount() const { return m_data.starts.size(); }
    auto spanIds() const
    {
        return std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(spanCount())) |
               std::views::transform([](std::uint32_t index) { return SpanId{index}; });
    }

    Time start(SpanId id) const { return m_data.starts[indexOf(id)]; }
    Time end(SpanId id) const { return m_data.ends[indexOf(id)]; }
    Interval time(SpanId id) const { return {start(id), end(id)}; }
    LaneId laneId(SpanId id) const { return m_data.lanes[indexOf(id)]; }
    DetailId detailId(SpanId id) const { return m_data.details[indexOf(id)]; }
    Correlation correlation(SpanId id) const { return m_data.correlations[indexOf(id)]; }
    Certainty certainty(SpanId id) const { return m_data.certainties[indexOf(id)]; }
    Span span(SpanId id) const { return m_data.span(indexOf(id)); }

    const Lane& lane(SpanId id) const { return m_catalog.lane(laneId(id)); }
    const SpanDetail& detail(SpanId id) const { return m_catalog.detail(detailId(id)); }
    SpanKind kind(SpanId id) const { return detail(id).kind; }
    CallRole role(SpanId id) const { return m_catalog.role(detailId(id)); }
    std::string_view name(SpanId id) const { return m_catalog.string(detail(id).name); }

    /// The stream that work ran in, or that a call named or issued work to. None where unknown.
    LaneId streamOf(SpanId id) const;
    /// The call that issued a piece of stream work. None where the trace lacks it.
    SpanId callOf(SpanId work) const;
    /// The work that a call issued, by start. A graph launch has many.
    std::span<const SpanId> workOf(SpanId call) const;
    /// Whether a call kept its thread waiting for the GPU.
    bool isBlocked(SpanId id) const { return m_blocked[indexOf(id)]; }

    /// A lane's spans. One that nests in or overlaps another lies in a later row.
    std::span<const Row> rows(LaneId id) const { return m_rows[indexOf(id)]; }
    /// The part of `row` that touches `range`, both ends included.
    std::span<const SpanId> spansIn(const Row& row, Interval range) const;

    /// From the first start to the last end of anything, the window included.
    Interval extent() const { return m_extent; }
    /// What "wall time" measures: the window, or else the first launch to the last completion.
    Interval wall() const { return m_wall; }

private:
    void linkCallsToWork();
    void measureBounds();

    Catalog m_catalog;
    TraceData m_data;
    /// For work, its call. For a call, where its work begins in m_issuedWork.
    std::vector<std::uint32_t> m_links;
    std::vector<SpanId> m_issuedWork;
    std::vector<bool> m_blocked;
    std::vector<std::vector<Row>> m_rows;
    Interval m_extent;
    Interval m_wall;
};

using TracePtr = std::shared_ptr<const Trace>;

} // namespace streamscope
