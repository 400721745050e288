#pragma once

#include "experiments/sweep_picture.h"
#include "timeline/theme.h"

#include <QWidget>

class QCPTextElement;
class QCustomPlot;

namespace streamscope {

/// "Wall time".
QString labelOf(SweepMetric metric);

/// A sweep as lines or a heat map, with a title that says where its figures come from. A click chooses a
/// point, and so do the arrow keys with Enter.
class SweepChart final : public QWidget {
    Q_OBJECT

public:
    SweepChart();

    /// `sweep` must last until the next call.
    void showSweep(const Sweep& sweep, SweepView view, const Theme& theme);
    /// In this widget's coordinates.
    QPointF placeOf(std::size_t point) const;
    /// In the format that the extension names. Throws InputError.
    std::string picture(const std::filesystem::path& name);

signals:
    void pointChosen(std::size_t point);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    bool isHeatMap() const;
    void drawTitle();
    void drawAxes();
    void drawLines();
    void markFailuresOnAxis();
    void drawHeatMap();
    void drawCursor();
    QPointF coordinatesOf(std::size_t point) const;
    std::optional<std::size_t> pointAt(QPointF place) const;
    QString tooltipOf(std::size_t point) const;

    QCustomPlot* m_plot;
    std::array<QCPTextElement*, 3> m_titles{};
    const Sweep* m_sweep = nullptr;
    SweepView m_view;
    const Theme* m_theme = &Theme::light();
    std::optional<std::size_t> m_cursor;
};

} // namespace streamscope
