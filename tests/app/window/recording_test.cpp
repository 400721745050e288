#include "app_support/window_fixture.h"
#include "base/files.h"
#include "document/preferences.h"
#include "document/qt_text.h"
#include "formats/trace_file.h"
#include "protocol/live_view.h"
#include "support/trace_sketch.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTextBrowser>

namespace streamscope::test {
namespace {

using testing::HasSubstr;

bool hasRecorder()
{
    return std::filesystem::exists(programDirectory() / "../lib/libstreamscope_inject.so");
}

class RecordingInWindow : public WindowTest {
public:
    void SetUp() override
    {
        if (!hasRecorder())
            GTEST_SKIP() << "built without the CUDA Toolkit";
    }

    void record(const QString& program, const QString& arguments)
    {
        trigger("record");
        type("program", program, false);
        type("arguments", arguments, false);
        type("folder", fromPath(folder.path()), false);
        find<QPlainTextEdit>("environment").setPlainText("GREETING=two words\r\n\n");
        click("accept");
    }

    std::string output() { return find<QPlainTextEdit>("programOutput").toPlainText().toStdString(); }
};

TEST_F(RecordingInWindow, RunsTheCommandAsTypedAndRemembersIt)
{
    const QString arguments = R"(-c 'echo "<b>$GREETING</b>" in "$PWD"; exit 7')";
    record("sh", arguments);
    EXPECT_THAT(awaitNotice("ended with status 7"), HasSubstr("CUDA"));
    EXPECT_EQ(output(), "<b>two words</b> in " + folder.path().string() + '\n');

    trigger("record");
    EXPECT_EQ(find<QComboBox>("recent").count(), 1);
    EXPECT_EQ(find<QLineEdit>("arguments").text(), arguments);
    EXPECT_EQ(find<QPlainTextEdit>("environment").toPlainText(), "GREETING=two words");
}

TEST_F(RecordingInWindow, NamesWhatIsWrongWithACommand)
{
    record("sh", "-c 'open quote");
    EXPECT_THAT(find<QLabel>("refusal").text().toStdString(), HasSubstr("quote"));
    type("arguments", "", false);
    type("program", "./no-such-program");
    awaitNotice("no-such-program");
    EXPECT_EQ(window.notices().severity(), Severity::Error);
    EXPECT_EQ(window.session().entries().size(), 1U);
}

TEST_F(RecordingInWindow, StopSparesTheProgramAndEndingItAsksFirst)
{
    record("yes", "");
    await("its output", [this] { return !output().empty(); });
    EXPECT_FALSE(action("record").isEnabled());
    await("the lesson's text to go", [this] { return !window.findChild<QTextBrowser*>()->isVisible(); });
    trigger("stop");
    awaitNotice("runs on as process");
    EXPECT_TRUE(action("record").isEnabled());

    trigger("endProgram");
    click("letRun");
    pass(std::chrono::milliseconds{200});
    EXPECT_TRUE(window.recorder().hasProgram());
    trigger("endProgram");
    click("end");
    awaitNotice("ended with status 143");
    EXPECT_FALSE(action("endProgram").isEnabled());
    EXPECT_LE(find<QPlainTextEdit>("programOutput").blockCount(), 5000);
}

TEST_F(RecordingInWindow, RefusesAnOutputThatIsTheScript)
{
    const std::filesystem::path script = folder.write("train.sh", "true");
    trigger("record");
    type("program", "sh train.sh", false);
    type("folder", fromPath(folder.path()), false);
    type("output", fromPath(script));
    EXPECT_THAT(find<QLabel>("refusal").text().toStdString(), HasSubstr("input"));
    EXPECT_EQ(readFile(script, kibibyte), "true");
}

TEST_F(RecordingInWindow, StoresNoArgumentAndNoVariablesValue)
{
    folder.write("train.sh", "");
    record("sh", "train.sh --token=sesame");
    awaitNotice("ended with status 0");
    const QVariantMap entry = preferences::recentCommands.get().value(0).toMap();
    EXPECT_EQ(entry["arguments"], "train.sh");
    EXPECT_EQ(entry["where"].toMap()["environment"].toMap(), (QVariantMap{{"GREETING", QString{}}}));
    EXPECT_EQ(window.recorder().programName(), "sh train.sh");

    WindowDriver next;
    next.trigger("record");
    EXPECT_EQ(next.find<QPlainTextEdit>("environment").toPlainText(), "GREETING");
    next.type("arguments", "train.sh --epochs 3");
    EXPECT_THAT(next.find<QLabel>("refusal").text().toStdString(), HasSubstr("GREETING"));
    next.find<QPlainTextEdit>("environment").clear();
    next.find<QCheckBox>("storesArguments").setChecked(true);
    next.click("accept");
    next.awaitNotice("ended with status 0");
    EXPECT_EQ(preferences::recentCommands.get().value(0).toMap()["arguments"], "train.sh --epochs 3");
}

TEST(StoredSecrets, GoWhenTheWindowOpens)
{
    const ReplayedGpu gpu;
    const QVariantMap where{{"command", "docker exec -e KEY=sesame -e 'PASS=open sesame' -i box"},
                            {"environment", QVariantMap{{"TOKEN", "sesame"}}}};
    preferences::labLauncher.set({{"environment", where["environment"]}});
    preferences::recentCommands.set(
        {QVariantMap{{"program", "solve --key sesame"}, {"arguments", "sesame"}, {"where", where}}});

    const WindowDriver driver;
    const QVariantMap nameOnly{{"TOKEN", QString{}}};
    EXPECT_EQ(preferences::labLauncher.get()["environment"].toMap(), nameOnly);
    const QVariantMap entry = preferences::recentCommands.get().value(0).toMap();
    EXPECT_EQ(entry["program"].toString() + entry["arguments"].toString(), "solve");
    EXPECT_EQ(entry["where"].toMap()["command"], "docker exec -e KEY -e PASS -i box");
    EXPECT_EQ(entry["where"].toMap()["environment"].toMap(), nameOnly);
    driver.awaitNotice("runs without TOKEN");
}

TEST(ClosingTheWindow, EndsTheRecordingAndNotTheProgram)
{
    if (!hasRecorder())
        GTEST_SKIP() << "built without the CUDA Toolkit";
    const ReplayedGpu gpu;
    std::filesystem::path log;
    {
        WindowDriver driver{{.record = RecordRequest{
                                 .words = {programDirectory() / "fake-program", "train", gpu.folder / "go"},
                                 .output = gpu.folder / "out.sscope"}}};
        driver.await("its kernels", [&] { return driver.window.session().current() != nullptr; });
        driver.window.close();
        driver.await("the window to close", [&] { return !driver.window.isVisible(); });
        log = driver.window.recorder().runningOn().value().logFile;
    }
    EXPECT_EQ(openTrace(gpu.folder / "out.sscope")->outcome().ending, Ending::Stopped);
    pass(std::chrono::milliseconds{200});
    gpu.folder.write("go", "");
    EXPECT_TRUE(
        eventually([&] { return exists(log) && contains(readFile(log, mebibyte), "finished alone"); }));
}

TEST(RecordLive, GivesTheProgramsExitStatus)
{
    if (!hasRecorder())
        GTEST_SKIP() << "built without the CUDA Toolkit";
    const ReplayedGpu gpu;
    WindowDriver driver{
        {.record = RecordRequest{.words = {"sh", "-c", "exit 5"}, .output = gpu.folder / "out.sscope"}}};
    driver.await("its end", [&] { return !driver.window.recorder().hasProgram(); });
    EXPECT_EQ(driver.window.exitStatus(), 5);
}

TEST(RecordLive, KeepsTheEndOfALongRunInMemoryAndAllOfItOnDisk)
{
    if (!hasRecorder())
        GTEST_SKIP() << "built without the CUDA Toolkit";
    const ReplayedGpu gpu;
    constexpr std::size_t launches = LiveView::spanLimit;
    WindowDriver driver{
        {.record =
             RecordRequest{.words = {programDirectory() / "fake-program", "plain", std::to_string(launches)},
                           .options = {.cupti = programDirectory() / "libcupti-fake.so"}}}};
    driver.awaitNotice("holds only the latest");
    EXPECT_LT(driver.current().run->statistics().kernels, launches);

    driver.trigger("save");
    driver.chooseFile(gpu.folder / "whole.sscope");
    driver.awaitNotice("Saved");
    EXPECT_EQ(statisticsOf(*openTrace(gpu.folder / "whole.sscope")).kernels, launches);
}

TEST(IssuedWork, IsWhatARunningProgramHasLaunchedSinceTheLastReportedWork)
{
    TraceSketch sketch;
    const LaneId stream = sketch.stream(1);
    const auto launchOnly = [&](Interval time) {
        sketch.add(sketch.thread(1), time, "cudaLaunchKernel", {.kind = SpanKind::Call, .stream = stream},
                   sketch.nextCorrelation());
    };
    launchOnly(micros(0, 5)); // Its kernel's record was lost.
    sketch.launch(micros(10, 15), 1, micros(20, 100));
    launchOnly(micros(30, 35));
    launchOnly(micros(140, 145));

    const RunPtr running = makeRun(sketch.builder.snapshot(), Arrival::Watched);
    ASSERT_EQ(running->issued().size(), 1U);
    EXPECT_EQ(running->issued().at(stream).count, 2U);
    EXPECT_EQ(running->issued().at(stream).since, micros(0, 100).end);
    EXPECT_TRUE(makeRun(sketch.trace(), Arrival::Watched)->issued().empty());
}

} // namespace
} // namespace streamscope::test
