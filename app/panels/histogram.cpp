#include "panels/histogram.h"

#include "document/qt_text.h"
#include "panels/look.h"

#include <qcustomplot.h>

namespace streamscope {
namespace {

QString edgeText(const SpanTotal& total, std::size_t bin)
{
    return toQt(Duration{std::llround(total.binEdge(bin))});
}

void styleAxis(QCPAxis& axis, const Theme& theme)
{
    axis.setBasePen(QPen{theme.border});
    axis.setTickPen(QPen{theme.border});
    axis.setTickLength(0, 3);
    axis.setSubTicks(false);
    axis.setTickLabelColor(theme.quietText);
    axis.setTickLabelFont(appFont(10));
    axis.setTickLabelPadding(2);
    axis.grid()->setVisible(false);
}

} // namespace

Histogram::Histogram() : m_plot(new QCustomPlot{this}), m_bars(new QCPBars{m_plot->xAxis, m_plot->yAxis})
{
    setAccessibleName("Duration histogram");
    setFixedWidth(230);
    auto* layout = new QVBoxLayout{this};
    layout->setContentsMargins({});
    layout->addWidget(m_plot);
    // The labels at both ends reach beyond the axis, and one that does not fit is left out.
    m_plot->axisRect()->setMinimumMargins({26, 10, 26, 4});
    m_bars->setWidth(0.85);
    m_bars->setPen(Qt::NoPen);
    connect(m_plot, &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
        if (const SpanTotal::Bin* bin = binAt(event->position().x()))
            emit spanChosen(bin->example);
    });
    connect(m_plot, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) {
        const SpanTotal::Bin* bin = binAt(event->position().x());
        const std::size_t index = bin ? bin - m_total->bins.data() : 0;
        m_plot->setToolTip(
            bin ? QString{"%1 from %2 to %3. Click to see one."}.arg(
                      grouped(bin->count), edgeText(*m_total, index), edgeText(*m_total, index + 1))
                : QString{});
    });
    redraw();
}

void Histogram::setTotal(const SpanTotal* total)
{
    m_total = total ? std::optional{*total} : std::nullopt;
    redraw();
}

void Histogram::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::StyleChange)
        redraw();
}

const SpanTotal::Bin* Histogram::binAt(double x) const
{
    const double index = m_plot->xAxis->pixelToCoord(x);
    if (!m_total || index < 0 || index >= SpanTotal::binCount)
        return nullptr;
    const SpanTotal::Bin& bin = m_total->bins.at(static_cast<std::size_t>(index));
    return bin.count > 0 ? &bin : nullptr;
}

void Histogram::redraw()
{
    const Theme& theme = appTheme();
    m_plot->setBackground(theme.canvas);
    m_bars->data()->clear();
    const auto durations = QSharedPointer<QCPAxisTickerText>::create();
    const auto counts = QSharedPointer<QCPAxisTickerText>::create();
    if (m_total) {
        const double most = std::ranges::max(m_total->bins, {}, &SpanTotal::Bin::count).count;
        // A lone outlier among thousands is what one looks for here, so no bar is too low to see.
        for (std::size_t index = 0; index < SpanTotal::binCount; ++index) {
            if (const double count = m_total->bins.at(index).count; count > 0)
                m_bars->addData(static_cast<double>(index) + 0.5, std::max(count, most / 25));
        }
        for (const std::size_t bin : {std::size_t{0}, SpanTotal::binCount / 2, SpanTotal::binCount})
            durations->addTick(static_cast<double>(bin), edgeText(*m_total, bin));
        counts->addTick(most, grouped(std::llround(most)));
        m_bars->setBrush(theme.of(m_total->kind));
        m_plot->yAxis->setRange(0, most);
    }
    m_plot->xAxis->setRange(0, SpanTotal::binCount);
    m_plot->xAxis->setTicker(durations);
    m_plot->yAxis->setTicker(counts);
    for (QCPAxis* axis : {m_plot->xAxis, m_plot->yAxis}) {
        styleAxis(*axis, theme);
        axis->setVisible(m_total.has_value());
    }
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

} // namespace streamscope
