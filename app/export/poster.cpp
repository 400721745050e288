#include "export/poster.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "document/shared_text.h"
#include "export/picture.h"
#include "formats/overview_report.h"
#include "timeline/budget_painter.h"

#include <QPainter>

#include <fmt/format.h>

namespace streamscope {
namespace {

constexpr double margin = 20;
constexpr double titleHeight = 28;
constexpr double lineHeight = 19;
constexpr double gap = 10;
/// Rows shrink to fit this, as in the window, and the picture grows once they are at their least.
constexpr double preferredPlotHeight = 560;

QStringList wrapped(const QString& text, const QFont& font, double width)
{
    const QFontMetricsF metrics{font};
    QStringList lines;
    for (const QString& word : withoutHomeFolders(text).split(' ')) {
        if (lines.isEmpty() || metrics.horizontalAdvance(lines.back() + ' ' + word) > width)
            lines << word;
        else
            lines.back() += ' ' + word;
    }
    return text.isEmpty() ? QStringList{} : lines;
}

/// A poster with its parts measured.
class Sheet {
public:
    explicit Sheet(const Poster& poster);

    QSize size() const { return {m_poster.width, static_cast<int>(std::ceil(m_height))}; }
    void paint(QPainter& canvas, double scale) const;

private:
    void paintHeader(QPainter& canvas, ChartPainter& painter) const;
    void paintFigures(QPainter& canvas, ChartPainter& painter, double top) const;

    const Poster& m_poster;
    const Run& m_run;
    PacePtr m_pace;
    BudgetBars m_budget;
    double m_innerWidth;
    std::vector<Track> m_tracks;
    std::vector<LegendItem> m_legend;
    QStringList m_settings;
    QStringList m_caveats;
    QRectF m_plot;
    double m_height = 0;
};

Sheet::Sheet(const Poster& poster)
    : m_poster(poster),
      m_run(*poster.chart.sections.at(0).run),
      m_pace(poster.chart.sections.front().pace ? poster.chart.sections.front().pace : m_run.pace()),
      m_budget(m_pace ? BudgetBars{m_pace->overview} : BudgetBars{}),
      m_innerWidth(poster.width - 2 * margin),
      m_tracks(layOutTracks(poster.chart, preferredPlotHeight)),
      m_legend(legendOf(poster.chart, *poster.theme))
{
    if (poster.width < PictureOptions::leastWidth || poster.width > PictureOptions::mostWidth) {
        throw InputError(fmt::format("a picture's width must be from {} to {} pixels, not {}",
                                     PictureOptions::leastWidth, PictureOptions::mostWidth, poster.width));
    }
    constexpr qsizetype mostCaveats = 4;
    QString settings = settingsLine(m_run);
    if (const std::string under =
            m_pace && m_pace->steps() ? settingPhrase(m_run.trace(), *m_pace->steps()) : "";
        !under.empty())
        settings += "  ·  the step time is" + toQt(under);
    m_settings = wrapped(poster.subtitle.value_or(settings), appFont(12), m_innerWidth);
    for (const QString& caveat : m_run.caveats().mid(0, mostCaveats))
        m_caveats << wrapped(caveat, appFont(11), m_innerWidth);
    if (const qsizetype more = m_run.caveats().size() - mostCaveats; more > 0)
        m_caveats << "And " + toQt(counted(more, "more warning")) + ", which streamscope stats lists.";

    const double top = margin + titleHeight + lineHeight * static_cast<double>(m_settings.size()) + gap +
                       (poster.subtitle ? 0 : m_budget.height() + 6) + Geometry::rulerHeight;
    const double gutter = Geometry::gutterFor(m_tracks);
    m_plot = {margin + gutter, top, m_innerWidth - gutter, m_tracks.empty() ? 40 : m_tracks.back().bottom()};
    m_height = m_plot.bottom() + gap + ChartPainter::legendHeight(m_legend, m_innerWidth) +
               lineHeight * static_cast<double>(m_caveats.size()) + margin - 6;
}

void Sheet::paint(QPainter& canvas, double scale) const
{
    const Theme& theme = *m_poster.theme;
    canvas.scale(scale, scale);
    canvas.fillRect(QRectF{QPointF{}, size()}.adjusted(0, 0, 1, 1), theme.canvas);
    LabelCache labels;
    ChartPainter painter{canvas, theme, labels};
    paintHeader(canvas, painter);

    const Geometry geometry{m_poster.chart, m_tracks, m_plot, m_poster.viewport};
    painter.paintChart(geometry, margin);
    painter.paintAnnotations(geometry, m_poster.annotations);
    if (m_tracks.empty())
        painter.paintText(m_plot, "Nothing was recorded.", appFont(12), theme.quietText, Qt::AlignHCenter);
    canvas.fillRect(QRectF{margin, m_plot.bottom(), m_innerWidth, 1}, theme.border);

    double top = m_plot.bottom() + gap;
    top += painter.paintLegend(m_legend, {margin, top}, m_innerWidth);
    for (const QString& line : m_caveats) {
        painter.paintText({margin, top, m_innerWidth, lineHeight}, line, appFont(11), theme.caution);
        top += lineHeight;
    }
}

void Sheet::paintHeader(QPainter& canvas, ChartPainter& painter) const
{
    const Theme& theme = *m_poster.theme;
    QRectF line{margin, margin - 2, m_innerWidth, titleHeight};
    const QRectF rightPart = line.adjusted(m_innerWidth * 0.55, 0, 0, 0);
    // Runs that stand side by side each have their own label, which may differ.
    const bool isOfOneKind =
        !m_poster.subtitle || std::ranges::all_of(m_poster.chart.sections, [this](const Section& section) {
            return section.run->provenance() == m_run.provenance() &&
                   section.run->gpuName() == m_run.gpuName();
        });
    if (isOfOneKind) {
        const double machine =
            painter.paintText(rightPart, machineLine(m_run), appFont(12), theme.quietText, Qt::AlignRight);
        line.setRight(line.right() - machine - gap - ChartPainter::badgeSize(m_run.provenance()).width());
        painter.paintBadge(m_run.provenance(), {line.right(), line.center().y()});
    }
    painter.paintText(line.adjusted(0, 0, -gap, 0), m_poster.title, appFont(18, QFont::DemiBold), theme.text);

    double top = margin + titleHeight;
    for (const QString& settings : m_settings) {
        painter.paintText({margin, top, m_innerWidth, lineHeight}, settings, appFont(12), theme.quietText);
        top += lineHeight;
    }
    if (!m_poster.subtitle)
        paintFigures(canvas, painter, top + gap);
}

void Sheet::paintFigures(QPainter& canvas, ChartPainter& painter, double top) const
{
    constexpr double figureWidth = 128;
    constexpr double budgetGap = 28;
    const std::vector<Figure> figures = figuresOf(m_run, m_pace.get());
    const double budget = std::min(
        m_budget.widthIn(m_innerWidth - budgetGap - figureWidth * static_cast<double>(figures.size())),
        m_innerWidth - figureWidth);
    m_budget.paint(canvas, painter, *m_poster.theme, {margin + figureWidth, top, budget, m_budget.height()});
    double left = margin;
    for (const Figure& figure : figures) {
        if (left + figureWidth > margin + m_innerWidth)
            break;
        painter.paintText({left, top, figureWidth, 16}, figure.name, appFont(11), m_poster.theme->quietText);
        painter.paintText({left, top + 16, figureWidth, 24}, figure.value, appFont(17, QFont::DemiBold),
                          m_poster.theme->text);
        left += figureWidth + (&figure == figures.data() && budget > 0 ? budget + budgetGap : 0);
    }
}

} // namespace

Drawing drawingOf(const Poster& poster)
{
    const auto sheet = std::make_shared<const Sheet>(poster);
    return {sheet->size(), poster.title, [sheet](QPaintDevice& device, double scale) {
                paintOn(device, [&](QPainter& canvas) { sheet->paint(canvas, scale); });
            }};
}

Poster Poster::of(RunPtr run)
{
    Poster poster;
    poster.title = run->info().title.empty() ? "Timeline" : printable(run->info().title);
    poster.chart.sections.push_back({.run = std::move(run)});
    poster.viewport = wholeOf(poster.chart);
    return poster;
}

Viewport Poster::wholeOf(const Chart& chart)
{
    return {0, std::max(static_cast<double>(chart.length().count()) * 1.01, Viewport::shortest)};
}

} // namespace streamscope
