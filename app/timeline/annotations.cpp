#include "timeline/chart_painter.h"

#include "document/qt_text.h"
#include "trace/swap_periods.h"

#include <QPainter>
#include <QPainterPath>

// The part of ChartPainter that is drawn over the lanes, and redrawn without them as the pointer moves.
namespace streamscope {
namespace {

/// A graph launch can issue thousands of kernels.
constexpr std::size_t mostArrows = 24;

/// The middle of the edge of `rect` that faces `other`, at `x`.
QPointF edgeTowards(const QRectF& rect, const QRectF& other, double x)
{
    if (other.top() >= rect.bottom())
        return {x, rect.bottom()};
    return {x, other.bottom() <= rect.top() ? rect.top() : rect.center().y()};
}

/// The other kernels of a selected collective.
std::vector<SpanId> partsOnOtherRanks(const Section& section, SpanId span)
{
    const Trace& trace = section.run->trace();
    // In Live the ranks are of an earlier pass, whose ids may have moved.
    if (section.ranks() == nullptr || trace.evictedSpans() > 0 ||
        !section.run->isCommunication(trace.detailId(span)))
        return {};
    const Job& job = *section.ranks()->job;
    const std::optional<TransferRef> own = job.find(trace, span);
    if (!own || job[*own].collective == noIndex)
        return {};
    std::vector<SpanId> spans;
    for (const TransferRef part : job.partsOf(job.collectives[job[*own].collective])) {
        if (part != *own && indexOf(job[part].span) < trace.spanCount())
            spans.push_back(job[part].span);
    }
    return spans;
}

} // namespace

void ChartPainter::paintAnnotations(const Geometry& geometry, const Annotations& annotations)
{
    if (annotations.measured)
        paintMeasured(geometry, *annotations.measured);
    if (const auto hovered = geometry.rectOf(annotations.hovered))
        m_painter.fillRect(*hovered & geometry.plot(), QColor{255, 255, 255, 60});
    paintSelection(geometry, annotations);
}

void ChartPainter::paintSelection(const Geometry& geometry, const Annotations& annotations)
{
    const auto selected = geometry.rectOf(annotations.selected);
    if (!selected)
        return;
    const std::size_t section = annotations.selected.section;
    const SpanId span = annotations.selected.span;
    const Trace& trace = geometry.run(section).trace();
    const auto outline = [&](const QRectF& rect, const QColor& colour, double width) {
        if (!rect.intersects(geometry.plot()))
            return;
        m_painter.setPen(QPen{colour, width, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin});
        m_painter.setBrush(Qt::NoBrush);
        m_painter.drawRect(rect & geometry.plot());
    };
    const auto launchArrow = [&](SpanId callSpan, SpanId workSpan) {
        const auto call = geometry.rectOf(SpanPlace{section, callSpan});
        const auto work = geometry.rectOf(SpanPlace{section, workSpan});
        if (!call || !work)
            return;
        outline(callSpan == span ? *work : *call, m_theme.text, 1);
        const double leaves = std::clamp(work->left(), call->left(), call->right());
        paintArrow(geometry.plot(), edgeTowards(*call, *work, leaves),
                   edgeTowards(*work, *call, work->left()), m_theme.text);
    };

    m_painter.setRenderHint(QPainter::Antialiasing, true);
    const SpanId call = trace.callOf(span);
    if (call != SpanId::None && call != annotations.heldBy)
        launchArrow(call, span);
    for (const SpanId work : trace.workOf(span) | std::views::take(mostArrows))
        launchArrow(span, work);
    const std::vector<SpanId> parts = partsOnOtherRanks(geometry.chart().sections[section], span);
    for (const SpanId part : parts) {
        if (const auto rect = geometry.rectOf(SpanPlace{section, part}))
            outline(*rect, m_theme.text, 1.5);
    }
    if (const auto holder = geometry.rectOf(SpanPlace{section, annotations.heldBy})) {
        // A blocked call was let go at its end; anything else at its start.
        const double released = trace.end(annotations.heldBy) > trace.start(span) && trace.isBlocked(span)
                                    ? selected->right()
                                    : selected->left();
        outline(*holder, m_theme.worse, 2);
        // The last rank lets a collective go on by starting.
        if (std::ranges::count(parts, annotations.heldBy) > 0)
            paintArrow(geometry.plot(), edgeTowards(*holder, *selected, holder->left()),
                       edgeTowards(*selected, *holder, holder->left()), m_theme.worse);
        else
            paintArrow(geometry.plot(), holder->center() + QPointF{holder->width() / 2, 0},
                       edgeTowards(*selected, *holder, released), m_theme.worse);
    }
    outline(*selected, m_theme.text, 2);
    m_painter.setRenderHint(QPainter::Antialiasing, false);
}

void ChartPainter::paintArrow(const QRectF& plot, QPointF from, QPointF to, const QColor& colour)
{
    const bool isBeside =
        std::max(from.x(), to.x()) < plot.left() || std::min(from.x(), to.x()) > plot.right();
    const auto inside = [&plot](QPointF point) {
        return QPointF{std::clamp(point.x(), plot.left(), plot.right()),
                       std::clamp(point.y(), plot.top(), plot.bottom())};
    };
    from = inside(from);
    to = inside(to);
    if (isBeside || QLineF{from, to}.length() < 2)
        return;

    constexpr double headLength = 7;
    const bool isLevel = std::abs(to.y() - from.y()) < headLength;
    const QPointF heading = isLevel ? QPointF{std::copysign(1.0, to.x() - from.x()), 0}
                                    : QPointF{0, std::copysign(1.0, to.y() - from.y())};
    const QPointF neck = to - heading * headLength;
    const QPointF bend = heading * (isLevel ? 0 : std::abs(neck.y() - from.y()) * 0.7);
    QPainterPath shaft{from};
    shaft.cubicTo(from + bend, neck - bend, neck);
    const QPointF across = heading.transposed() * 4;
    const QPolygonF head{{to, neck + across, neck - across}};

    // A halo keeps it readable over any colour.
    for (const auto& [ink, width] : {std::pair{m_theme.canvas, 3.5}, std::pair{colour, 1.5}}) {
        m_painter.strokePath(shaft, QPen{ink, width, Qt::SolidLine, Qt::RoundCap});
        m_painter.setPen(QPen{ink, width - 1, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin});
        m_painter.setBrush(ink);
        m_painter.drawPolygon(head);
    }
}

/// A line where the swaps changed, with a flag that names the new setting.
void ChartPainter::paintSwapChanges(const Geometry& geometry, std::size_t section)
{
    constexpr double flagHeight = 18;
    const Run& run = geometry.run(section);
    QRectF lanes;
    for (const Track& track : geometry.visibleTracks())
        lanes |= track.section == section ? geometry.rectOf(track) & geometry.plot() : QRectF{};
    const QFont font = appFont(11, QFont::DemiBold);
    const std::vector<SwapPeriod> periods = swapPeriodsOf(run.trace());
    for (const SwapPeriod& period :
         periods | std::views::drop(run.trace().evictedSpans() > 0 && !run.info().swaps.empty() ? 0 : 1)) {
        const Viewport time = Viewport::of(period.time, run.origin());
        const double left = std::floor(geometry.xOf(time.start));
        if (left < lanes.left() || left >= lanes.right())
            continue;
        m_painter.fillRect(QRectF{left, lanes.top(), 2, lanes.height()}, m_theme.text);
        const QString label = toQt(period.swaps.label());
        const QRectF flag{left, lanes.top(), QFontMetricsF{font}.horizontalAdvance(label) + 14, flagHeight};
        if (flag.right() <= std::min(geometry.xOf(time.end), lanes.right())) {
            m_painter.fillRect(flag, m_theme.text);
            paintText(flag, label, font, m_theme.canvas, Qt::AlignHCenter);
        }
    }
}

void ChartPainter::paintMeasured(const Geometry& geometry, Viewport range)
{
    const QRectF& plot = geometry.plot();
    const double left = std::max(geometry.xOf(range.start), plot.left());
    const double right = std::min(geometry.xOf(range.end), plot.right());
    if (left > right)
        return;
    QColor tint = m_theme.accent;
    tint.setAlpha(28);
    m_painter.fillRect(QRectF{left, plot.top(), right - left, plot.height()}, tint);
    for (const double edge : {left, right})
        m_painter.fillRect(QRectF{std::floor(edge), plot.top(), 1, plot.height()}, m_theme.accent);

    const QFont font = appFont(11, QFont::DemiBold);
    const QString text = toQt(Duration{std::llround(range.length())});
    const double width = std::max(QFontMetricsF{font}.horizontalAdvance(text) + 12, right - left + 1);
    const double tagLeft =
        std::max(std::min((left + right + 1 - width) / 2, plot.right() - width), plot.left());
    const QRectF tag{std::floor(tagLeft), plot.top() - 19, width, 19};
    m_painter.fillRect(tag, m_theme.accent);
    paintText(tag, text, font, textOn(m_theme.accent), Qt::AlignHCenter);
}

} // namespace streamscope
