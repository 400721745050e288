#include "app_support/training.h"
#include "app_support/window_fixture.h"
#include "base/files.h"
#include "document/qt_text.h"
#include "formats/overview_report.h"
#include "formats/trace_file.h"
#include "trace/trace_copy.h"

#include <QAbstractButton>
#include <QTest>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class StepsInWindow : public WindowTest {
public:
    void open(const Training& training, const std::string& name = "train.sscope")
    {
        saveTrace(*training.trace(), folder / name);
        window.opener().open({fromPath(folder / name)});
        await("the trace", [&] { return current().name == toQt(name); });
        awaitFindings();
    }

    TimelineView& view() const { return window.page().timeline(); }
    const Study& study() const { return window.page().study(); }
    std::string findings() const { return shownText(window.page().findings()); }
    const Figure& leadingFigure() const { return window.page().figures().figures().front(); }

    /// Where a section's step begins on the chart.
    double startOf(std::size_t section, std::size_t step) const
    {
        const Section& drawn = chart().sections.at(section);
        return Viewport::of(drawn.steps()->steady.at(step).time, drawn.run->origin()).start;
    }

    std::set<std::string> emphasisedSites() const
    {
        const Section& section = chart().sections.at(0);
        const Trace& trace = section.run->trace();
        std::set<std::string> sites;
        for (const SpanId span : section.emphasis ? section.emphasis->few : std::vector<SpanId>{}) {
            if (trace.name(span) == "cudaDeviceSynchronize")
                sites.emplace(trace.catalog().string(trace.detail(span).site));
        }
        return sites;
    }
};

TEST_F(StepsInWindow, AProgramOpensOnATypicalStepAndKeysMoveOn)
{
    open({.slow = {12, 20}});
    const std::size_t typical = chart().steps()->typical;
    EXPECT_EQ(view().stepInView(), typical);
    EXPECT_NEAR(view().viewport().length(), 11.7e6, 0.5e6);

    const auto press = [this](Qt::Key key, Qt::KeyboardModifier modifier = {}) {
        QTest::keyClick(&view().canvas(), key, modifier);
        return view().stepInView();
    };
    EXPECT_EQ(press(Qt::Key_N), typical + 1);
    EXPECT_EQ(press(Qt::Key_P), typical);
    EXPECT_EQ(press(Qt::Key_Home), std::nullopt);
    EXPECT_EQ(view().viewport(), view().bounds());
    for (const std::size_t slow : {12U, 20U, 12U})
        EXPECT_EQ(press(Qt::Key_N, Qt::ShiftModifier), slow);
    EXPECT_EQ(press(Qt::Key_T), typical);
    EXPECT_THAT(findings(), HasSubstr("2 steps (13, 21) are slow"));
}

TEST_F(StepsInWindow, ALabPassHasABudgetAndNoSteps)
{
    awaitFindings();
    EXPECT_EQ(leadingFigure().name, "Wall time");
    EXPECT_EQ(window.page().figures().budget().bars().size(), 1U);
    EXPECT_FALSE(view().findChild<QWidget*>("steps")->isVisible());
    EXPECT_FALSE(action("nextStep").isEnabled());
    EXPECT_EQ(view().viewport(), view().bounds());
}

TEST_F(StepsInWindow, SaysWhatExplainSays)
{
    open({});
    const TracePtr& trace = current().run->sharedTrace();
    const Explanation explanation = explain(trace, findSteps(*trace));
    EXPECT_EQ(leadingFigure().name, "Step time");
    EXPECT_EQ(leadingFigure().value, "11.0 ms");
    EXPECT_NEAR(window.page().figures().budget().bars().front().shares.front(), 8.0 / 11, 0.01);
    EXPECT_THAT(findings(), HasSubstr(stepSentence(*trace, explanation.overview)));
    ASSERT_EQ(explanation.findings.size(), 2U);
    for (const Finding& finding : explanation.findings)
        EXPECT_THAT(findings(), AllOf(HasSubstr(explanation.placeText(finding)),
                                      HasSubstr(explanation.gainText(finding)), HasSubstr(finding.advice)));
    EXPECT_THAT(findings(), Not(HasSubstr("Take care")));
    click("details:host-sync");
    EXPECT_THAT(findings(), HasSubstr("Take care: " + explanation.findings[0].ordering));
}

TEST_F(StepsInWindow, TheWholeTraceIsASwitchAwayAndARangeIsTakenWhole)
{
    open({});
    EXPECT_EQ(study().scope()->spanCount(), 30U * 7);
    EXPECT_THAT(findings(), Not(HasSubstr("device-free")));

    trigger("whole");
    awaitFindings();
    EXPECT_EQ(leadingFigure().name, "Wall time");
    EXPECT_EQ(study().scope()->spanCount(), current().run->trace().spanCount());
    EXPECT_THAT(findings(), HasSubstr("device-free"));
    EXPECT_TRUE(action("nextStep").isEnabled());
    trigger("exportReport");
    chooseFile(folder / "whole.html");
    awaitNotice("whole.html");
    await("the report", [this] { return exists(folder / "whole.html"); });
    EXPECT_THAT(readFile(folder / "whole.html", mebibyte), Not(HasSubstr("A step takes")));

    trigger("whole");
    view().setMeasured(Viewport{startOf(0, 3), startOf(0, 13)});
    awaitFindings();
    EXPECT_EQ(leadingFigure().value, "110 ms");
    EXPECT_THAT(findings(), AllOf(HasSubstr("10 times."), Not(HasSubstr("a step"))));
}

TEST_F(StepsInWindow, TwoFindingsWithOneCauseAreShownAndPreviewedApart)
{
    open({});
    click("show:host-sync");
    EXPECT_THAT(emphasisedSites(), testing::ElementsAre("check(), train.cu:20"));
    click("show:host-sync:2");
    EXPECT_THAT(emphasisedSites(), testing::ElementsAre("log(), train.cu:10"));
    EXPECT_FALSE(find<QAbstractButton>("show:host-sync").isChecked());

    const auto previewedStep = [this] {
        await("the preview", [this] { return chart().sections.size() == 2; });
        return ratio(chart().sections[1].pace->time(), 1ms);
    };
    click("preview:host-sync:2");
    EXPECT_NEAR(previewedStep(), 10, 0.2);
    EXPECT_EQ(chart().sections[1].caption, "with host-sync in log(), train.cu:10 fixed");
    EXPECT_FALSE(find<QAbstractButton>("preview:host-sync").isChecked());
    click("preview:host-sync");
    EXPECT_NEAR(previewedStep(), 8, 0.2);
    EXPECT_TRUE(find<QAbstractButton>("preview:all").isChecked());
}

TEST_F(StepsInWindow, APreviewLinesUpWithTheStepInView)
{
    open({});
    click("preview:all");
    await("the preview", [this] { return chart().sections.size() == 2; });
    for (const std::size_t step : {0U, 17U, 29U}) {
        view().showStep(step);
        const auto& predicted = *chart().sections[1].run;
        std::vector<double> starts;
        for (const SpanId span : predicted.trace().spanIds()) {
            if (predicted.label(span) == "forward")
                starts.push_back(Viewport::of(predicted.trace().time(span), predicted.origin()).start);
        }
        std::ranges::sort(starts);
        EXPECT_NEAR(starts.at(step), startOf(0, step), 50e3) << step;
    }
    view().fitAll();
    EXPECT_EQ(chart().sections[1].run->origin(), current().run->origin());
}

TEST_F(StepsInWindow, ShowAndPreviewGoToAPauseThatOnlySlowStepsHave)
{
    open({.stalls = false, .paused = {7, 12, 17, 22}});
    const auto holdsPause = [this] {
        const Interval shown = view().viewport().on(current().run->origin());
        return std::ranges::any_of(
            study().insight()->explanation().findings.at(0).evidenceTimes, [&](Interval pause) {
                return shown.contains(pause.end - 400ms) && shown.contains(pause.end - 20ms);
            });
    };
    ASSERT_FALSE(holdsPause());
    click("preview:host-busy");
    await("the preview of a slow step", holdsPause);
    view().showTypicalStep();
    click("show:host-busy");
    EXPECT_TRUE(holdsPause());
}

TEST_F(StepsInWindow, IdleLanesAndOuterFramesGiveWayToTheStreamsUntilTheyAreAskedFor)
{
    open({.depth = 40, .outerFrames = 6});
    window.resize(1366, 600);
    pass(100ms);
    const Trace& trace = current().run->trace();
    const auto named = [&](std::string_view name) {
        const auto ids = trace.spanIds();
        return SpanPlace{0, *std::ranges::find(ids, name, [&](SpanId id) { return trace.name(id); })};
    };
    const std::optional<QRectF> kernel = view().chartGeometry().rectOf(named("forward"));
    ASSERT_TRUE(kernel);
    EXPECT_LT(kernel->bottom(), view().chartGeometry().plot().bottom());
    const auto isShown = [&](std::string_view name) {
        return view().chartGeometry().rectOf(named(name)).has_value();
    };
    EXPECT_FALSE(isShown("second init") || isShown("frame0"));
    view().fitAll();
    EXPECT_TRUE(isShown("second init") && isShown("frame0"));
    view().showTypicalStep();
    view().reveal(named("frame0"));
    EXPECT_TRUE(isShown("frame0"));
}

TEST_F(StepsInWindow, TheStepTimeBesideAKeptRunIsForTheSameWork)
{
    window.opener().open({fromPath(sourcePath("tests/fixtures/stalls/temporary-vector.slow.sscope")),
                          fromPath(sourcePath("tests/fixtures/stalls/temporary-vector.cured.sscope"))});
    await("the change", [this] { return current().name.contains("cured") && leadingFigure().trend == 1; });
    EXPECT_EQ(leadingFigure().value.toStdString(), "2.14 ms");
    EXPECT_EQ(leadingFigure().change.toStdString(), "−67%");
}

TEST_F(StepsInWindow, APictureOfAMeasuredRangeHasThatRangesFigures)
{
    open({});
    view().setMeasured(Viewport{startOf(0, 3), startOf(0, 5)});
    await("the range", [this] { return study().insight() != nullptr && study().insight()->scope->range; });
    const std::string svg = svgOf(drawingOf(window.page().poster()));
    EXPECT_THAT(svg, AllOf(HasSubstr("measured range"), HasSubstr(leadingFigure().value.toStdString()),
                           Not(HasSubstr("Step time"))));
}

TEST_F(StepsInWindow, StartUpIsExplainedOnRequestAndItsSpansSayWhyTheyWereLate)
{
    open({});
    click("startUp");
    click("show:start-up:device-free");
    EXPECT_EQ(current().run->label(view().selection().span), "cudaFree");

    view().fitAll();
    clickSpan("second init");
    await("its answer", [this] { return view().scene().annotations.heldBy != SpanId::None; });
    EXPECT_EQ(current().run->label(view().scene().annotations.heldBy), "cudaFree");
}

TEST_F(StepsInWindow, ABaselineIsComparedStepWithStep)
{
    open({.steps = 10}, "before.sscope");
    trigger("pin");
    open({.steps = 60, .stalls = false}, "after.sscope");
    await("the change", [this] { return !leadingFigure().change.isEmpty(); });
    EXPECT_EQ(leadingFigure().change, "−27%");
    EXPECT_EQ(leadingFigure().trend, 1);

    view().showStep(50);
    EXPECT_EQ(startOf(1, chart().sections[1].steps()->typical), startOf(0, 50));
    EXPECT_GT(view().viewport().length(), 11e6) << "the longer of the two steps";
}

TEST_F(StepsInWindow, ALiveRecordingShowsItsStepTimeAndGoesOnFollowingItsEnd)
{
    const auto soFar = [](int steps) {
        const TracePtr whole = Training{.steps = steps}.trace();
        TraceBuilder builder;
        SpanCopier copier{whole->catalog(), builder.catalog()};
        for (const SpanId span : whole->spanIds())
            builder.add(copier.translated(whole->span(span)));
        return makeRun(builder.snapshot(), Arrival::Watched);
    };
    Session& session = window.session();
    const RunNumber number = session.add({.name = "live", .run = soFar(300), .isLive = true});
    await("the step time", [this] { return leadingFigure().name == "Step time"; });
    session.change(number, [&](RunEntry& entry) { entry.run = soFar(400); });
    EXPECT_EQ(current().run->pace(), nullptr) << "a frame does not wait for its steps";
    ASSERT_EQ(leadingFigure().value, "11.0 ms");
    await("the later steps", [this] { return chart().steps()->steady.size() > 300; });
    EXPECT_EQ(view().stepInView(), std::nullopt);
    EXPECT_EQ(view().viewport().end, static_cast<double>(current().run->length().count()));

    session.change(number, [](RunEntry& entry) {
        entry.run = makeRun(Training{.steps = 500}.trace(), Arrival::Watched);
        entry.isLive = false;
    });
    await("a typical step", [this] { return view().stepInView().has_value(); });
}

} // namespace
} // namespace streamscope::test
