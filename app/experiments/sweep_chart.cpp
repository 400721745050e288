#include "experiments/sweep_chart.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "document/shared_text.h"
#include "export/canvas.h"
#include "formats/statistics_report.h"
#include "panels/boxes.h"

#include <qcustomplot.h>

#include <set>

namespace streamscope {
namespace {

constexpr QSize pictureSize{1000, 600};
constexpr std::size_t mostColumnsLabelled = 14;

Spread<double> valueOf(const Trial& trial, SweepMetric metric)
{
    const auto inNanoseconds = [](const Spread<Duration>& spread) {
        const auto count = [](Duration time) { return static_cast<double>(time.count()); };
        return Spread<double>{count(spread.median), count(spread.low), count(spread.high)};
    };
    const auto bytes = static_cast<double>(trial.peakMemory.count());
    return std::array{inNanoseconds(trial.wall), trial.overlap, inNanoseconds(trial.hostBlocked),
                      Spread<double>{bytes, bytes, bytes}}
        .at(indexOf(metric));
}

QString textOf(double value, SweepMetric metric)
{
    if (metric == SweepMetric::Overlap)
        return QString::number(value, 'f', 2) + "×";
    return metric == SweepMetric::PeakMemory ? toQt(Bytes{std::llround(value)})
                                             : toQt(Duration{std::llround(value)});
}

class MetricTicker final : public QCPAxisTicker {
public:
    explicit MetricTicker(SweepMetric metric) : m_metric(metric) {}

protected:
    double getTickStep(const QCPRange& range) override
    {
        if (m_metric == SweepMetric::Overlap)
            return QCPAxisTicker::getTickStep(range);
        // Nanoseconds and bytes are whole.
        const double step = std::max(QCPAxisTicker::getTickStep(range), 1.0);
        return m_metric == SweepMetric::PeakMemory ? std::exp2(std::round(std::log2(step))) : step;
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override
    {
        return tick == 0 ? "0" : textOf(tick, m_metric);
    }

private:
    SweepMetric m_metric;
};

/// Values stand at equal distances, since they are often names or doublings.
void listValues(QCPAxis& axis, const SweepAxis& swept)
{
    constexpr std::size_t mostLabels = 16;
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (std::size_t index = 0; index < swept.values.size();
         index += (swept.values.size() - 1) / mostLabels + 1)
        ticker->addTick(static_cast<double>(index), toQt(swept.values[index]));
    axis.setTicker(ticker);
    axis.setRange(-0.5, static_cast<double>(swept.values.size()) - 0.5);
    axis.setLabel(toQt(swept.knob->label));
}

} // namespace

QString labelOf(SweepMetric metric)
{
    return std::array{"Wall time", "Overlap", "Host blocked", "Peak memory"}.at(indexOf(metric));
}

SweepChart::SweepChart() : m_plot(new QCustomPlot{this})
{
    setAccessibleName("Sweep chart");
    setAccessibleDescription("Arrow keys choose a point, and Enter opens its timeline.");
    setFocusPolicy(Qt::StrongFocus);
    m_plot->setFocusProxy(this);
    fillFlush(this, inColumn({m_plot}));

    QCPLayoutGrid& grid = *m_plot->plotLayout();
    grid.setMargins({16, 12, 16, 8});
    grid.setRowSpacing(0);
    for (int row = 0; row < std::ssize(m_titles); ++row) {
        auto* title = new QCPTextElement{m_plot};
        title->setTextFlags(Qt::AlignLeft | Qt::AlignVCenter);
        title->setFont(row == 0 ? appFont(17, QFont::DemiBold) : appFont(12));
        title->setMinimumSize(1, 0);
        grid.insertRow(row);
        grid.addElement(row, 0, title);
        m_titles.at(row) = title;
    }
    m_plot->legend->setBrush(Qt::NoBrush);
    m_plot->legend->setBorderPen(Qt::NoPen);
    m_plot->legend->setFont(appFont(12));
    // Beside the axes, in a margin that showSweep() keeps for it: inside, lines would cross it.
    m_plot->axisRect()->insetLayout()->setInsetPlacement(0, QCPLayoutInset::ipFree);
    m_plot->axisRect()->insetLayout()->setInsetRect(0, {1.015, 0, 0, 0});

    connect(m_plot, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) {
        const std::optional<std::size_t> point = pointAt(event->position());
        m_plot->setCursor(point && m_sweep->points()[*point].trial ? Qt::PointingHandCursor
                                                                   : Qt::ArrowCursor);
        m_plot->setToolTip(point ? literalHtml(tooltipOf(*point)) : QString{});
    });
    connect(m_plot, &QCustomPlot::mouseRelease, this, [this](const QMouseEvent* event) {
        if (const std::optional<std::size_t> point = pointAt(event->position());
            point && event->button() == Qt::LeftButton)
            emit pointChosen(*point);
    });
}

bool SweepChart::isHeatMap() const
{
    return m_sweep->axes().size() == 2 && m_view.form == SweepForm::HeatMap;
}

void SweepChart::showSweep(const Sweep& sweep, SweepView view, const Theme& theme)
{
    m_sweep = &sweep;
    m_view = view;
    m_theme = &theme;
    m_plot->clearPlottables();
    m_plot->clearItems();
    m_plot->setBackground(theme.canvas);
    drawTitle();
    drawAxes();
    isHeatMap() ? drawHeatMap() : drawLines();
    drawCursor();
    const int legend = m_plot->legend->visible() ? m_plot->legend->minimumOuterSizeHint().width() : 0;
    m_plot->axisRect()->setMinimumMargins({15, 15, std::max(legend, 15), 15});
    m_plot->replot(QCustomPlot::rpQueuedRefresh);
}

void SweepChart::drawTitle()
{
    std::vector<std::string_view> keys;
    for (const SweepAxis& axis : m_sweep->axes())
        keys.push_back(axis.knob->key);
    QStringList source;
    const TracePtr sample = m_sweep->sample();
    if (sample)
        source << printable(provenanceOf(sample->info()));
    if (sample && sample->info().timing == Timing::Events)
        source << "timed by CUDA events, so overlap is an upper bound";
    if (sample && sample->info().timing == Timing::Off)
        source << "wall time only";
    if (m_sweep->passes() > 1)
        source << QString{"medians of %1 passes"}.arg(m_sweep->passes());
    m_titles[0]->setText(labelOf(m_view.metric) + ": " +
                         withoutHomeFolders(printable(m_sweep->workload().title)));
    m_titles[1]->setText(source.join("  ·  "));
    m_titles[2]->setText(printable(fixedSettings(m_sweep->workload(), keys)));
    m_titles[0]->setTextColor(m_theme->text);
    m_titles[1]->setTextColor(m_theme->of(
        sample && sample->info().source == Source::Model ? Provenance::Predicted : Provenance::Measured));
    m_titles[2]->setTextColor(m_theme->quietText);
}

void SweepChart::drawAxes()
{
    for (QCPAxis* axis : {m_plot->xAxis, m_plot->yAxis}) {
        axis->setBasePen(isHeatMap() ? Qt::NoPen : QPen{m_theme->border});
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTickLabelFont(appFont(12));
        axis->setTickLabelColor(m_theme->text);
        axis->setLabelFont(appFont(12));
        axis->setLabelColor(m_theme->quietText);
        axis->grid()->setPen(QPen{m_theme->grid});
        axis->grid()->setZeroLinePen(Qt::NoPen);
        axis->grid()->setVisible(axis == m_plot->yAxis && !isHeatMap());
    }
    listValues(*m_plot->xAxis, m_sweep->axes().front());
    m_plot->yAxis->setRangeReversed(isHeatMap());
    m_plot->legend->setVisible(m_sweep->axes().size() == 2 && !isHeatMap());
    m_plot->legend->setTextColor(m_theme->text);
}

void SweepChart::drawLines()
{
    constexpr auto shapes =
        std::array{QCPScatterStyle::ssCircle, QCPScatterStyle::ssSquare, QCPScatterStyle::ssDiamond,
                   QCPScatterStyle::ssTriangle, QCPScatterStyle::ssTriangleInverted};
    double top = 0;
    for (std::size_t row = 0; row < m_sweep->rows(); ++row) {
        const QColor colour = m_theme->series(row);
        QCPGraph* line = m_plot->addGraph();
        line->setPen(QPen{colour, 2});
        line->setScatterStyle({shapes.at(row % shapes.size()), colour, colour, 8});
        if (m_sweep->axes().size() == 2)
            line->setName(toQt(m_sweep->axes()[1].knob->key) + ' ' + toQt(m_sweep->axes()[1].values[row]));
        auto* intervals = new QCPErrorBars{m_plot->xAxis, m_plot->yAxis};
        intervals->removeFromLegend();
        intervals->setDataPlottable(line);
        intervals->setPen(QPen{colour});
        for (std::size_t column = 0; column < m_sweep->columns(); ++column) {
            const std::optional<Trial>& trial = m_sweep->points()[row * m_sweep->columns() + column].trial;
            const Spread<double> value = trial ? valueOf(*trial, m_view.metric) : Spread<double>{};
            line->addData(static_cast<double>(column), trial ? value.median : qQNaN());
            intervals->addData(value.median - value.low, value.high - value.median);
            // One slow pass must not flatten every line.
            top = std::max(top, std::min(value.high, value.median * 1.3));
        }
    }
    m_plot->yAxis->setTicker(QSharedPointer<MetricTicker>::create(m_view.metric));
    // A line of zeros is lifted off the axis, which would hide it.
    m_plot->yAxis->setRange(top > 0 ? QCPRange{0, top * 1.08} : QCPRange{-0.1, 0.9});
    m_plot->yAxis->setLabel(labelOf(m_view.metric));
    markFailuresOnAxis();
}

void SweepChart::markFailuresOnAxis()
{
    std::set<std::size_t> columns;
    for (std::size_t index = 0; index < m_sweep->points().size(); ++index) {
        if (!m_sweep->points()[index].failure.empty())
            columns.insert(index % m_sweep->columns());
    }
    for (const std::size_t column : columns) {
        auto* mark = new QCPItemText{m_plot};
        mark->position->setCoords(static_cast<double>(column), 0);
        mark->setPositionAlignment(Qt::AlignHCenter | Qt::AlignBottom);
        mark->setFont(appFont(12));
        mark->setColor(m_theme->worse);
        mark->setText(m_sweep->columns() > mostColumnsLabelled ? "×" : "failed");
    }
}

void SweepChart::drawHeatMap()
{
    constexpr std::size_t mostRowsLabelled = 22;
    listValues(*m_plot->yAxis, m_sweep->axes()[1]);
    double least = std::numeric_limits<double>::max();
    double most = 0;
    for (const SweepPoint& point : m_sweep->points()) {
        if (const double value = point.trial ? valueOf(*point.trial, m_view.metric).median : 0; value > 0) {
            least = std::min(least, value);
            most = std::max(most, value);
        }
    }
    if (most > least) {
        m_titles[1]->setText(m_titles[1]->text() +
                             QString{"  ·  shaded by ratio, from %1 to %2"}.arg(textOf(least, m_view.metric),
                                                                                textOf(most, m_view.metric)));
    }
    // Rectangles rather than a QCPColorMap, which is a bitmap in SVG and PDF.
    for (std::size_t index = 0; index < m_sweep->points().size(); ++index) {
        const SweepPoint& point = m_sweep->points()[index];
        const double value = point.trial ? valueOf(*point.trial, m_view.metric).median : 0;
        const double share = value > least ? std::log(value / least) / std::log(most / least) : 0;
        const QColor fill =
            point.trial ? mixed(m_theme->kernel, m_theme->canvas, 0.1 + 0.9 * share) : m_theme->stripe;
        auto* cell = new QCPItemRect{m_plot};
        cell->topLeft->setCoords(coordinatesOf(index) - QPointF{0.5, 0.5});
        cell->bottomRight->setCoords(coordinatesOf(index) + QPointF{0.5, 0.5});
        cell->setPen(QPen{m_theme->canvas, 2});
        cell->setBrush(fill);
        if (m_sweep->columns() > mostColumnsLabelled || m_sweep->rows() > mostRowsLabelled ||
            (!point.trial && point.failure.empty()))
            continue;
        auto* label = new QCPItemText{m_plot};
        label->position->setCoords(coordinatesOf(index));
        label->setFont(appFont(12));
        label->setColor(point.trial ? textOn(fill) : m_theme->worse);
        label->setText(point.trial ? textOf(value, m_view.metric) : "failed");
    }
}

void SweepChart::drawCursor()
{
    if (!m_cursor || *m_cursor >= m_sweep->points().size())
        return;
    auto* ring = new QCPItemTracer{m_plot};
    ring->position->setCoords(coordinatesOf(*m_cursor));
    ring->setStyle(QCPItemTracer::tsCircle);
    ring->setSize(isHeatMap() ? 62 : 18);
    ring->setPen(QPen{m_theme->text, 2});
}

QPointF SweepChart::coordinatesOf(std::size_t point) const
{
    const auto column = static_cast<double>(point % m_sweep->columns());
    const std::size_t row = point / m_sweep->columns();
    const std::optional<Trial>& trial = m_sweep->points()[point].trial;
    if (isHeatMap())
        return {column, static_cast<double>(row)};
    return {column, trial ? valueOf(*trial, m_view.metric).median : 0};
}

QPointF SweepChart::placeOf(std::size_t point) const
{
    const QPointF coordinates = coordinatesOf(point);
    return {m_plot->xAxis->coordToPixel(coordinates.x()), m_plot->yAxis->coordToPixel(coordinates.y())};
}

std::optional<std::size_t> SweepChart::pointAt(QPointF place) const
{
    if (m_sweep == nullptr || !m_plot->axisRect()->rect().adjusted(0, 0, 0, 6).contains(place.toPoint()))
        return std::nullopt;
    std::optional<std::size_t> nearest;
    double distance = isHeatMap() ? std::numeric_limits<double>::max() : 14;
    for (std::size_t point = 0; point < m_sweep->points().size(); ++point) {
        if (const double length = QLineF{place, placeOf(point)}.length(); length < distance) {
            distance = length;
            nearest = point;
        }
    }
    return nearest;
}

QString SweepChart::tooltipOf(std::size_t point) const
{
    const SweepPoint& result = m_sweep->points()[point];
    const QString name = toQt(m_sweep->nameOf(point)) + '\n';
    if (!result.trial)
        return name + (result.failure.empty() ? "Not run." : sentence(result.failure));
    const QString wall = name + "Wall time " + toQt(spreadText(result.trial->wall));
    if (m_sweep->isOfWallAlone())
        return wall + "\nClick for its knobs.";
    return wall + "\nOverlap " + textOf(result.trial->overlap.median, SweepMetric::Overlap) +
           "\nClick for its timeline.";
}

void SweepChart::keyPressEvent(QKeyEvent* event)
{
    if (m_sweep == nullptr) {
        QWidget::keyPressEvent(event);
        return;
    }
    const std::size_t count = m_sweep->points().size();
    std::size_t step = 0;
    switch (event->key()) {
    case Qt::Key_Right: step = 1; break;
    case Qt::Key_Left: step = count - 1; break;
    case Qt::Key_Down: step = m_sweep->columns(); break;
    case Qt::Key_Up: step = count - m_sweep->columns(); break;
    case Qt::Key_Return:
    case Qt::Key_Enter: emit pointChosen(m_cursor.value_or(0) % count); return;
    default: QWidget::keyPressEvent(event); return;
    }
    m_cursor = m_cursor ? (*m_cursor + step) % count : 0;
    showSweep(*m_sweep, m_view, *m_theme);
}

std::string SweepChart::picture(const std::filesystem::path& name)
{
    m_cursor.reset();
    showSweep(*m_sweep, m_view, *m_theme);
    const Drawing drawing{pictureSize, m_titles[0]->text(), [this](QPaintDevice& device, double scale) {
                              paintOn<QCPPainter>(device, [&](QCPPainter& painter) {
                                  painter.setMode(QCPPainter::pmVectorized);
                                  painter.setMode(QCPPainter::pmNonCosmetic);
                                  painter.scale(scale, scale);
                                  m_plot->toPainter(&painter, pictureSize.width(), pictureSize.height());
                              });
                          }};
    std::string bytes = fileBytes(drawing, name, Page{}.scale);
    // Drawing laid the plot out for the picture's size.
    m_plot->replot(QCustomPlot::rpQueuedRefresh);
    return bytes;
}

void exportSweep(const Sweep& sweep, SweepView view, const std::filesystem::path& path, ThemeName theme)
{
    const auto application = offscreenApplication();
    SweepChart chart;
    chart.showSweep(sweep, view, theme == ThemeName::Dark ? Theme::dark() : Theme::light());
    writeFile(path, chart.picture(path));
}

} // namespace streamscope
