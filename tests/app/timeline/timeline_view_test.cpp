#include "app_support/sample_runs.h"
#include "app_support/window_driver.h"
#include "timeline/timeline_input.h"
#include "timeline/timeline_view.h"

#include <gmock/gmock.h>

#include <QApplication>
#include <QTest>
#include <QTextDocumentFragment>

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Timeline : public testing::Test {
public:
    Timeline()
    {
        view.resize(1000, 500);
        view.show();
        show(sample.run());
    }

    void show(RunPtr run, AxisMode mode = AxisMode::Fit)
    {
        view.setSections({{.run = std::move(run)}}, mode);
        QApplication::processEvents();
    }

    QRectF rectOf(SpanId span) const { return view.chartGeometry().rectOf(SpanPlace{0, span}).value(); }
    QPoint middleOf(SpanId span) const { return rectOf(span).center().toPoint(); }
    QColor colourAt(QPointF point) const
    {
        return view.canvas().grab().toImage().pixelColor(point.toPoint());
    }
    void press(Qt::Key key, Qt::KeyboardModifier modifier = {}) const
    {
        QTest::keyClick(&view.canvas(), key, modifier);
    }
    void click(QPoint point) const { QTest::mouseClick(&view.canvas(), Qt::LeftButton, {}, point); }

    void drag(QPoint from, QPoint to, Qt::KeyboardModifier modifier = {}) const
    {
        QTest::mousePress(&view.canvas(), Qt::LeftButton, modifier, from);
        QMouseEvent move{QEvent::MouseMove, to, to, Qt::NoButton, Qt::LeftButton, modifier};
        QApplication::sendEvent(&view.canvas(), &move);
        QTest::mouseRelease(&view.canvas(), Qt::LeftButton, modifier, to);
    }

    void turnWheel(QPointF point, int notches) const
    {
        QWheelEvent event{point, point, {}, {0, 120 * notches}, Qt::NoButton, {}, Qt::NoScrollPhase, false};
        QApplication::sendEvent(&view.canvas(), &event);
    }

    std::vector<std::string> labels() const
    {
        std::vector<std::string> names;
        for (const Track& track : view.scene().tracks)
            names.push_back(track.label.toStdString());
        return names;
    }

    QPoint nameOfTrack(std::size_t index) const
    {
        return {60, qRound(view.chartGeometry().rectOf(view.scene().tracks.at(index)).center().y())};
    }

    BlockedFree sample;
    TimelineView view;
};

TEST_F(Timeline, GroupsLanesAndAddsTheLevelTracks)
{
    EXPECT_THAT(labels(), ElementsAre("Host", "thread 1", "GPU 0 · Test GPU", "stream 1", "stream 2",
                                      "kernels running", "memory"));
    EXPECT_EQ(view.scene().tracks[3].note, "20%");
}

TEST_F(Timeline, PaintsKernelsAndShadesOnlyTheOverlap)
{
    const Theme& theme = Theme::light();
    const QRectF slow = rectOf(sample.slow);
    EXPECT_EQ(colourAt(slow.center()), theme.kernel);
    EXPECT_EQ(colourAt({rectOf(sample.firstFast).center().x(), slow.bottom() - 2}), theme.overlap);
    EXPECT_EQ(colourAt({slow.center().x(), slow.bottom() - 2}), theme.kernel);
}

TEST_F(Timeline, ClickSelectsAndEmptySpaceClears)
{
    int changes = 0;
    QObject::connect(&view, &TimelineView::selectionChanged, [&] { ++changes; });
    click(middleOf(sample.free));
    EXPECT_EQ(view.selection().span, sample.free);
    click({middleOf(sample.free).x(), middleOf(sample.firstFast).y()});
    EXPECT_FALSE(view.selection());
    EXPECT_EQ(changes, 2);
}

TEST_F(Timeline, ANanosecondAnHourInIsSeenHitAndMeasuredExactly)
{
    TraceSketch sketch;
    sketch.kernel(1, micros(0, 1));
    const Time late = timeAt(3'600'000'000'007);
    const SpanId tiny = sketch.kernel(2, {late, late + Duration{1}});
    sketch.kernel(1, micros(7'200'000'000, 7'200'000'001));
    show(makeRun(sketch.trace(), Arrival::Opened));

    const QPointF left = rectOf(tiny).topLeft();
    EXPECT_GT(colourAt({std::floor(left.x()), left.y() + 5}).hsvSaturation(), 60);
    click(middleOf(tiny) + QPoint{2, 0});
    ASSERT_EQ(view.selection().span, tiny);
    press(Qt::Key_F);
    EXPECT_NEAR(rectOf(tiny).width() / view.chartGeometry().plot().width(), 1 / view.viewport().length(),
                1e-3);
    EXPECT_LT(view.viewport().length(), 20);
    press(Qt::Key_M);
    EXPECT_EQ(view.measured()->length(), 1);
}

TEST_F(Timeline, WheelZoomsAtTheCursorAndDragPans)
{
    const QPoint point = middleOf(sample.slow);
    const double time = view.chartGeometry().timeAt(point.x());
    turnWheel(point, 5);
    EXPECT_LT(view.viewport().length(), view.bounds().length() / 3);
    EXPECT_NEAR(view.chartGeometry().xOf(time), point.x(), 0.01);
    drag(point, point + QPoint{100, 0});
    EXPECT_NEAR(view.chartGeometry().xOf(time), point.x() + 100, 0.01);
    EXPECT_FALSE(view.selection());
    press(Qt::Key_Home);
    EXPECT_EQ(view.viewport(), view.bounds());
}

TEST_F(Timeline, ShiftDragMeasuresAndSnapsToEdges)
{
    const QRectF slow = rectOf(sample.slow);
    const int y = middleOf(sample.slow).y();
    drag({qRound(slow.left()) + 2, y}, {qRound(slow.right()) - 2, y}, Qt::ShiftModifier);
    EXPECT_EQ(view.measured(), (Viewport{100e3, 5100e3}));
    press(Qt::Key_Escape);
    EXPECT_FALSE(view.measured());
}

TEST_F(Timeline, KeysWalkSpansAndFollowTheArrow)
{
    press(Qt::Key_Down);
    press(Qt::Key_Return);
    EXPECT_EQ(view.selection().span, sample.slow);
    press(Qt::Key_Down);
    EXPECT_EQ(view.selection().span, sample.firstFast);
    press(Qt::Key_Right);
    press(Qt::Key_Right);
    EXPECT_EQ(view.selection().span, sample.secondFast);
}

TEST_F(Timeline, LanesReorderHideAndCollapseAndStaySoForTheNextRun)
{
    drag(nameOfTrack(3), nameOfTrack(4) + QPoint{0, 5});
    click(nameOfTrack(0));
    show(sample.run());
    EXPECT_THAT(labels(),
                ElementsAre("Host", "GPU 0 · Test GPU", "stream 2", "stream 1", "kernels running", "memory"));

    click(middleOf(sample.slow));
    press(Qt::Key_H);
    EXPECT_EQ(view.scene().tracks[1].note, "1 lane hidden");
    view.reveal({0, sample.slow});
    view.reveal({0, sample.free});
    EXPECT_EQ(labels().size(), 7U);
}

TEST_F(Timeline, RevealScrollsToALaneOutOfView)
{
    TraceSketch sketch;
    SpanId last{};
    for (int stream = 1; stream <= 64; ++stream)
        last = sketch.kernel(stream, micros(stream, stream + 50));
    show(makeRun(sketch.trace(), Arrival::Opened));
    EXPECT_FALSE(view.chartGeometry().plot().intersects(rectOf(last)));
    view.reveal({0, last});
    EXPECT_EQ(view.chartGeometry().spanAt(middleOf(last)).span, last);
}

TEST_F(Timeline, OfManyStreamsMostStartFoldedAndRevealOpensThem)
{
    TraceSketch sketch;
    SpanId last{};
    for (int stream = 1; stream <= 128; ++stream)
        last = sketch.kernel(stream, micros(stream, stream + 50));
    show(makeRun(sketch.trace(), Arrival::Opened));
    EXPECT_FALSE(view.chartGeometry().rectOf(SpanPlace{0, last}));
    view.reveal({0, last});
    EXPECT_EQ(view.chartGeometry().spanAt(middleOf(last)).span, last);
}

TEST_F(Timeline, APinnedRunSharesTheAxis)
{
    TraceSketch pinned;
    const SpanId kernel = pinned.kernel(1, micros(1'000'000, 1'005'100));
    view.setSections({{.run = sample.run()}, {.run = makeRun(pinned.trace(), Arrival::Opened)}},
                     AxisMode::Fit);
    const QRectF below = view.chartGeometry().rectOf(SpanPlace{1, kernel}).value();
    EXPECT_DOUBLE_EQ(below.right(), rectOf(sample.slow).right());
    EXPECT_GT(below.top(), rectOf(sample.secondFast).bottom());
    click(below.center().toPoint());
    EXPECT_EQ(view.selection(), (SpanPlace{1, kernel}));
}

TEST_F(Timeline, ARunningPassKeepsTheLanesAndAxisOfThePassBefore)
{
    show(sample.run(), AxisMode::Steady);
    const Viewport axis = view.viewport();
    const std::vector<std::string> lanes = labels();
    const QPoint late = middleOf(sample.secondFast) + QPoint{40, -8};

    TraceSketch running;
    running.builder.setInfo({.origin = "sandbox"});
    running.launch(micros(0, 90), 1, micros(100, 200));
    view.setSections(
        {{.run = makeRun(running.builder.snapshot(), Arrival::Watched), .afterglow = sample.run()}},
        AxisMode::Steady);
    QApplication::processEvents();
    EXPECT_EQ(view.viewport(), axis);
    EXPECT_EQ(labels(), lanes);
    EXPECT_EQ(colourAt(late).name().toStdString(), "#bdd5eb") << "faded, so that no two passes read as one";
}

TEST_F(Timeline, TheAxisOfASlowPassGivesWayToQuickOnes)
{
    show(sample.run(), AxisMode::Steady);
    const Viewport slow = view.viewport();
    TraceSketch sketch;
    sketch.kernel(1, micros(0, 1500));
    const RunPtr quick = makeRun(sketch.trace(), Arrival::Watched);
    EXPECT_TRUE(eventually([&] {
        view.setSections({{.run = quick}}, AxisMode::Steady);
        return view.viewport().length() < slow.length() / 2;
    }));
}

TEST_F(Timeline, SearchFadesWhatDoesNotMatch)
{
    const RunPtr run = sample.run();
    view.setSections(
        {{.run = run, .emphasis = std::make_shared<Emphasis>(Emphasis::ofMatches(*run, " SLOW "))}},
        AxisMode::Fit);
    QApplication::processEvents();
    EXPECT_EQ(colourAt(rectOf(sample.slow).center()), Theme::light().kernel);
    EXPECT_GT(colourAt(rectOf(sample.secondFast).topRight() + QPointF{-5, 3}).lightness(), 200);
}

TEST_F(Timeline, TooltipsShowNamesToTheLetter)
{
    TraceSketch sketch;
    const SpanId span = sketch.kernel(1, micros(0, 1500), "<img src=x> %1 & co");
    show(makeRun(sketch.trace(), Arrival::Opened));
    const std::string text = QTextDocumentFragment::fromHtml(TimelineInput::tooltipAt(view, middleOf(span)))
                                 .toPlainText()
                                 .toStdString();
    EXPECT_THAT(text, HasSubstr("<img src=x> %1 & co"));
    EXPECT_THAT(text, HasSubstr("1.5 ms"));
}

} // namespace
} // namespace streamscope::test
