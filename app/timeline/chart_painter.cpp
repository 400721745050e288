#include "timeline/chart_painter.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "document/shared_text.h"
#include "formats/memory_report.h"
#include "trace/swap_periods.h"

#include <QPainter>

namespace streamscope {
namespace {

constexpr double afterglowOpacity = 0.3;
constexpr double legendLine = 20;
constexpr QSizeF swatchSize{16, 11};
constexpr double swatchGap = 6;

bool isHeading(const Track& track)
{
    return track.kind == TrackKind::Caption || track.kind == TrackKind::Group;
}

/// Each item's corner, from the legend's.
std::vector<QPointF> legendPlaces(std::span<const LegendItem> legend, double width)
{
    constexpr double itemGap = 16;
    const QFontMetricsF metrics{appFont(11)};
    std::vector<QPointF> places;
    QPointF next;
    for (const LegendItem& item : legend) {
        const double itemWidth = swatchSize.width() + swatchGap + metrics.horizontalAdvance(item.label);
        if (next.x() > 0 && next.x() + itemWidth > width)
            next = {0, next.y() + legendLine};
        places.push_back(next);
        next.rx() += std::ceil(itemWidth) + itemGap;
    }
    return places;
}

const GpuProfiles* gpuOf(const Run* run, const Track& track)
{
    return run != nullptr && run->gpus().contains(track.device) ? &run->gpus().at(track.device) : nullptr;
}

/// The level at the top of a track. Runs that are compared share it.
std::int64_t topOf(const Chart& chart, const Track& track)
{
    std::int64_t top = 1;
    for (const Section& section : chart.sections) {
        for (const Run* run : {section.run.get(), section.afterglow.get()}) {
            if (const GpuProfiles* gpu = gpuOf(run, track))
                top = track.kind == TrackKind::Memory
                          ? std::max({top, gpu->memory.peak(), gpu->memoryHeld.peak()})
                          : std::max(top, gpu->kernelsRunning.peak());
        }
    }
    return top;
}

} // namespace

struct ChartPainter::Layer {
    const Run& run;
    Strip strip;
    SpanColours colours;
    LaneId Track::* lane;
    std::map<DeviceId, std::vector<LevelSample>> overlap;

    std::span<const LevelSample> overlapOn(DeviceId device)
    {
        if (!overlap.contains(device) && run.gpus().contains(device))
            overlap[device] = run.gpus().at(device).streamsOverlapping.sample(strip.columns);
        return overlap[device];
    }
};

ChartPainter::ChartPainter(QPainter& painter, const Theme& theme, LabelCache& labels, Surface surface)
    : m_painter(painter), m_theme(theme), m_rows(painter, theme, labels), m_surface(surface)
{
    m_painter.setRenderHint(QPainter::Antialiasing, false);
}

void ChartPainter::paintChart(const Geometry& geometry, double left)
{
    const QRectF& plot = geometry.plot();
    const auto tracks = geometry.visibleTracks();
    const Ruler ruler = rulerFor(geometry.viewport(), plot.width());
    bool striped = false;
    for (const Track& track : tracks) {
        striped = !striped && !isHeading(track);
        if (striped)
            m_painter.fillRect(geometry.rectOf(track).adjusted(left - plot.left(), 0, 0, 0), m_theme.stripe);
    }
    for (const Tick& tick : ruler.ticks)
        m_painter.fillRect(QRectF{std::floor(geometry.xOf(tick.time)), plot.top(), 1, plot.height()},
                           m_theme.grid);
    m_painter.fillRect(QRectF{plot.left() - 1, plot.top(), 1, plot.height()}, m_theme.border);

    for (std::size_t index = 0; index < geometry.chart().sections.size(); ++index)
        paintSection(geometry, index);
    for (const Track& track : tracks) {
        if (isHeading(track))
            paintHeading(geometry, track, left);
        else
            paintName(geometry, track, left);
    }
    for (std::size_t index = 0; index < geometry.chart().sections.size(); ++index)
        paintSwapChanges(geometry, index);
    // Last, so that it covers a track that is partly scrolled away.
    paintRuler(geometry, ruler, left);
}

void ChartPainter::paintRuler(const Geometry& geometry, const Ruler& ruler, double left)
{
    const QRectF& plot = geometry.plot();
    const QRectF band{QPointF{left, plot.top() - Geometry::rulerHeight}, plot.topRight()};
    m_painter.fillRect(band, m_theme.canvas);
    m_painter.fillRect(QRectF{left, band.bottom() - 1, band.width(), 1}, m_theme.border);
    const QFont font = appFont(11);
    const QFontMetricsF metrics{font};
    for (const Tick& tick : ruler.ticks) {
        const double x = std::floor(geometry.xOf(tick.time));
        m_painter.fillRect(QRectF{x, band.top() + 9, 1, band.height() - 9}, m_theme.border);
        const QRectF room{QPointF{x + 5, band.top() + 3}, band.bottomRight()};
        if (metrics.horizontalAdvance(tick.label) <= room.width())
            paintText(room, tick.label, font, m_theme.quietText);
    }
    paintText({QPointF{left, band.top() + 3}, QPointF{plot.left() - 6, band.bottom()}}, ruler.base,
              appFont(11, QFont::DemiBold), m_theme.text, Qt::AlignRight);
}

void ChartPainter::paintHeading(const Geometry& geometry, const Track& track, double left)
{
    QRectF rect = geometry.rectOf(track);
    rect.setLeft(left);
    m_painter.fillRect(rect, m_theme.panel);
    if (track.top > 0)
        m_painter.fillRect(QRectF{rect.topLeft(), QSizeF{rect.width(), 1}}, m_theme.border);
    rect.adjust(8, 0, -8, 0);
    if (track.kind == TrackKind::Group) {
        paintChevron({left + 11, rect.center().y()}, track.collapsed);
        rect.setLeft(left + nameIndent());
        const double width = paintText(rect, track.label, appFont(11, QFont::DemiBold), m_theme.quietText);
        paintText(rect.adjusted(width + 10, 0, 0, 0), track.note, appFont(11), m_theme.quietText);
        return;
    }
    const Section& section = geometry.chart().sections[track.section];
    const Run& run = section.afterglow ? *section.afterglow : *section.run;
    // A picture's header has them.
    const bool namesSource = m_surface == Surface::Window || !geometry.chart().hasOneSource();
    const QRectF lastLine = rect.adjusted(0, rect.height() * (track.rows - 1) / track.rows - 3, 0, -3);
    rect.setHeight(rect.height() / track.rows + 3 * (track.rows - 1));
    if (namesSource)
        rect.adjust(paintBadge(run.provenance(), {rect.left(), rect.center().y()}) + 9, 0, 0, 0);
    rect.adjust(paintText(rect, track.label, appFont(12, QFont::DemiBold), m_theme.text) + 12, 0, 0, 0);
    if (track.rows > 1)
        rect = lastLine;

    QStringList parts = figuresLine(run, section.pace.get()).split(" · ");
    if (!run.info().swaps.empty())
        parts.prepend("swap = " + printable(swapNamesOf(run.info())));
    if (namesSource)
        parts << run.gpuName();
    if (run.origin() != run.ownOrigin())
        parts << "moved to line up a step";
    while (parts.size() > 1 && QFontMetricsF{appFont(12)}.horizontalAdvance(parts.join(" · ")) > rect.width())
        parts.removeLast();
    paintText(rect, parts.join(" · "), appFont(12), m_theme.quietText);
}

void ChartPainter::paintName(const Geometry& geometry, const Track& track, double left)
{
    QRectF rect = geometry.rectOf(track);
    rect.setLeft(left + nameIndent());
    rect.setRight(geometry.plot().left() - 8);
    rect.setHeight(track.rowHeight() + 2 * Track::padding);
    if (track.canCollapse)
        paintChevron({left + 11, rect.center().y()}, track.collapsed);
    const bool isLane = track.kind == TrackKind::Lane;
    const double noteWidth = paintText(rect, track.note, appFont(11), m_theme.quietText, Qt::AlignRight);
    paintText(rect.adjusted(0, 0, -noteWidth - 4, 0), track.label, appFont(isLane ? 12 : 11),
              isLane ? m_theme.text : m_theme.quietText);
}

void ChartPainter::paintSection(const Geometry& geometry, std::size_t index)
{
    const Section& section = geometry.chart().sections[index];
    const auto paintLayer = [&](const Run& run, Time from, LaneId Track::* lane) {
        const Strip whole{geometry.columns(run, m_rows.resolution()), geometry.plot().left(),
                          geometry.plot().width()};
        Layer layer{run, lane == &Track::lane ? whole : whole.from(from),
                    SpanColours{section, run, geometry.chart().colourBy, m_theme}, lane};
        for (const Track& track : geometry.visibleTracks()) {
            if (track.section == index && !isHeading(track) && layer.strip.columns.count > 0)
                paintTrack(geometry, track, layer);
        }
    };
    if (section.afterglow) {
        m_painter.setOpacity(afterglowOpacity);
        paintLayer(*section.afterglow, section.afterglow->origin() + section.run->length(),
                   &Track::afterglowLane);
        m_painter.setOpacity(1);
    }
    paintLayer(*section.run, {}, &Track::lane);

    if (!section.emphasis)
        return;
    const SpanColours colours{section, *section.run, geometry.chart().colourBy, m_theme};
    for (const SpanId span : section.emphasis->few) {
        const auto rect = geometry.rectOf(SpanPlace{index, span});
        if (rect && rect->width() < FoldedRow::narrowestBar && geometry.plot().contains(rect->center())) {
            m_painter.fillRect(QRectF{rect->topLeft(), QSizeF{2, rect->height()}},
                               QColor{colours.of(span, section.run->trace().detailId(span))});
        }
    }
}

void ChartPainter::paintTrack(const Geometry& geometry, const Track& track, Layer& layer)
{
    if (track.kind != TrackKind::Lane) {
        if (const GpuProfiles* gpu = gpuOf(&layer.run, track); gpu && track.kind == TrackKind::Memory)
            paintMemory(geometry, track, layer);
        else if (gpu != nullptr)
            m_rows.paintLevels(layer.strip, gpu->kernelsRunning.sample(layer.strip.columns),
                               geometry.rowRect(track, 0).adjusted(0, 2, 0, 0),
                               static_cast<double>(topOf(geometry.chart(), track)), m_theme.kernel);
        return;
    }
    const LaneId lane = track.*layer.lane;
    if (lane == LaneId::None)
        return;
    const bool isStream = layer.run.trace().catalog().lane(lane).isStream();
    int index = 0;
    const std::span<const RowSummary> rows = layer.run.rows(lane).subspan(track.outerRows);
    for (const RowSummary& row : rows) {
        const QRectF rect = geometry.rowRect(track, index++);
        if (rect.bottom() < geometry.plot().top() || rect.top() > geometry.plot().bottom())
            continue;
        m_rows.paintRow({layer.run, row, layer.colours, layer.strip, rect.top(), rect.height(),
                         isStream ? layer.overlapOn(track.device) : std::span<const LevelSample>{},
                         index < track.rows || !track.hasDeeperRows});
    }
    if (track.hasDeeperRows && !isStream && layer.run.has(SpanKind::Range) && std::ssize(rows) > track.rows) {
        const QRectF last = geometry.rowRect(track, track.rows - 1);
        for (const RowSummary& row : rows.subspan(track.rows - 1))
            m_rows.paintBlockedCalls({layer.run, row, layer.colours, layer.strip, last.top(), last.height()});
    }
    if (const auto issued = layer.run.issued().find(lane); issued != layer.run.issued().end())
        paintIssued(geometry, track, layer.run, issued->second);
}

void ChartPainter::paintMemory(const Geometry& geometry, const Track& track, const Layer& layer)
{
    const GpuProfiles& gpu = layer.run.gpus().at(track.device);
    const QRectF area = geometry.rowRect(track, 0).adjusted(0, 2, 0, 0);
    const Bytes capacity = layer.run.capacityOf(track.device);
    Bytes top{topOf(geometry.chart(), track)};
    // Against a capacity that is far off, the levels would be flat.
    if (top <= capacity && top * 2 >= capacity) {
        top = capacity;
        m_painter.setPen(QPen{m_theme.worse, 1, Qt::DashLine});
        m_painter.drawLine(area.topLeft(), area.topRight());
    }
    const auto paint = [&](const LevelProfile& levels, const QColor& colour) {
        m_rows.paintLevels(layer.strip, levels.sample(layer.strip.columns), area,
                           static_cast<double>(top.count()), colour);
    };
    paint(gpu.memoryHeld, mixed(m_theme.memory, m_theme.canvas, 0.3));
    paint(gpu.memory, m_theme.memory);
    if (layer.lane == &Track::lane)
        paintText(area.adjusted(4, 0, -4, 0),
                  "at most " +
                      toQt(memoryText(Bytes{gpu.memory.peak()}, Bytes{gpu.memoryHeld.peak()}, capacity)),
                  appFont(11), m_theme.text);
}

void ChartPainter::paintIssued(const Geometry& geometry, const Track& track, const Run& run, IssuedWork work)
{
    constexpr double narrowest = 8;
    const Viewport time = Viewport::of({work.since, run.trace().extent().end}, run.origin());
    QRectF bar = geometry.rowRect(track, 0);
    const double left = std::min(geometry.xOf(time.start), geometry.xOf(time.end) - narrowest);
    bar.setRight(std::min(geometry.xOf(time.end), bar.right()));
    bar.setLeft(std::max(left, bar.left()));
    if (bar.width() <= 0)
        return;
    m_rows.paintSwatch(bar, m_theme.range, Swatch::Dashed);
    paintText(bar.adjusted(5, 0, -3, 0),
              grouped(static_cast<std::int64_t>(work.count)) + " issued, not yet reported", appFont(11),
              m_theme.quietText);
}

double ChartPainter::nameIndent() const
{
    return m_surface == Surface::Window ? 22 : 6;
}

void ChartPainter::paintChevron(QPointF centre, bool collapsed)
{
    if (m_surface == Surface::Picture)
        return;
    const QPointF along = collapsed ? QPointF{0, 3.5} : QPointF{3.5, 0};
    const QPointF tip = collapsed ? QPointF{1.75, 0} : QPointF{0, 1.75};
    m_painter.setRenderHint(QPainter::Antialiasing, true);
    m_painter.setPen(QPen{m_theme.quietText, 1.3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin});
    m_painter.drawPolyline(QPolygonF{{centre - along - tip, centre + tip, centre + along - tip}});
    m_painter.setRenderHint(QPainter::Antialiasing, false);
}

double ChartPainter::paintText(const QRectF& rect, const QString& text, const QFont& font,
                               const QColor& colour, Qt::Alignment alignment)
{
    if (text.isEmpty() || rect.width() <= 0)
        return 0;
    const QFontMetricsF metrics{font};
    QString shown = withoutHomeFolders(text);
    double width = metrics.horizontalAdvance(shown);
    if (width > rect.width()) {
        shown = metrics.elidedText(shown, Qt::ElideRight, rect.width());
        width = metrics.horizontalAdvance(shown);
    }
    double x = alignment.testFlag(Qt::AlignRight) ? rect.right() - width : rect.left();
    if (alignment.testFlag(Qt::AlignHCenter))
        x = rect.center().x() - width / 2;
    m_painter.setFont(font);
    m_painter.setPen(colour);
    m_painter.drawText(QPointF{x, std::round(rect.center().y() + metrics.capHeight() / 2)}, shown);
    return width;
}

double ChartPainter::legendHeight(std::span<const LegendItem> legend, double width)
{
    return legend.empty() ? 0 : legendPlaces(legend, width).back().y() + legendLine;
}

double ChartPainter::paintLegend(std::span<const LegendItem> legend, QPointF corner, double width)
{
    const std::vector<QPointF> places = legendPlaces(legend, width);
    for (std::size_t index = 0; index < legend.size(); ++index) {
        const QPointF place = corner + places[index];
        m_rows.paintSwatch({place + QPointF{0, 4}, swatchSize}, legend[index].colour, legend[index].swatch);
        paintText({place + QPointF{swatchSize.width() + swatchGap, 0},
                   QSizeF{width - places[index].x() - swatchSize.width() - swatchGap + 1, legendLine - 1}},
                  legend[index].label, appFont(11), m_theme.quietText);
    }
    return legendHeight(legend, width);
}

QSizeF ChartPainter::badgeSize(Provenance provenance)
{
    const QFontMetricsF metrics{appFont(10, QFont::DemiBold)};
    return {std::ceil(metrics.horizontalAdvance(toQt(nameOf(provenance)))) + 14, 18};
}

double ChartPainter::paintBadge(Provenance provenance, QPointF leftMiddle)
{
    const QSizeF size = badgeSize(provenance);
    const QRectF rect{leftMiddle - QPointF{0, size.height() / 2}, size};
    const QColor colour = m_theme.of(provenance);
    m_painter.setRenderHint(QPainter::Antialiasing, true);
    m_painter.setPen(Qt::NoPen);
    m_painter.setBrush(mixed(colour, m_theme.canvas, 0.16));
    m_painter.drawRoundedRect(rect, 4, 4);
    m_painter.setRenderHint(QPainter::Antialiasing, false);
    paintText(rect, toQt(nameOf(provenance)), appFont(10, QFont::DemiBold), colour, Qt::AlignHCenter);
    return size.width();
}

} // namespace streamscope
