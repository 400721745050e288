#include "export/leader.h"

#include "document/qt_text.h"

#include <QFontMetricsF>
#include <QPainter>

namespace streamscope {
namespace {

struct Mark {
    QRectF rect;   ///< The part of a wait that is in view. A pause is an empty stretch of its thread's lane.
    QString label; ///< Empty for a span, which has its own.
};

std::optional<Mark> waitInView(const Geometry& geometry, const Callout& callout)
{
    for (std::size_t index = 0; index < callout.waits.size(); ++index) {
        std::optional<QRectF> bar = geometry.rectOf(SpanPlace{0, callout.waits[index]});
        const Viewport time = Viewport::of(callout.waitTimes[index], geometry.run(0).origin());
        const double start = std::max(time.start, geometry.viewport().start);
        const double end = std::min(time.end, geometry.viewport().end);
        if (!bar || 2 * (end - start) < std::min(time.length(), geometry.viewport().length()))
            continue;
        bar->setLeft(geometry.xOf(start));
        bar->setRight(std::max(geometry.xOf(end), bar->left() + 1));
        const Interval wait = callout.waitTimes[index];
        const bool isPause =
            wait.end <= geometry.run(0).trace().start(callout.waits[index]) && wait.length() > Duration{};
        return Mark{*bar, isPause ? "no CUDA call for " + toQt(wait.length()) : ""};
    }
    return std::nullopt;
}

/// The place nearest to the middle of `wait` that no label of the ruler takes.
std::optional<double> gapInRuler(const Geometry& geometry, const QRectF& wait)
{
    constexpr double clearance = 4;
    const QFontMetricsF metrics{appFont(11)};
    for (const Tick& tick : rulerFor(geometry.viewport(), geometry.plot().width()).ticks) {
        const double left = geometry.xOf(tick.time) - clearance;
        const double right = left + metrics.horizontalAdvance(tick.label) + 4 * clearance;
        if (wait.center().x() <= left || wait.center().x() >= right)
            continue;
        if (right <= wait.right())
            return right;
        return left >= wait.left() ? std::optional{left} : std::nullopt;
    }
    return wait.center().x();
}

bool hasTextAt(const Geometry& geometry, const Track& track, double x)
{
    if (track.kind != TrackKind::Lane)
        return track.kind != TrackKind::KernelsRunning;
    const std::optional<QRectF> bar =
        geometry.rectOf(geometry.spanAt({x, geometry.rowRect(track, 0).center().y()}));
    return bar && bar->width() >= RowPainter::narrowestLabel;
}

} // namespace

void paintLeader(QPainter& canvas, const Geometry& geometry, const Callout& callout, double calloutBottom,
                 const Theme& theme)
{
    const std::optional<Mark> mark = waitInView(geometry, callout);
    if (!mark)
        return;
    const QRectF& wait = mark->rect;
    const std::optional<double> gap = gapInRuler(geometry, wait);
    const double x = gap.value_or(wait.center().x());
    canvas.setRenderHint(QPainter::Antialiasing, true);
    canvas.setPen(QPen{theme.worse, 1.2});
    // It passes behind whatever has words.
    const double plotTop = geometry.plot().top();
    canvas.drawLine(QPointF{x, calloutBottom},
                    QPointF{x, gap ? plotTop : plotTop - Geometry::rulerHeight + 6});
    for (const Track& track : geometry.visibleTracks()) {
        const QRectF rect = geometry.rectOf(track);
        if (rect.top() < wait.top() && !hasTextAt(geometry, track, x))
            canvas.drawLine(QPointF{x, rect.top()}, QPointF{x, std::min(rect.bottom(), wait.top())});
    }
    canvas.setBrush(Qt::NoBrush);
    canvas.setPen(QPen{theme.text, 1.5, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin});
    canvas.drawRect(wait);
    canvas.setFont(appFont(11));
    if (QFontMetricsF{canvas.font()}.horizontalAdvance(mark->label) < wait.width())
        canvas.drawText(wait, Qt::AlignCenter | Qt::TextDontClip, mark->label);
    constexpr double tip = 4;
    const QPointF point{x, wait.top()};
    canvas.setPen(Qt::NoPen);
    canvas.setBrush(theme.worse);
    canvas.drawPolygon(
        QPolygonF{{point, point + QPointF{-tip, -1.5 * tip}, point + QPointF{tip, -1.5 * tip}}});
}

} // namespace streamscope
