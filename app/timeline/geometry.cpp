#include "timeline/geometry.h"

#include "timeline/theme.h"

#include <QFontMetricsF>

namespace streamscope {
namespace {

constexpr double hitReach = 4;

Duration distance(Interval span, Time time)
{
    return std::max({span.start - time, time - span.end, Duration{}});
}

} // namespace

double Geometry::gutterFor(std::span<const Track> tracks)
{
    constexpr double least = 156;
    constexpr double most = 230;
    constexpr double margins = 36;
    const Track* longest = nullptr;
    for (const Track& track : tracks) {
        if (track.kind == TrackKind::Lane &&
            (longest == nullptr || track.label.size() > longest->label.size()))
            longest = &track;
    }
    const double text = longest ? QFontMetricsF{appFont(12)}.horizontalAdvance(longest->label) : 0;
    return std::clamp(std::ceil(text + margins), least, most);
}

std::span<const Track> Geometry::visibleTracks() const
{
    const auto first = std::ranges::upper_bound(m_tracks, m_scroll, {}, &Track::bottom);
    return {first,
            std::ranges::lower_bound(first, m_tracks.end(), m_scroll + m_plot.height(), {}, &Track::top)};
}

double Geometry::xOf(double time) const
{
    return m_plot.left() + (time - m_viewport.start) / m_viewport.length() * m_plot.width();
}

double Geometry::timeAt(double x) const
{
    return m_viewport.start + (x - m_plot.left()) / m_plot.width() * m_viewport.length();
}

QRectF Geometry::rectOf(const Track& track) const
{
    return {m_plot.left(), m_plot.top() + track.top - m_scroll, m_plot.width(), track.height};
}

QRectF Geometry::rowRect(const Track& track, int row) const
{
    const double top =
        rectOf(track).top() + Track::padding + track.rowHeight() * std::min(row, track.rows - 1);
    return {m_plot.left(), top, m_plot.width(), track.rowHeight() - (track.rows > 1 ? 1 : 0)};
}

std::optional<QRectF> Geometry::rectOf(SpanPlace place) const
{
    const Track* track = trackOf(place);
    if (track == nullptr)
        return std::nullopt;
    constexpr double overhang = 40;
    const Run& owner = run(place.section);
    const int row = owner.rowOf(place.span) - track->outerRows;
    if (row < 0)
        return std::nullopt;
    const Viewport time = Viewport::of(owner.trace().time(place.span), owner.origin());
    const auto bounded = [this](double x) {
        return std::clamp(x, m_plot.left() - overhang, m_plot.right() + overhang);
    };
    QRectF rect = rowRect(*track, row);
    rect.setLeft(bounded(xOf(time.start)));
    rect.setRight(std::max(bounded(xOf(time.end)), rect.left() + 1));
    return rect;
}

Columns Geometry::columns(const Run& run, double devicePixelsPerPixel) const
{
    const int count = std::max(1, qRound(m_plot.width() * devicePixelsPerPixel));
    return {run.origin(), m_viewport.start, m_viewport.length() / count, count};
}

const Track* Geometry::trackOf(SpanPlace place) const
{
    if (!place || place.section >= m_chart.sections.size())
        return nullptr;
    const LaneId lane = run(place.section).trace().laneId(place.span);
    const auto found = std::ranges::find_if(
        m_tracks, [&](const Track& track) { return track.section == place.section && track.lane == lane; });
    return found == m_tracks.end() ? nullptr : &*found;
}

const Track* Geometry::trackAt(double y) const
{
    if (y < m_plot.top() || y > m_plot.bottom())
        return nullptr;
    const auto found = std::ranges::upper_bound(m_tracks, y - m_plot.top() + m_scroll, {}, &Track::bottom);
    return found == m_tracks.end() ? nullptr : &*found;
}

SpanPlace Geometry::spanAt(QPointF point) const
{
    const Track* track = trackAt(point.y());
    if (track == nullptr || track->lane == LaneId::None || !m_plot.contains(point))
        return {};
    const Trace& trace = run(track->section).trace();
    std::span<const Row> rows = trace.rows(track->lane).subspan(track->outerRows);
    if (!track->collapsed) {
        const double depth = (point.y() - rectOf(*track).top() - Track::padding) / track->rowHeight();
        const auto row = static_cast<std::size_t>(std::clamp(static_cast<int>(depth), 0, track->rows - 1));
        const bool isLast = std::cmp_equal(row + 1, track->rows);
        rows = row < rows.size() ? rows.subspan(row, isLast ? std::dynamic_extent : 1) : rows.first(0);
    }
    const Time time = run(track->section).origin() + Duration{std::llround(timeAt(point.x()))};
    const double reach = hitReach * m_viewport.length() / m_plot.width();
    // Rows that share a place are drawn with the later on top.
    for (std::size_t row = rows.size(); row-- > 0;) {
        const SpanId span = nearestSpan(trace, rows[row], time);
        if (static_cast<double>(distance(trace.time(span), time).count()) <= reach)
            return {track->section, span};
    }
    return {};
}

SpanId nearestSpan(const Trace& trace, const Row& row, Time time)
{
    if (row.empty())
        return SpanId::None;
    const auto next = std::ranges::partition_point(row, [&](SpanId id) { return trace.end(id) <= time; });
    if (next == row.begin())
        return *next;
    const SpanId before = *std::prev(next);
    const bool nextIsNearer =
        next != row.end() && distance(trace.time(*next), time) <= distance(trace.time(before), time);
    return nextIsNearer ? *next : before;
}

} // namespace streamscope
