#pragma once

#include "timeline/row_painter.h"
#include "timeline/viewport.h"

#include <QWidget>

// The two strips above and below the chart.
namespace streamscope {

class TimelineView;

/// Kernels running over the whole run, with the part in view framed. Drag the frame, or drag out a new one.
class OverviewStrip final : public QWidget {
public:
    explicit OverviewStrip(TimelineView& view);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    QRectF area() const;
    double timeAt(double x) const;
    QRectF frame() const;

    TimelineView& m_view;
    LabelCache m_labels;
    double m_pressX = 0;
    /// The viewport as it was, while its frame is being dragged.
    std::optional<Viewport> m_dragged;
};

class LegendStrip final : public QWidget {
public:
    explicit LegendStrip(TimelineView& view);

    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    const TimelineView& m_view;
    LabelCache m_labels;
};

} // namespace streamscope
