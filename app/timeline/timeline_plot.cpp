#include "timeline/timeline_plot.h"

#include <qcustomplot.h>

namespace streamscope {
namespace {

Geometry geometryOf(const Scene& scene, const QCustomPlot& plot)
{
    const QRectF area = QRectF{{}, QSizeF{plot.size()} / scene.magnification}.adjusted(
        scene.gutter, Geometry::rulerHeight, 0, 0);
    return {scene.chart, scene.tracks, area, scene.viewport, scene.scroll};
}

/// Every span of every lane. Its cost is set by the pixels in view, where an item for each span costs 2 kB
/// and a microsecond a frame.
class TimelinePlottable final : public QCPAbstractPlottable {
public:
    TimelinePlottable(const Scene& scene, QCustomPlot& plot)
        : QCPAbstractPlottable(plot.xAxis, plot.yAxis), m_scene(scene)
    {
        setAntialiased(false);
        setSelectable(QCP::stNone);
    }

    double selectTest(const QPointF& point, bool /*onlySelectable*/, QVariant* /*details*/) const override
    {
        return geometryOf(m_scene, *mParentPlot).spanAt(point / m_scene.magnification) ? 0 : -1;
    }

    QCPRange getKeyRange(bool& found, QCP::SignDomain /*domain*/) const override
    {
        found = !m_scene.chart.sections.empty();
        return {0, static_cast<double>(m_scene.chart.length().count())};
    }

    QCPRange getValueRange(bool& found, QCP::SignDomain /*domain*/, const QCPRange& /*keys*/) const override
    {
        found = !m_scene.tracks.empty();
        return {0, found ? m_scene.tracks.back().bottom() : 0};
    }

protected:
    /// The ruler and the lanes' names lie outside the axes. QCustomPlot moves a clip up by a pixel.
    QRect clipRect() const override { return mParentPlot->viewport().adjusted(0, 0, 0, 1); }

    void draw(QCPPainter* canvas) override
    {
        canvas->fillRect(clipRect(), m_scene.theme->canvas);
        if (!m_scene.tracks.empty()) {
            canvas->scale(m_scene.magnification, m_scene.magnification);
            ChartPainter{*canvas, *m_scene.theme, m_labels}.paintChart(geometryOf(m_scene, *mParentPlot), 0);
            return;
        }
        canvas->setFont(appFont(14));
        canvas->setPen(m_scene.theme->quietText);
        canvas->drawText(clipRect().adjusted(40, 0, -40, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         m_scene.placeholder);
    }

    /// The chart has a legend of its own, which pictures share.
    void drawLegendIcon(QCPPainter* /*painter*/, const QRectF& /*rect*/) const override {}

private:
    const Scene& m_scene;
    LabelCache m_labels;
};

class AnnotationLayer final : public QCPLayerable {
public:
    AnnotationLayer(const Scene& scene, QCustomPlot& plot) : QCPLayerable(&plot, "overlay"), m_scene(scene) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter* canvas) override
    {
        canvas->scale(m_scene.magnification, m_scene.magnification);
        ChartPainter{*canvas, *m_scene.theme, m_labels}.paintAnnotations(geometryOf(m_scene, *mParentPlot),
                                                                         m_scene.annotations);
    }

private:
    const Scene& m_scene;
    LabelCache m_labels;
};

class PlotWidget final : public QCustomPlot, public TimelinePlot {
public:
    PlotWidget(const Scene& scene, QWidget* parent, std::function<void()> painted)
        : QCustomPlot(parent), m_scene(scene), m_painted(std::move(painted))
    {
        setAutoAddPlottableToLegend(false);
        setBackground(QBrush{Qt::NoBrush});
        axisRect()->setAutoMargins(QCP::msNone);
        xAxis->setVisible(false);
        yAxis->setVisible(false);
        yAxis->setRangeReversed(true);
        // The plot owns both.
        new TimelinePlottable{scene, *this};
        new AnnotationLayer{scene, *this};
        connect(this, &QCustomPlot::beforeReplot, this, [this] { followScene(); });
    }

    QWidget& widget() override { return *this; }
    Geometry chartGeometry() const override { return geometryOf(m_scene, *this); }
    void drawNow() override { replot(rpQueuedRefresh); }

    void redraw() override
    {
        m_isStale = true;
        replot(rpQueuedReplot);
    }

    void redrawAnnotations() override
    {
        if (!m_isStale)
            layer("overlay")->replot();
    }

protected:
    void paintEvent(QPaintEvent* event) override
    {
        QCustomPlot::paintEvent(event);
        if (bufferDevicePixelRatio() != devicePixelRatioF()) {
            setBufferDevicePixelRatio(devicePixelRatioF());
            redraw();
        }
        if (!m_isStale)
            m_painted();
    }

private:
    void followScene()
    {
        m_isStale = false;
        const QRectF plot = chartGeometry().plot();
        const QPoint corner = (plot.topLeft() * m_scene.magnification).toPoint();
        axisRect()->setMargins({corner.x(), corner.y(), 0, 0});
        xAxis->setRange(m_scene.viewport.start, m_scene.viewport.end);
        yAxis->setRange(m_scene.scroll, m_scene.scroll + plot.height());
    }

    const Scene& m_scene;
    std::function<void()> m_painted;
    bool m_isStale = true;
};

} // namespace

TimelinePlot& makeTimelinePlot(const Scene& scene, QWidget* parent, std::function<void()> painted)
{
    return *new PlotWidget{scene, parent, std::move(painted)};
}

} // namespace streamscope
