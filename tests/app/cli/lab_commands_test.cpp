#include "command_fixture.h"
#include "formats/trace_file.h"
#include "workload/lessons.h"

namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;

class LabCommands : public CommandTest {
protected:
    static std::string replaying(const std::string& fault = "none")
    {
        return "export " +
               joinCommand(std::array{"STREAMSCOPE_ENGINE=" + (programDirectory() / "replay-worker").string(),
                                      "REPLAY_FAULT=" + fault}) +
               ";";
    }
};

TEST_F(LabCommands, RunWritesThePassAndSaysWhereItRan)
{
    EXPECT_THAT(streamscope({"run", "sandbox", "--set", "Allocation = Malloc_Free", "-o", "t"}, replaying()),
                FieldsAre(0, HasSubstr("MEASURED on NVIDIA"), ""));
    EXPECT_EQ(openTrace(folder / "t")->spanCount(),
              openTrace(resolveTracePath("sandbox:malloc-free"))->spanCount());
}

TEST_F(LabCommands, WithTimingOffOnlyTheWallTimeIsGiven)
{
    const auto wallAlone =
        AllOf(HasSubstr("wall"), testing::Not(HasSubstr("overlap")), testing::Not(HasSubstr("blocked")));
    const auto caveat = HasSubstr("Timing was off");
    EXPECT_THAT(streamscope({"run", "sandbox", "--timing", "off", "-o", "t"}, replaying()),
                FieldsAre(0, wallAlone, caveat));
    EXPECT_EQ(openTrace(folder / "t")->wall(), openTrace(resolveTracePath("sandbox"))->wall());
    EXPECT_THAT(streamscope({"stats", "t"}), FieldsAre(0, AllOf(wallAlone, caveat), ""));
    const std::string json = streamscope({"stats", "t", "--json"}).output;
    for (const char* key :
         {"kernels", "gpu_busy_ns", "kernel_overlap", "host_blocked_ns", "peak_memory_bytes"})
        EXPECT_THAT(json, HasSubstr(fmt::format("\"{}\": null", key)));
    EXPECT_THAT(json, testing::ContainsRegex("\"wall_ns\": [1-9]"));
    const auto noVerdict = AllOf(HasSubstr("nothing to explain"), testing::Not(HasSubstr("no cause")));
    EXPECT_THAT(streamscope({"explain", "t"}).output, AllOf(noVerdict, testing::Not(HasSubstr("replayed"))));
    EXPECT_EQ(streamscope({"export", "t", "-o", "t.html"}).status, 0);
    EXPECT_THAT(content("t.html"), noVerdict);
    EXPECT_THAT(
        streamscope({"sweep", "sandbox", "--timing", "off", "--over", "allocation=pool", "-o", "s.csv"},
                    replaying()),
        FieldsAre(0, wallAlone, testing::_));
    EXPECT_THAT(content("s.csv"), testing::ContainsRegex("pool,[0-9]+,[0-9]+,[0-9]+,,,,[0-9]+,gpu,off,"));
}

TEST_F(LabCommands, AFailedRunIsStatus3AndReplacesNothing)
{
    const std::string earlier = readFile(resolveTracePath("sandbox:pool"), mebibyte);
    folder.write("t", earlier);
    for (const auto& [fault, message] :
         {std::pair{"no-gpu", "no GPU"}, {"killed", "signal 9"}, {"wrong-result", "Wrong result"}})
        EXPECT_THAT(streamscope({"run", "sandbox", "--backend", "gpu", "-o", "t"}, replaying(fault)),
                    FieldsAre(3, "", HasSubstr(message)));
    EXPECT_TRUE(content("t") == earlier);
}

TEST_F(LabCommands, NameWhatIsWrong)
{
    EXPECT_THAT(streamscope({"run", "sandbx", "-o", "t"}), refusal("sandbox"));
    EXPECT_THAT(streamscope({"run", "sandbox", "--set", "strems=2", "-o", "t"}),
                refusal("did you mean 'streams'"));
    EXPECT_THAT(streamscope({"run", "sandbox", "-o", "missing/t"}), refusal("missing/t"));
    EXPECT_THAT(streamscope({"run", "sandbox"}), refusal("-o"));
    EXPECT_THAT(streamscope({"what-blocks", "--set", "streams=3"}), refusal("takes only"));
    EXPECT_THAT(streamscope({"record", "--delay", "soon", "-o", "t", "--", "true"}), refusal("--delay"));
    EXPECT_THAT(streamscope({"record", "--", "true"}), refusal("-o"));
}

TEST_F(LabCommands, DrawTheExperimentsFigures)
{
    EXPECT_THAT(streamscope({"allocations", "sandbox", "--backend", "model", "-o", "modes.svg"}),
                FieldsAre(0, AllOf(HasSubstr("PREDICTED for"), HasSubstr("6. malloc-free")), testing::_));
    EXPECT_THAT(readFile(folder / "modes.svg", mebibyte * 16), HasSubstr("Allocation modes: Sandbox"));
    EXPECT_THAT(streamscope({"allocations", "sandbox", "-o", "modes.csv"}), refusal(".png, .svg or .pdf"));

    EXPECT_THAT(streamscope({"sm-view", "gpu-full:quarter", "-o", "sms.svg"}, replaying("no-gpu")),
                FieldsAre(0, "", HasSubstr("the lesson's recording")));
    EXPECT_THAT(readFile(folder / "sms.svg", mebibyte * 16), HasSubstr("RECORDED EARLIER"));
    EXPECT_THAT(
        streamscope({"sm-view", "gpu-full", "--set", "streams=2", "-o", "two.png"}, replaying("no-gpu")),
        FieldsAre(3, "", testing::_));
    EXPECT_THAT(streamscope({"sm-view", "thrust-streams", "-o", "none.png"}), refusal("own kernels"));
}

TEST_F(LabCommands, ALessonsSlideAnswersAllOfItsQuestion)
{
    EXPECT_THAT(streamscope({"export", "malloc-free", "--preset", "slide", "-o", "a.svg"}),
                FieldsAre(0, "", ""));
    EXPECT_THAT(readFile(folder / "a.svg", mebibyte * 16),
                AllOf(HasSubstr("cudaFree waits for the whole device"), HasSubstr("and no free")));
}

TEST_F(LabCommands, DoctorAndLessonsGiveJson)
{
    EXPECT_THAT(streamscope({"doctor", "--json"}, replaying("no-gpu")),
                FieldsAre(0, AllOf(HasSubstr("\"gpu\": false"), HasSubstr("nvidia-smi")), ""));
    EXPECT_THAT(streamscope({"doctor", "--launcher", "false"}),
                FieldsAre(3, HasSubstr("exited with status 1"), ""));
    EXPECT_THAT(streamscope({"lessons", "--json"}).output,
                AllOf(HasSubstr("\"id\": \"thrust-streams\""), HasSubstr("\"late-malloc\"")));
}

class SourceCommand : public CommandTest, public testing::WithParamInterface<std::string> {
protected:
    int nvcc(const std::string& arguments) const
    {
        ChildProcess process{
            {.words = {"sh", "-c", "nvcc " + arguments + " >log 2>&1"}, .folder = folder.path()}};
        return process.waitFor(std::chrono::minutes{10}).value().code;
    }
};

TEST_P(SourceCommand, CompilesWithPlainNvcc)
{
    if (nvcc("--version") != 0)
        GTEST_SKIP() << "nvcc is not on PATH";
    const std::string workload = contains(GetParam(), ".toml") ? sourcePath(GetParam()).string() : GetParam();
    ASSERT_EQ(streamscope({"source", workload, "-o", "w.cu"}).status, 0);
    EXPECT_EQ(nvcc("-Werror all-warnings --cuda w.cu"), 0) << content("log");
}

INSTANTIATE_TEST_SUITE_P(Workloads, SourceCommand,
                         testing::Values("tests/fixtures/every-step.toml:threads",
                                         "tests/fixtures/every-step.toml:pool", "graphs:graph",
                                         "malloc-free"));

} // namespace
} // namespace streamscope::test
