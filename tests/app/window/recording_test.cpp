#include "app_support/window_fixture.h"
#include "capture/live_view.h"
#include "document/qt_text.h"
#include "formats/trace_file.h"
#include "support/trace_sketch.h"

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

TEST_F(RecordingInWindow, StopEndsAProgramThatPrintsWithoutEnd)
{
    record("yes", "");
    await("its output", [this] { return !output().empty(); });
    EXPECT_FALSE(action("record").isEnabled());
    await("the lesson's text to go", [this] { return !window.findChild<QTextBrowser*>()->isVisible(); });
    trigger("stop");
    awaitNotice("ended with status 143");
    EXPECT_LE(find<QPlainTextEdit>("programOutput").blockCount(), 5000);
}

TEST(RecordLive, GivesTheProgramsExitStatus)
{
    if (!hasRecorder())
        GTEST_SKIP() << "built without the CUDA Toolkit";
    const ReplayedGpu gpu;
    WindowDriver driver{
        {.record = RecordRequest{.words = {"sh", "-c", "exit 5"}, .output = gpu.folder / "out.sscope"}}};
    driver.awaitIdle();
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
