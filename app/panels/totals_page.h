#pragma once

#include "document/study.h"
#include "panels/table_view.h"

class QLabel;

namespace streamscope {

class Histogram;

/// One of a scope's Totals, beside the histogram of the selected row or else the first.
class TotalsPage final : public QWidget {
    Q_OBJECT

public:
    /// Kernels, operators, ranges, lines and calls.
    static std::vector<TotalsPage*> makeAll();

    const QString& title() const { return m_layout.title; }
    void showScope(ScopePtr scope);
    void clearChoice() { m_table->selectRow({}); }

signals:
    void nameChosen(const QString& name);
    void spanChosen(streamscope::SpanId span);

private:
    struct Layout {
        QString title;
        std::vector<SpanTotal> Totals::* rows;
        std::vector<TableView::Column> columns;
        /// `gpu` is the time of all the scope's work.
        std::vector<TableView::Cell> (*cellsOf)(const SpanTotal& row, Duration gpu);
        std::string_view whenEmpty;
    };

    explicit TotalsPage(Layout layout);

    std::span<const SpanTotal> rows() const;
    void showHistogram(std::size_t row);

    Layout m_layout;
    TableView* m_table;
    Histogram* m_histogram;
    QLabel* m_whyEmpty;
    ScopePtr m_scope;
};

} // namespace streamscope
