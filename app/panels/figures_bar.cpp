#include "panels/figures_bar.h"

#include "document/qt_text.h"
#include "formats/overview_report.h"
#include "panels/look.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace streamscope {
namespace {

constexpr double margin = 14;
constexpr double titleHeight = 34;
constexpr double figureWidth = 96;
constexpr double budgetGap = 20;
/// The first figure may have its change beside it.
constexpr double changeIndent = 84;
constexpr double changeWidth = 84;

} // namespace

FiguresBar::FiguresBar()
{
    setMagnification(1);
    setAccessibleName("Figures");
}

void FiguresBar::setContent(Content content)
{
    m_content = std::move(content);
    const Pace* pace = m_content.pace.get();
    m_figures = m_content.run ? figuresOf(*m_content.run, pace, m_content.change) : std::vector<Figure>{};
    m_budget = pace ? BudgetBars{pace->overview} : BudgetBars{};
    setAccessibleDescription(m_content.run ? figuresLine(*m_content.run, pace) : QString{});
    fitHeight();
    update();
}

void FiguresBar::setMagnification(double magnification)
{
    m_magnification = magnification;
    fitHeight();
}

void FiguresBar::fitHeight()
{
    setFixedHeight(qRound((titleHeight + m_budget.height() + 6) * m_magnification));
}

double FiguresBar::firstWidth() const
{
    return m_content.baselineName.isEmpty() ? figureWidth : changeIndent + changeWidth;
}

QRectF FiguresBar::budgetRect() const
{
    const double others = figureWidth * (static_cast<double>(m_figures.size()) - 1);
    const double room = width() / m_magnification - margin - firstWidth() - budgetGap - others;
    return {margin + firstWidth(), titleHeight + 2, m_budget.widthIn(room), m_budget.height()};
}

QRectF FiguresBar::rectOf(std::size_t figure) const
{
    if (figure == 0)
        return {margin, titleHeight + 2, firstWidth(), 42};
    const double left = budgetRect().right() + (m_budget.bars().empty() ? 0 : budgetGap);
    return {left + figureWidth * static_cast<double>(figure - 1), titleHeight + 2, figureWidth, 42};
}

QString FiguresBar::helpAt(QPointF point) const
{
    for (std::size_t index = 0; index < m_figures.size(); ++index) {
        if (rectOf(index).contains(point))
            return m_figures[index].help;
    }
    if (!budgetRect().contains(point))
        return QStringList{m_content.title, settingsLine(*m_content.run), machineLine(*m_content.run)}.join(
            '\n');
    QStringList lines;
    for (const std::string& line : budgetLines(m_content.pace->overview))
        lines << toQt(line);
    lines << "Communication counts while no compute runs, and copies while no kernel does.";
    return lines.join('\n');
}

bool FiguresBar::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip || !m_content.run)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    QToolTip::showText(help.globalPos(), literalHtml(helpAt(QPointF{help.pos()} / m_magnification)), this);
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

    m_budget.paint(canvas, painter, theme, budgetRect());
    for (std::size_t index = 0; index < m_figures.size() && rectOf(index).right() <= room + margin; ++index) {
        const Figure& figure = m_figures[index];
        const QRectF name = rectOf(index).adjusted(0, 0, -4, -26);
        const QRectF value = rectOf(index).adjusted(0, 16, -4, 0);
        painter.paintText(name, figure.name, appFont(11), theme.quietText);
        painter.paintText(value, figure.value, appFont(18, QFont::DemiBold), theme.text);
        if (figure.change.isEmpty())
            continue;
        const QColor colour = std::array{theme.worse, theme.quietText, theme.better}.at(figure.trend + 1);
        painter.paintText(name.adjusted(changeIndent, 0, 0, 0), "against " + m_content.baselineName,
                          appFont(11), theme.quietText);
        painter.paintText(value.adjusted(changeIndent, 3, 0, 0), figure.change, appFont(13, QFont::DemiBold),
                          colour);
    }
}

} // namespace streamscope
