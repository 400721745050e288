#include "app_support/sample_runs.h"
#include "app_support/window_fixture.h"
#include "base/files.h"
#include "document/preferences.h"
#include "document/qt_text.h"
#include "formats/export/chrome_trace.h"
#include "formats/output_kind.h"
#include "formats/trace_file.h"
#include "lab/blocking_survey.h"
#include "panels/look.h"
#include "panels/table_view.h"
#include "support/prediction.h"
#include "workload/lessons.h"

#include <QAbstractButton>
#include <QClipboard>
#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QMessageBox>
#include <QMimeData>
#include <QSplitter>
#include <QTest>

namespace streamscope::test {
namespace {

using testing::HasSubstr;

class Files : public WindowTest {
public:
    void measureOnce()
    {
        trigger("run");
        awaitPass("streams", "4");
        awaitIdle();
    }

    void drop(const std::vector<std::filesystem::path>& paths)
    {
        QList<QUrl> urls;
        for (const std::filesystem::path& path : paths)
            urls << QUrl::fromLocalFile(fromPath(path));
        QMimeData data;
        data.setUrls(urls);
        QDragEnterEvent enter{{600, 300}, Qt::CopyAction, &data, Qt::LeftButton, {}};
        QApplication::sendEvent(&window, &enter);
        ASSERT_TRUE(enter.isAccepted());
        QDropEvent release{{600, 300}, Qt::CopyAction, &data, Qt::LeftButton, {}};
        QApplication::sendEvent(&window, &release);
    }

    /// As if the user had answered Yes to the dialog's question.
    void chooseToReplace(const std::filesystem::path& path)
    {
        find<QFileDialog>().setOption(QFileDialog::DontConfirmOverwrite);
        chooseFile(path);
    }

    void answer(QMessageBox::StandardButton choice) { find<QMessageBox>().button(choice)->click(); }
    std::string contentOf(std::string_view name) const { return readFile(folder / name, mebibyte * 16); }
};

TEST_F(Files, ASavedRunOpensWithItsFiguresAndKnobs)
{
    click("allocation:pool");
    measureOnce();
    const Duration wall = current().run->statistics().wall;
    trigger("save");
    chooseFile(folder / "my run");
    awaitNotice("Saved");
    EXPECT_FALSE(current().isUnsavedMeasurement());

    openLesson("malloc-free:async");
    trigger("open");
    chooseFile(folder / "my run.sscope");
    await("the file", [this] { return current().name == "my run.sscope"; });
    EXPECT_EQ(current().run->provenance(), Provenance::RecordedEarlier);
    EXPECT_EQ(current().run->statistics().wall, wall);
    EXPECT_EQ(window.draft().name(), "sandbox:pool");
    EXPECT_EQ(preferences::recentFiles.get(), QStringList{fromPath(folder / "my run.sscope")});
}

TEST_F(Files, AFullDiskIsNamedAndTheRunStaysUnsaved)
{
    measureOnce();
    window.saver().saveAs(current(), "/dev/full", {});
    awaitNotice("No space left");
    EXPECT_TRUE(current().isUnsavedMeasurement());
}

TEST_F(Files, ACancelledWriteLeavesTheEarlierFile)
{
    std::atomic<bool> hasBegun = false;
    window.saver().write(folder.write("picture.svg", ""), [&hasBegun](const std::stop_token& stop) {
        hasBegun = true;
        while (!stop.stop_requested())
            std::this_thread::yield();
        return std::string{"later"};
    });
    await("the write to begin", [&] { return hasBegun.load(); });
    click("noticeAction");
    // Writes go in turn, so the first has ended when this one has.
    window.saver().write(folder / "next.txt", [](const std::stop_token&) { return "next"; });
    awaitNotice("Saved");
    EXPECT_EQ(contentOf("picture.svg"), "");
}

TEST_F(Files, NoSaveReplacesAnOpenRunsFileOrOneOfAnotherKind)
{
    saveTrace(*randomKernels(30, 2, 1), folder / "open.sscope");
    saveChromeTrace(*randomKernels(30, 2, 1), folder / "open.json");
    std::filesystem::copy_file(sourcePath("tests/fixtures/pytorch.json"), folder / "torch.json");
    folder.write("mine.html", "<!DOCTYPE html>\n<p>Mine</p>");
    folder.write("mine.toml", "version = 1\n# Mine\n");
    drop({folder / "open.sscope", folder / "open.json"});
    await("both files", [this] { return window.session().entries().size() == 3; });
    openLesson("malloc-free:async");
    for (const auto& [command, name, cause] : {std::tuple{"save", "open.sscope", "is an input"},
                                               {"exportData", "open.json", "is an input"},
                                               {"exportData", "torch.json", "another profiler's trace"},
                                               {"exportReport", "open.sscope", "is a recording"},
                                               {"exportReport", "mine.html", "not a report that"},
                                               {"saveWorkload", "mine.toml", "not a workload that"}}) {
        const std::string before = contentOf(name);
        window.notices().clear();
        trigger(command);
        chooseToReplace(folder / name);
        EXPECT_THAT(awaitNotice(name + QString{": "}), HasSubstr(cause));
        EXPECT_TRUE(contentOf(name) == before) << name;
    }
}

TEST_F(Files, ARunWithoutGpuWorkIsNotSavedOverARecording)
{
    saveTrace(*randomKernels(30, 2, 1), folder / "earlier.sscope");
    TraceSketch idle;
    idle.call("cudaMalloc", micros(0, 10));
    window.saver().saveAs({.run = makeRun(idle.trace(), Arrival::Watched)}, folder / "earlier.sscope", {});
    awaitNotice("holds no GPU work");
    EXPECT_EQ(openTrace(folder / "earlier.sscope")->spanCount(), 30U);
}

TEST_F(Files, TheWindowWritesOverItsOwnOutput)
{
    measureOnce();
    const RunNumber first = current().number;
    for (const char* mode : {"async", "pool"}) {
        for (const auto& [command, name] : {std::pair{"save", "run.sscope"}, {"exportReport", "run.html"}}) {
            window.notices().clear();
            trigger(command);
            chooseToReplace(folder / name);
            awaitNotice("Saved");
        }
        click(QString{"allocation:"} + mode);
        awaitPass("allocation", mode);
        awaitIdle();
    }
    EXPECT_EQ(openTrace(folder / "run.sscope")->info().origin, "sandbox:async");
    EXPECT_TRUE(window.session().find(first)->isUnsavedMeasurement());
}

TEST_F(Files, ARunSavedUnderARelativeNameIsRememberedByItsWholePath)
{
    window.saver().saveAs(current(), std::filesystem::relative(folder / "run.sscope"), {});
    awaitNotice("Saved");
    EXPECT_THAT(preferences::recentFiles.get().value(0).toStdString(),
                testing::AllOf(testing::StartsWith("/"), testing::EndsWith("/run.sscope")));
}

TEST_F(Files, AFaultGoesWhenSomethingElseIsOpened)
{
    drop({folder.write("noise.sscope", "not a trace at all")});
    await("the fault", [this] { return window.notices().severity() == Severity::Error; });
    openLesson("malloc-free:async");
    EXPECT_EQ(window.notices().text(), "");
}

TEST_F(Files, BadFilesAreNamedAndACutOneOpensWithAWarning)
{
    drop({folder.write("noise.sscope", "not a trace at all")});
    awaitNotice("noise.sscope");
    drop({folder.write("bad.toml", "version = 1\n[knobs]\nstrems = 2\n")});
    EXPECT_THAT(awaitNotice("bad.toml:3"), HasSubstr("did you mean 'streams'"));
    window.opener().open({fromPath(folder / "absent.json")});
    awaitNotice("absent.json");
    EXPECT_EQ(window.session().entries().size(), 1U);

    std::string bytes;
    writeTrace(*randomKernels(200'000, 4, 1), [&bytes](std::string_view piece) { bytes += piece; });
    drop({folder.write("cut.sscope", bytes.substr(0, bytes.size() * 3 / 4))});
    await("the file", [this] { return current().name == "cut.sscope"; });
    awaitNotice("were dropped");
    EXPECT_EQ(current().run->trace().outcome().ending, Ending::Cut);
    EXPECT_EQ(window.notices().severity(), Severity::Warning);
    EXPECT_GT(current().run->statistics().kernels, 0U);
    EXPECT_TRUE(window.knobs().isHidden());
}

TEST_F(Files, DroppedRanksShareOneTimeAxis)
{
    saveChromeTrace(*randomKernels(30, 2, 1), folder / "rank0.json");
    saveChromeTrace(*randomKernels(50, 2, 2), folder / "rank1.json");
    drop({folder / "rank0.json", folder / "rank1.json"});
    await("the ranks", [this] { return current().name == "rank0.json and 1 more"; });
    EXPECT_EQ(current().run->statistics().kernels, 80U);
}

TEST_F(Files, ARunBeforeAFixAndOneAfterItOpenAsTwo)
{
    saveChromeTrace(*randomKernels(30, 2, 1), folder / "before.json");
    saveChromeTrace(*randomKernels(50, 2, 2), folder / "after.json");
    drop({folder / "before.json", folder.write("noise.json", "no trace"), folder / "after.json"});
    await("the runs", [this] { return current().name == "after.json"; });
    EXPECT_EQ(current().run->statistics().kernels, 50U);
    ASSERT_NE(window.session().pinned(), nullptr);
    EXPECT_EQ(window.session().pinned()->run->statistics().kernels, 30U);
    awaitNotice("noise.json");
}

TEST_F(Files, LessonsNamedTogetherAreARunEach)
{
    window.opener().open({"malloc-free:malloc-free", "malloc-free:async"});
    await("the lessons", [this] { return window.session().pinned() != nullptr; });
    EXPECT_EQ(window.session().pinned()->name, "malloc-free:malloc-free");
    EXPECT_EQ(current().name, "malloc-free:async");
    EXPECT_EQ(window.draft().name(), "malloc-free:async");
}

TEST_F(Files, ALoadShowsProgressAndCanBeCancelled)
{
    saveTrace(*randomKernels(200'000, 4, 1), folder / "large.sscope");
    // Many, so that some are still to come however quick this machine is.
    window.opener().open(QStringList{200, fromPath(folder / "large.sscope")});
    awaitNotice("Opening large.sscope");
    click("noticeAction");
    EXPECT_FALSE(window.opener().isLoading());
    const std::size_t opened = window.session().entries().size();
    pass(std::chrono::milliseconds{300});
    EXPECT_EQ(window.session().entries().size(), opened);
    EXPECT_EQ(window.notices().text(), "");
}

TEST_F(Files, TwoRunsOnTheChartExportAsAnAnimation)
{
    openLesson("malloc-free:malloc-free");
    trigger("pin");
    openLesson("malloc-free:async");
    trigger("exportPicture");
    find<QComboBox>("format").setCurrentText("GIF");
    click("save");
    chooseFile(folder / "both");
    awaitNotice("Saved");
    EXPECT_THAT(contentOf("both.gif"), testing::StartsWith("GIF89a"));
}

TEST_F(Files, EveryExportWritesItsFormat)
{
    openLesson("malloc-free:malloc-free");
    for (const auto& [format, signature] :
         {std::pair{"PNG", "\x89PNG"}, {"SVG", "RECORDED EARLIER"}, {"PDF", "%PDF"}}) {
        trigger("exportPicture");
        find<QComboBox>("format").setCurrentText(format);
        click("save");
        chooseFile(folder / "picture");
        awaitNotice("Saved");
        EXPECT_THAT(contentOf("picture." + lowercase(format)), HasSubstr(signature));
    }
    for (const auto& [command, name, part] : {std::tuple{"exportReport", "report.html", "device-free"},
                                              {"exportData", "spans.csv", "cudaFree"},
                                              {"exportData", "spans.json", "traceEvents"}}) {
        trigger(command);
        chooseFile(folder / name);
        awaitNotice("Saved");
        EXPECT_THAT(contentOf(name), HasSubstr(part));
    }
    trigger("copyPicture");
    awaitNotice("clipboard");
    EXPECT_EQ(QApplication::clipboard()->image().width(), 2800);
}

TEST_F(Files, ClosingAsksAboutMeasuredRunsAndCanSaveThemAll)
{
    measureOnce();
    click("allocation:async");
    awaitPass("allocation", "async");
    window.close();
    EXPECT_THAT(find<QMessageBox>().text().toStdString(), HasSubstr("2 measured runs"));
    answer(QMessageBox::Cancel);
    EXPECT_TRUE(window.isVisible());

    folder.write("2-sandbox-preallocated.sscope", "someone's own");
    window.close();
    answer(QMessageBox::Save);
    chooseFile(folder.path());
    await("the window to close", [this] { return !window.isVisible(); });
    EXPECT_EQ(contentOf("2-sandbox-preallocated.sscope"), "someone's own");
    EXPECT_EQ(openTrace(folder / "2-sandbox-preallocated-2.sscope")->info().origin, "sandbox:preallocated");
    EXPECT_EQ(openTrace(folder / "3-sandbox-async.sscope")->info().origin, "sandbox:async");
}

TEST_F(Files, RemovingAMeasuredRunCanBeUndone)
{
    measureOnce();
    const RunPtr run = current().run;
    trigger("closeRun");
    EXPECT_EQ(window.session().entries().size(), 1U);
    click("noticeAction");
    EXPECT_EQ(current().run, run);
    window.close();
    answer(QMessageBox::Discard);
    await("the window to close", [this] { return !window.isVisible(); });
}

TEST(Launch, ShowsTheGalleryFirstAndLaterTheSandboxAsItWasLeft)
{
    const ReplayedGpu gpu;
    QList<int> sizes;
    {
        WindowDriver first{{}};
        EXPECT_TRUE(first.window.showsGallery());
        first.click("lesson:thrust-streams");
        EXPECT_FALSE(first.window.showsGallery());
        first.await("its recording", [&] { return first.current().name == "thrust-streams:par"; });
        first.trigger("theme:dark");
        auto& splitter = first.find<QSplitter>("knobsAndViews");
        splitter.setSizes({400, splitter.width() - 401});
        sizes = splitter.sizes();
        EXPECT_TRUE(first.window.close());
    }
    applyTheme(Theme::light());
    WindowDriver second{{}};
    EXPECT_FALSE(second.window.showsGallery());
    EXPECT_EQ(second.current().name, "sandbox:preallocated");
    EXPECT_TRUE(appTheme().isDark);
    EXPECT_EQ(second.find<QSplitter>("knobsAndViews").sizes(), sizes);
}

TEST(OwnOutput, OfEachKindThatNeedsAGpuOrTheWindowIsKnownAgain)
{
    const DeviceProfile profile = loadProfile();
    const BlockingSurvey survey =
        surveyBlocking([&](const Workload& workload) { return predict(workload, profile); }, {});
    EXPECT_EQ(outputKindOf(surveyMarkdown(survey)), OutputKind::Survey);
    EXPECT_EQ(outputKindOf(surveyJson(survey)), OutputKind::Survey);
    EXPECT_EQ(outputKindOf(toToml(profile)), OutputKind::Profile);
    EXPECT_EQ(outputKindOf(toToml(resolveWorkload("sandbox"))), OutputKind::Workload);
}

TEST(TableCopy, KeepsANameTextAndAFigureANumber)
{
    for (const auto& [text, column, copied] : {std::tuple{"=1+1", 0, "'=1+1"},
                                               {"\"=1+1\"", 0, "'\"=1+1\""},
                                               {"a\t=1\n=2", 0, "a =1 =2"},
                                               {"007", 0, "'007"},
                                               {"gemm", 0, "gemm"},
                                               {"-5%", 1, "-5%"}}) {
        TableView table{"table", {{"Name", 0, false}, {"Change"}}};
        table.setRows(
            1, [shown = text](std::size_t) { return std::vector<TableView::Cell>{{shown}, {shown, -5}}; });
        table.setCurrentIndex(table.model()->index(0, column));
        QTest::keyClick(&table, Qt::Key_C, Qt::ControlModifier);
        EXPECT_EQ(QApplication::clipboard()->text().toStdString(), copied);
    }
}

using Accessibility = WindowTest;

TEST_F(Accessibility, EveryControlHasANameAndEveryPageFitsASmallScreen)
{
    for (const Experiment& experiment : experiments)
        trigger(experiment.name);
    for (const QWidget* widget : window.findChildren<QWidget*>()) {
        const auto* button = qobject_cast<const QAbstractButton*>(widget);
        const QWidget* owner = widget->parentWidget();
        const bool isPart = widget->objectName().startsWith("qt_") || widget->window() != &window ||
                            owner->inherits("QComboBox") || owner->inherits("QLineEdit") ||
                            owner->inherits("QAbstractSpinBox") || widget->inherits("QHeaderView");
        const bool isControl = button != nullptr || widget->inherits("QComboBox") ||
                               widget->inherits("QLineEdit") || widget->inherits("QAbstractSpinBox") ||
                               widget->inherits("QAbstractItemView");
        if (isControl && !isPart) {
            EXPECT_TRUE(!widget->accessibleName().isEmpty() ||
                        (button != nullptr && !button->text().isEmpty()))
                << widget->metaObject()->className() << ' ' << widget->objectName().toStdString();
        }
    }
    EXPECT_LE(window.minimumSizeHint().width(), 1366);
    EXPECT_LE(window.minimumSizeHint().height(), 700);
}

TEST_F(Accessibility, NoTwoCommandsShareAShortcut)
{
    std::set<QString> keys;
    for (const QAction* command : window.findChildren<QAction*>()) {
        const QString key = command->shortcut().toString();
        EXPECT_TRUE(key.isEmpty() || keys.insert(key).second) << key.toStdString();
    }
    EXPECT_GT(keys.size(), 20U);
}

} // namespace
} // namespace streamscope::test
