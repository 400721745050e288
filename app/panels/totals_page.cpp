#include "panels/totals_page.h"

#include "document/qt_text.h"
#include "panels/boxes.h"
#include "panels/histogram.h"
#include "panels/look.h"

#include <QLabel>

namespace streamscope {
namespace {

using Cell = TableView::Cell;

std::vector<Cell> kernelCells(const SpanTotal& row, Duration gpu)
{
    return {{row.name},           Cell::of(row.count),   Cell::of(row.total),
            Cell::of(row.mean()), Cell::of(row.longest), Cell::share(row.gpu, gpu),
            {row.launcher}};
}

std::vector<Cell> rangeCells(const SpanTotal& row, Duration gpu)
{
    return {{row.name},        Cell::of(row.count),       Cell::of(row.total),
            Cell::of(row.gpu), Cell::share(row.gpu, gpu), Cell::of(row.ownGpu)};
}

std::vector<Cell> lineCells(const SpanTotal& row, Duration gpu)
{
    return {{row.name},
            Cell::of(row.count),
            Cell::of(row.total),
            Cell::of(row.blocked),
            Cell::of(row.sampled),
            Cell::of(row.gpu),
            Cell::share(row.gpu, gpu)};
}

std::vector<Cell> callCells(const SpanTotal& row, Duration /*gpu*/)
{
    return {{row.name},           Cell::of(row.count),   Cell::of(row.total),
            Cell::of(row.mean()), Cell::of(row.longest), Cell::of(row.blocked)};
}

} // namespace

std::vector<TotalsPage*> TotalsPage::makeAll()
{
    using Column = TableView::Column;
    const Column name{"Name", 0, false, "Double-click a name to go to its longest span"};
    const Column count{"Count", 72};
    const Column mean{"Mean", 78};
    const Column longest{"Longest", 78};
    const Column share{"Share", 64, true, "Of the time of all kernels, copies and memsets"};
    const std::vector<Column> ofRanges{
        name,
        count,
        {"Host time", 86},
        {"GPU time", 86, true, "Of the work that was launched inside it"},
        share,
        {"Own GPU time", 110, true, "Without what was launched in the rows inside it"}};
    const Column launcher{"Launched by", 190, false, "The operator that launched the most of its time"};
    return {
        new TotalsPage{{"Kernels",
                        &Totals::kernels,
                        {name, count, {"GPU time", 86}, mean, longest, share, launcher},
                        kernelCells}},
        new TotalsPage{{"Operators", &Totals::operators, ofRanges, rangeCells, whyEmpty(Grouping::Operator)}},
        new TotalsPage{{"Ranges", &Totals::ranges, ofRanges, rangeCells, whyEmpty(Grouping::Range)}},
        new TotalsPage{{"Lines",
                        &Totals::lines,
                        {name,
                         {"Calls", 72},
                         {"Host time", 86, true, "In its CUDA calls and its sampled pauses"},
                         {"Blocked", 78, true, "Waiting for the GPU"},
                         {"Paused", 78, true, "Between CUDA calls, as sampled"},
                         {"GPU time", 86, true, "Of the work that it launched"},
                         share},
                        lineCells,
                        whyEmpty(Grouping::Line)}},
        new TotalsPage{
            {"Calls",
             &Totals::calls,
             {name, count, {"Total", 78}, mean, longest, {"Blocked", 78, true, "Waiting for the GPU"}},
             callCells}}};
}

TotalsPage::TotalsPage(Layout layout)
    : m_layout(std::move(layout)),
      m_table(new TableView{m_layout.title, m_layout.columns}),
      m_histogram(new Histogram),
      m_whyEmpty(paragraph(toQt(m_layout.whenEmpty), "quiet"))
{
    fillFlush(this, inRow({{m_table, 1}, m_histogram}));
    m_whyEmpty->setAlignment(Qt::AlignCenter);
    m_table->viewport()->setLayout(inColumn({m_whyEmpty}));
    m_whyEmpty->hide();
    connect(m_table, &TableView::rowSelected, this, [this](std::size_t row) {
        showHistogram(row);
        emit nameChosen(rows()[row].name);
    });
    connect(m_table, &TableView::rowActivated, this, [this](std::size_t row) {
        if (const SpanId longest = rows()[row].longestSpan; longest != SpanId::None)
            emit spanChosen(longest);
    });
    connect(m_histogram, &Histogram::spanChosen, this, &TotalsPage::spanChosen);
}

std::span<const SpanTotal> TotalsPage::rows() const
{
    return m_scope ? std::span{m_scope->totals.*m_layout.rows} : std::span<const SpanTotal>{};
}

void TotalsPage::showScope(ScopePtr scope)
{
    m_scope = std::move(scope);
    m_table->setRows(rows().size(),
                     [this](std::size_t row) { return m_layout.cellsOf(rows()[row], m_scope->totals.gpu); });
    showHistogram(m_table->selectedRow().value_or(0));
    // Between one run and the next there is no scope, and nothing should blink.
    if (!m_scope)
        return;
    m_whyEmpty->setVisible(rows().empty() && !m_layout.whenEmpty.empty());
    if (m_layout.rows == &Totals::kernels) {
        const auto lacksLauncher = [](const SpanTotal& row) { return row.launcher.isEmpty(); };
        m_table->setColumnHidden(static_cast<int>(m_layout.columns.size()) - 1,
                                 std::ranges::all_of(rows(), lacksLauncher));
    }
}

void TotalsPage::showHistogram(std::size_t row)
{
    const bool hasSpans = row < rows().size() && rows()[row].longestSpan != SpanId::None;
    m_histogram->setTotal(hasSpans ? &rows()[row] : nullptr);
}

} // namespace streamscope
