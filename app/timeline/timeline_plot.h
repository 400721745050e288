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
    virtual ~TimelinePlot() = default;

    virtual QWidget& widget() = 0;
    virtual Geometry chartGeometry() const = 0;
    /// Soon, and once for any number of calls.
    virtual void redraw() = 0;
    /// Only their layer, without folding the lanes again.
    virtual void redrawAnnotations() = 0;
    /// Draws a frame into the widget's buffer now.
    virtual void drawNow() = 0;
};

/// `parent` owns the plot, which reads `scene` whenever it draws. `painted` is called once the plot shows all
/// that redraw() was told of.
TimelinePlot& makeTimelinePlot(const Scene& scene, QWidget* parent, std::function<void()> painted);

} // namespace streamscope
