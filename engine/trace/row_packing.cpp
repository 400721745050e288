#include "trace/row_packing.h"

#include <algorithm>
#include <queue>

namespace streamscope {
namespace {

template <typename Value>
using MinHeap = std::priority_queue<Value, std::vector<Value>, std::greater<>>;

std::vector<Row> packLane(const Trace& trace, Row spans)
{
    if (spans.empty())
        return {};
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
    std::vector<Row> spansOfLane(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds())
        spansOfLane[indexOf(trace.laneId(id))].push_back(id);
    std::vector<std::vector<Row>> rows;
    rows.reserve(spansOfLane.size());
    for (Row& spans : spansOfLane)
        rows.push_back(packLane(trace, std::move(spans)));
    return rows;
}

} // namespace streamscope
