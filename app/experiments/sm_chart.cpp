#include "experiments/sm_chart.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "experiments/experiment_pictures.h"
#include "timeline/chart_painter.h"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>
#include <QVector3D>

#include <bit>

namespace streamscope {
namespace {

constexpr double margin = 16;
constexpr double gutter = 84;
constexpr double zoomStep = 1.3;
constexpr double panStep = 0.12;

struct Areas {
    explicit Areas(QSizeF size)
        : ruler(gutter, 58, size.width() - gutter - margin, 20),
          gpu(gutter, ruler.bottom(), ruler.width(), 54),
          sms(gutter, gpu.bottom() + 10, ruler.width(), std::max(size.height() - gpu.bottom() - 44, 10.0))
    {
    }

    QRectF ruler;
    QRectF gpu;
    QRectF sms;
};

QVector3D channelsOf(const QColor& colour)
{
    return QVector3D{colour.redF(), colour.greenF(), colour.blueF()} * 255;
}

/// Each row of `cells` as a stack of colours, `depth` pixels high when it is full.
QImage stacksOf(std::span<const SmLoad::Shares> cells, int width, int depth, const Theme& theme)
{
    // Sums of floats leave a little where there is nothing.
    constexpr float least = 2e-4F;
    // A lone block is a sliver of its SM, so its whole row is tinted.
    constexpr float tint = 0.3F;
    const int rows = static_cast<int>(cells.size()) / width;
    const QVector3D empty = channelsOf(theme.panel);
    std::array<QVector3D, SmLoad::mostColours> colours;
    for (std::size_t index = 0; index < colours.size(); ++index)
        colours.at(index) = channelsOf(theme.series(index));
    QImage image{width, rows * depth, QImage::Format_RGB32};
    image.fill(theme.panel);
    for (int cell = 0; cell < std::ssize(cells); ++cell) {
        const SmLoad::Shares& shares = cells[cell];
        const auto* largest = std::ranges::max_element(shares);
        if (*largest < least)
            continue;
        const QVector3D behind =
            empty + (colours.at(largest - shares.begin()) - empty) * (rows == 1 ? 0 : tint);
        for (int level = 0; level < depth; ++level) {
            QVector3D pixel;
            float covered = 0;
            float below = 0;
            for (std::size_t index = 0; index < shares.size(); ++index) {
                below += std::max(shares[index], 0.0F) * static_cast<float>(depth);
                const float reached = std::clamp(below - static_cast<float>(level), 0.0F, 1.0F);
                pixel += colours[index] * (reached - covered);
                covered = reached;
            }
            pixel += behind * (1 - covered);
            reinterpret_cast<QRgb*>(image.scanLine((cell / width + 1) * depth - 1 - level))[cell % width] =
                qRgb(qRound(pixel.x()), qRound(pixel.y()), qRound(pixel.z()));
        }
    }
    return image;
}

class SmPainter {
public:
    SmPainter(QPaintDevice& device, double scale, const SmLoad& load, const Theme& theme, QSizeF size)
        : m_canvas(&device), m_load(load), m_theme(theme), m_size(size), m_scale(scale), m_areas(size)
    {
        m_canvas.scale(scale, scale);
        m_canvas.fillRect(QRectF{{}, size}.adjusted(0, 0, 1, 1), theme.canvas);
    }

    void paintHeader(Provenance provenance)
    {
        const TraceInfo& info = m_load.info();
        QRectF line{margin, 8, m_size.width() - 2 * margin, 26};
        const QString gpu = info.devices.empty() ? "GPU not named" : printable(info.devices.front().name);
        line.adjust(0, 0,
                    -m_text.paintText(line, gpu, appFont(12), m_theme.quietText, Qt::AlignRight) - 10 -
                        ChartPainter::badgeSize(provenance).width(),
                    0);
        m_text.paintBadge(provenance, {line.right(), line.center().y()});
        m_text.paintText(line.adjusted(0, 0, -10, 0), "Blocks on SMs: " + printable(info.title),
                         appFont(17, QFont::DemiBold), m_theme.text);
        QStringList settings;
        for (const Setting& setting : info.settings)
            settings << printable(setting.key + " = " + setting.value);
        m_text.paintText({margin, 34, m_size.width() - 2 * margin, 18}, settings.join("  ·  "), appFont(12),
                         m_theme.quietText);
    }

    void paintLoad(Viewport viewport)
    {
        const int width = std::max(qRound(m_areas.sms.width() * m_scale), 1);
        const auto sms = static_cast<double>(m_load.smCount());
        const std::vector<SmLoad::Shares> cells =
            m_load.sample({m_load.extent().start, viewport.start, viewport.length() / width, width});
        std::vector<SmLoad::Shares> gpu(width);
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            for (std::size_t index = 0; index < SmLoad::mostColours; ++index)
                gpu[cell % width][index] += cells[cell][index] / static_cast<float>(sms);
        }
        m_canvas.setRenderHint(QPainter::SmoothPixmapTransform);
        m_canvas.drawImage(m_areas.gpu,
                           stacksOf(gpu, width, qRound(m_areas.gpu.height() * m_scale), m_theme));
        m_canvas.drawImage(
            m_areas.sms,
            stacksOf(cells, width, std::max(qRound(m_areas.sms.height() * m_scale / sms), 1), m_theme));
    }

    void paintLabels(Viewport viewport)
    {
        const auto label = [this](double y, const QString& text, const QColor& colour) {
            m_text.paintText({0, y - 8, gutter - 8, 16}, text, appFont(11), colour, Qt::AlignRight);
        };
        const Ruler ruler = rulerFor(viewport, m_areas.ruler.width());
        for (const Tick& tick : ruler.ticks) {
            const double x = m_areas.ruler.left() +
                             (tick.time - viewport.start) / viewport.length() * m_areas.ruler.width();
            m_canvas.fillRect(QRectF{std::floor(x), m_areas.ruler.top() + 4, 1, m_areas.ruler.height() - 4},
                              m_theme.border);
            if (x + 5 + QFontMetricsF{appFont(11)}.horizontalAdvance(tick.label) <= m_size.width())
                m_text.paintText(
                    {QPointF{x + 5, m_areas.ruler.top()}, QPointF{m_size.width(), m_areas.ruler.bottom()}},
                    tick.label, appFont(11), m_theme.quietText);
        }
        label(m_areas.ruler.center().y(), ruler.base, m_theme.text);
        label(m_areas.gpu.top() + 7, "full", m_theme.quietText);
        label(m_areas.gpu.center().y(), "whole GPU", m_theme.text);
        label(m_areas.gpu.bottom() - 7, "empty", m_theme.quietText);
        const double rowHeight = m_areas.sms.height() / static_cast<double>(m_load.smCount());
        const std::size_t stride = std::bit_ceil(static_cast<std::size_t>(std::ceil(28 / rowHeight)));
        for (std::size_t sm = 0; sm < m_load.smCount(); sm += stride)
            label(m_areas.sms.top() + (static_cast<double>(sm) + 0.5) * rowHeight, QString{"SM %1"}.arg(sm),
                  m_theme.text);

        std::vector<LegendItem> legend;
        for (std::size_t stream = 0; stream < std::min(m_load.streamCount(), SmLoad::mostColours); ++stream) {
            const bool isShared = stream + SmLoad::mostColours < m_load.streamCount();
            legend.push_back(
                {QString{"stream %1"}.arg(stream + 1) + (isShared ? ", …" : ""), m_theme.series(stream)});
        }
        legend.push_back({"faint: room left on the SM", mixed(m_theme.series(0), m_theme.panel, 0.3)});
        m_text.paintLegend(legend, {gutter, m_areas.sms.bottom() + 8}, m_areas.sms.width());
    }

private:
    QPainter m_canvas;
    const SmLoad& m_load;
    const Theme& m_theme;
    QSizeF m_size;
    double m_scale;
    Areas m_areas;
    LabelCache m_labels;
    ChartPainter m_text{m_canvas, m_theme, m_labels};
};

} // namespace

SmChart::SmChart()
{
    setAccessibleName("Blocks on SMs");
    setAccessibleDescription("W and S zoom, A and D pan, Home shows all.");
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(400, 300);
}

void SmChart::setLoad(std::shared_ptr<const SmLoad> load, Provenance provenance)
{
    m_load = std::move(load);
    m_provenance = provenance;
    setViewport(whole());
}

void SmChart::setTheme(const Theme& theme)
{
    m_theme = &theme;
    redraw();
}

Viewport SmChart::whole() const
{
    return {0, std::max(static_cast<double>(m_load->extent().length().count()), Viewport::shortest)};
}

void SmChart::setViewport(Viewport viewport)
{
    m_viewport = viewport.within(whole());
    redraw();
}

Drawing SmChart::drawing() const
{
    return {size(), "Blocks on SMs",
            [load = m_load, provenance = m_provenance, theme = m_theme, viewport = m_viewport,
             area = size()](QPaintDevice& device, double scale) {
                SmPainter painter{device, scale, *load, *theme, area};
                painter.paintHeader(provenance);
                painter.paintLoad(viewport);
                painter.paintLabels(viewport);
            }};
}

void SmChart::redraw()
{
    m_isStale = m_jobs.isBusy();
    if (!m_load || m_isStale)
        return;
    m_jobs.add([picture = drawing(),
                scale = devicePixelRatioF()](const std::stop_token&) { return imageOf(picture, scale); },
               [this](QImage frame) {
                   m_frame = std::move(frame);
                   update();
                   if (m_isStale)
                       redraw();
               },
               [this](const QString&) { m_frame = {}; });
}

void SmChart::paintEvent(QPaintEvent* /*event*/)
{
    QPainter{this}.drawImage(rect(), m_frame);
}

void SmChart::resizeEvent(QResizeEvent* /*event*/)
{
    redraw();
}

bool SmChart::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip || !m_load)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    const QRectF area = Areas{size()}.sms;
    QString text;
    if (area.contains(help.pos())) {
        const auto sm = static_cast<std::size_t>((help.y() - area.top()) / area.height() *
                                                 static_cast<double>(m_load->smCount()));
        const Duration time{
            std::llround(m_viewport.start + (help.x() - area.left()) / area.width() * m_viewport.length())};
        const std::string blocks = m_load->blocksAt(sm, m_load->extent().start + time);
        text = literalHtml(
            QString{"SM %1 at %2\n%3"}.arg(sm).arg(toQt(time), blocks.empty() ? "No block" : toQt(blocks)));
    }
    QToolTip::showText(help.globalPos(), text, this, {help.pos(), QSize{1, 1}});
    return true;
}

void SmChart::wheelEvent(QWheelEvent* event)
{
    const QRectF area = Areas{size()}.sms;
    setViewport(
        m_viewport.zoomed(std::pow(zoomStep, -event->angleDelta().y() / 120.0),
                          std::clamp((event->position().x() - area.left()) / area.width(), 0.0, 1.0)));
}

void SmChart::mousePressEvent(QMouseEvent* event)
{
    m_dragX = event->position().x();
}

void SmChart::mouseMoveEvent(QMouseEvent* event)
{
    const double pixels = std::exchange(m_dragX, event->position().x()) - event->position().x();
    setViewport(m_viewport.shifted(pixels / Areas{size()}.sms.width() * m_viewport.length()));
}

void SmChart::mouseDoubleClickEvent(QMouseEvent* /*event*/)
{
    setViewport(whole());
}

void SmChart::keyPressEvent(QKeyEvent* event)
{
    switch (event->key()) {
    case Qt::Key_W: setViewport(m_viewport.zoomed(1 / zoomStep, 0.5)); break;
    case Qt::Key_S: setViewport(m_viewport.zoomed(zoomStep, 0.5)); break;
    case Qt::Key_A: setViewport(m_viewport.shifted(-panStep * m_viewport.length())); break;
    case Qt::Key_D: setViewport(m_viewport.shifted(panStep * m_viewport.length())); break;
    case Qt::Key_Home: setViewport(whole()); break;
    default: QWidget::keyPressEvent(event);
    }
}

void exportSmView(const Trace& blocks, bool isRecordedEarlier, const std::filesystem::path& path,
                  ThemeName theme)
{
    const auto application = offscreenApplication();
    SmChart chart;
    chart.resize(1400, 800);
    chart.setTheme(theme == ThemeName::Dark ? Theme::dark() : Theme::light());
    chart.setLoad(std::make_shared<const SmLoad>(blocks),
                  isRecordedEarlier ? Provenance::RecordedEarlier : Provenance::Measured);
    writeFile(path, fileBytes(chart.drawing(), path, Page{}.scale));
}

} // namespace streamscope
