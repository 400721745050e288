#include "trace/row_packing.h"

#include <algorithm>
#include <queue>

namespace streamscope {
namespace {

template <typename Value>
using MinHeap = std::priority_queue<Value, std::vector<Value>, std::greater<>>;

std::vector<Row> packLane(const Trace& trace, Row spans)
{
    // Of spans that start together the longer comes first, and a range before the call that fills it.
    const auto before = [&trace](SpanId a, SpanId b) {
        if (trace.start(a) != trace.start(b))
            return trace.start(a) < trace.start(b);
        return std::tuple{trace.end(b), trace.kind(a) != SpanKind::Range, a} <
               std::tuple{trace.end(a), trace.kind(b) != SpanKind::Range, b};
    };
    if (!std::ranges::is_sorted(spans, before))
        std::ranges::sort(spans, before);

    std::vector<Row> rows;
    MinHeap<std::pair<Time, std::size_t>> busyUntil;
    MinHeap<std::size_t> freeRows;
    for (const SpanId id : spans) {
        for (; !busyUntil.empty() && busyUntil.top().first <= trace.start(id); busyUntil.pop())
            freeRows.push(busyUntil.top().second);
        if (freeRows.empty()) {
            freeRows.push(rows.size());
            rows.emplace_back();
        }
        rows[freeRows.top()].push_back(id);
        busyUntil.emplace(trace.end(id), freeRows.top());
        freeRows.pop();
    }
    for (Row& row : rows)
        row.shrink_to_fit();
    return rows;
}

} // namespace

std::vector<std::vector<Row>> packRows(const Trace& trace)
{
    struct LaneSpans {
        std::size_t count = 0;
        Time freeFrom = Time::min();
        bool isOneRow = true; ///< Most are, and finding that here spares a pass over the trace for each.
        Row spans;
    };
    std::vector<LaneSpans> lanes(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds())
        ++lanes[indexOf(trace.laneId(id))].count;
    for (LaneSpans& lane : lanes)
        lane.spans.reserve(lane.count);
    for (const SpanId id : trace.spanIds()) {
        LaneSpans& lane = lanes[indexOf(trace.laneId(id))];
        lane.isOneRow &= trace.start(id) >= lane.freeFrom;
        lane.freeFrom = std::max(trace.end(id), trace.start(id) + Duration{1});
        lane.spans.push_back(id);
    }
    std::vector<std::vector<Row>> rows(lanes.size());
    for (std::size_t index = 0; index < lanes.size(); ++index) {
        if (!lanes[index].isOneRow)
            rows[index] = packLane(trace, std::move(lanes[index].spans));
        else if (lanes[index].count > 0)
            rows[index].push_back(std::move(lanes[index].spans));
    }
    return rows;
}

} // namespace streamscope
