#include "panels/figures_bar.h"

#include "document/qt_text.h"
#include "panels/look.h"
#include "timeline/chart_painter.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace streamscope {
namespace {

constexpr double margin = 14;
constexpr double titleHeight = 34;
constexpr double figureWidth = 112;
/// The first figure has its change beside it.
constexpr double firstFigureWidth = 176;

} // namespace

FiguresBar::FiguresBar()
{
    setMagnification(1);
    setAccessibleName("Figures");
}

void FiguresBar::setContent(Content content)
{
    m_content = std::move(content);
    m_figures = m_content.run ? figuresOf(*m_content.run, m_content.baseline.get()) : std::vector<Figure>{};
    setAccessibleDescription(m_content.run ? figuresLine(*m_content.run) : QString{});
    update();
}

void FiguresBar::setMagnification(double magnification)
{
    m_magnification = magnification;
    setFixedHeight(qRound(82 * magnification));
}

QRectF FiguresBar::rectOf(std::size_t figure) const
{
    if (figure == 0)
        return {margin, titleHeight + 2, firstFigureWidth, 42};
    return {margin + firstFigureWidth + figureWidth * static_cast<double>(figure - 1), titleHeight + 2,
            figureWidth, 42};
}

bool FiguresBar::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip || !m_content.run)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    QString text =
        QStringList{m_content.title, settingsLine(*m_content.run), machineLine(*m_content.run)}.join('\n');
    for (std::size_t index = 0; index < m_figures.size(); ++index) {
        if (rectOf(index).contains(help.pos() / m_magnification))
            text = m_figures[index].help;
    }
    QToolTip::showText(help.globalPos(), literalHtml(text), this);
    return true;
}

void FiguresBar::paintEvent(QPaintEvent* /*event*/)
{
    const Theme& theme = appTheme();
    QPainter canvas{this};
    canvas.fillRect(rect(), theme.canvas);
    if (!m_content.run)
        return;
    canvas.scale(m_magnification, m_magnification);
    const double room = width() / m_magnification;
    ChartPainter painter{canvas, theme, m_labels};
    const Run& run = *m_content.run;

    QRectF line{margin, 4, room - 2 * margin, titleHeight - 4};
    const QRectF right = line.adjusted(line.width() * 0.6, 0, 0, 0);
    const bool fits = QFontMetricsF{appFont(12)}.horizontalAdvance(machineLine(run)) <= right.width();
    const double machine = painter.paintText(right, fits ? machineLine(run) : run.gpuName(), appFont(12),
                                             theme.quietText, Qt::AlignRight);
    line.setRight(line.right() - machine - 8 - ChartPainter::badgeSize(run.provenance()).width());
    painter.paintBadge(run.provenance(), {line.right(), line.center().y()});
    line.adjust(0, 0, -10, 0);
    const double status = m_content.status.isEmpty() ? 0 : std::min(130.0, line.width() / 3);
    const double title = painter.paintText(line.adjusted(0, 0, -status, 0), m_content.title,
                                           appFont(14, QFont::DemiBold), theme.text);
    painter.paintText(line.adjusted(title + 10, 0, 0, 0), m_content.status, appFont(12), theme.accent);

    for (std::size_t index = 0; index < m_figures.size() && rectOf(index).right() <= room + margin; ++index) {
        const Figure& figure = m_figures[index];
        const QRectF name = rectOf(index).adjusted(0, 0, -4, -26);
        const QRectF value = rectOf(index).adjusted(0, 16, -4, 0);
        painter.paintText(name, figure.name, appFont(11), theme.quietText);
        painter.paintText(value, figure.value, appFont(18, QFont::DemiBold), theme.text);
        if (figure.change.isEmpty())
            continue;
        constexpr double changeIndent = 84;
        const QColor colour = std::array{theme.worse, theme.quietText, theme.better}.at(figure.trend + 1);
        painter.paintText(name.adjusted(changeIndent, 0, 0, 0), "against " + m_content.baselineName,
                          appFont(11), theme.quietText);
        painter.paintText(value.adjusted(changeIndent, 3, 0, 0), figure.change, appFont(13, QFont::DemiBold),
                          colour);
    }
}

} // namespace streamscope
