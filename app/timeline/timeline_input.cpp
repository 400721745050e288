#include "timeline/timeline_input.h"

#include "document/qt_text.h"
#include "document/span_facts.h"
#include "formats/export/spreadsheet_text.h"
#include "formats/memory_report.h"
#include "timeline/timeline_view.h"

#include <QApplication>
#include <QClipboard>
#include <QKeyEvent>
#include <QMenu>
#include <QToolTip>

namespace streamscope {
namespace {

constexpr double leastDrag = 4;
constexpr double zoomStep = 1.3;
constexpr double panStep = 0.12;
constexpr double wheelNotch = 120;

QString spanTooltip(const Run& run, SpanId span, const Theme& theme)
{
    constexpr std::size_t mostFacts = 5;
    constexpr qsizetype longestName = 200;
    std::vector<Fact> facts = factsOf(run, span);
    facts.resize(std::min(facts.size(), mostFacts));
    return QString{"<b>%1</b><br><span style='color: %2'>%3</span>%4"}.arg(
        run.label(span).left(longestName).toHtmlEscaped(), theme.quietText.name(),
        whereAndWhat(run, span).toHtmlEscaped(), factsHtml(facts, theme.quietText.name()));
}

QString nameTooltip(const Track& track)
{
    if (track.kind != TrackKind::Lane)
        return track.kind == TrackKind::Group || track.note.isEmpty() ? "" : "At most " + track.note;
    const QString share = "\n" + track.note + " of its kernel time is beside another stream's kernel.";
    return literalHtml(track.label + (track.note.isEmpty() ? "" : share) +
                       "\nDrag to reorder; right-click to hide.");
}

} // namespace

TimelineInput::TimelineInput(TimelineView& view) : m_view(view) {}

QString TimelineInput::tooltipAt(const TimelineView& view, QPointF point)
{
    const Geometry geometry = view.chartGeometry();
    if (const SpanPlace place = geometry.spanAt(point))
        return spanTooltip(geometry.run(place.section), place.span, *view.scene().theme);
    const Track* track = geometry.trackAt(point.y());
    if (track == nullptr)
        return {};
    if (point.x() < geometry.plot().left())
        return nameTooltip(*track);
    const Run& run = geometry.run(track->section);
    const auto gpu = run.gpus().find(track->device);
    const Time time = run.origin() + Duration{std::llround(geometry.timeAt(point.x()))};
    if (track->kind == TrackKind::KernelsRunning && gpu != run.gpus().end())
        return toQt(counted(gpu->second.kernelsRunning.at(time), "kernel")) + " running";
    if (track->kind == TrackKind::Memory && gpu != run.gpus().end())
        return toQt(memoryText(Bytes{gpu->second.memory.at(time)}, Bytes{gpu->second.memoryHeld.at(time)},
                               run.capacityOf(track->device)));
    return {};
}

bool TimelineInput::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (m_view.scene().tracks.empty())
        return false;
    switch (event->type()) {
    case QEvent::MouseButtonPress: press(*static_cast<QMouseEvent*>(event)); return true;
    case QEvent::MouseMove: move(*static_cast<QMouseEvent*>(event)); return true;
    case QEvent::MouseButtonRelease: release(*static_cast<QMouseEvent*>(event)); return true;
    case QEvent::MouseButtonDblClick: doubleClick(*static_cast<QMouseEvent*>(event)); return true;
    case QEvent::Wheel: wheel(*static_cast<QWheelEvent*>(event)); return true;
    case QEvent::ContextMenu: showMenu(*static_cast<QContextMenuEvent*>(event)); return true;
    case QEvent::KeyPress: return key(*static_cast<QKeyEvent*>(event));
    case QEvent::ToolTip: {
        const auto& help = *static_cast<QHelpEvent*>(event);
        QToolTip::showText(help.globalPos(), tooltipAt(m_view, inChart(help.pos())), &m_view.canvas());
        return true;
    }
    case QEvent::Leave:
        m_pointerX.reset();
        m_view.setHovered({});
        return false;
    default: return false;
    }
}

QPointF TimelineInput::inChart(QPointF point) const
{
    return point / m_view.scene().magnification;
}

double TimelineInput::snappedTime(QPointF point) const
{
    const Geometry geometry = m_view.chartGeometry();
    if (const SpanPlace place = geometry.spanAt(point)) {
        const Run& run = geometry.run(place.section);
        const Viewport span = Viewport::of(run.trace().time(place.span), run.origin());
        for (const double edge : {span.start, span.end}) {
            if (std::abs(geometry.xOf(edge) - point.x()) <= leastDrag)
                return edge;
        }
    }
    return std::clamp(geometry.timeAt(point.x()), geometry.viewport().start, geometry.viewport().end);
}

void TimelineInput::press(const QMouseEvent& event)
{
    m_view.canvas().setFocus(Qt::MouseFocusReason);
    if (event.button() == Qt::RightButton)
        return;
    const Geometry geometry = m_view.chartGeometry();
    m_pressPoint = m_lastPoint = inChart(event.position());
    m_pressTime = snappedTime(m_pressPoint);
    m_hasMoved = false;
    const Track* track = geometry.trackAt(m_pressPoint.y());
    m_pressedTrack = track ? std::optional{*track} : std::nullopt;
    if (m_pressPoint.x() < geometry.plot().left())
        m_drag = Drag::Lane;
    else if (event.modifiers().testFlag(Qt::ShiftModifier) || m_pressPoint.y() < geometry.plot().top())
        m_drag = Drag::Measure;
    else
        m_drag = Drag::Pan;
}

void TimelineInput::move(const QMouseEvent& event)
{
    const Geometry geometry = m_view.chartGeometry();
    const QPointF point = inChart(event.position());
    m_pointerX = point.x();
    if (m_drag == Drag::None) {
        m_view.setHovered(geometry.spanAt(point));
        if (QToolTip::isVisible())
            QToolTip::showText(event.globalPosition().toPoint(), tooltipAt(m_view, point), &m_view.canvas());
        return;
    }
    m_hasMoved |= (point - m_pressPoint).manhattanLength() >= leastDrag;
    if (!m_hasMoved)
        return;
    m_view.canvas().setCursor(m_drag == Drag::Measure ? Qt::SplitHCursor : Qt::ClosedHandCursor);
    if (m_drag == Drag::Pan) {
        m_view.setViewport(
            m_view.viewport().shifted(geometry.timeAt(m_lastPoint.x()) - geometry.timeAt(point.x())));
        m_view.scrollBy(m_lastPoint.y() - point.y());
    } else if (m_drag == Drag::Measure) {
        const double time = snappedTime(point);
        m_view.setMeasured(Viewport{std::min(m_pressTime, time), std::max(m_pressTime, time)}, false);
    } else if (const Track* target = geometry.trackAt(point.y()); target && m_pressedTrack) {
        // Only once past its middle, or lanes of unlike heights would swap back and forth.
        const double middle = geometry.rectOf(*target).center().y();
        if ((point.y() - middle) * (point.y() - m_lastPoint.y()) >= 0)
            moveTo(*m_pressedTrack, *target);
    }
    m_lastPoint = point;
}

void TimelineInput::release(const QMouseEvent& event)
{
    const Drag drag = std::exchange(m_drag, Drag::None);
    m_view.canvas().unsetCursor();
    if (drag == Drag::Measure) {
        const auto range = m_view.measured();
        m_view.setMeasured(m_hasMoved && range && range->length() >= 1 ? range : std::nullopt);
    } else if (drag != Drag::None && !m_hasMoved) {
        const bool isOnName =
            drag == Drag::Lane || (m_pressedTrack && m_pressedTrack->kind == TrackKind::Group);
        if (isOnName && m_pressedTrack)
            toggle(*m_pressedTrack);
        else
            m_view.select(m_view.chartGeometry().spanAt(inChart(event.position())));
    }
}

void TimelineInput::doubleClick(const QMouseEvent& event)
{
    const Geometry geometry = m_view.chartGeometry();
    if (inChart(event.position()).x() < geometry.plot().left()) {
        press(event);
        return;
    }
    m_view.setMeasured({});
    m_view.select(geometry.spanAt(inChart(event.position())));
    m_view.fitSelection();
}

void TimelineInput::wheel(const QWheelEvent& event)
{
    constexpr double pixelsEachNotch = 60;
    const QPointF notches = QPointF{event.angleDelta()} / wheelNotch;
    const bool isSideways = std::abs(notches.x()) > std::abs(notches.y());
    m_pointerX = inChart(event.position()).x();
    if (isSideways || event.modifiers().testFlag(Qt::ShiftModifier)) {
        const double steps = isSideways ? notches.x() : notches.y();
        m_view.setViewport(m_view.viewport().shifted(-steps * panStep * m_view.viewport().length()));
    } else if (inChart(event.position()).x() < m_view.scene().gutter) {
        m_view.scrollBy(-notches.y() * pixelsEachNotch);
    } else {
        zoom(std::pow(zoomStep, -notches.y()));
    }
}

void TimelineInput::zoom(double factor)
{
    const Geometry geometry = m_view.chartGeometry();
    const auto selected = geometry.rectOf(m_view.selection());
    const QRectF& plot = geometry.plot();
    const double x = m_pointerX.value_or(selected ? selected->center().x() : plot.center().x());
    m_view.setViewport(
        m_view.viewport().zoomed(factor, std::clamp((x - plot.left()) / plot.width(), 0.0, 1.0)));
}

bool TimelineInput::key(const QKeyEvent& event)
{
    if (laneKey(event))
        return true;
    if ((event.modifiers() & (Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier)) != 0)
        return false;
    const double page = m_view.chartGeometry().plot().height() * 0.9;
    const double pan = m_view.viewport().length() * panStep;
    switch (event.key()) {
    case Qt::Key_W:
    case Qt::Key_Plus:
    case Qt::Key_Equal: zoom(1 / zoomStep); break;
    case Qt::Key_S:
    case Qt::Key_Minus: zoom(zoomStep); break;
    case Qt::Key_A: m_view.setViewport(m_view.viewport().shifted(-pan)); break;
    case Qt::Key_D: m_view.setViewport(m_view.viewport().shifted(pan)); break;
    case Qt::Key_F: m_view.fitSelection(); break;
    case Qt::Key_Home: m_view.fitAll(); break;
    case Qt::Key_M: measure(m_view.selection()); break;
    case Qt::Key_Left: stepAlongRow(-1); break;
    case Qt::Key_Right: stepAlongRow(1); break;
    case Qt::Key_Up: stepAcrossRows(-1); break;
    case Qt::Key_Down: stepAcrossRows(1); break;
    case Qt::Key_Return:
    case Qt::Key_Enter: followArrow(); break;
    case Qt::Key_PageUp: m_view.scrollBy(-page); break;
    case Qt::Key_PageDown: m_view.scrollBy(page); break;
    case Qt::Key_Escape:
        if (m_view.measured())
            m_view.setMeasured({});
        else
            m_view.select({});
        // The window clears its highlight too.
        return false;
    default: return false;
    }
    return true;
}

bool TimelineInput::laneKey(const QKeyEvent& event)
{
    const Track* selected = m_view.chartGeometry().trackOf(m_view.selection());
    if (selected == nullptr)
        return false;
    const Track track = *selected;
    const QKeyCombination keys = event.keyCombination();
    if (keys == (Qt::ALT | Qt::Key_Up) || keys == (Qt::ALT | Qt::Key_Down))
        moveBy(track, event.key() == Qt::Key_Up ? -1 : 1);
    else if (keys == QKeyCombination{Qt::Key_H})
        hide(track);
    else if (keys == QKeyCombination{Qt::Key_C})
        toggle(track);
    else if (keys == (Qt::SHIFT | Qt::Key_C))
        toggle({.key = track.group, .canCollapse = true});
    else
        return false;
    return true;
}

void TimelineInput::measure(SpanPlace place)
{
    if (!place)
        return;
    const Run& run = m_view.chartGeometry().run(place.section);
    m_view.setMeasured(Viewport::of(run.trace().time(place.span), run.origin()));
}

void TimelineInput::stepAlongRow(int direction)
{
    const SpanPlace place = m_view.selection();
    if (!place) {
        stepAcrossRows(1);
        return;
    }
    const Run& run = m_view.chartGeometry().run(place.section);
    const Trace& trace = run.trace();
    const Row& row = trace.rows(trace.laneId(place.span))[run.rowOf(place.span)];
    const auto near = trace.spansIn(row, trace.time(place.span));
    const std::ptrdiff_t next = (&*std::ranges::find(near, place.span) - row.data()) + direction;
    if (next >= 0 && next < std::ssize(row))
        m_view.reveal({place.section, row[next]});
}

void TimelineInput::stepAcrossRows(int direction)
{
    const Geometry geometry = m_view.chartGeometry();
    const SpanPlace place = m_view.selection();
    const Track* current = geometry.trackOf(place);
    double time = geometry.viewport().start;
    std::vector<std::pair<std::size_t, const Row*>> rows;
    std::ptrdiff_t next = 0;
    for (const Track& track : m_view.scene().tracks) {
        if (track.lane == LaneId::None)
            continue;
        const Run& run = geometry.run(track.section);
        if (&track == current) {
            next = std::ssize(rows) + run.rowOf(place.span) + direction;
            time = std::max(time, Viewport::of(run.trace().time(place.span), run.origin()).start);
        }
        for (const Row& row : run.trace().rows(track.lane))
            rows.emplace_back(track.section, &row);
    }
    if (next < 0 || next >= std::ssize(rows))
        return;
    const auto [section, row] = rows[next];
    const Run& run = geometry.run(section);
    m_view.reveal({section, nearestSpan(run.trace(), *row, run.origin() + Duration{std::llround(time)})});
}

void TimelineInput::followArrow()
{
    const SpanPlace place = m_view.selection();
    if (!place)
        return;
    const Trace& trace = m_view.chartGeometry().run(place.section).trace();
    const auto work = trace.workOf(place.span);
    if (const SpanId other = work.empty() ? trace.callOf(place.span) : work.front(); other != SpanId::None)
        m_view.reveal({place.section, other});
}

void TimelineInput::toggle(const Track& track)
{
    if (!track.canCollapse)
        return;
    LaneArrangement lanes = m_view.chart().lanes;
    lanes.collapsed[track.key] = !track.collapsed;
    m_view.setLanes(std::move(lanes));
}

void TimelineInput::hide(const Track& track)
{
    LaneArrangement lanes = m_view.chart().lanes;
    lanes.hidden.insert(track.key);
    m_view.setLanes(std::move(lanes));
}

void TimelineInput::moveBy(const Track& track, int direction)
{
    const std::vector<Track>& tracks = m_view.scene().tracks;
    const auto found = std::ranges::find_if(
        tracks, [&](const Track& other) { return other.key == track.key && other.section == track.section; });
    const std::ptrdiff_t next = found - tracks.begin() + direction;
    if (found != tracks.end() && next >= 0 && next < std::ssize(tracks))
        moveTo(track, tracks[next]);
}

void TimelineInput::moveTo(const Track& track, const Track& target)
{
    LaneArrangement lanes = m_view.chart().lanes;
    if (moveLane(lanes, m_view.scene().tracks, track, target))
        m_view.setLanes(std::move(lanes));
}

void TimelineInput::showMenu(const QContextMenuEvent& event)
{
    const Geometry geometry = m_view.chartGeometry();
    const bool byMouse = event.reason() == QContextMenuEvent::Mouse;
    const SpanPlace place = byMouse ? geometry.spanAt(inChart(event.pos())) : m_view.selection();
    const Track* under = byMouse ? geometry.trackAt(inChart(event.pos()).y()) : geometry.trackOf(place);
    // A copy, since a live run lays the tracks out again while the menu is open.
    const Track track = under ? *under : Track{.kind = TrackKind::Caption};

    auto* menu = new QMenu{&m_view};
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (place) {
        const QString name =
            toQt(spreadsheetText(terminalSafe(geometry.run(place.section).trace().name(place.span))));
        m_view.select(place);
        menu->addAction("Zoom to span\tF", this, [this] {
            m_view.setMeasured({});
            m_view.fitSelection();
        });
        menu->addAction("Measure span\tM", this, [this] { measure(m_view.selection()); });
        menu->addAction("Copy full name", this, [name] { QApplication::clipboard()->setText(name); });
        menu->addSeparator();
    }
    if (track.canCollapse)
        menu->addAction(track.collapsed ? "Expand" : "Collapse", this, [this, track] { toggle(track); });
    if (track.kind == TrackKind::Lane) {
        menu->addAction("Move lane up\tAlt+Up", this, [this, track] { moveBy(track, -1); });
        menu->addAction("Move lane down\tAlt+Down", this, [this, track] { moveBy(track, 1); });
    }
    if (track.kind != TrackKind::Caption && track.kind != TrackKind::Group)
        menu->addAction("Hide lane\tH", this, [this, track] { hide(track); });
    menu->addAction("Reset lanes", this, [this] { m_view.setLanes({}); });
    menu->addAction("Zoom to all\tHome", this, [this] { m_view.fitAll(); });
    menu->popup(event.globalPos());
}

} // namespace streamscope
