#pragma once

#include "base/columns.h"
#include "document/pyramid.h"
#include "trace/trace.h"

namespace streamscope {

/// One row at one zoom. Keep it from row to row: it holds its memory.
struct FoldedRow {
    /// Spans narrower than this many columns are folded.
    static constexpr double narrowestBar = 3;

    /// The narrow spans that touch one column, shown as one of them. That is drawn by lot, in proportion to
    /// its length, so that neighbouring columns show each kind of work as often as it runs.
    struct Cell {
        SpanId span = SpanId::None;
        DetailId detail = DetailId::None;
        float lot = -1;
        float busy = 0; ///< The share of the column that they cover.
    };

    std::vector<SpanId> bars;
    std::vector<Cell> cells; ///< One a column.
    bool hasCells = false;
};

/// Folds a row of any length into columns, in time set by their number. About 2.9 bytes a span.
class RowSummary {
public:
    /// Both must outlive it.
    RowSummary(const Trace& trace, const Row& row);

    void fold(const Columns& columns, FoldedRow& folded) const;

private:
    struct Node {
        Interval time;
        float busy = 0; ///< Nanoseconds.
        float lot = 0;
        SpanId span = SpanId::None;
        DetailId detail = DetailId::None;
        float widestGap = 0;

        void absorb(const Node& next);
    };

    Node nodeOf(SpanId span) const;

    const Trace* m_trace;
    const Row* m_row;
    Pyramid<Node> m_pyramid;
};

} // namespace streamscope
