#include "command_fixture.h"
#include "formats/trace_file.h"
#include "terminal.h"
#include "trace/statistics.h"

namespace streamscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Record : public CommandTest {
protected:
    void SetUp() override
    {
        if (!std::filesystem::exists(programDirectory() / "../lib/libstreamscope_inject.so"))
            GTEST_SKIP() << "built without the CUDA Toolkit";
    }
    static std::string recordOf(const std::string& script, const std::string& launcher)
    {
        return joinCommand(std::vector<std::string>{programDirectory() / "streamscope", "record",
                                                    "--launcher", launcher, "-o", "t", "--", "sh", "-c",
                                                    script});
    }
    CommandResult recordFake(const std::string& launches, const std::string& preparation = {}) const
    {
        return streamscope(
            {"record", "-o", "t", "--", programDirectory() / "fake-program", "plain", launches}, preparation);
    }
    std::size_t kernelsIn(std::string_view name) const
    {
        return statisticsOf(*openTrace(folder / name)).kernels;
    }
    int shell(const std::string& script) const
    {
        return ChildProcess{{.words = {"sh", "-c", script}, .folder = folder.path()}}
            .waitFor(std::chrono::minutes{1})
            .value()
            .shellStatus();
    }
};

std::string standIn(const std::string& habit)
{
    return joinCommand(std::vector<std::string>{programDirectory() / "fake-launcher", habit});
}

/// Here, and behind launchers that are only other processes.
class RecordCommand : public Record, public testing::WithParamInterface<std::string> {
protected:
    static std::string recordOf(const std::string& script)
    {
        return Record::recordOf(script, GetParam().empty() ? "" : standIn(GetParam()));
    }
};

TEST_P(RecordCommand, PassesInputOutputAndStatusThrough)
{
    EXPECT_EQ(shell("head -c 5000000 /dev/urandom >in; " + recordOf("cat; echo oops >&2; exit 9") +
                    " <in >out 2>errors"),
              9);
    EXPECT_TRUE(content("out") == content("in"));
    EXPECT_THAT(content("errors"), AllOf(testing::StartsWith("oops\n"), HasSubstr("never used CUDA")));
}

TEST_P(RecordCommand, LeavesTheProgramItsOwnOptions)
{
    EXPECT_EQ(shell(recordOf(R"(printf '[%s]' "$@")") + " sh run -- -o --help '' '[a,b]' ++ >out 2>errors"),
              0);
    EXPECT_EQ(content("out"), "[run][--][-o][--help][][[a,b]][++]");
}

TEST_P(RecordCommand, PassesSignalsOn)
{
    const std::string program = "trap 'exit 5' TERM; touch ready; for i in $(seq 500); do sleep 0.1; done";
    EXPECT_EQ(
        shell(recordOf(program) + " 2>errors & until [ -e ready ]; do sleep 0.01; done; kill $!; wait $!"),
        5);
}

TEST_P(RecordCommand, EndsAProgramWhoseReaderHasGone)
{
    EXPECT_EQ(shell("{ " + recordOf("exec yes") + " 2>errors; echo $? >status; } | head -1 >out"), 0);
    EXPECT_EQ(content("status"), "141\n");
}

TEST_P(RecordCommand, CtrlCReachesTheProgramsHandlerOnce)
{
    Terminal terminal{recordOf("trap 'echo handled; stop=1' INT; n=$(seq 500); echo waiting; for i in $n; do "
                               "[ $stop ] && sleep 0.3 && exit 5; sleep 0.1; done"),
                      folder.path()};
    terminal.await("waiting");
    terminal.type("\3");
    EXPECT_EQ(terminal.status(), 5) << terminal.shown;
    EXPECT_THAT(terminal.shown, AllOf(HasSubstr("handled"), Not(testing::ContainsRegex("handled.*handled"))));
}

INSTANTIATE_TEST_SUITE_P(Launchers, RecordCommand, testing::Values("", "docker", "srun"));

TEST_F(Record, ALauncherHasTheTerminalForItsPasswordAndTheProgramAfterIt)
{
    Terminal terminal{recordOf("echo waiting; read word; exit $word", standIn("ssh")), folder.path()};
    terminal.await("password: ");
    terminal.type("sesame\n");
    terminal.await("waiting");
    terminal.type("7\n");
    EXPECT_EQ(terminal.status(), 7) << terminal.shown;
}

TEST_F(Record, RefusesALauncherOfSeveralRanksAndSaysHowToRecordThem)
{
    for (const std::string count : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        const std::vector<std::string> words{"record", "--launcher", "env " + count + "=2", "-o", "t", "--",
                                             "touch",  "ran"};
        EXPECT_THAT(streamscope(words), AllOf(refusal("starts 2 copies"), refusal("run-%r.sscope")));
        EXPECT_FALSE(fs::remove(folder / "ran"));
        EXPECT_EQ(streamscope(words, "export " + count + "=2;").status, 0) << "we are one of those ranks";
        EXPECT_TRUE(fs::remove(folder / "ran"));
    }
}

TEST_F(Record, GivesEachRankItsFileAndRefusesOneThatIsShared)
{
    EXPECT_EQ(streamscope({"record", "-o", "run-%r.sscope", "--", "true"},
                          "export SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=3;")
                  .status,
              0);
    EXPECT_TRUE(fs::exists(folder / "run-3.sscope"));
    EXPECT_EQ(
        shell(recordOf("until [ -s t ]; do sleep 0.01; done; " + recordOf("true", "") + " 2>second", "") +
              " 2>errors"),
        2);
    EXPECT_THAT(content("second"), HasSubstr("another recording is writing t"));
}

TEST_F(Record, ARankThatNeverUsedCudaDoesNotSpoilItsJob)
{
    fs::copy(sourcePath("tests/fixtures/ranks/grid"), folder / "job");
    fs::remove(folder / "job/run-3.sscope");
    ASSERT_EQ(streamscope({"record", "-o", "job/run-%r.sscope", "--", "true"}, "export RANK=3;").status, 0);
    EXPECT_THAT(streamscope({"explain", "job"}),
                testing::FieldsAre(0, HasSubstr("lacks rank 3"), testing::Not(HasSubstr("aligned"))));
}

TEST_F(Record, GivesTheStatusWhereChildrenAreIgnored)
{
    EXPECT_EQ(shell("env --ignore-signal=CHLD " + recordOf("exit 3", "") + " 2>errors"), 3);
    EXPECT_EQ(openTrace(folder / "t")->outcome().ending, Ending::Failed);
}

TEST_F(Record, NeverReplacesTheProgramOrAnotherKindOfFile)
{
    folder.write("train.sh", "touch ran");
    EXPECT_THAT(streamscope({"record", "-o", "./train.sh", "--", "sh", "train.sh"}),
                refusal("it is the input"));
    EXPECT_THAT(streamscope({"record", "-o", "train.sh", "--", "touch", "ran"}), refusal("not a recording"));
    EXPECT_EQ(content("train.sh"), "touch ran");
    EXPECT_FALSE(fs::exists(folder / "ran"));
}

TEST_F(Record, AnEarlierRecordingGivesWayOnlyToGpuWork)
{
    folder.write("t", "");
    for (int twice = 0; twice < 2; ++twice)
        EXPECT_EQ(recordFake("0").status, 0);
    EXPECT_EQ(recordFake("5").status, 0);
    const std::string earlier = content("t");
    EXPECT_THAT(recordFake("0"), refusal("holds no GPU work"));
    EXPECT_EQ(streamscope({"record", "-o", "t", "--", "false"}).status, 1);
    EXPECT_EQ(shell(recordOf("sleep 0.2; kill -KILL $(cat pid)", "") + " 2>errors & echo $! >pid; wait $!"),
              137);
    EXPECT_TRUE(content("t") == earlier);
    EXPECT_EQ(recordFake("7").status, 0);
    EXPECT_EQ(kernelsIn("t"), 7U);
}

TEST_F(Record, OnAFullDiskReportsWhatReachedItAndFails)
{
    const CommandResult result =
        streamscope({"record", "-o", "t", "--", "sh", "-c", R"("$0" plain 100; "$0" plain 49900)",
                     programDirectory() / "fake-program"},
                    "ulimit -f 80;");
    EXPECT_THAT(result, refusal("cannot write t"));
    EXPECT_THAT(kernelsIn("t"), AllOf(testing::Gt(0U), testing::Lt(50'000U)));
    EXPECT_THAT(result.errors, HasSubstr("recorded " + counted(kernelsIn("t"), "GPU operation")));

    const CommandResult nothing =
        streamscope({"record", "-o", "/dev/full", "--", programDirectory() / "fake-program", "plain", "5"});
    EXPECT_THAT(nothing, refusal("No space left"));
    EXPECT_THAT(nothing.errors, Not(HasSubstr("recorded")));
}

TEST_F(Record, AFullDiskLeavesTheEarlierRecording)
{
    ASSERT_EQ(recordFake("5").status, 0);
    const std::string earlier = content("t");
    const std::string command =
        joinCommand(std::vector<std::string>{programDirectory() / "streamscope", "record", "-o", "t", "--",
                                             programDirectory() / "fake-program", "plain", "9"});
    EXPECT_EQ(shell("{ (ulimit -f 0; exec " + command + " 2>&1); echo $? >status; } | cat >errors"), 0);
    EXPECT_EQ(content("status"), "2\n") << content("errors");
    EXPECT_TRUE(content("t") == earlier);
}

TEST_F(Record, FailsWhereTheProgramWorkedAndCouldNotBeRecorded)
{
    EXPECT_THAT(recordFake("5", "export FAKE_CUPTI_FAULTS=fake:taken;"),
                testing::FieldsAre(3, "", HasSubstr("Nothing was recorded")));
}

TEST_F(Record, SaysWhatIsWrongWhileTheProgramStillRuns)
{
    const std::string program =
        joinCommand(std::vector<std::string>{programDirectory() / "fake-program", "linked-profiler"});
    EXPECT_EQ(shell(recordOf(program + "; for i in $(seq 500); do grep -q torch.profiler errors && exit; "
                                       "sleep 0.1; done; exit 1",
                             "") +
                    " >out 2>errors"),
              0);
}

TEST_F(Record, KeepsArgumentsOutOfTheTrace)
{
    folder.write("train.sh", "");
    ASSERT_EQ(streamscope({"record", "-o", "t", "--", "sh", "./train.sh", "--token=sesame"}).status, 0);
    EXPECT_EQ(openTrace(folder / "t")->info().title, "sh train.sh");
    ASSERT_EQ(streamscope({"record", "--title", "Before the fix", "-o", "t", "--", "true", "sesame"}).status,
              0);
    EXPECT_EQ(openTrace(folder / "t")->info().title, "Before the fix");
}

} // namespace
} // namespace streamscope::test
