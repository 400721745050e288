#include "command_fixture.h"
#include "terminal.h"

namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Try : public CommandTest {
protected:
    void SetUp() override
    {
        if (!exists(program))
            GTEST_SKIP() << "built without the CUDA Toolkit";
    }

    /// `script` has the program as $0.
    std::vector<std::string> wordsOf(std::vector<std::string> options, const std::string& script) const
    {
        options.insert(options.begin(), {"try", "--repeat", "1"});
        options.insert(options.end(), {"--", "sh", "-c", script, program});
        return options;
    }
    CommandResult tried(std::vector<std::string> options, const std::string& script = "$0") const
    {
        return streamscope(wordsOf(std::move(options), script));
    }
    std::string lineOf(std::vector<std::string> options, const std::string& script) const
    {
        return quotedWord((programDirectory() / "streamscope").string()) + ' ' +
               joinCommand(wordsOf(std::move(options), script));
    }

    const std::filesystem::path program = programDirectory() / "looping-program";
};

TEST_F(Try, SaysHowOftenItRunsTheProgramAndWhatTheSafeSwapsDo)
{
    const CommandResult result = tried({"-o", "swaps.html"}, "$0; echo \"<$STREAMSCOPE_SWAPS>\" >>runs");
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_EQ(content("runs"), "<>\n<cache>\n<>\n<cache>\n");
    EXPECT_THAT(result.errors, AllOf(ContainsRegex("^streamscope: sh will be run .* at most 10 times"),
                                     HasSubstr("run 4 of 4: cache, timed")));
    EXPECT_THAT(result.output, AllOf(ContainsRegex("\ncache .*% .* MiB +0 +same\n"),
                                     HasSubstr("streamscope try --swap no-wait --repeat 1 -- sh -c")));
    EXPECT_THAT(content("swaps.html"),
                AllOf(HasSubstr("<svg"), HasSubstr("measured gain"), Not(HasSubstr("echo"))));
}

TEST_F(Try, GivesEveryRunTheSameInputWhetherOrNotItEnds)
{
    // The writer outlasts all the runs, as a job runner's pipe does.
    const std::string feed = "mkfifo in; (seq 30000; exec sleep 60) >in & ";
    const std::string line = lineOf({"--swap", "cache"}, "head -n 30000 | cksum >>sums; $0");
    ChildProcess shell{
        {.words = {"sh", "-c", feed + line + " <in >out 2>&1; kill $!; seq 30000 | cksum >one"},
         .folder = folder.path()}};
    ASSERT_TRUE(shell.waitFor(std::chrono::seconds{50}));
    const std::string one = content("one");
    EXPECT_EQ(content("sums"), one + one + one + one) << content("out");
}

TEST_F(Try, TheCheckReadsEachRunsOutputAndItsFailureIsTheStatus)
{
    const CommandResult result =
        tried({"--swap", "cache", "--swap", "no-wait", "--check", "! grep wrong", "--json"},
              "$0; test \"$STREAMSCOPE_SWAPS\" != no-wait || echo wrong");
    EXPECT_EQ(result.status, 1) << result.errors;
    EXPECT_THAT(
        result.output,
        ContainsRegex(R"("cache".*"result": "timed".*"no-wait".*"result": "failed".*"output": "differs")"));
}

TEST_F(Try, EndsAProgramThatGoesOnAndOn)
{
    const CommandResult result =
        tried({"--swap", "no-wait", "--duration", "700ms", "-o", "swaps.svg"}, "exec $0 100000");
    EXPECT_THAT(result.output, AllOf(ContainsRegex("\nno-wait +[0-9.]+ ms"), HasSubstr("ended early")))
        << result.errors;
    EXPECT_TRUE(contains(content("swaps.svg"), ">no-wait: "));
}

TEST_F(Try, CtrlCEndsTheProgramAndWritesNothing)
{
    const std::string script = "$0; test -z \"$STREAMSCOPE_SWAPS\" || { trap 'echo >ended; exit' TERM; echo "
                               ">began; sleep 60 & wait; }";
    Terminal terminal{lineOf({"--swap", "cache", "-o", "swaps.png"}, script), folder.path()};
    terminal.await("run 2 of 4");
    for (int wait = 0; wait < 1000 && !exists(folder / "began"); ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    terminal.type("\x03");
    EXPECT_NE(terminal.status(), 0);
    EXPECT_THAT(terminal.shown, HasSubstr("Stopped after 1 run"));
    EXPECT_TRUE(exists(folder / "ended"));
    EXPECT_FALSE(exists(folder / "swaps.png"));
}

TEST_F(Try, RefusesWhatItCannotJudge)
{
    EXPECT_THAT(tried({}, "echo no such file >&2; exit 4"),
                refusal("no GPU work that could be recorded, so there is nothing to try. It ended with "
                        "status 4: no such file"));
    EXPECT_THAT(streamscope({"try", "--", "./absent"}), refusal("cannot start ./absent"));
    EXPECT_THAT(streamscope({"try"}), refusal("give a program"));
    folder.write("mine.png", "a photograph");
    for (const auto& [options, message] :
         std::map<std::vector<std::string>, std::string>{{{"--swap", "cahce"}, "did you mean 'cache'"},
                                                         {{"--repeat", "0"}, "--repeat"},
                                                         {{"-o", "out.txt"}, "cannot tell the format"},
                                                         {{"-o", "mine.png"}, "will not replace"}})
        EXPECT_THAT(tried(options, "touch ran"), refusal(message));
    EXPECT_FALSE(exists(folder / "ran"));
}

} // namespace
} // namespace streamscope::test
