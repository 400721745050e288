#include "timeline/timeline_view.h"

#include "protocol/live_view.h"
#include "timeline/step_strip.h"
#include "timeline/strips.h"
#include "timeline/timeline_input.h"

#include <QEvent>
#include <QGridLayout>
#include <QScrollBar>

#include <cmath>
#include <numeric>

namespace streamscope {
namespace {

constexpr double fitMargin = 1.015;
constexpr Duration timeOnSlowAxis = std::chrono::milliseconds{1500};
constexpr double firstScrollLength = 2e9;
constexpr double stepMargin = 0.03;

double lengthOf(const Chart& chart)
{
    return std::max(static_cast<double>(chart.length().count()), Viewport::shortest);
}

/// A busy program's live trace reaches back only so far. The view halves until it fits, so that it holds
/// still while that distance wavers.
double scrollLengthFor(const Chart& chart, double before)
{
    if (chart.sections.empty() || chart.sections[0].run->trace().spanCount() < LiveView::leastSpansKept)
        return firstScrollLength;
    const Trace& trace = chart.sections[0].run->trace();
    const auto ids = trace.spanIds();
    const auto oldest = std::ranges::find_if(ids, [&trace](SpanId id) { return isGpuWork(trace.kind(id)); });
    if (oldest == ids.end())
        return firstScrollLength;
    const double kept = std::max(static_cast<double>((trace.extent().end - trace.start(*oldest)).count()),
                                 Viewport::shortest);
    if (before <= std::min(kept, firstScrollLength) && 4 * before > std::min(kept, 2 * firstScrollLength))
        return before;
    return firstScrollLength / std::exp2(std::max(std::ceil(std::log2(firstScrollLength / kept)), 0.0));
}

} // namespace

TimelineView::TimelineView(QWidget* parent)
    : QWidget(parent),
      m_plot(makeTimelinePlot(m_scene, this, [this] { emit painted(); })),
      m_overview(new OverviewStrip{*this}),
      m_steps(new StepStrip{*this}),
      m_legend(new LegendStrip{*this}),
      m_scrollBar(new QScrollBar{Qt::Vertical, this}),
      m_input(std::make_unique<TimelineInput>(*this))
{
    auto* layout = new QGridLayout{this};
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_overview, 0, 0);
    layout->addWidget(m_steps, 1, 0);
    layout->addWidget(&canvas(), 2, 0);
    layout->addWidget(m_scrollBar, 2, 1);
    layout->addWidget(m_legend, 3, 0, 1, 2);
    layout->setRowStretch(2, 1);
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
    const std::vector<Section> before = std::exchange(m_scene.chart.sections, std::move(sections));
    const bool hasOtherSteps = chart().steps() != (before.empty() ? nullptr : before.front().steps());
    if (hasOtherSteps)
        m_step.reset();
    // A section that is added lines up with whatever the user is looking at.
    if (chart().sections.size() > before.size() && m_userMoved && !stepInView())
        m_step = stepAt(std::midpoint(viewport().start, viewport().end));
    lineUp(m_step);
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
    if (hasOtherSteps)
        emit stepsChanged();
}

void TimelineView::followRuns()
{
    const double length = lengthOf(chart());
    const bool isGrowing = !chart().sections.empty() && chart().sections[0].run->isRunning();
    if (m_mode == AxisMode::Scroll) {
        const double shown =
            m_userMoved ? viewport().length() : scrollLengthFor(chart(), viewport().length());
        m_axisEnd = std::max(length, shown);
        m_scene.viewport = {m_axisEnd - shown, m_axisEnd};
        return;
    }
    if (m_mode == AxisMode::Fit) {
        m_axisEnd = length * fitMargin;
    } else if (!isGrowing) {
        // A cure is seen on the slow pass's axis for a moment, and then gets one of its own.
        const bool hasIdled = 2 * length < m_axisEnd && monotonicNow() - m_lastFilledAxis > timeOnSlowAxis;
        m_axisEnd =
            steadyEnd(length, std::exchange(m_axisGrewWhileRunning, false) || hasIdled ? 0 : m_axisEnd);
    } else if (length > m_axisEnd) {
        // In long strides, or the axis would never hold still.
        m_axisEnd = steadyEnd(length * 2, 0);
        m_axisGrewWhileRunning = true;
    }
    if (2 * length >= m_axisEnd)
        m_lastFilledAxis = monotonicNow();
    if (!m_userMoved)
        m_scene.viewport = {0, m_axisEnd};
    else if (!isGrowing)
        m_scene.viewport = viewport().within(bounds());
}

void TimelineView::layOut()
{
    const double room = canvas().height() / m_scene.magnification - Geometry::rulerHeight;
    m_isWithinSteps = chart().isWithinSteps(viewport());
    m_scene.tracks = layOutTracks(chart(), {.height = room, .isWithinSteps = m_isWithinSteps});
    m_scene.gutter = Geometry::gutterFor(m_scene.tracks);
    const double overflow = m_scene.tracks.empty() ? 0 : m_scene.tracks.back().bottom() - room;
    m_scrollBar->setRange(0, std::max(0, static_cast<int>(std::ceil(overflow))));
    m_scrollBar->setPageStep(static_cast<int>(room));
    m_scrollBar->setVisible(overflow > 0);
    m_steps->follow();
    m_legend->updateGeometry();
    m_legend->update();
    redraw();
}

void TimelineView::redraw()
{
    m_plot.redraw();
    m_overview->update();
    m_steps->update();
}

void TimelineView::followViewport()
{
    if (chart().isWithinSteps(viewport()) == m_isWithinSteps)
        redraw();
    else
        layOut();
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
    followViewport();
}

void TimelineView::fitAll()
{
    m_userMoved = false;
    m_axisEnd = 0;
    lineUp({});
    followRuns();
    followViewport();
}

Duration TimelineView::lineUp(std::optional<std::size_t> step)
{
    m_step = step;
    return m_scene.chart.lineUp(step);
}

std::optional<std::size_t> TimelineView::stepAt(double time) const
{
    const Steps* steps = chart().steps();
    if (steps == nullptr)
        return std::nullopt;
    const Time at = chart().sections.front().run->origin() + Duration{std::llround(time)};
    return steps->wall().contains(at) ? std::optional{steps->indexAt(at)} : std::nullopt;
}

std::optional<std::size_t> TimelineView::stepInView() const
{
    if (!m_step)
        return std::nullopt;
    const Viewport step =
        Viewport::of(chart().steps()->steady[*m_step].time, chart().sections.front().run->origin());
    return step.start <= viewport().end && viewport().start <= step.end ? m_step : std::nullopt;
}

void TimelineView::showStep(std::size_t step)
{
    const Steps* steps = chart().steps();
    if (steps == nullptr || step >= steps->steady.size())
        return;
    const Time start = steps->steady[step].time.start;
    const Duration length = lineUp(step);
    setViewport(
        Viewport::of({start, start + length}, chart().sections.front().run->origin()).padded(stepMargin));
}

void TimelineView::showTypicalStep()
{
    if (const Steps* steps = chart().steps())
        showStep(steps->typical);
}

void TimelineView::showNextStep(bool backwards)
{
    const Steps* steps = chart().steps();
    if (steps == nullptr)
        return;
    const Interval shown = viewport().on(chart().sections.front().run->origin());
    if (const std::optional<std::size_t> step = stepInView())
        showStep(backwards ? std::max<std::size_t>(*step, 1) - 1
                           : std::min(*step + 1, steps->steady.size() - 1));
    else
        showStep(steps->indexAt(backwards ? shown.end : shown.start));
}

void TimelineView::showNextSlowStep()
{
    if (chart().steps() == nullptr)
        return;
    const Section& main = chart().sections.front();
    const std::vector<std::size_t>& slow = main.steady->overview.slow.indices;
    const std::optional<std::size_t> step = stepInView();
    const auto next = std::ranges::lower_bound(
        slow, step ? *step + 1 : main.steps()->indexAt(viewport().on(main.run->origin()).start));
    if (!slow.empty())
        showStep(next == slow.end() ? slow.front() : *next);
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
    if (chartGeometry().rectOf(place))
        return;
    const Chart whole{.sections = chart().sections, .lanes = {.foldsMany = false}};
    const std::vector<Track> tracks = layOutTracks(whole, {});
    if (const Track* track = Geometry{whole, tracks, {}, {}}.trackOf(place)) {
        LaneArrangement lanes = chart().lanes;
        lanes.hidden.erase(track->key);
        if (chartGeometry().trackOf(place) == nullptr)
            lanes.collapsed[track->group] = false;
        else
            lanes.collapsed[track->key] = false;
        setLanes(std::move(lanes));
    }
}

void TimelineView::reveal(SpanPlace place)
{
    constexpr double leastPixels = 2;
    constexpr double comfortablePixels = 24;
    const Run& run = *chart().sections[place.section].run;
    const Viewport span = Viewport::of(run.trace().time(place.span), run.origin());
    const double width = chartGeometry().plot().width();
    double length = viewport().length();
    if (span.length() > 0 && span.length() / length * width < leastPixels)
        length = span.length() * width / comfortablePixels;
    if (length != viewport().length() || span.start > viewport().end || span.end < viewport().start) {
        const double start = span.start - std::max(length - span.length(), length / 5) / 2;
        setViewport({start, start + length});
        if (const std::optional<std::size_t> step = stepAt(span.start); step && place.section == 0) {
            // A span that fits in its step is shown in it, where that is about the zoom that the user has.
            const Viewport time = Viewport::of(chart().steps()->steady[*step].time, run.origin());
            lineUp(step);
            if (span.end <= time.end && time.length() <= length && 2 * time.length() >= length)
                showStep(*step);
        }
    }
    pointAt(place);
}

void TimelineView::revealPause(SpanPlace call, Viewport pause)
{
    constexpr double leastShare = 0.02;
    if (pause.start < viewport().start || pause.end > viewport().end ||
        pause.length() < leastShare * viewport().length())
        setViewport(pause.padded(0.5));
    pointAt(call);
}

void TimelineView::pointAt(SpanPlace place)
{
    unfold(place);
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

void TimelineView::revealSection(std::size_t section)
{
    const auto first = std::ranges::find(m_scene.tracks, section, &Track::section);
    if (first != m_scene.tracks.end())
        m_scrollBar->setValue(
            std::max(m_scrollBar->value(), qRound(first->top) - m_scrollBar->pageStep() / 2));
}

} // namespace streamscope
