#pragma once

#include "timeline/geometry.h"
#include "timeline/row_painter.h"

namespace streamscope {

/// What is drawn over the chart for the user's pointer and selection.
struct Annotations {
    SpanPlace hovered;
    SpanPlace selected;
    SpanId heldBy = SpanId::None; ///< What the selected span last waited for, in the same section.
    std::optional<Viewport> measured;
};

/// A picture has nothing to click.
enum class Surface : std::uint8_t { Window, Picture };

/// The one painter of timelines, for the window and for pictures alike.
class ChartPainter {
public:
    ChartPainter(QPainter& painter, const Theme& theme, LabelCache& labels,
                 Surface surface = Surface::Window);

    /// The ruler, the lanes and their names. The names begin at `left`.
    void paintChart(const Geometry& geometry, double left);
    void paintAnnotations(const Geometry& geometry, const Annotations& annotations);

    /// Wraps within `width`, and returns the height that it takes.
    double paintLegend(std::span<const LegendItem> legend, QPointF corner, double width);
    static double legendHeight(std::span<const LegendItem> legend, double width);

    /// Returns its width.
    double paintBadge(Provenance provenance, QPointF leftMiddle);
    static QSizeF badgeSize(Provenance provenance);

    /// One line, elided to `rect` and centred on its height. Returns its width.
    double paintText(const QRectF& rect, const QString& text, const QFont& font, const QColor& colour,
                     Qt::Alignment alignment = Qt::AlignLeft);

private:
    /// One run's part of a section, with what its lanes share.
    struct Layer;

    void paintRuler(const Geometry& geometry, const Ruler& ruler, double left);
    void paintHeading(const Geometry& geometry, const Track& track, double left);
    void paintName(const Geometry& geometry, const Track& track, double left);
    void paintSection(const Geometry& geometry, std::size_t index);
    void paintTrack(const Geometry& geometry, const Track& track, Layer& layer);
    void paintMemory(const Geometry& geometry, const Track& track, const Layer& layer);
    void paintIssued(const Geometry& geometry, const Track& track, const Run& run, IssuedWork work);
    void paintSwapChanges(const Geometry& geometry, std::size_t section);
    double nameIndent() const;
    void paintChevron(QPointF centre, bool collapsed);
    void paintArrow(const QRectF& plot, QPointF from, QPointF to, const QColor& colour);
    void paintSelection(const Geometry& geometry, const Annotations& annotations);
    void paintMeasured(const Geometry& geometry, Viewport range);

    QPainter& m_painter;
    const Theme& m_theme;
    RowPainter m_rows;
    Surface m_surface;
};

} // namespace streamscope
