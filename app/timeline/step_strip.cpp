#include "timeline/step_strip.h"

#include "document/qt_text.h"
#include "timeline/timeline_view.h"
#include "trace/tolerances.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace streamscope {
namespace {

constexpr int stripHeight = 22;
/// Narrower steps are drawn as one band.
constexpr double narrowestCell = 3;
constexpr double mostStartUpShare = 0.14;
constexpr double mostTailShare = 0.05;

QString numberOf(std::size_t step)
{
    return grouped(static_cast<std::int64_t>(step) + 1);
}

} // namespace

/// Three stretches of time, each with a scale of its own: before the steps, the steps, and after them.
struct StepStrip::Axis {
    const Run& run;
    const Pace& pace;
    const Steps& steps;
    QRectF area;
    std::array<Time, 4> times;
    std::array<double, 4> xs;

    double xOf(Time time) const
    {
        const std::size_t part =
            static_cast<std::size_t>(time > times[1]) + static_cast<std::size_t>(time > times[2]);
        const double share = ratio(time - times.at(part), times.at(part + 1) - times.at(part));
        return std::lerp(xs.at(part), xs.at(part + 1), std::clamp(share, 0.0, 1.0));
    }

    std::size_t stepAt(double x) const
    {
        return steps.indexAt(
            times[1] + shareOf(times[2] - times[1], std::clamp((x - xs[1]) / (xs[2] - xs[1]), 0.0, 1.0)));
    }

    /// The slow one, where several share the pixels near `x`.
    std::size_t stepNear(double x) const
    {
        const std::size_t step = stepAt(x);
        const auto slow = std::ranges::lower_bound(pace.overview.slow.indices, stepAt(x - 1));
        const bool isNear = slow != pace.overview.slow.indices.end() && *slow <= stepAt(x + 1);
        return isNear && rectOf(steps.steady[step].time).width() < narrowestCell ? *slow : step;
    }

    QRectF rectOf(Interval time) const
    {
        return {QPointF{std::round(xOf(time.start)), area.top()},
                QPointF{std::round(xOf(time.end)), area.bottom()}};
    }

    QString nameBefore() const { return hasStartUp(run.trace(), steps) ? "start-up" : "before"; }

    void paintSteps(QPainter& canvas, ChartPainter& painter, const Theme& theme) const;
    void paintCell(QPainter& canvas, ChartPainter& painter, std::size_t step, const QColor& colour) const;
};

void StepStrip::Axis::paintCell(QPainter& canvas, ChartPainter& painter, std::size_t step,
                                const QColor& colour) const
{
    const QRectF cell = rectOf(steps.steady[step].time).adjusted(0, 0, -1, 0);
    canvas.fillRect(cell, colour);
    // Steps that differ a little go by the median, or their numbers would come and go along the strip.
    const SteadyStep& own = steps.steady[step];
    const double usualWidth = (xs[2] - xs[1]) * ratio(steps.median, steps.wall().length());
    const double needed = 6.5 * static_cast<double>(numberOf(steps.steady.size() - 1).size());
    if (cell.width() >= needed && (steps.isSlow(own) || usualWidth >= needed + 8))
        painter.paintText(cell, numberOf(step), appFont(10), textOn(colour), Qt::AlignHCenter);
}

void StepStrip::Axis::paintSteps(QPainter& canvas, ChartPainter& painter, const Theme& theme) const
{
    const QColor usual = mixed(theme.kernel, theme.canvas, theme.isDark ? 0.45 : 0.28);
    const std::vector<std::size_t>& slow = pace.overview.slow.indices;
    const auto isCell = [this](std::size_t step) {
        const Interval time = steps.steady[step].time;
        return xOf(time.end) - xOf(time.start) >= narrowestCell;
    };
    const auto nextColumn = [this](std::size_t step) {
        return std::max(step + 1, stepAt(std::floor(xOf(steps.steady[step].time.start)) + 1));
    };
    canvas.fillRect(rectOf(steps.wall()), usual);
    for (std::size_t step = 0; step < steps.steady.size(); step = nextColumn(step)) {
        if (isCell(step)) {
            canvas.fillRect(rectOf(steps.steady[step].time), theme.canvas);
            paintCell(canvas, painter, step, steps.isSlow(steps.steady[step]) ? theme.worse : usual);
        }
    }
    // Among narrow steps a mark is as tall as the slow ones are common, so a rare one shows and many still
    // differ.
    for (auto first = slow.begin(); first != slow.end();) {
        const double x = std::floor(xOf(steps.steady[*first].time.start));
        const std::size_t end = nextColumn(*first);
        const auto last = std::lower_bound(first, slow.end(), end);
        const double share =
            static_cast<double>(last - first) / static_cast<double>(end - std::min(*first, stepAt(x)));
        const double height = std::round(area.height() * std::lerp(0.5, 1.0, share));
        if (!isCell(*first))
            canvas.fillRect(QRectF{x, area.bottom() - height, 2, height}, theme.worse);
        first = last;
    }
}

StepStrip::StepStrip(TimelineView& view) : QWidget(&view), m_view(view)
{
    setObjectName("steps");
    setAccessibleName("Steps");
    hide();
}

void StepStrip::follow()
{
    setFixedHeight(qRound(stripHeight * m_view.scene().magnification));
    setVisible(m_view.chart().steps() != nullptr);
    update();
}

StepStrip::Axis StepStrip::axis() const
{
    const Section& section = m_view.chart().sections.front();
    const Steps& steps = *section.steady->steps();
    const double magnification = m_view.scene().magnification;
    // It ends where the overview's run does.
    const double reach = static_cast<double>(m_view.chart().length().count()) / m_view.bounds().end;
    const QRectF area{m_view.scene().gutter, 2, (width() / magnification - m_view.scene().gutter) * reach,
                      stripHeight - 4};
    const Interval wall = steps.wall();
    const Interval all = section.run->trace().extent().hull(wall);
    const double before = std::min(ratio(wall.start - all.start, all.length()), mostStartUpShare);
    const double after = std::min(ratio(all.end - wall.end, all.length()), mostTailShare);
    return {*section.run,
            *section.steady,
            steps,
            area,
            {all.start, wall.start, wall.end, all.end},
            {area.left(), area.left() + before * area.width(), area.right() - after * area.width(),
             area.right()}};
}

QPoint StepStrip::pointOf(std::size_t step) const
{
    const Axis along = axis();
    return (along.rectOf(along.steps.steady.at(step).time).center() * m_view.scene().magnification).toPoint();
}

QString StepStrip::tooltipAt(double x) const
{
    const Axis along = axis();
    const Steps& steps = along.steps;
    const double at = x / m_view.scene().magnification;
    if (at < along.xs[0])
        return "Click a step to go to it. N and P go to the next and the previous, and Shift+N to the next "
               "slow one.";
    if (at < along.xs[1])
        return (hasStartUp(along.run.trace(), steps) ? "Start-up: " : "Before the steps: ") +
               toQt(along.times[1] - along.times[0]) + ", not to scale";
    if (at > along.xs[2])
        return "After the steps: " + toQt(along.times[3] - along.times[2]);
    const std::size_t step = along.stepNear(at);
    const QString name = "Step " + numberOf(step) + " of " + numberOf(steps.steady.size() - 1);
    if (steps.overlap)
        return name + ". The steps run side by side, and take " + toQt(steps.mean()) + " on average.";
    const QString verdict =
        steps.isSlow(steps.steady[step]) ? ", slow: the median is " + toQt(steps.median) : "";
    return name + ": " + toQt(steps.steady[step].time.length()) + verdict;
}

bool StepStrip::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip || m_view.chart().steps() == nullptr)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    QToolTip::showText(help.globalPos(), tooltipAt(help.pos().x()), this);
    return true;
}

void StepStrip::paintEvent(QPaintEvent* /*event*/)
{
    if (m_view.chart().steps() == nullptr)
        return;
    const Theme& theme = *m_view.scene().theme;
    const Axis along = axis();
    QPainter canvas{this};
    canvas.fillRect(rect(), theme.canvas);
    canvas.scale(m_view.scene().magnification, m_view.scene().magnification);
    ChartPainter painter{canvas, theme, m_labels};
    const std::optional<std::size_t> step = m_view.stepInView();
    const std::size_t count = along.steps.steady.size();
    painter.paintText({QPointF{22, along.area.top()}, along.area.bottomLeft()},
                      step ? "step " + numberOf(*step) + " of " + numberOf(count - 1)
                           : numberOf(count - 1) + (count == 1 ? " step" : " steps"),
                      appFont(11), theme.quietText);

    canvas.fillRect(along.area, theme.grid);
    const QRectF before = along.rectOf({along.times[0], along.times[1]});
    const QString name = along.nameBefore();
    for (const QString& text : {name + ' ' + toQt(along.times[1] - along.times[0]), name}) {
        if (QFontMetricsF{appFont(10)}.horizontalAdvance(text) + 6 <= before.width()) {
            painter.paintText(before, text, appFont(10), theme.quietText, Qt::AlignHCenter);
            break;
        }
    }
    along.paintSteps(canvas, painter, theme);

    if (m_view.viewport() == m_view.bounds())
        return;
    QRectF frame = along.rectOf(m_view.viewport().on(along.run.origin()));
    frame.setWidth(std::max(frame.width(), 4.0));
    frame.moveRight(std::min(frame.right(), along.area.right() - 1));
    canvas.setPen(QPen{theme.text, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin});
    canvas.setBrush(Qt::NoBrush);
    canvas.drawRect(frame.adjusted(0, -1, 0, 1));
}

void StepStrip::goTo(double x)
{
    if (m_view.chart().steps() == nullptr)
        return;
    const Axis along = axis();
    const double at = x / m_view.scene().magnification;
    if (at < along.xs[0] || at >= along.xs[3])
        return;
    if (at < along.xs[1])
        m_view.setViewport(Viewport::of({along.times[0], along.times[1]}, along.run.origin()));
    else if (at > along.xs[2])
        m_view.setViewport(Viewport::of({along.times[2], along.times[3]}, along.run.origin()));
    else
        m_view.showStep(along.stepNear(at));
}

void StepStrip::mousePressEvent(QMouseEvent* event)
{
    m_view.setFocus(Qt::MouseFocusReason);
    goTo(event->position().x());
}

void StepStrip::mouseMoveEvent(QMouseEvent* event)
{
    goTo(event->position().x());
}

} // namespace streamscope
