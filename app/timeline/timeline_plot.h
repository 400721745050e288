#pragma once

#include "timeline/chart_painter.h"

class QWidget;

namespace streamscope {

/// All that one frame of the timeline depends on.
struct Scene {
    Chart chart;
    std::vector<Track> tracks;
    Viewport viewport;
    double gutter = 0;
    double scroll = 0;
    double magnification = 1; ///< Widget pixels for each of the geometry's.
    Annotations annotations;
    const Theme* theme = &Theme::light();
    QString placeholder; ///< Shown while there are no tracks.
};

/// A QCustomPlot with the timeline as its one plottable, and the annotations on a layer of their own. This
/// keeps qcustomplot.h, which is slow to compile, to one file.
class TimelinePlot {
public:
    /// `parent` owns the widget, which reads `scene` whenever it draws. `painted` is called once the widget
    /// shows all that redraw() was told of.
    TimelinePlot(const Scene& scene, QWidget* parent, std::function<void()> painted);

    QWidget& widget() const;
    Geometry geometry() const;

    /// Soon, and once for any number of calls.
    void redraw();
    /// Only their layer, without folding the lanes again.
    void redrawAnnotations();
    /// Draws a frame into the widget's buffer now.
    void drawNow();

private:
    class Widget;
    Widget* m_widget;
};

} // namespace streamscope
