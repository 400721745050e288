#pragma once

#include "document/span_totals.h"

#include <QWidget>

class QCPBars;
class QCustomPlot;

namespace streamscope {

/// How long the spans of one name took. A click on a bar chooses one of its spans.
class Histogram final : public QWidget {
    Q_OBJECT

public:
    Histogram();

    /// Null for none.
    void setTotal(const SpanTotal* total);

signals:
    void spanChosen(streamscope::SpanId span);

protected:
    void changeEvent(QEvent* event) override;

private:
    const SpanTotal::Bin* binAt(double x) const;
    void redraw();

    std::optional<SpanTotal> m_total;
    QCustomPlot* m_plot;
    QCPBars* m_bars;
};

} // namespace streamscope
