#include "app_support/training.h"
#include "timeline/budget_painter.h"
#include "timeline/step_strip.h"
#include "timeline/timeline_view.h"

#include <gmock/gmock.h>

#include <QApplication>
#include <QTest>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class StepsOnTheChart : public testing::Test {
public:
    StepsOnTheChart()
    {
        view.resize(1000, 500);
        view.show();
    }

    void show(const Training& training, const std::function<void(Pace&)>& change = {})
    {
        const RunPtr run = makeRun(training.trace(), Arrival::Opened);
        Pace pace = *run->findPace();
        if (change)
            change(pace);
        view.setSections({{.run = run, .steady = std::make_shared<const Pace>(pace)}}, AxisMode::Fit);
        QApplication::processEvents();
    }

    QColor colourAt(QPoint point) { return strip.grab().toImage().pixelColor(point.x(), strip.height() - 4); }
    std::string tooltipOf(std::size_t step) const
    {
        return strip.tooltipAt(strip.pointOf(step).x()).toStdString();
    }

    TimelineView view;
    StepStrip& strip = dynamic_cast<StepStrip&>(*view.findChild<QWidget*>("steps"));
};

TEST_F(StepsOnTheChart, SlowStepsStandOutAndStartUpIsGrey)
{
    show({.slow = {20}});
    const QPoint startUp{qRound(view.scene().gutter) + 2, 10};
    for (const Theme* theme : {&Theme::light(), &Theme::dark()}) {
        view.setTheme(*theme);
        EXPECT_EQ(colourAt(strip.pointOf(20)), theme->worse);
        EXPECT_NE(colourAt(strip.pointOf(19)), theme->worse);
        EXPECT_NE(colourAt(strip.pointOf(19)), theme->grid);
        EXPECT_EQ(colourAt(startUp), theme->grid);
    }
    EXPECT_EQ(tooltipOf(4), "Step 5 of 30: 11.0 ms");
    EXPECT_EQ(tooltipOf(20), "Step 21 of 30: 31.0 ms, slow: the median is 11.0 ms");
    EXPECT_EQ(strip.tooltipAt(startUp.x()), "Start-up: 260 ms, not to scale");
}

TEST_F(StepsOnTheChart, AClickGoesToItsStep)
{
    show({});
    QTest::mouseClick(&strip, Qt::LeftButton, {}, strip.pointOf(17));
    EXPECT_EQ(view.stepInView(), 17U);
    const Interval shown = view.viewport().on(view.chart().sections[0].run->origin());
    EXPECT_EQ(shown.hull(view.chart().steps()->steady[17].time), shown);
    EXPECT_LT(shown.length(), 12ms);

    view.showStep(29);
    view.showNextStep(false);
    EXPECT_EQ(view.stepInView(), 29U);
    view.fitAll();
    view.showNextStep(false);
    view.showNextStep(true);
    EXPECT_EQ(view.stepInView(), 0U);
}

TEST_F(StepsOnTheChart, OneSlowStepInAMillionShowsAndCanBeHit)
{
    constexpr std::size_t slow = 654'321;
    show({}, [](Pace& pace) {
        Steps steps = *pace.steps();
        Time start = steps.wall().start;
        steps.steady.clear();
        steps.median = 300ns;
        for (std::size_t index = 0; index < 1'000'000; ++index) {
            const Interval time{start, start + (index == slow ? 150us : steps.median)};
            steps.steady.push_back({time, time});
            start = time.end;
        }
        pace.overview = {.steps = std::make_shared<const Steps>(std::move(steps)),
                         .slow = {.indices = {slow}}};
    });
    EXPECT_EQ(colourAt(strip.pointOf(slow)), Theme::light().worse);
    EXPECT_NE(colourAt(strip.pointOf(slow / 2)), Theme::light().worse);
    QTest::mouseClick(&strip, Qt::LeftButton, {}, strip.pointOf(slow));
    EXPECT_EQ(view.stepInView(), slow);
}

TEST_F(StepsOnTheChart, StepsThatRunSideBySideHaveOnlyAMean)
{
    show({}, [](Pace& pace) {
        Steps steps = *pace.steps();
        steps.overlap = true;
        pace.overview.steps = std::make_shared<const Steps>(std::move(steps));
    });
    EXPECT_THAT(tooltipOf(4), HasSubstr("11.0 ms on average"));
}

TEST_F(StepsOnTheChart, TheWorkingThreadStartsOpenAsFarAsLeavesRoom)
{
    const auto threadRows = [this] {
        return std::ranges::find(view.scene().tracks, TrackKind::Lane, &Track::kind)->rows;
    };
    show({.depth = 8});
    EXPECT_EQ(threadRows(), 10);
    show({.depth = 40});
    EXPECT_EQ(threadRows(), 12);
    show({.depth = 40}, [](Pace& pace) { pace = {}; });
    EXPECT_EQ(threadRows(), 1);
    EXPECT_FALSE(strip.isVisible());
}

TEST(BudgetBars, ManyGpusFoldIntoTheMeanTheBusiestAndTheIdlest)
{
    const auto labelsFor = [](int gpus) {
        Overview overview;
        for (int gpu = 0; gpu < gpus; ++gpu)
            overview.budget.push_back(
                {static_cast<DeviceId>(gpu), {}, {100ms - gpu * 1ms, {}, {}, gpu * 1ms}});
        const BudgetBars budget{overview};
        QStringList labels;
        for (const BudgetBars::Bar& bar : budget.bars())
            labels << bar.label;
        return labels;
    };
    EXPECT_EQ(labelsFor(8).size(), 8);
    EXPECT_THAT(labelsFor(64), ElementsAre("Mean of 64", "GPU 0", "GPU 63"));
}

} // namespace
} // namespace streamscope::test
