#pragma once

#include "document/figures.h"
#include "timeline/budget_painter.h"

#include <QWidget>

namespace streamscope {

/// Above the chart: what the run is, where it comes from, its figures and its budget. It is painted rather
/// than made of labels, so that figures which change sixty times a second lay nothing out.
class FiguresBar final : public QWidget {
public:
    struct Content {
        RunPtr run; ///< Null for nothing.
        QString title;
        QString status; ///< "live, pass 412".
        PacePtr pace;
        std::optional<TimeChange> change;
        QString baselineName;
    };

    FiguresBar();

    void setContent(Content content);
    void setMagnification(double magnification);
    const Content& content() const { return m_content; }
    std::span<const Figure> figures() const { return m_figures; }
    const BudgetBars& budget() const { return m_budget; }

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void fitHeight();
    double firstWidth() const;
    QRectF budgetRect() const;
    QRectF rectOf(std::size_t figure) const;
    QString helpAt(QPointF point) const;

    Content m_content;
    std::vector<Figure> m_figures;
    BudgetBars m_budget;
    LabelCache m_labels;
    double m_magnification = 1;
};

} // namespace streamscope
