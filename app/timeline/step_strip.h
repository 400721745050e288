#pragma once

#include "timeline/row_painter.h"
#include "timeline/viewport.h"

#include <QWidget>

namespace streamscope {

class TimelineView;

/// The steps side by side, each as wide as it is long, and those in view framed. What comes before and after
/// them is grey, and is squeezed where it would crowd them out. A frame costs as much for a million as for a
/// thousand.
class StepStrip final : public QWidget {
public:
    explicit StepStrip(TimelineView& view);

    /// Shows or hides it, as the view's first run has steps or none.
    void follow();
    /// The middle of a step. These two need steps.
    QPoint pointOf(std::size_t step) const;
    QString tooltipAt(double x) const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    struct Axis;

    Axis axis() const;
    void goTo(double x);

    TimelineView& m_view;
    LabelCache m_labels;
};

} // namespace streamscope
