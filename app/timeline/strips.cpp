#include "timeline/strips.h"

#include "timeline/timeline_view.h"

#include <QMouseEvent>
#include <QPainter>

namespace streamscope {
namespace {

constexpr double leastFrameDrag = 4;
constexpr double legendMargin = 12;

/// Summed over the GPUs, and the highest that the sum can be.
std::pair<std::vector<LevelSample>, double> kernelsOnAllGpus(const Run& run, const Columns& columns)
{
    std::vector<LevelSample> total(columns.count);
    double top = 0;
    for (const auto& [device, gpu] : run.gpus()) {
        top += static_cast<double>(gpu.kernelsRunning.peak());
        std::ranges::transform(
            gpu.kernelsRunning.sample(columns), total, total.begin(),
            [](LevelSample a, LevelSample b) { return LevelSample{a.mean + b.mean, a.peak + b.peak}; });
    }
    return {std::move(total), std::max(top, 1.0)};
}

} // namespace

OverviewStrip::OverviewStrip(TimelineView& view) : QWidget(&view), m_view(view)
{
    setFixedHeight(30);
    setAccessibleName("Overview");
    setToolTip("Kernels running over the whole run. Drag to choose the part in view; double-click for all.");
}

QRectF OverviewStrip::area() const
{
    return QRectF{rect()}.adjusted(m_view.scene().gutter * m_view.scene().magnification, 4, 0, -2);
}

double OverviewStrip::timeAt(double x) const
{
    return (x - area().left()) / area().width() * m_view.bounds().end;
}

QRectF OverviewStrip::frame() const
{
    const double pixelsEach = area().width() / m_view.bounds().end;
    const double width = std::max(m_view.viewport().length() * pixelsEach, 3.0);
    const double left =
        std::min(area().left() + m_view.viewport().start * pixelsEach, area().right() - width);
    return {std::round(left), area().top(), std::round(width), area().height()};
}

void OverviewStrip::paintEvent(QPaintEvent* /*event*/)
{
    const Scene& scene = m_view.scene();
    const Theme& theme = *scene.theme;
    QPainter canvas{this};
    canvas.fillRect(rect(), theme.canvas);
    if (scene.tracks.empty())
        return;
    canvas.fillRect(area(), theme.panel);
    ChartPainter{canvas, theme, m_labels}.paintText(
        {22 * scene.magnification, area().top(), area().left(), area().height()}, "overview",
        appFont(qRound(11 * scene.magnification)), theme.quietText);

    RowPainter painter{canvas, theme, m_labels};
    const Run& run = *scene.chart.sections[0].run;
    const Geometry whole{scene.chart, scene.tracks, area(), m_view.bounds()};
    const Strip strip{whole.columns(run, painter.resolution()), area().left(), area().width()};
    const auto [samples, top] = kernelsOnAllGpus(run, strip.columns);
    painter.paintLevels(strip, samples, area().adjusted(0, 3, 0, 0), top, theme.call);
    if (m_view.viewport() == m_view.bounds())
        return;
    QColor tint = theme.accent;
    tint.setAlpha(45);
    canvas.setBrush(tint);
    canvas.setPen(theme.accent);
    canvas.drawRect(frame().adjusted(0, 0, -1, -1));
}

void OverviewStrip::mousePressEvent(QMouseEvent* event)
{
    m_pressX = event->position().x();
    m_dragged.reset();
    const bool isOnFrame =
        frame().adjusted(-leastFrameDrag, -10, leastFrameDrag, 10).contains(event->position());
    if (isOnFrame && m_view.viewport() != m_view.bounds())
        m_dragged = m_view.viewport();
}

void OverviewStrip::mouseMoveEvent(QMouseEvent* event)
{
    const double from = timeAt(m_pressX);
    const double to = timeAt(event->position().x());
    if (m_dragged)
        m_view.setViewport(m_dragged->shifted(to - from));
    else if (std::abs(event->position().x() - m_pressX) >= leastFrameDrag)
        m_view.setViewport({std::max(std::min(from, to), 0.0), std::max(from, to)});
}

void OverviewStrip::mouseReleaseEvent(QMouseEvent* event)
{
    const Viewport shown = m_view.viewport();
    if (!m_dragged && std::abs(event->position().x() - m_pressX) < leastFrameDrag)
        m_view.setViewport(shown.shifted(timeAt(m_pressX) - shown.start - shown.length() / 2));
}

void OverviewStrip::mouseDoubleClickEvent(QMouseEvent* /*event*/)
{
    m_view.fitAll();
}

LegendStrip::LegendStrip(TimelineView& view) : QWidget(&view), m_view(view)
{
    setAccessibleName("Legend");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

QSize LegendStrip::sizeHint() const
{
    const double height =
        ChartPainter::legendHeight(legendOf(m_view.chart(), *m_view.scene().theme),
                                   width() / m_view.scene().magnification - 2 * legendMargin);
    return {0, qRound((std::max(height, 20.0) + 7) * m_view.scene().magnification)};
}

void LegendStrip::resizeEvent(QResizeEvent* /*event*/)
{
    updateGeometry();
}

void LegendStrip::paintEvent(QPaintEvent* /*event*/)
{
    const Theme& theme = *m_view.scene().theme;
    QPainter canvas{this};
    canvas.fillRect(rect(), theme.canvas);
    if (m_view.scene().tracks.empty())
        return;
    canvas.fillRect(0, 0, width(), 1, theme.grid);
    canvas.scale(m_view.scene().magnification, m_view.scene().magnification);
    ChartPainter{canvas, theme, m_labels}.paintLegend(legendOf(m_view.chart(), theme), {legendMargin, 4},
                                                      width() / m_view.scene().magnification -
                                                          2 * legendMargin);
}

} // namespace streamscope
