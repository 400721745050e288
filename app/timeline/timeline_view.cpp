#include "timeline/timeline_view.h"

#include "timeline/strips.h"
#include "timeline/timeline_input.h"

#include <QEvent>
#include <QGridLayout>
#include <QScrollBar>

namespace streamscope {
namespace {

constexpr double fitMargin = 1.015;
constexpr double firstScrollLength = 2e9;

double lengthOf(const Chart& chart)
{
    return std::max(static_cast<double>(chart.length().count()), Viewport::shortest);
}

} // namespace

TimelineView::TimelineView(QWidget* parent)
    : QWidget(parent),
      m_plot(makeTimelinePlot(m_scene, this, [this] { emit painted(); })),
      m_overview(new OverviewStrip{*this}),
      m_legend(new LegendStrip{*this}),
      m_scrollBar(new QScrollBar{Qt::Vertical, this}),
      m_input(std::make_unique<TimelineInput>(*this))
{
    auto* layout = new QGridLayout{this};
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_overview, 0, 0);
    layout->addWidget(&canvas(), 1, 0);
    layout->addWidget(m_scrollBar, 1, 1);
    layout->addWidget(m_legend, 2, 0, 1, 2);
    layout->setRowStretch(1, 1);
    layout->setColumnStretch(0, 1);

    canvas().setMinimumSize(360, 120);
    canvas().setFocusPolicy(Qt::StrongFocus);
    canvas().setAccessibleName("Timeline");
    canvas().setAccessibleDescription("Arrow keys move between spans. W and S zoom, A and D pan.");
    setFocusProxy(&canvas());
    canvas().installEventFilter(this);
    canvas().installEventFilter(m_input.get());
    m_scrollBar->setAccessibleName("Lanes");
    m_scrollBar->setSingleStep(24);
    connect(m_scrollBar, &QScrollBar::valueChanged, this, [this](int value) {
        m_scene.scroll = value;
        m_plot.redraw();
    });
    layOut();
}

bool TimelineView::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() == QEvent::Resize)
        layOut();
    return false;
}

bool TimelineView::selectionSurvives(std::span<const Section> sections) const
{
    const SpanPlace place = selection();
    if (!place || place.section >= sections.size())
        return false;
    const Run& before = *chart().sections[place.section].run;
    const Run& after = *sections[place.section].run;
    if (&before == &after)
        return true;
    // An id names the same span as a run grows, and nearly always its like in the next pass.
    return before.info().request == after.info().request && before.info().title == after.info().title &&
           before.trace().evictedSpans() == after.trace().evictedSpans() &&
           indexOf(place.span) < after.trace().spanCount() &&
           before.label(place.span) == after.label(place.span);
}

void TimelineView::setSections(std::vector<Section> sections, AxisMode mode)
{
    const SpanPlace selected = selection();
    const bool survives = selectionSurvives(sections);
    const bool isSameRun =
        survives && sections[selected.section].run == chart().sections[selected.section].run;
    const bool hasNews =
        sections.empty() || chart().sections.empty() || sections[0].run != chart().sections[0].run;
    m_scene.chart.sections = std::move(sections);
    m_scene.annotations.hovered = {};
    if (!isSameRun)
        m_scene.annotations.heldBy = SpanId::None;
    if (!survives)
        m_scene.annotations.selected = {};
    if ((mode == AxisMode::Scroll) != (m_mode == AxisMode::Scroll)) {
        m_userMoved = false;
        m_axisEnd = 0;
    }
    if (std::exchange(m_mode, mode) != AxisMode::Scroll || mode != AxisMode::Scroll || hasNews)
        followRuns();
    layOut();
    if (selected && !isSameRun)
        emit selectionChanged();
}

void TimelineView::followRuns()
{
    const double length = lengthOf(chart());
    const bool isGrowing = !chart().sections.empty() && chart().sections[0].run->isRunning();
    if (m_mode == AxisMode::Scroll) {
        const double shown = m_userMoved ? viewport().length() : firstScrollLength;
        m_axisEnd = std::max(length, shown);
        m_scene.viewport = {m_axisEnd - shown, m_axisEnd};
        return;
    }
    if (m_mode == AxisMode::Fit) {
        m_axisEnd = length * fitMargin;
    } else if (!isGrowing) {
        m_axisEnd = steadyEnd(length, std::exchange(m_axisGrewWhileRunning, false) ? 0 : m_axisEnd);
    } else if (length > m_axisEnd) {
        // In long strides, or the axis would never hold still.
        m_axisEnd = steadyEnd(length * 2, 0);
        m_axisGrewWhileRunning = true;
    }
    if (!m_userMoved)
        m_scene.viewport = {0, m_axisEnd};
    else if (!isGrowing)
        m_scene.viewport = viewport().within(bounds());
}

void TimelineView::layOut()
{
    const double room = canvas().height() / m_scene.magnification - Geometry::rulerHeight;
    m_scene.tracks = layOutTracks(chart(), room);
    m_scene.gutter = Geometry::gutterFor(m_scene.tracks);
    const double overflow = m_scene.tracks.empty() ? 0 : m_scene.tracks.back().bottom() - room;
    m_scrollBar->setRange(0, std::max(0, static_cast<int>(std::ceil(overflow))));
    m_scrollBar->setPageStep(static_cast<int>(room));
    m_scrollBar->setVisible(overflow > 0);
    m_legend->updateGeometry();
    m_legend->update();
    redraw();
}

void TimelineView::redraw()
{
    m_plot.redraw();
    m_overview->update();
}

void TimelineView::setLanes(LaneArrangement lanes)
{
    m_scene.chart.lanes = std::move(lanes);
    layOut();
}

void TimelineView::setColourBy(ColourBy colourBy)
{
    m_scene.chart.colourBy = colourBy;
    layOut();
}

void TimelineView::setTheme(const Theme& theme)
{
    m_scene.theme = &theme;
    layOut();
}

void TimelineView::setMagnification(double magnification)
{
    m_scene.magnification = magnification;
    layOut();
}

void TimelineView::setPlaceholder(const QString& text)
{
    m_scene.placeholder = text;
    m_plot.redraw();
}

Viewport TimelineView::bounds() const
{
    const double least = m_mode == AxisMode::Scroll ? firstScrollLength : 0;
    return {0, std::max({m_axisEnd, lengthOf(chart()), least})};
}

void TimelineView::setViewport(Viewport viewport)
{
    m_scene.viewport = viewport.within(bounds());
    m_userMoved = m_scene.viewport != bounds() || m_mode == AxisMode::Scroll;
    redraw();
}

void TimelineView::fitAll()
{
    m_userMoved = false;
    m_axisEnd = 0;
    followRuns();
    redraw();
}

void TimelineView::fitSelection()
{
    constexpr double margin = 0.15;
    if (measured()) {
        setViewport(measured()->padded(margin));
    } else if (const SpanPlace place = selection()) {
        const Run& run = *chart().sections[place.section].run;
        setViewport(Viewport::of(run.trace().time(place.span), run.origin()).zoomed(1, 0.5).padded(margin));
    } else {
        fitAll();
    }
}

void TimelineView::scrollBy(double pixels)
{
    m_scrollBar->setValue(m_scrollBar->value() + qRound(pixels));
}

void TimelineView::select(SpanPlace place)
{
    if (place == selection())
        return;
    m_scene.annotations.selected = place;
    m_scene.annotations.heldBy = SpanId::None;
    m_plot.redrawAnnotations();
    emit selectionChanged();
}

void TimelineView::unfold(SpanPlace place)
{
    if (chartGeometry().trackOf(place) != nullptr)
        return;
    const Chart whole{.sections = chart().sections};
    const std::vector<Track> tracks = layOutTracks(whole, 0);
    if (const Track* track = Geometry{whole, tracks, {}, {}}.trackOf(place)) {
        LaneArrangement lanes = chart().lanes;
        lanes.hidden.erase(track->key);
        lanes.collapsed.erase(track->group);
        setLanes(std::move(lanes));
    }
}

void TimelineView::reveal(SpanPlace place)
{
    constexpr double leastPixels = 2;
    constexpr double comfortablePixels = 24;
    unfold(place);
    const Run& run = *chart().sections[place.section].run;
    const Viewport span = Viewport::of(run.trace().time(place.span), run.origin());
    const double width = chartGeometry().plot().width();
    double length = viewport().length();
    if (span.length() > 0 && span.length() / length * width < leastPixels)
        length = span.length() * width / comfortablePixels;
    if (length != viewport().length() || span.start > viewport().end || span.end < viewport().start) {
        const double start = span.start - std::max(length - span.length(), length / 5) / 2;
        setViewport({start, start + length});
    }
    if (const auto rect = chartGeometry().rectOf(place)) {
        const QRectF plot = chartGeometry().plot().adjusted(0, 4, 0, -4);
        scrollBy(std::min(rect->top() - plot.top(), 0.0) + std::max(rect->bottom() - plot.bottom(), 0.0));
    }
    select(place);
}

void TimelineView::setHovered(SpanPlace place)
{
    if (std::exchange(m_scene.annotations.hovered, place) != place)
        m_plot.redrawAnnotations();
}

void TimelineView::setHeldBy(SpanId span)
{
    m_scene.annotations.heldBy = span;
    m_plot.redrawAnnotations();
}

void TimelineView::setMeasured(std::optional<Viewport> range, bool settled)
{
    m_scene.annotations.measured = range;
    m_plot.redrawAnnotations();
    if (settled)
        emit measuredChanged();
}

} // namespace streamscope
