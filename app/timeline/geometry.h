#pragma once

#include "timeline/tracks.h"
#include "timeline/viewport.h"

#include <QRectF>

namespace streamscope {

/// Where everything on a chart is, and what is at a point: the ruler on top, lane names on the left, and the
/// plot. It refers to its chart and tracks, so make one for each use.
class Geometry {
public:
    static constexpr double rulerHeight = 26;

    /// Wide enough for the lanes' names, within limits.
    static double gutterFor(std::span<const Track> tracks);

    Geometry(const Chart& chart, std::span<const Track> tracks, const QRectF& plot, Viewport viewport,
             double scroll = 0)
        : m_chart(chart), m_tracks(tracks), m_plot(plot), m_viewport(viewport), m_scroll(scroll)
    {
    }

    const Chart& chart() const { return m_chart; }
    const Run& run(std::size_t section) const { return *m_chart.sections[section].run; }
    const QRectF& plot() const { return m_plot; }
    Viewport viewport() const { return m_viewport; }
    /// Those that are scrolled into view.
    std::span<const Track> visibleTracks() const;

    double xOf(double time) const;
    double timeAt(double x) const;
    /// As wide as the plot.
    QRectF rectOf(const Track& track) const;
    QRectF rowRect(const Track& track, int row) const;
    /// At least a pixel wide, and reaching only a little beyond the plot. None where its row is not shown.
    std::optional<QRectF> rectOf(SpanPlace place) const;
    Columns columns(const Run& run, double devicePixelsPerPixel) const;

    const Track* trackOf(SpanPlace place) const;
    const Track* trackAt(double y) const;
    /// The span under a point, or else one within a few pixels: a short span can be hit however short.
    SpanPlace spanAt(QPointF point) const;

private:
    const Chart& m_chart;
    std::span<const Track> m_tracks;
    QRectF m_plot;
    Viewport m_viewport;
    double m_scroll;
};

/// The span of `row` that holds `time` or is nearest to it. None for an empty row.
SpanId nearestSpan(const Trace& trace, const Row& row, Time time);

} // namespace streamscope
