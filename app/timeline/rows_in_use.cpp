#include "timeline/rows_in_use.h"

#include "trace/stacks.h"
#include "trace/swap_periods.h"

namespace streamscope {

RowsInUse RowsInUse::of(const Trace& trace, LaneId lane, Interval stretch)
{
    const auto surrounds = [&](SpanId span) {
        return trace.kind(span) == SpanKind::Range && !isSample(trace.detail(span)) &&
               !isSwapPeriod(trace, span) && trace.start(span) <= stretch.start &&
               trace.end(span) >= stretch.end;
    };
    RowsInUse used;
    for (int index = 0; const Row& row : trace.rows(lane)) {
        if (!std::ranges::all_of(trace.spansIn(row, stretch), surrounds))
            used = {used.isIdle() ? index : used.first, index + 1};
        ++index;
    }
    return used;
}

} // namespace streamscope
