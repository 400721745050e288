#pragma once

#include "timeline/span_colours.h"

#include <QFontMetricsF>
#include <QHash>
#include <QStaticText>

class QPainter;

namespace streamscope {

/// Shortened and laid-out labels, kept from frame to frame: eliding costs more than all the rectangles.
class LabelCache {
public:
    LabelCache();

    const QFont& font() const { return m_font; }
    /// Empty where not enough of it fits to be worth reading.
    const QStaticText& fitted(const QString& text, double width);

private:
    QFont m_font;
    QFontMetricsF m_metrics;
    QHash<QString, double> m_widths;
    QHash<std::pair<QString, int>, QStaticText> m_fitted;
};

/// One run's time across a stretch of the painter's x axis.
struct Strip {
    Columns columns;
    double left = 0;
    double width = 0;

    double columnWidth() const { return width / columns.count; }
    double xOf(double column) const { return left + column * columnWidth(); }
    /// The part from `time` on.
    Strip from(Time time) const;
};

/// Draws spans and levels. It never relies on clipping or pattern brushes, which Qt's SVG and PDF writers
/// drop or turn into bitmaps.
class RowPainter {
public:
    RowPainter(QPainter& painter, const Theme& theme, LabelCache& labels);

    /// Device pixels for each of the painter's. A vector device is given two.
    double resolution() const { return m_resolution; }

    /// A narrower bar has no label.
    static constexpr double narrowestLabel = 22;

    struct RowJob {
        const Run& run;
        const RowSummary& row;
        const SpanColours& colours;
        const Strip& strip;
        double top = 0;
        double height = 0;
        /// For each column, the share of it in which streams overlap. Empty for a host lane.
        std::span<const LevelSample> overlap;
        bool labelsRanges = true;
    };
    void paintRow(const RowJob& job);
    /// Once more, where a range of a deeper row may have been drawn over them.
    void paintBlockedCalls(const RowJob& job);

    /// The mean as a filled area, with the peak paler behind it. A level of `top` fills `area`.
    void paintLevels(const Strip& strip, std::span<const LevelSample> samples, const QRectF& area, double top,
                     const QColor& colour);

    void paintSwatch(const QRectF& rect, const QColor& colour, Swatch swatch);

private:
    void paintCells(const RowJob& job);
    void paintBar(const RowJob& job, SpanId span);
    void paintOverlapBand(const RowJob& job);
    void paintLabel(const RowJob& job, SpanId span, const QRectF& bar, const QColor& fill);
    /// Draws m_pixels, one a column, stretched to a height.
    void paintPixels(const Strip& strip, double top, double height);

    QPainter& m_painter;
    const Theme& m_theme;
    LabelCache& m_labels;
    bool m_isRaster;
    double m_resolution;
    FoldedRow m_folded;
    std::vector<QRgb> m_pixels; ///< Premultiplied.
};

} // namespace streamscope
