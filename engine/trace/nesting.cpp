#include "trace/nesting.h"

#include "base/sorting.h"
#include "trace/operators.h"
#include "trace/range_kinds.h"

namespace streamscope {

Nesting::Nesting(const Trace& trace, const std::stop_token& stop)
{
    struct Kind {
        bool isOperator = false;
        bool isUserFrame = false;
    };
    const Catalog& catalog = trace.catalog();
    if (std::ranges::count(catalog.details(), SpanKind::Range, &SpanDetail::kind) == 0)
        return;
    const std::vector<RangeKind> rangeKinds = rangeKindsOf(catalog, stop);
    std::vector<Kind> kinds;
    for (const SpanDetail& detail : catalog.details()) {
        const std::string_view name = detail.kind == SpanKind::Range ? catalog.string(detail.name) : "";
        kinds.push_back({rangeKinds[kinds.size()] == RangeKind::LibraryOperator, isUserFrame(name)});
    }
    std::vector<std::vector<SpanId>> threads(catalog.lanes().size());
    for (const SpanId id : trace.spanIds()) {
        if (!isStreamWork(trace.kind(id)))
            threads[indexOf(trace.laneId(id))].push_back(id);
    }
    m_places.resize(trace.spanCount());
    for (std::vector<SpanId>& spans : threads) {
        const auto outerFirst = [&trace](SpanId id) {
            return std::tuple{trace.start(id), -trace.time(id).length(), trace.kind(id) != SpanKind::Range};
        };
        sortBy(spans, outerFirst, stop);
        std::vector<SpanId> open;
        for (const SpanId id : spans) {
            throwIfStopped(stop);
            // By its middle, because profilers round each end by itself.
            const Time middle = trace.start(id) + trace.time(id).length() / 2;
            while (!open.empty() && trace.end(open.back()) <= middle)
                open.pop_back();
            Place& place = m_places[indexOf(id)];
            if (!open.empty()) {
                place = placeOf(open.back());
                place.parent = open.back();
            }
            const Kind kind = kinds[indexOf(trace.detailId(id))];
            if (kind.isOperator && place.outerOperator == SpanId::None)
                place.outerOperator = id;
            if (kind.isUserFrame)
                place.userFrame = id;
            if (trace.kind(id) == SpanKind::Range)
                open.push_back(id);
        }
    }
}

} // namespace streamscope
