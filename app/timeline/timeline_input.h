#pragma once

#include "timeline/geometry.h"

#include <QObject>

class QContextMenuEvent;
class QKeyEvent;
class QMouseEvent;
class QWheelEvent;

namespace streamscope {

class TimelineView;

/// The timeline's mouse and keys, which follow Perfetto and Nsight Systems.
class TimelineInput final : public QObject {
public:
    explicit TimelineInput(TimelineView& view);

    /// The tooltip at a point of the canvas, as rich text. Empty where there is nothing.
    static QString tooltipAt(const TimelineView& view, QPointF point);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    enum class Drag : std::uint8_t { None, Pan, Measure, Lane };

    void press(const QMouseEvent& event);
    void move(const QMouseEvent& event);
    void release(const QMouseEvent& event);
    void doubleClick(const QMouseEvent& event);
    void wheel(const QWheelEvent& event);
    void showMenu(const QContextMenuEvent& event);
    bool key(const QKeyEvent& event);
    bool laneKey(const QKeyEvent& event);

    QPointF inChart(QPointF point) const;
    /// The time at a point, or a span's edge where one is within a few pixels.
    double snappedTime(QPointF point) const;
    void zoom(double factor);
    void measure(SpanPlace place);
    void stepAlongRow(int direction);
    void stepAcrossRows(int direction);
    void followArrow();

    void toggle(const Track& track);
    void hide(const Track& track);
    void moveBy(const Track& track, int direction);
    void moveTo(const Track& track, const Track& target);

    TimelineView& m_view;
    Drag m_drag = Drag::None;
    bool m_hasMoved = false;
    QPointF m_pressPoint;
    QPointF m_lastPoint;
    double m_pressTime = 0;
    std::optional<Track> m_pressedTrack;
    std::optional<double> m_pointerX;
};

} // namespace streamscope
