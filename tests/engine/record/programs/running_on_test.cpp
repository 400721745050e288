#include "record/collector/output_log.h"
#include "recording_fixture.h"

#include <csignal>

namespace streamscope::test {
namespace {

using testing::HasSubstr;

/// The parameter is a stand-in launcher's habit, or empty for this machine.
class RunningOn : public RecordingFixture, public testing::WithParamInterface<std::string> {
protected:
    RecordRequest launched(RecordRequest request) const
    {
        request.watched = true;
        request.launcher.environment = {{"XDG_CACHE_HOME", folder.path()}};
        if (!GetParam().empty()) {
            request.launcher.command =
                joinCommand(std::vector<std::string>{programDirectory() / "fake-launcher", GetParam()});
            request.launcher.bundle = programDirectory().parent_path();
        }
        return request;
    }
    RecordRequest training() const { return launched(fake({"train", folder / "go"})); }
};

TEST_P(RunningOn, StopEndsTheTraceAndFreesTheProgram)
{
    RecordingRun run{training()};
    const TracePtr view = run.viewWith(10);
    run->stop();
    const RecordEnd end = run.end();
    EXPECT_EQ(end.runsOn.value().id, view->info().processes.at(0).id);
    const std::string stored = readFile(file, mebibyte);
    const TracePtr trace = openTrace(file);
    EXPECT_GE(trace->spanCount(), 10U);
    EXPECT_EQ(trace->outcome().ending, Ending::Stopped);
    EXPECT_THAT(trace->warnings(), testing::IsEmpty());

    folder.write("go", "");
    EXPECT_EQ(run.programEnd().exitStatus, 0);
    EXPECT_THAT(run.output, testing::EndsWith("finished alone\n"));
    EXPECT_TRUE(readFile(file, mebibyte) == stored);
}

TEST_P(RunningOn, AProgramOutlivesItsViewerAndItsOutputIsKept)
{
    RecordingRun{training()}.viewWith(10);
    EXPECT_EQ(openTrace(file)->outcome().ending, Ending::Stopped);
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    folder.write("go", "");
    EXPECT_THAT(awaitLog(), HasSubstr("step\nfinished alone"));
}

TEST_P(RunningOn, AChildThatOutlivesTheProgramCanStillPrint)
{
    const char* script = R"((until [ -e "$0" ]; do sleep 0.05; done; echo finished) &)";
    EXPECT_EQ(RecordingRun{launched(requestFor({"sh", "-c", script, folder / "go"}))}.end().exitStatus, 0);
    folder.write("go", "");
    EXPECT_EQ(awaitLog(), "finished\n");
}

TEST_P(RunningOn, EndingAsksAndKillingDoesNot)
{
    RecordingRun run{launched(requestFor(
        {"sh", "-c", "trap 'echo saving' TERM; n=$(seq 500); echo ready; for i in $n; do sleep 0.1; done"}))};
    run.awaitOutput("ready");
    run->end(SIGTERM);
    run.awaitOutput("saving");
    run->end(SIGKILL);
    EXPECT_EQ(run.end().exitStatus, 128 + SIGKILL);
    EXPECT_EQ(openTrace(file)->outcome().ending, Ending::Stopped);
}

INSTANTIATE_TEST_SUITE_P(Launchers, RunningOn, testing::Values("", "srun"));

TEST(ProgramsLog, IsPrivateAndBounded)
{
    const ScratchFolder folder;
    OutputLog log{folder / "new/a.log"};
    log.write("");
    EXPECT_FALSE(exists(folder / "new"));
    log.write(std::string(OutputLog::largest.size(), 'x'));
    log.write("latest");
    EXPECT_EQ(readFile(folder / "new/a.log", kibibyte), "latest");
    EXPECT_EQ(file_size(folder / "new/a.log.old"), OutputLog::largest.size());
    using std::filesystem::perms;
    EXPECT_EQ(status(folder / "new/a.log").permissions(), perms::owner_read | perms::owner_write);
}

} // namespace
} // namespace streamscope::test
