#include "export/sheet.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "document/shared_text.h"
#include "export/leader.h"
#include "export/picture_legend.h"
#include "formats/overview_report.h"
#include "timeline/budget_painter.h"

#include <QTextLayout>

namespace streamscope {
namespace {

constexpr double partGap = 8;
constexpr double calloutIndent = 10;
/// Rows shrink to fit these, as in the window, and the picture grows once they are at their least.
constexpr double preferredPlotHeight = 560;
constexpr double briefRowHeight = 22;

double widthOf(const QString& text, const QFont& font)
{
    return QFontMetricsF{font}.horizontalAdvance(text);
}

QStringList wrapped(const QString& text, const QFont& font, double width)
{
    QTextLayout layout{withoutHomeFolders(text), font};
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    layout.setTextOption(option);
    QStringList lines;
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid() && line.textStart() < text.size();
         line = layout.createLine()) {
        line.setLineWidth(width - 1);
        lines << layout.text().mid(line.textStart(), line.textLength()).trimmed();
    }
    layout.endLayout();
    return lines;
}

/// A few lanes fill a page, up to twice their height in the window.
void stretch(std::vector<Track>& tracks, double height)
{
    constexpr double mostAdded = 38;
    const auto rowsOf = [](const Track& track) {
        return track.kind == TrackKind::Caption || track.kind == TrackKind::Group ? 0 : track.rows;
    };
    int rows = 0;
    for (const Track& track : tracks)
        rows += rowsOf(track);
    const double added =
        std::clamp(std::floor((height - tracks.back().bottom()) / std::max(rows, 1)), 0.0, mostAdded);
    double top = 0;
    for (Track& track : tracks) {
        track.top = top;
        track.height += added * rowsOf(track);
        top = track.bottom();
    }
}

/// Only as wide as the names, since a page has no room to spare.
double briefGutterFor(std::span<const Track> tracks, double most)
{
    double widest = 40;
    for (const Track& track : tracks) {
        if (track.kind != TrackKind::Caption && track.kind != TrackKind::Group)
            widest = std::max(widest, widthOf(track.label, appFont(12)) + widthOf(track.note, appFont(11)));
    }
    return std::min(std::ceil(widest) + 22, most);
}

} // namespace

Sheet::Sheet(const Poster& poster, double zoom)
    : m_poster(poster),
      m_theme(*poster.theme),
      m_run(poster.measuredPart ? *poster.measuredPart : *poster.chart.sections.at(0).run),
      m_pace(poster.chart.sections.front().pace && !poster.measuredPart ? poster.chart.sections.front().pace
                                                                        : m_run.pace()),
      m_zoom(zoom),
      m_margin(poster.page.isBrief && !poster.page.height ? 4 : 18),
      m_width(poster.page.width.pixels / zoom - 2 * m_margin),
      m_top(m_margin)
{
    addHeader();
    addTable();
    addCallout();

    // The footer's height is known only once there is a chart, whose own depends on that.
    const double chartTop = m_top;
    const std::size_t partsAbove = m_parts.size();
    const auto layOutRest = [&](double plotHeight) {
        m_top = chartTop;
        m_parts.resize(partsAbove);
        addChart(plotHeight);
        addFooter();
    };
    layOutRest(poster.page.isBrief
                   ? briefRowHeight * static_cast<double>(layOutTracks(poster.chart, roomOf(0)).size())
                   : preferredPlotHeight);
    m_height = poster.page.height ? poster.page.height->pixels / zoom : std::ceil(m_top);
    if (poster.page.height)
        layOutRest(m_plot.height() + m_height - m_top - 1);
}

QSize Sheet::size() const
{
    return {qRound(m_poster.page.width.pixels), qRound(m_height * m_zoom)};
}

void Sheet::paint(QPainter& canvas, double scale) const
{
    canvas.fillRect(QRect{0, 0, canvas.device()->width(), canvas.device()->height()}, m_theme.canvas);
    canvas.scale(scale * m_zoom, scale * m_zoom);
    LabelCache labels;
    ChartPainter painter{canvas, m_theme, labels, Surface::Picture};
    for (const Part& part : m_parts)
        part(canvas, painter);
    if (m_poster.callout)
        paintLeader(canvas, geometry(), *m_poster.callout, m_calloutBottom, m_theme);
}

void Sheet::addParagraph(const QString& text, const QFont& font, const QColor& colour, double indent)
{
    const double lineHeight = std::round(font.pixelSize() * 1.45);
    for (const QString& line : wrapped(text, font, m_width - 2 * indent)) {
        const QRectF room{m_margin + indent, m_top, m_width - indent, lineHeight};
        m_parts.emplace_back(
            [=](QPainter&, ChartPainter& painter) { painter.paintText(room, line, font, colour); });
        m_top += lineHeight;
    }
}

void Sheet::addHeader()
{
    constexpr double labelHeight = 22;
    const bool isBrief = m_poster.page.isBrief;
    const QFont titleFont = appFont(isBrief && !m_poster.page.height ? 13 : 18, QFont::DemiBold);
    const double titleTop = m_top;
    addParagraph(m_poster.title, titleFont, m_theme.text);

    // Runs that stand side by side each have their own label, which may differ.
    if (!m_poster.subtitle || m_poster.chart.hasOneSource()) {
        const QString machine = isBrief ? m_run.gpuName() : machineLine(m_run);
        const double width =
            ChartPainter::badgeSize(m_run.provenance()).width() + partGap + widthOf(machine, appFont(12)) + 1;
        QRectF room{m_margin + m_width - width, titleTop, width, std::max(m_top - titleTop, labelHeight)};
        if (widthOf(m_poster.title, titleFont) + 2 * partGap + width > m_width)
            room = {m_margin, m_top, m_width, labelHeight};
        m_top = room.bottom();
        m_parts.emplace_back([this, room, machine](QPainter&, ChartPainter& painter) {
            const double badge = painter.paintBadge(m_run.provenance(), {room.left(), room.center().y()});
            painter.paintText(room.adjusted(badge + partGap, 0, 0, 0), machine, appFont(12),
                              m_theme.quietText);
        });
    }

    QStringList parts{isBrief ? briefLine(m_run, m_pace.get()) : settingsLine(m_run)};
    if (const std::string under =
            m_pace && m_pace->steps() ? settingPhrase(m_run.trace(), *m_pace->steps()) : "";
        !under.empty())
        parts << "the step time is" + toQt(under);
    if (m_poster.measuredPart)
        parts << "of the work launched in the measured range";
    parts.removeAll(QString{});
    addParagraph(m_poster.subtitle.value_or(parts.join("  ·  ")), appFont(12), m_theme.quietText);
    if (!m_poster.subtitle && !isBrief)
        addFigures();
}

/// The budget comes after the first. What has no room goes to the next line.
void Sheet::addFigures()
{
    constexpr double figureWidth = 128;
    constexpr double budgetGap = 28;
    const BudgetBars budget = m_pace ? BudgetBars{m_pace->overview} : BudgetBars{};
    const std::vector<Figure> figures = figuresOf(m_run, m_pace.get());
    const double budgetWidth =
        std::min(budget.widthIn(m_width - budgetGap - figureWidth * static_cast<double>(figures.size())),
                 m_width - figureWidth);
    m_top += partGap;
    const QRectF bars{m_margin + figureWidth, m_top, budgetWidth, budget.height()};
    m_parts.emplace_back(
        [=, this](QPainter& canvas, ChartPainter& painter) { budget.paint(canvas, painter, m_theme, bars); });
    double left = m_margin;
    double bottom = bars.bottom();
    for (const Figure& figure : figures) {
        if (left + figureWidth > m_margin + m_width) {
            left = m_margin;
            m_top = bottom + 4;
        }
        m_parts.emplace_back([=, this, top = m_top](QPainter&, ChartPainter& painter) {
            painter.paintText({left, top, figureWidth, 16}, figure.name, appFont(11), m_theme.quietText);
            painter.paintText({left, top + 16, figureWidth, 24}, figure.value, appFont(17, QFont::DemiBold),
                              m_theme.text);
        });
        bottom = std::max(bottom, m_top + 40);
        left += figureWidth + (&figure == figures.data() && budgetWidth > 0 ? budgetWidth + budgetGap : 0);
    }
    m_top = bottom;
}

void Sheet::addTable()
{
    constexpr double rowHeight = 18;
    const FigureTable& table = m_poster.table;
    if (table.rows.empty())
        return;
    std::vector<std::vector<std::string>> rows{table.headings};
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
    std::vector<double> widths(table.headings.size());
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column)
            widths[column] = std::max(
                widths[column], widthOf(printable(row[column]), appFont(12, QFont::DemiBold)) + 2 * partGap);
    }
    widths.front() =
        std::min(widths.front(), std::max(m_width - std::reduce(widths.begin() + 1, widths.end()), 40.0));
    m_top += partGap / 2;
    for (const auto& row : rows) {
        const bool isHeading = &row == rows.data();
        m_parts.emplace_back([=, this, top = m_top](QPainter& canvas, ChartPainter& painter) {
            double left = m_margin;
            for (std::size_t column = 0; column < widths.size(); left += widths[column++])
                painter.paintText({left, top, widths[column], rowHeight}, printable(row[column]),
                                  appFont(12, isHeading ? QFont::DemiBold : QFont::Normal), m_theme.text,
                                  column == 0 ? Qt::AlignLeft : Qt::AlignRight);
            canvas.fillRect(QRectF{m_margin, top + rowHeight - 1, left - m_margin, 1}, m_theme.grid);
        });
        m_top += rowHeight;
    }
}

void Sheet::addCallout()
{
    constexpr double padding = 5;
    if (!m_poster.callout)
        return;
    const double top = m_top += partGap;
    const auto behind = std::ssize(m_parts);
    m_top += padding;
    addParagraph(m_poster.callout->title, appFont(13, QFont::DemiBold), m_theme.text, calloutIndent);
    addParagraph(m_poster.callout->gain, appFont(12), m_theme.text, calloutIndent);
    addParagraph(m_poster.callout->advice, appFont(11), m_theme.quietText, calloutIndent);
    m_calloutBottom = m_top += padding;
    const QRectF card{m_margin, top, m_width, m_top - top};
    m_parts.emplace(m_parts.begin() + behind, [this, card](QPainter& canvas, ChartPainter&) {
        const QColor& ink = m_poster.callout->gain.isEmpty() ? m_theme.better : m_theme.worse;
        canvas.fillRect(card, mixed(ink, m_theme.canvas, 0.07));
        canvas.setPen(QPen{ink, 1});
        canvas.setBrush(Qt::NoBrush);
        canvas.drawRect(card);
    });
}

TrackRoom Sheet::roomOf(double height) const
{
    constexpr double roomForTime = 130;
    const Chart& chart = m_poster.chart;
    const bool wraps = std::ranges::any_of(chart.sections, [&](const Section& section) {
        const double badge =
            chart.hasOneSource() ? 0 : ChartPainter::badgeSize(section.run->provenance()).width();
        return badge + widthOf(section.caption, appFont(12, QFont::DemiBold)) + roomForTime > m_width;
    });
    return {.height = height,
            .shown =
                m_poster.page.isBrief && !m_poster.scrolls ? std::optional{m_poster.viewport} : std::nullopt,
            .isWithinSteps = chart.isWithinSteps(m_poster.viewport) && !m_poster.scrolls,
            .captionLines = wraps ? 2 : 1};
}

void Sheet::addChart(double height)
{
    m_tracks = layOutTracks(m_poster.chart, roomOf(height));
    if (m_poster.page.height && !m_tracks.empty())
        stretch(m_tracks, height);
    const double gutter =
        m_poster.page.isBrief ? briefGutterFor(m_tracks, m_width * 0.4) : Geometry::gutterFor(m_tracks);
    m_plot = {m_margin + gutter, std::ceil(m_top) + 4 + Geometry::rulerHeight, m_width - gutter,
              m_tracks.empty() ? 40 : m_tracks.back().bottom()};
    m_top = m_plot.bottom() + partGap;
    m_parts.emplace_back([this](QPainter& canvas, ChartPainter& painter) {
        painter.paintChart(geometry(), m_margin);
        painter.paintAnnotations(geometry(), m_poster.annotations);
        if (m_tracks.empty())
            painter.paintText(m_plot, "Nothing was recorded.", appFont(12), m_theme.quietText,
                              Qt::AlignHCenter);
        canvas.fillRect(QRectF{m_margin, m_plot.bottom(), m_width, 1}, m_theme.border);
    });
}

void Sheet::addFooter()
{
    constexpr qsizetype mostCaveats = 4;
    if (m_legend.empty())
        m_legend = pictureLegendOf(geometry(), m_theme);
    m_parts.emplace_back([this, top = m_top](QPainter&, ChartPainter& painter) {
        painter.paintLegend(m_legend, {m_margin, top}, m_width);
    });
    m_top += ChartPainter::legendHeight(m_legend, m_width);
    for (const QString& note : m_poster.notes)
        addParagraph(note, appFont(12), m_theme.text);
    QStringList caveats;
    for (const Section& section : m_poster.chart.sections)
        caveats << section.run->caveats();
    caveats.removeDuplicates();
    for (const QString& caveat : caveats.mid(0, mostCaveats))
        addParagraph(caveat, appFont(11), m_theme.caution);
    if (const qsizetype more = caveats.size() - mostCaveats; more > 0)
        addParagraph("And " + toQt(counted(more, "more warning")) + ", which streamscope stats lists.",
                     appFont(11), m_theme.caution);
    m_top += m_margin - 4;
}

} // namespace streamscope
