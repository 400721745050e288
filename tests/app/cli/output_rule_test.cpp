#include "command_fixture.h"
#include "support/import_samples.h"

namespace streamscope::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

const std::string kernelWorkload = "version = 1\n[[steps]]\ndo = \"kernel\"\n";

/// Each command that needs no GPU, without its -o, and a name that it takes.
const std::vector<std::pair<Words, std::string>> writers{
    {{"run", "sandbox", "--backend", "model"}, "run.sscope"},
    {{"source", "sandbox"}, "out.cu"},
    {{"export", "sandbox"}, "out.sscope"},
    {{"export", "sandbox"}, "out.json"},
    {{"export", "sandbox"}, "out.csv"},
    {{"export", "sandbox"}, "out.html"},
    {{"export", "sandbox"}, "out.png"},
    {{"export", "sandbox"}, "out.svg"},
    {{"export", "sandbox"}, "out.pdf"},
    {{"sweep", "sandbox", "--backend", "model", "--over", "streams=1"}, "sweep.csv"},
    {{"sweep", "sandbox", "--backend", "model", "--over", "streams=1"}, "sweep.png"}};

class OutputRule : public CommandTest {
protected:
    CommandResult writing(Words words, const std::string& output) const
    {
        words.insert(words.end(), {"-o", output});
        return streamscope(std::move(words));
    }

    void expectKept(const Words& words, const std::string& output, const std::string& cause) const
    {
        const std::string before = content(output);
        EXPECT_THAT(writing(words, output), testing::AllOf(refusal(output + ": "), refusal(cause)));
        EXPECT_TRUE(content(output) == before) << words.front() << ' ' << output;
    }
};

TEST_F(OutputRule, AnInputIsNeverReplacedUnderAnyName)
{
    folder.write("w.csv", kernelWorkload + "[[variants]]\nname = \"one\"\n");
    fs::create_symlink("w.csv", folder / "soft.csv");
    fs::create_hard_link(folder / "w.csv", folder / "hard.csv");
    for (const char* name : {"w.csv", "./w.csv", "soft.csv", "hard.csv"}) {
        expectKept({"source", "w.csv"}, name, "input");
        expectKept({"run", "w.csv:one"}, name, "input");
        expectKept({"sweep", "w.csv", "--over", "streams=1"}, name, "input");
    }
    fs::copy_file(sourcePath("tests/fixtures/profile-1.toml"), folder / "gpu.toml");
    expectKept({"run", "sandbox", "--profile", "gpu.toml"}, "gpu.toml", "input");
    ASSERT_EQ(writing({"export", "sandbox"}, "own.json").status, 0);
    expectKept({"export", "sandbox", "own.json"}, "./own.json", "input");
}

TEST_F(OutputRule, AWildcardAfterTheOptionCostsNoRank)
{
    for (const char* rank : {"rank0", "rank1"}) {
        fs::copy_file(sourcePath("tests/fixtures/pytorch.json"), folder / (rank + std::string{".json"}));
        ASSERT_EQ(writing({"export", "sandbox"}, rank + std::string{".sscope"}).status, 0);
    }
    expectKept({"export", "rank1.json"}, "rank0.json", "another profiler's trace");
    expectKept({"export", "rank1.sscope"}, "rank0.sscope", "first of the series");
    for (int time = 0; time < 2; ++time)
        EXPECT_EQ(writing({"export", "rank1.sscope"}, "rank.sscope").status, 0);
}

TEST_F(OutputRule, AUsersOwnFileIsKeptWhateverItsName)
{
    auto commands = writers;
    commands.insert(commands.end(), {{{"what-blocks"}, "out.md"}, {{"calibrate"}, "out.toml"}});
    for (const auto& [words, name] : commands) {
        folder.write(name, "Mine, about Streamscope\n");
        expectKept(words, name, "that Streamscope wrote");
    }
    folder.write("packed.json", gzipped(readFile(sourcePath("tests/fixtures/pytorch.json"), mebibyte)));
    expectKept({"export", "sandbox"}, "packed.json", "remove it first");
}

TEST_F(OutputRule, CalibrateLooksAtAllThatItWouldKeepBeforeItRuns)
{
    fs::create_directory(folder / "runs");
    folder.write("runs/calibration-waves.3.sscope", "mine");
    EXPECT_THAT(writing({"calibrate", "--keep", "runs"}, "gpu.toml"), refusal("calibration-waves.3.sscope"));
}

TEST_F(OutputRule, AScriptWritesOverAnEmptyFileAndThenOverItsOwnOutput)
{
    for (const auto& [words, name] : writers) {
        folder.write(name, "");
        for (int time = 0; time < 2; ++time)
            EXPECT_EQ(writing(words, name).status, 0) << name << content(".errors");
        EXPECT_NE(content(name), "");
    }
    expectKept({"source", "sandbox"}, "run.sscope", "it is a recording, and not a CUDA program");
    expectKept({"run", "sandbox"}, "out.json", "it is a JSON trace, and not a recording");
}

TEST_F(OutputRule, ADeviceOrAPipeIsWritten)
{
    EXPECT_EQ(writing({"run", "sandbox", "--backend", "model"}, "/dev/null").status, 0);
    EXPECT_EQ(streamscope({"source", "sandbox", "-o", "pipe"}, "mkfifo pipe; cat pipe >/dev/null &").status,
              0);
}

TEST_F(OutputRule, ARecordingGivesWayOnlyToGpuWork)
{
    const std::string pytorch = sourcePath("tests/fixtures/pytorch.json");
    folder.write("idle.toml", "version = 1\n[[steps]]\ndo = \"sleep\"\n");
    const Words idle{"run", "idle.toml", "--backend", "model"};
    for (int time = 0; time < 2; ++time)
        EXPECT_EQ(writing(idle, "t.sscope").status, 0);
    ASSERT_EQ(writing({"export", pytorch}, "t.sscope").status, 0);
    expectKept(idle, "t.sscope", "holds no GPU work");
    ASSERT_EQ(writing(idle, "idle.sscope").status, 0);
    expectKept({"export", "idle.sscope"}, "t.sscope", "holds no GPU work");
}

} // namespace
} // namespace streamscope::test
