#pragma once

#include "export/poster.h"

namespace streamscope {

/// A poster, laid out. It measures in units of which a bar's label takes 11, and `zoom` is a page's pixels
/// for each.
class Sheet {
public:
    Sheet(const Poster& poster, double zoom);

    bool fits() const { return m_top <= m_height; }
    QSize size() const;
    void paint(QPainter& canvas, double scale) const;

private:
    using Part = std::function<void(QPainter&, ChartPainter&)>;

    // Each goes at m_top, and moves that down.
    void addParagraph(const QString& text, const QFont& font, const QColor& colour, double indent = 0);
    void addHeader();
    void addFigures();
    void addTable();
    void addCallout();
    void addChart(double height);
    void addFooter();

    TrackRoom roomOf(double height) const;
    Geometry geometry() const { return {m_poster.chart, m_tracks, m_plot, m_poster.viewport}; }

    const Poster& m_poster;
    const Theme& m_theme;
    const Run& m_run;
    PacePtr m_pace;
    double m_zoom;
    double m_margin;
    double m_width; ///< Between the margins.
    double m_top;
    double m_height = 0;
    double m_calloutBottom = 0;
    std::vector<Track> m_tracks;
    QRectF m_plot;
    std::vector<LegendItem> m_legend;
    std::vector<Part> m_parts;
};

} // namespace streamscope
