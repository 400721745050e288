#include "document/row_summary.h"

#include <cmath>

namespace streamscope {
namespace {

constexpr std::size_t spansInLeaf = 16;

/// Reciprocals of the exponential distribution. The greatest product of one and a length falls to each span
/// as often as its share of the time.
const std::array<float, 256> draws = [] {
    std::array<float, 256> table{};
    for (std::size_t index = 0; index < table.size(); ++index)
        table.at(index) = -1 / std::log((static_cast<float>(index) + 0.5F) / table.size());
    return table;
}();

/// Fixed for a span, so that its column does not flicker as the view pans.
float drawOf(SpanId span)
{
    std::uint32_t bits = static_cast<std::uint32_t>(indexOf(span)) * 0x9E3779B1U;
    bits = (bits ^ (bits >> 15U)) * 0x85EBCA6BU;
    return draws[bits >> 24U];
}

} // namespace

inline void RowSummary::Node::absorb(const Node& next)
{
    widestGap =
        std::max({widestGap, next.widestGap, static_cast<float>((next.time.start - time.end).count())});
    time.end = next.time.end;
    busy += next.busy;
    if (next.lot > lot) {
        lot = next.lot;
        span = next.span;
        detail = next.detail;
    }
}

inline RowSummary::Node RowSummary::nodeOf(SpanId span) const
{
    const Interval time = m_trace->time(span);
    const auto length = static_cast<float>(time.length().count());
    return {time, length, length * drawOf(span), span, m_trace->detailId(span)};
}

RowSummary::RowSummary(const Trace& trace, const Row& row) : m_trace(&trace), m_row(&row)
{
    std::vector<Node> leaves;
    leaves.reserve((row.size() + spansInLeaf - 1) / spansInLeaf);
    for (std::size_t first = 0; first < row.size(); first += spansInLeaf) {
        Node leaf = nodeOf(row[first]);
        for (std::size_t index = first + 1; index < std::min(first + spansInLeaf, row.size()); ++index)
            leaf.absorb(nodeOf(row[index]));
        leaves.push_back(leaf);
    }
    m_pyramid = Pyramid<Node>{std::move(leaves)};
}

void RowSummary::fold(const Columns& columns, FoldedRow& folded) const
{
    if (folded.hasCells || std::ssize(folded.cells) != columns.count)
        folded.cells.assign(columns.count, {});
    folded.hasCells = false;
    folded.bars.clear();

    const double columnsPerNanosecond = 1 / columns.nanosecondsEach;
    const auto addToCells = [&](const Node& node) {
        columns.spread(node.time, [&](int column, double share) {
            FoldedRow::Cell& cell = folded.cells[column];
            cell.busy += static_cast<float>(node.busy * share * columnsPerNanosecond);
            if (node.lot > cell.lot)
                cell = {node.span, node.detail, node.lot, cell.busy};
            folded.hasCells = true;
        });
    };
    const Interval range = columns.range();
    const Duration widestFolded = columns.timeOf(FoldedRow::narrowestBar);
    // Without a gap of a whole column, each column that a node touches has one of its spans.
    const auto isFine = [&, gapless = static_cast<float>(columns.nanosecondsEach)](const Node& node) {
        return node.time.length() <= widestFolded && node.widestGap < gapless;
    };
    m_pyramid.visit(range, isFine, addToCells, [&](std::size_t leaf, const Node&) {
        const std::size_t last = std::min((leaf + 1) * spansInLeaf, m_row->size());
        for (std::size_t index = leaf * spansInLeaf; index < last; ++index) {
            const Node node = nodeOf((*m_row)[index]);
            if (node.time.length() <= widestFolded)
                addToCells(node);
            else if (node.time.overlaps(range))
                folded.bars.push_back(node.span);
        }
    });
}

} // namespace streamscope
