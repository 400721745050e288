#include "app_support/window_fixture.h"
#include "base/files.h"
#include "document/figures.h"
#include "document/qt_text.h"
#include "formats/trace_file.h"
#include "panels/table_view.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <QComboBox>
#include <QTest>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

using Lab = WindowTest;

Statistics recorded(std::string_view lesson, std::string_view variant)
{
    return statisticsOf(*openTrace(lessonTracePath(lesson, variant)));
}

TEST_F(Lab, AKnobShowsItsVariantsRecordingUntilSomethingIsRun)
{
    click("allocation:malloc-free");
    await("the recording", [this] { return current().name == "sandbox:malloc-free"; });
    EXPECT_EQ(current().run->provenance(), Provenance::RecordedEarlier);
    EXPECT_EQ(window.page().figures().figures()[0].change,
              changeText(recorded("sandbox", "malloc-free").wall, recorded("sandbox", "preallocated").wall));

    click("allocation:preallocated");
    EXPECT_EQ(current().number, RunNumber{1});
    EXPECT_EQ(window.session().entries().size(), 2U);

    type("streams", "7");
    awaitNotice("The knobs have changed");
    EXPECT_FALSE(window.isBusy());
}

TEST_F(Lab, TurningAKnobQuicklyInLiveLeavesNoRunWithoutAPass)
{
    openLesson("malloc-free:malloc-only");
    trigger("live");
    for (const char* variant : {"malloc-free", "async", "malloc-only", "late-malloc", "async"}) {
        click(QString{"variant:"} + variant);
        pass(30ms);
    }
    await("a pass",
          [this] { return !current().passes.empty() && current().workload == window.draft().workload(); });
    trigger("stop");
    awaitIdle();
    for (const RunEntry& entry : window.session().entries())
        EXPECT_TRUE(!entry.isOfLive || !entry.passes.empty()) << entry.title().toStdString();
}

TEST_F(Lab, ALessonFirstShowsThreeKnobs)
{
    const auto shown = [this] {
        std::vector<std::string_view> keys;
        for (const Knob& knob : allKnobs()) {
            if (window.findChild<QWidget*>(toQt(knob.key))->isVisible())
                keys.push_back(knob.key);
        }
        return keys;
    };
    EXPECT_GT(shown().size(), 6);
    find<QAbstractButton>("allKnobs").click();
    EXPECT_THAT(shown(), testing::ElementsAre("streams", "buffer_size", "allocation"));
}

TEST_F(Lab, RunCannotReplaceATraceAndAMessageMovesNothing)
{
    window.notices().clear();
    pass(20ms);
    const QRect before = window.page().geometry().translated(window.page().mapTo(&window, QPoint{}));
    window.notices().post({.text = "Look", .actionName = "Act", .action = [] {}});
    pass(20ms);
    EXPECT_EQ(window.page().geometry().translated(window.page().mapTo(&window, QPoint{})), before);

    EXPECT_TRUE(action("run").isEnabled());
    window.opener().open({fromPath(sourcePath("tests/fixtures/loops/brief.sscope"))});
    await("the trace", [this] { return !current().workload; });
    for (const char* name : {"run", "repeat", "live"})
        EXPECT_FALSE(action(name).isEnabled()) << name;
}

TEST_F(Lab, RunMeasuresOnePassAndAChangedKnobRunsAnother)
{
    trigger("run");
    const RunPtr first = awaitPass("allocation", "preallocated");
    awaitIdle();
    EXPECT_EQ(first->provenance(), Provenance::Measured);
    EXPECT_EQ(first->statistics().kernels, 32U);
    EXPECT_EQ(current().passes.size(), 1U);

    click("allocation:malloc-free");
    const RunPtr second = awaitPass("allocation", "malloc-free");
    awaitIdle();
    EXPECT_EQ(second->statistics().wall, recorded("sandbox", "malloc-free").wall);
    EXPECT_EQ(window.session().baseline()->run, first);
    EXPECT_EQ(window.page().figures().figures()[0].trend, -1);

    window.session().setCurrent(window.session().baseline()->number);
    EXPECT_EQ(window.draft().workload().knobs.allocation, Allocation::Preallocated);
    EXPECT_FALSE(window.isBusy());
}

TEST_F(Lab, LiveFollowsTheKnobsAndNeverMixesSettings)
{
    int frames = 0;
    QObject::connect(&window.page().timeline(), &TimelineView::painted, &window, [&] {
        const Section& section = chart().sections.at(0);
        ++frames;
        EXPECT_EQ(section.run->info().settings, window.page().figures().content().run->info().settings);
        EXPECT_EQ((section.afterglow ? section.afterglow : section.run)->info().settings,
                  section.run->info().settings);
    });
    trigger("live");
    EXPECT_GT(awaitPass("allocation", "preallocated")->statistics().kernelOverlap, 3);
    const RunNumber first = current().number;
    click("allocation:malloc-free");
    EXPECT_LT(awaitPass("allocation", "malloc-free")->statistics().kernelOverlap, 1.05);
    await("more passes", [&] { return current().run->info().pass >= 3 && frames >= 5; });

    click("allocation:preallocated");
    awaitPass("allocation", "preallocated");
    EXPECT_EQ(current().number, first) << "Live comes back to a setting's own entry";
    EXPECT_TRUE(action("live").isChecked());
    trigger("stop");
    awaitIdle();
    EXPECT_FALSE(action("live").isChecked());
    EXPECT_EQ(current().run->trace().outcome().ending, Ending::Complete);
    window.page().timeline().disconnect(&window);
}

TEST_F(Lab, ALongPassGrowsOnTheChartAndStopKeepsWhatCame)
{
    openLesson("malloc-free:late-malloc");
    trigger("run");
    await("a running pass", [this] { return chart().sections[0].run->isRunning(); });
    const Duration early = chart().length();
    await("it to grow", [&] { return chart().length() > early; });
    trigger("stop");
    awaitIdle();
    EXPECT_EQ(current().run->trace().outcome().ending, Ending::Stopped);
    EXPECT_GT(current().run->trace().spanCount(), 0U);
}

TEST_F(Lab, SpaceFreezesTheViewWhileTheRunGoesOn)
{
    trigger("live");
    awaitPass("allocation", "preallocated");
    QTest::keyClick(&find("allocation:preallocated"), Qt::Key_Space);
    ASSERT_TRUE(window.session().isFrozen());
    const RunPtr frozen = chart().sections[0].run;
    await("later passes", [&] {
        return window.session().find(current().number)->run->info().pass > frozen->info().pass + 3;
    });
    EXPECT_EQ(chart().sections[0].run, frozen);
    QTest::keyClick(&window.page().timeline().canvas(), Qt::Key_Space);
    EXPECT_GT(chart().sections[0].run->info().pass, frozen->info().pass);
}

TEST_F(Lab, TheScrollingViewPutsPassesInARow)
{
    trigger("scroll");
    trigger("live");
    await("several passes",
          [this] { return chart().sections[0].run->statistics().kernels >= std::size_t{5} * 32; });
    EXPECT_EQ(window.page().figures().content().run->statistics().kernels, 32U);
}

TEST_F(Lab, APinnedRunStaysUnderTheCurrentOne)
{
    const RunPtr pinned = current().run;
    trigger("pin");
    click("allocation:malloc-free");
    await("two sections", [this] { return chart().sections.size() == 2; });
    EXPECT_EQ(chart().sections[1].run, pinned);
    trigger("unpin");
    EXPECT_EQ(chart().sections.size(), 1U);
}

TEST_F(Lab, ActivatingARowPinsItUnderTheRunThatWasOnShow)
{
    openLesson("sandbox:malloc-free");
    TableView& runs = window.page().tables().runs();
    runs.setCurrentIndex(runs.model()->index(0, 0));
    QTest::keyClick(&runs, Qt::Key_Return);
    EXPECT_EQ(window.session().pinned(), window.session().find(RunNumber{1}));
    EXPECT_EQ(current().number, RunNumber{2});

    openLesson("sandbox:async");
    QTest::keyClick(&runs, Qt::Key_Return);
    EXPECT_EQ(window.session().pinned(), window.session().find(RunNumber{3}));
    EXPECT_EQ(current().number, RunNumber{3}) << "an earlier choice in the table no longer counts";
}

TEST_F(Lab, RepeatsStopByThemselves)
{
    trigger("repeat");
    awaitPass("allocation", "preallocated");
    awaitIdle();
    EXPECT_EQ(current().passes.size(), mostPassesKept);
}

TEST_F(Lab, ARefusedValueIsExplainedAndNothingRuns)
{
    for (const char* attempt : {"the first time", "the same again"}) {
        SCOPED_TRACE(attempt);
        type("buffer_size", "4 mibs", false);
        trigger("run");
        EXPECT_THAT(shownText(window.knobs()), HasSubstr("mibs"));
        EXPECT_FALSE(window.isBusy());
        EXPECT_EQ(find<QComboBox>("buffer_size").currentText(), "4 MiB");
    }
}

TEST_F(Lab, TheModelRunsAnyKnobsLiveAndSaysPredicted)
{
    trigger("backend:model");
    type("streams", "7");
    trigger("live");
    const RunPtr apart = awaitPass("streams", "7");
    click("allocation:malloc-free");
    const RunPtr inTurn = awaitPass("allocation", "malloc-free");
    EXPECT_EQ(inTurn->provenance(), Provenance::Predicted);
    EXPECT_EQ(inTurn->statistics().streams.size(), 7U);
    EXPECT_GT(apart->statistics().kernelOverlap, 3 * inTurn->statistics().kernelOverlap);
    EXPECT_FALSE(current().isUnsavedMeasurement());
}

TEST_F(Lab, SavedKnobsAreAFileThatTheWindowFollows)
{
    type("streams", "3");
    trigger("saveWorkload");
    chooseFile(folder / "mine");
    awaitNotice("the window follows the file");
    const std::filesystem::path path = folder / "mine.toml";
    EXPECT_EQ(window.draft().path(), path);
    const QString text = toQt(readFile(path, mebibyte));

    writeFile(path, QString{text}.replace("streams = 3", "streams = 5").toStdString());
    await("the edit", [this] { return window.draft().workload().knobs.streams == 5; });
    writeFile(path, QString{text}.replace("streams = 3", "strems = 6").toStdString());
    EXPECT_THAT(awaitNotice("did you mean 'streams'"), testing::ContainsRegex("mine.toml:[0-9]+"));
    EXPECT_EQ(window.draft().workload().knobs.streams, 5);
    writeFile(path, text.toStdString());
    awaitNotice("again");
    EXPECT_EQ(window.draft().workload().knobs.streams, 3);
}

class WorkerFault : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(WorkerFault, IsNamedAndTheWindowAndEarlierRunsSurvive)
{
    const auto [fault, words] = GetParam();
    const ReplayedGpu gpu{fault};
    WindowDriver driver{{.arguments = {"malloc-free:malloc-free"}}};
    const RunPtr earlier = driver.current().run;
    driver.trigger("live");
    driver.awaitNotice(words);
    EXPECT_EQ(driver.window.notices().severity(), Severity::Error);
    EXPECT_FALSE(driver.action("live").isChecked());
    EXPECT_EQ(driver.window.session().entries().front().run, earlier);

    ReplayedGpu::failNextWorker("none");
    driver.click("noticeAction");
    EXPECT_EQ(driver.awaitPass("allocation", "malloc-free")->statistics().kernels, 11U);
}

INSTANTIATE_TEST_SUITE_P(Window, WorkerFault,
                         testing::Values(std::pair{"killed", "killed by signal"},
                                         std::pair{"wrong-result", "Wrong result"}));

TEST(HungWorker, IsEndedByStop)
{
    const ReplayedGpu gpu{"hung"};
    WindowDriver driver{{.arguments = {"malloc-free:malloc-free"}}};
    driver.trigger("run");
    pass(300ms);
    EXPECT_TRUE(driver.window.isBusy());
    driver.trigger("stop");
    driver.awaitIdle();
    EXPECT_EQ(driver.window.notices().severity(), Severity::Info);
}

TEST(WithoutGpu, TheWindowOpensOnRecordingsSaysWhyAndPredicts)
{
    const ReplayedGpu gpu{"no-gpu"};
    WindowDriver driver;
    EXPECT_EQ(driver.current().run->provenance(), Provenance::RecordedEarlier);
    driver.awaitNotice("No GPU");
    driver.trigger("run");
    EXPECT_EQ(driver.awaitPass("streams", "4")->provenance(), Provenance::Predicted);
    driver.awaitIdle();

    driver.trigger("backend:gpu");
    driver.trigger("run");
    driver.await("the failure", [&] { return driver.window.notices().severity() == Severity::Error; });
    EXPECT_EQ(driver.window.session().entries().size(), 2U);
}

TEST(RunLive, SavesItsRunAndGivesItsStatus)
{
    const ReplayedGpu gpu;
    const RunRequest request{.workload = resolveWorkload("malloc-free:async")};
    for (const auto& [name, status] : {std::pair{"out.sscope", 0}, {"missing/out.sscope", 2}}) {
        WindowDriver driver{{.run = request, .output = gpu.folder / name}};
        driver.awaitNotice(status == 0 ? "Saved" : "missing");
        EXPECT_EQ(driver.window.exitStatus(), status);
    }
    EXPECT_EQ(statisticsOf(*openTrace(gpu.folder / "out.sscope")).wall,
              recorded("malloc-free", "async").wall);
}

} // namespace
} // namespace streamscope::test
