#include "command_fixture.h"

namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

using AnalysisCommands = CommandTest;

const std::string withoutGpu = "export CUDA_VISIBLE_DEVICES=-1;";

TEST_F(AnalysisCommands, ExplainPrintsFindingsAsTextAndJson)
{
    EXPECT_THAT(streamscope({"explain", "malloc-free:malloc-free"}),
                FieldsAre(0,
                          AllOf(HasSubstr("1. cudaFree waits for the whole device"),
                                HasSubstr("Predicted gain: 44%")),
                          ""));
    EXPECT_THAT(streamscope({"explain", "malloc-free:async"}), FieldsAre(0, HasSubstr("No findings"), ""));
    const CommandResult json = streamscope({"explain", "gpu-full", "--json"});
    for (const char* key : {"wall_ns", "replay_wall_ns", "findings", "confidence", "lost_ns", "count",
                            "summary", "evidence", "fix"})
        EXPECT_THAT(json.output, HasSubstr(fmt::format("\"{}\": ", key)));
    EXPECT_THAT(json.output,
                AllOf(HasSubstr(R"("cause": "gpu-full")"), HasSubstr(R"("predicted_wall_ns": null)")));
    EXPECT_THAT(streamscope({"explain", "gpu-full", "--range", "none"}), refusal("the trace has no ranges"));
}

TEST_F(AnalysisCommands, EveryAnswerBeginsWithTheStepUnlessTheWholeIsAskedFor)
{
    const std::string loader = sourcePath("tests/fixtures/loops/loader.sscope");
    const auto beginsWithStep =
        AllOf(HasSubstr("H200\nA step takes 23.3 ms (43 steady steps"), HasSubstr("\nGPU 0   compute 20%"));
    for (const char* command : {"stats", "explain"}) {
        EXPECT_THAT(streamscope({command, loader}), FieldsAre(0, beginsWithStep, ""));
        EXPECT_THAT(streamscope({command, loader, "--json"}).output, HasSubstr(R"("count": 43)"));
        EXPECT_THAT(streamscope({command, loader, "--whole"}).output, HasSubstr("H200\nWall time 1.36 s."));
        EXPECT_THAT(streamscope({command, loader, "--whole", "--json"}).output,
                    HasSubstr(R"("steps": null)"));
        EXPECT_THAT(streamscope({command, loader, "--steps", "step"}),
                    refusal("--steps: there is no range 'step'"));
        EXPECT_THAT(streamscope({command, loader, "--steps", "step", "--whole"}), refusal("excludes"));
    }
    EXPECT_THAT(streamscope({"explain", loader}).output, Not(HasSubstr("lazy-loading")));
    EXPECT_THAT(streamscope({"explain", loader, "--details"}).output,
                testing::ContainsRegex("of start-up.*lazy-loading"));
    ASSERT_EQ(streamscope({"export", loader, "-o", "report.html"}).status, 0);
    const std::string report = content("report.html");
    EXPECT_LT(report.find("A step takes 23.3 ms"), report.find("<svg"));
    EXPECT_EQ(streamscope({"compare", loader, loader, "--fail-on", "lazy-loading"}).status, 0);
    EXPECT_EQ(streamscope({"compare", loader, loader, "--fail-on", "lazy-loading", "--whole"}).status, 1);
}

TEST_F(AnalysisCommands, AComparisonIsWrittenToShareAlsoWhereItsGateFails)
{
    for (const char* name : {"both.svg", "both.html", "both.md", "both.md"}) {
        EXPECT_EQ(
            streamscope({"compare", "sandbox:pool", "sandbox:malloc-free", "--fail-slower", "5", "-o", name})
                .status,
            1);
        EXPECT_THAT(content(name), AllOf(HasSubstr("Slower by"), HasSubstr("Kernel overlap"))) << name;
    }
    ASSERT_EQ(streamscope({"export", "sandbox:pool", "--beside", "sandbox:malloc-free", "--name", "Pooled",
                           "--note", "By us", "--preset", "paper", "--width", "120mm", "--lanes",
                           "streams,memory", "-o", "both.svg"})
                  .status,
              0);
    EXPECT_THAT(content("both.svg"),
                AllOf(HasSubstr(">Pooled<"), HasSubstr(">sandbox:malloc-free<"), HasSubstr(">By us<"),
                      HasSubstr(">memory<"), Not(HasSubstr(">kernels running<")), HasSubstr("width=\"120")));
    EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "-o", "both.csv"}), refusal(".md"));
    EXPECT_THAT(streamscope({"export", "sandbox", "--lanes", "stream", "-o", "a.svg"}), refusal("streams"));
}

TEST_F(AnalysisCommands, CompareIsAGate)
{
    const std::string fast = "host-sync:at-the-end";
    const std::string slow = "host-sync:device";
    EXPECT_THAT(streamscope({"compare", fast, slow}), FieldsAre(0, HasSubstr("Slower by"), ""));
    EXPECT_THAT(streamscope({"compare", fast, slow, "--fail-slower", "5%", "--json"}),
                FieldsAre(1, HasSubstr("\"failed_gates\": [\n"), HasSubstr("the limit is +5%")));
    EXPECT_EQ(streamscope({"compare", fast, slow, "--fail-slower", "400"}).status, 0);
    EXPECT_EQ(streamscope({"compare", slow, fast, "--fail-slower", "0", "--fail-on", "host-sync"}).status, 0);
    EXPECT_THAT(streamscope({"compare", slow, slow, "--fail-on", "device-free, Host_Sync"}),
                FieldsAre(1, testing::_, HasSubstr("host-sync costs")));
    EXPECT_EQ(streamscope({"compare", slow, slow, "--fail-on-new"}).status, 0);
    EXPECT_THAT(streamscope({"compare", fast, slow, "--fail-on-new"}),
                FieldsAre(1, testing::_, HasSubstr("host-sync is new")));
}

TEST_F(AnalysisCommands, CompareRefusesAGateThatCouldNeverFail)
{
    for (const char* percent : {"", "nan", "five", "-1", "5,5"})
        EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "--fail-slower", percent}),
                    refusal("--fail-slower"));
    EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "--fail-on", "host-synch"}),
                refusal("did you mean 'host-sync'"));
    EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "--fail-slower", "5", "--to", "1ms"}),
                refusal("--to sets the wall time"));
    EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "--fail-on", ""}), refusal("cause"));
    EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "--set", "streams=2"}), refusal("--repeat"));
    EXPECT_THAT(streamscope({"compare", "sandbox", "sandbox", "--repeat", "0"}),
                refusal("--repeat: 0 is out"));
    EXPECT_THAT(streamscope({"compare", "sandbox", "missing.sscope"}), refusal("missing.sscope"));
}

TEST_F(AnalysisCommands, ADamagedOrMissingRepeatPassesNoGate)
{
    std::filesystem::create_directory(folder / "runs");
    for (const char* name : {"runs/1.sscope", "runs/2.sscope", "whole.sscope"})
        ASSERT_EQ(streamscope({"export", "launch-bound:direct", "-o", name}).status, 0);
    const auto gate = [this](const char* before, const char* after) {
        return streamscope({"compare", before, after, "--fail-slower", "5", "--fail-on", "device-free"});
    };
    EXPECT_EQ(gate("whole.sscope", "runs").status, 0);

    std::string bytes = content("whole.sscope");
    bytes[bytes.size() / 2] ^= 1;
    folder.write("runs/3.sscope", bytes);
    EXPECT_THAT(gate("whole.sscope", "runs"),
                FieldsAre(1, testing::_, HasSubstr("gate failed: A run after")));
    EXPECT_THAT(gate("runs", "whole.sscope"),
                FieldsAre(1, testing::_, HasSubstr("gate failed: A run before")));

    std::filesystem::remove(folder / "runs/3.sscope");
    std::filesystem::create_symlink("nowhere", folder / "runs/3.sscope");
    EXPECT_THAT(gate("whole.sscope", "runs"), refusal("3.sscope"));
}

TEST_F(AnalysisCommands, AGatePassesOnTheModelOnlyWhereThatWasAskedFor)
{
    std::vector<std::string> words{"compare", "sandbox", "sandbox", "--repeat", "1", "--fail-slower", "5"};
    EXPECT_THAT(streamscope(words, withoutGpu), FieldsAre(1, testing::_, HasSubstr("--backend model")));
    words.insert(words.end(), {"--backend", "model"});
    EXPECT_EQ(streamscope(words, withoutGpu).status, 0);
}

TEST_F(AnalysisCommands, CompareTakesAFolderOfRanksAsOneJob)
{
    const std::string job = sourcePath("tests/fixtures/ranks/grid");
    const auto compared = streamscope({"compare", job, job, "--fail-on", "host-busy", "--json"});
    EXPECT_EQ(compared.status, 1) << "only one rank of the four has it";
    EXPECT_THAT(compared.output, AllOf(HasSubstr(R"("runs": 1)"), HasSubstr("jobs.py:18")));
}

TEST_F(AnalysisCommands, AFolderOfTracesIsNeverTakenForTheLessonOfItsName)
{
    std::filesystem::create_directory(folder / "pipeline");
    EXPECT_THAT(streamscope({"explain", "pipeline"}).output, HasSubstr("Hide copies"));
    std::filesystem::copy(sourcePath("tests/fixtures/ranks/pipeline"), folder / "pipeline");
    EXPECT_THAT(streamscope({"explain", "pipeline"}), refusal("write ./pipeline for the folder"));
    EXPECT_THAT(streamscope({"explain", "./pipeline"}).output, HasSubstr("is late"));
    EXPECT_THAT(streamscope({"explain", "pipeline:one-stream"}).output, HasSubstr("Hide copies"));
}

TEST_F(AnalysisCommands, CompareTakesRepeatsFromFoldersOrRunsThem)
{
    std::filesystem::create_directory(folder / "before");
    EXPECT_THAT(streamscope({"compare", "before", "sandbox"}), refusal("holds no traces"));
    for (const char* iterations : {"7", "8", "9"})
        streamscope({"run", "sandbox", "--backend", "model", "--set",
                     fmt::format("iterations={}", iterations), "-o",
                     fmt::format("before/{}.sscope", iterations)});
    EXPECT_THAT(streamscope({"compare", "before", "before"}).output,
                AllOf(HasSubstr("median of 3 runs"), HasSubstr(" ms to ")));
    EXPECT_THAT(streamscope({"compare", "sandbox:pool", "sandbox:malloc-free", "--repeat", "3", "--backend",
                             "model", "--json"})
                    .output,
                AllOf(HasSubstr(R"("runs": 3)"), HasSubstr(R"("significance": "real")")));
}

TEST_F(AnalysisCommands, WithoutAGpuAutoPredictsAndGpuFails)
{
    EXPECT_THAT(streamscope({"run", "sandbox", "-o", "auto.sscope"}, withoutGpu),
                FieldsAre(0, HasSubstr("PREDICTED for"), HasSubstr("No GPU")));
    EXPECT_THAT(streamscope({"explain", "auto.sscope"}).output,
                AllOf(HasSubstr("PREDICTED"), Not(HasSubstr("MEASURED"))));
    EXPECT_EQ(streamscope({"run", "sandbox", "--backend", "gpu", "-o", "gpu.sscope"}, withoutGpu).status, 3);
    const std::string earlier = readFile(sourcePath("tests/fixtures/profile-1.toml"), mebibyte);
    folder.write("mine.toml", earlier);
    EXPECT_EQ(streamscope({"calibrate", "-o", "mine.toml"}, withoutGpu).status, 3);
    EXPECT_EQ(content("mine.toml"), earlier);
    folder.write("mine.toml", "no profile");
    EXPECT_THAT(
        streamscope({"run", "sandbox", "--backend", "model", "--profile", "mine.toml", "-o", "x.sscope"}),
        refusal("mine.toml:1"));
}

} // namespace
} // namespace streamscope::test
