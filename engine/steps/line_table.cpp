#include "steps/line_table.h"

#include "base/sorting.h"

namespace streamscope {

void addLines(const Trace& trace, const std::vector<bool>& isCovered, std::span<const SpanId> work,
              SpanTable& table, const std::stop_token& stop)
{
    if (table.rows.empty())
        return;
    const auto rowOf = [&](SpanId id) {
        return id == SpanId::None ? noIndex : table.rowOfDetail[indexOf(trace.detailId(id))];
    };
    std::vector<std::vector<SpanId>> lanes(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds()) {
        if (isCovered[indexOf(id)] && rowOf(id) != noIndex)
            lanes[indexOf(trace.laneId(id))].push_back(id);
    }
    for (std::vector<SpanId>& spans : lanes) {
        sortBy(
            spans, [&trace](SpanId id) { return std::pair{trace.start(id), -trace.time(id).length()}; },
            stop);
        // The driver's call inside the runtime's is the same call.
        Time reached = Time::min();
        Time blockedUntil = Time::min();
        const auto beyond = [&trace](SpanId id, Time& counted) {
            const Time from = std::max(trace.start(id), counted);
            counted = std::max(from, trace.end(id));
            return counted - from;
        };
        for (const SpanId id : spans) {
            TableRow& row = table.rows[rowOf(id)];
            const bool isCall = trace.kind(id) == SpanKind::Call;
            row.count += isCall && trace.start(id) >= reached ? 1 : 0;
            const Duration length = beyond(id, reached);
            row.host += length;
            row.sampled += isCall ? Duration{} : length;
            row.blocked += trace.isBlocked(id) ? beyond(id, blockedUntil) : Duration{};
        }
    }
    for (const SpanId id : work) {
        if (const std::uint32_t row = rowOf(trace.callOf(id)); row != noIndex)
            table.rows[row].ownGpu = table.rows[row].gpu += trace.time(id).length();
    }
}

} // namespace streamscope
