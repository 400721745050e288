#include "app_support/window_fixture.h"
#include "base/files.h"
#include "document/qt_text.h"
#include "experiments/line_diff.h"
#include "experiments/sweep_chart.h"
#include "formats/trace_file.h"
#include "lab/sm_load.h"
#include "panels/table_view.h"
#include "support/errors.h"
#include "trace/trace_builder.h"
#include "workload/cuda_source.h"
#include "workload/lessons.h"

#include <QClipboard>
#include <QComboBox>
#include <QPlainTextEdit>
#include <QTest>

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Experiments : public WindowTest {
public:
    ExperimentPage& page() const { return *static_cast<ExperimentPage*>(window.tabs().currentWidget()); }
    std::string status() const { return page().status().toStdString(); }
    const Chart& pageChart() const { return page().findChild<TimelineView*>()->chart(); }

    std::string exported(const QString& button, const char* name, bool asksFirst)
    {
        click(button);
        if (asksFirst) {
            find<QComboBox>("format").setCurrentText("SVG");
            click("save");
        }
        chooseFile(folder / name);
        awaitNotice("Saved");
        return readFile(folder / name, mebibyte * 16);
    }
};

TEST_F(Experiments, AllAllocationModesAreRankedInOneFigure)
{
    trigger("allocations");
    awaitIdle();
    const std::vector<Section>& sections = pageChart().sections;
    ASSERT_EQ(sections.size(), 6U);
    EXPECT_TRUE(std::ranges::is_sorted(
        sections, {}, [](const Section& section) { return section.run->statistics().wall; }));
    EXPECT_THAT(sections.back().caption.toStdString(), testing::StartsWith("6. malloc-free"));
    EXPECT_EQ(window.session().entries().size(), 1U) << "its passes are not runs of the user's";
    EXPECT_THAT(exported("exportAllocations", "modes.svg", true),
                testing::AllOf(HasSubstr("6. malloc-free"), HasSubstr("peak 16 MiB"), HasSubstr("MEASURED")));
}

TEST_F(Experiments, ASweepsPointOpensItsTimeline)
{
    trigger("backend:model");
    trigger("sweep");
    type("firstValues", "1, 2,6 ,", false);
    type("secondValues", "POOL, malloc_free");
    awaitIdle();
    const std::string csv = exported("exportSweep", "sweep.csv", false);
    EXPECT_THAT(csv, testing::StartsWith("streams,allocation,wall_ns,"));
    EXPECT_EQ(std::ranges::count(csv, '\n'), 7);
    EXPECT_THAT(exported("exportSweep", "sweep.svg", false),
                testing::AllOf(HasSubstr("PREDICTED"), testing::Not(HasSubstr("<image"))));

    auto& plot = find<SweepChart>();
    QTest::mouseClick(plot.findChild<QWidget*>(), Qt::LeftButton, {}, plot.placeOf(5).toPoint());
    await("its run", [this] { return window.tabs().currentExperiment() == nullptr; });
    EXPECT_EQ(current().run->statistics().streams.size(), 6U);
    EXPECT_EQ(window.draft().workload().knobs.allocation, Allocation::MallocFree);
    EXPECT_THAT(csv, HasSubstr(fmt::format("6,malloc-free,{},", current().run->statistics().wall.count())));
}

TEST_F(Experiments, ASweepNamesABadValueAndCanBeCancelled)
{
    trigger("backend:model");
    trigger("sweep");
    type("firstValues", "1, 999");
    EXPECT_THAT(status(), HasSubstr("999"));
    EXPECT_FALSE(window.isBusy());

    type("firstValues", "1, 2, 64, 128");
    EXPECT_TRUE(action("stop").isEnabled());
    click("cancel");
    EXPECT_EQ(status(), "Cancelled.");
    trigger("run");
    awaitPass("streams", "4");
}

TEST_F(Experiments, CompareSaysWhatChangedAndRepeatsToTellNoise)
{
    trigger("compare");
    EXPECT_THAT(status(), HasSubstr("takes two runs"));
    trigger("closeRun");
    openLesson("malloc-free:malloc-free");
    openLesson("malloc-free:async");
    trigger("compare");
    awaitIdle();
    EXPECT_THAT(status(), HasSubstr("Faster by"));
    EXPECT_EQ(pageChart().sections.at(0).run->info().origin, "malloc-free:malloc-free");
    const QAbstractItemModel& table = *find<TableView>("Changes").model();
    const QModelIndexList findings = table.match(table.index(0, 1), Qt::DisplayRole, "finding");
    ASSERT_EQ(findings.size(), 1);
    EXPECT_EQ(findings.front().siblingAtColumn(4).data().toString(), "gone");

    click("swap");
    awaitIdle();
    EXPECT_THAT(status(), HasSubstr("Slower by"));
    click("repeatBoth");
    awaitIdle();
    EXPECT_THAT(status(), HasSubstr("9 and 9 passes"));
    EXPECT_EQ(pageChart().sections.at(1).run->provenance(), Provenance::Measured);
}

TEST_F(Experiments, WithTimingOffNoFigureIsShownButWallTime)
{
    trigger("timing:off");
    trigger("run");
    await("its pass", [this] { return current().run->isOfWallAlone(); });
    awaitIdle();
    EXPECT_GT(current().run->statistics().wall, Duration{});
    const QAbstractItemModel& runs = *window.findChild<TableView*>("Runs")->model();
    EXPECT_EQ(runs.index(1, 2).data().toString(), "n/a");
    EXPECT_EQ(runs.index(1, 3).data().toString(), "n/a");

    trigger("compare");
    awaitIdle();
    EXPECT_EQ(find<TableView>("Changes").model()->rowCount(), 1);

    trigger("sweep");
    find<QComboBox>("metric").setCurrentText("Overlap");
    type("firstValues", "4", false);
    type("secondValues", "pool, async");
    awaitIdle();
    EXPECT_EQ(find<QComboBox>("metric").currentText(), "Wall time");
    EXPECT_THAT(exported("exportSweep", "sweep.svg", false), HasSubstr("wall time only"));

    trigger("allocations");
    awaitIdle();
    EXPECT_GT(pageChart().sections.at(0).run->statistics().kernels, 0U) << "it still draws timelines";
}

TEST_F(Experiments, CompareTakesAMeasuredRangeFromBothRuns)
{
    openLesson("malloc-free:async");
    openLesson("malloc-free:malloc-free");
    // The last nine fast kernels are launched after the slow one has ended.
    window.page().timeline().setMeasured(Viewport{45e6, 200e6});
    await("the range",
          [this] { return window.page().study().scope() && window.page().study().scope()->range; });
    trigger("compare");
    awaitIdle();
    ASSERT_EQ(pageChart().sections.size(), 2U) << status();
    EXPECT_EQ(pageChart().sections[0].run->statistics().kernels, 0U);
    EXPECT_EQ(pageChart().sections[1].run->statistics().kernels, 9U);
}

TEST_F(Experiments, CompareLetsGoOfARunThatIsClosed)
{
    openLesson("sandbox:async");
    trigger("compare");
    awaitIdle();
    ASSERT_EQ(pageChart().sections.size(), 2U);
    window.session().remove(RunNumber{1});
    EXPECT_THAT(status(), HasSubstr("takes two runs"));
    EXPECT_TRUE(pageChart().sections.empty());
    EXPECT_FALSE(find("exportComparison").isEnabled());
}

TEST_F(Experiments, TheCodeFollowsTheKnobsWithTheChangedLinesMarked)
{
    trigger("code");
    const auto& code = find<QPlainTextEdit>("source");
    EXPECT_TRUE(code.extraSelections().isEmpty());
    click("allocation:async");
    std::string marked;
    for (const QTextEdit::ExtraSelection& mark : code.extraSelections())
        marked += code.toPlainText()
                      .section('\n', mark.cursor.blockNumber(), mark.cursor.blockNumber())
                      .toStdString();
    EXPECT_THAT(marked, testing::AllOf(HasSubstr("cudaMallocAsync"), HasSubstr("cudaFreeAsync"),
                                       testing::Not(HasSubstr("#include"))));
    EXPECT_EQ(exported("saveSource", "async.cu", false), cudaSource(window.draft().workload()));
}

TEST(ExperimentsWithoutGpu, ThatMustMeasureShowARecordingAndSayWhatToDo)
{
    const ReplayedGpu gpu{"no-gpu"};
    WindowDriver driver;
    driver.awaitNotice("No GPU");
    const auto statusOf = [&driver](const char* name) {
        driver.trigger(name);
        driver.awaitIdle();
        return driver.find<ExperimentPage>(name).status().toStdString();
    };
    EXPECT_THAT(statusOf("blocking"), testing::AllOf(HasSubstr("RECORDED EARLIER on NVIDIA"),
                                                     HasSubstr("Choose or check the machine")));
    driver.click("copySurvey");
    EXPECT_THAT(QApplication::clipboard()->text().toStdString(),
                testing::AllOf(testing::ContainsRegex("`cudaFree` +. \\*\\*yes"),
                               testing::ContainsRegex("`cudaMalloc` +. no")));
    EXPECT_THAT(statusOf("blocks"),
                testing::AllOf(HasSubstr("of 132 SMs"), HasSubstr("a recording of sandbox:preallocated")));
}

TEST(LineDiff, TellsChangedLinesFromRemovedOnes)
{
    const auto lines = [](const char* text) { return QString{text}.split(' '); };
    const LineDiff diff = diffLines(lines("a b c d e f"), lines("new a B c f"));
    EXPECT_THAT(diff.changed, ElementsAre(0, 2));
    EXPECT_THAT(diff.removedBefore, ElementsAre(4));
}

TEST(LineDiff, MarksAChangeOfAnyLineAmongMoreThanAByteCanTellApart)
{
    QStringList older;
    for (int line = 0; line < 600; ++line)
        older << QString::number(line);
    for (int line = 0; line < older.size(); ++line) {
        QStringList newer = older;
        newer[line] = "other";
        const LineDiff diff = diffLines(older, newer);
        EXPECT_THAT(diff.changed, ElementsAre(line));
        EXPECT_TRUE(diff.removedBefore.empty());
    }
}

TEST(LineDiff, LeavesVeryLongTextsUnmarked)
{
    EXPECT_TRUE(diffLines(QStringList{100'000, "a"}, QStringList{100'000, "b"}).changed.empty());
}

TEST(SmLoad, GivesEachBlockItsShareOfItsSm)
{
    TraceBuilder builder;
    builder.setInfo({.devices = {{.computeMajor = 9, .smCount = 4}}});
    // Two blocks of 1,024 threads fill an SM of this kind.
    writeBlockMap(
        {.blocks = {{{timeAt(0), timeAt(400)}, 1, 0, 0}, {{timeAt(150), timeAt(300)}, 1, 2, 0}},
         .kernels = {{"wide", {.grid = {1, 1, 1}, .block = {1024, 1, 1}, .registersPerThread = 16}}}},
        builder);
    const SmLoad load{*std::move(builder).finish()};
    const std::vector<SmLoad::Shares> cells = load.sample({timeAt(0), 0, 100, 4});
    const auto row = [&cells](std::size_t sm, std::size_t stream) {
        return std::array{cells[sm * 4][stream], cells[sm * 4 + 1][stream], cells[sm * 4 + 2][stream],
                          cells[sm * 4 + 3][stream]};
    };
    EXPECT_THAT(row(1, 0), testing::Each(0.5F));
    EXPECT_THAT(row(1, 2), ElementsAre(0, 0.25F, 0.5F, 0));
    EXPECT_THAT(row(2, 0), testing::Each(0));
    EXPECT_DOUBLE_EQ(load.meanShare(), 0.5 * 550 / 400 / 4);
    EXPECT_THAT(load.blocksAt(1, timeAt(200)), HasSubstr("1 block of wide (stream 3): 50% of the SM"));
}

Sweep sandboxOver(const std::vector<std::string_view>& assignments)
{
    std::vector<SweepAxis> axes;
    std::ranges::transform(assignments, std::back_inserter(axes), SweepAxis::parse);
    return {{.workload = resolveWorkload("sandbox")}, axes, 1};
}

TEST(Sweep, RefusesWhatItCannotRunBeforeRunningAnything)
{
    const auto over = [](auto... assignments) { return [=] { sandboxOver({assignments...}); }; };
    EXPECT_THAT(over("streams"), refusedWith("KEY=V1,V2"));
    EXPECT_THAT(over("strems=1"), refusedWith("did you mean 'streams'"));
    EXPECT_THAT(over("streams= ,"), refusedWith("streams", "values"));
    EXPECT_THAT(over("streams=1", "Streams=2"), refusedWith("twice"));
    EXPECT_THAT(over("streams=1", "gpu=0", "iterations=1"), refusedWith("one knob or two"));
    EXPECT_THAT(over("iterations=4,until-stopped"), refusedWith("passes that end"));
    EXPECT_THAT(SweepAxis::parse("buffer_size=4MiB, 4194304,1 mib").values, ElementsAre("4 MiB", "1 MiB"));
}

TEST(Sweep, GoesOnPastAPointThatFailsAndStartsCudaOnceForEachValue)
{
    const TracePtr recording = openTrace(lessonTracePath("sandbox", "pool"));
    std::vector<int> connections;
    Sweep sweep = sandboxOver({"max_connections=1,8", "buffer_size=1MiB,1GiB"});
    sweep.run(
        [&](const RunRequest& request) {
            connections.push_back(request.workload.knobs.maxConnections);
            return request.workload.knobs.bufferSize(0) < gibibyte ? recording
                                                                   : throw GpuError("=out of memory");
        },
        [](const auto&...) {});
    EXPECT_THAT(connections, ElementsAre(1, 1, 8, 8));
    const std::string csv = sweep.csv();
    EXPECT_THAT(csv, HasSubstr(fmt::format("\n8,1048576,{},", recording->wall().length().count())));
    EXPECT_THAT(csv, HasSubstr("\n8,1073741824,,,,,,,0,,,,\"'=out of memory\"\n"));
}

TEST(SweepChart, MarksAFailedPointAndLabelsALineOfZerosOnce)
{
    const TracePtr recording = openTrace(lessonTracePath("sandbox", "preallocated"));
    Sweep sweep = sandboxOver({"streams=1,2"});
    sweep.run(
        [&](const RunRequest& request) {
            return request.workload.knobs.streams == 1 ? recording : throw GpuError("out of memory");
        },
        [](const auto&...) {});
    SweepChart chart;
    chart.showSweep(sweep, {.metric = SweepMetric::HostBlocked}, Theme::light());
    EXPECT_THAT(chart.picture("chart.svg"),
                testing::AllOf(HasSubstr(">failed<"), testing::Not(HasSubstr(" ns<"))));
}

TEST(Sweep, GivesUpWhereNothingRuns)
{
    int attempts = 0;
    const auto fail = [&attempts](const RunRequest&) -> TracePtr {
        ++attempts;
        throw GpuError("no driver");
    };
    EXPECT_THROW(sandboxOver({"streams=1,2,3,4,5,6"}).run(fail, [](const auto&...) {}), GpuError);
    EXPECT_EQ(attempts, 3);
}

} // namespace
} // namespace streamscope::test
