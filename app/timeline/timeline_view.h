#pragma once

#include "timeline/timeline_plot.h"

#include <QWidget>

class QScrollBar;

namespace streamscope {

class StepStrip;

/// What the time axis does when the runs change, unless the user has zoomed or panned.
enum class AxisMode : std::uint8_t {
    Fit,    ///< Shows all.
    Steady, ///< Keeps a round length from pass to pass, like a triggered oscilloscope.
    Scroll, ///< Follows the end, at whatever zoom the user sets.
};

/// The timeline widget: overview, steps, chart and legend. TimelineInput gives it its mouse and keys.
class TimelineView final : public QWidget {
    Q_OBJECT

public:
    explicit TimelineView(QWidget* parent = nullptr);

    const Scene& scene() const { return m_scene; }
    const Chart& chart() const { return m_scene.chart; }
    /// In the coordinates of canvas(), unless that is magnified.
    Geometry chartGeometry() const { return m_plot.chartGeometry(); }
    QWidget& canvas() const { return m_plot.widget(); }

    /// The selection stays if its span does.
    void setSections(std::vector<Section> sections, AxisMode mode);
    void setLanes(LaneArrangement lanes);
    void setColourBy(ColourBy colourBy);
    void setTheme(const Theme& theme);
    /// Draws everything larger, for a projector.
    void setMagnification(double magnification);
    void setPlaceholder(const QString& text);

    Viewport viewport() const { return m_scene.viewport; }
    /// As far as the user can zoom out.
    Viewport bounds() const;
    void setViewport(Viewport viewport);
    /// Shows all, and gives the axis back to its mode.
    void fitAll();
    /// The measured range, or else the selected span.
    void fitSelection();
    void scrollBy(double pixels);
    /// Whether the user has taken the axis from its mode.
    bool isMoved() const { return m_userMoved; }

    /// Fills the view with one of the first section's steps, and lines the other sections up with it. These
    /// do nothing without steps.
    void showStep(std::size_t step);
    void showTypicalStep();
    /// The one after or before the step in view, or else the first or the last that the view reaches.
    void showNextStep(bool backwards);
    /// Goes round at the end.
    void showNextSlowStep();
    /// The step that was last gone to, while some of it is in view.
    std::optional<std::size_t> stepInView() const;

    SpanPlace selection() const { return m_scene.annotations.selected; }
    void select(SpanPlace place);
    /// Selects a span, and pans, zooms and unfolds as little as shows it.
    void reveal(SpanPlace place);
    /// The same for the call after a pause, which is shown with it.
    void revealPause(SpanPlace call, Viewport pause);
    void setHovered(SpanPlace place);
    void setHeldBy(SpanId span);
    std::optional<Viewport> measured() const { return m_scene.annotations.measured; }
    /// While `settled` is false the user is still dragging, and no signal is sent.
    void setMeasured(std::optional<Viewport> range, bool settled = true);

    /// Draws a frame now, for benchmarks.
    void drawNow() { m_plot.drawNow(); }

    /// Scrolls, if need be, until that section begins in the upper half.
    void revealSection(std::size_t section);

signals:
    void selectionChanged();
    void measuredChanged();
    /// The first section has other steps, or none.
    void stepsChanged();
    /// The screen shows chart() as it now is.
    void painted();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void layOut();
    void followRuns();
    void redraw();
    bool selectionSurvives(std::span<const Section> sections) const;
    void followViewport();
    void unfold(SpanPlace place);
    void pointAt(SpanPlace place);
    /// Returns what Chart::lineUp() does.
    Duration lineUp(std::optional<std::size_t> step);
    /// None outside the steps.
    std::optional<std::size_t> stepAt(double time) const;

    Scene m_scene;
    TimelinePlot& m_plot;
    QWidget* m_overview;
    StepStrip* m_steps;
    QWidget* m_legend;
    QScrollBar* m_scrollBar;
    /// Not a child, which would go on filtering the canvas's events after the scene has gone.
    std::unique_ptr<QObject> m_input;
    AxisMode m_mode = AxisMode::Fit;
    std::optional<std::size_t> m_step; ///< The one that the sections are lined up by.
    double m_axisEnd = 0;
    bool m_axisGrewWhileRunning = false;
    Time m_lastFilledAxis;        ///< When a pass last took half of it.
    bool m_isWithinSteps = false; ///< As the tracks were laid out.
    bool m_userMoved = false;
};

} // namespace streamscope
