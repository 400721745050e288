#include "engine/explain/stalls.h"

#include "explain/report.h"
#include "trace/stacks.h"

// Findings in a recording that has Python stacks and samples.
namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::Field;

const SourceFrame loop{"/p/train.py", 90, "<module>"};

class LinesTest : public ScriptTest {
protected:
    SpanDetail at(int line, HostActivity activity = HostActivity::Unknown, std::string native = {})
    {
        const SourceStack stack{{{"/p/train.py", line, "step"}, loop}, activity, std::move(native)};
        return {.site = builder.catalog().intern(stack.frames.front().text()),
                .arguments = builder.catalog().intern(stack.text())};
    }

    void sampledPause(std::int64_t length, SpanDetail where)
    {
        where.kind = SpanKind::Overhead;
        const LaneId lane = builder.catalog().thread(process, sampleLaneNumber(1));
        add(lane, micros(now, now + length), "step", where);
        pause(length);
    }

    void launch(const SpanDetail& where, std::int64_t length, std::string_view kernel = "work")
    {
        const Correlation correlation = nextCorrelation();
        const Interval time = takeTurn(1, length, now + 7);
        callUntil(now + 4, "cuLaunchKernel", where, correlation);
        add(stream(1), time, kernel, smallKernel, correlation);
    }
};

auto isAtLine(int line)
{
    return Field(&Finding::stack, ElementsAre(SourceFrame{"/p/train.py", line, "step"}, loop));
}

TEST_F(LinesTest, AWaitHasTheUsersFramesAndItsAdviceFromTheFunctionUnderThem)
{
    for (int step = 0; step < 10; ++step) {
        launch(at(34), 4000, "void at::native::work()");
        callUntil(ends[1] + 3, "cudaStreamSynchronize",
                  at(35, HostActivity::Unknown, "at::native::nonzero_cuda_out_impl(), libtorch_cuda.so"));
        pause(2000);
    }
    run(1, 10);
    const TracePtr trace = finish();
    const Explanation explanation = explain(trace);
    ASSERT_THAT(explanation.findings, ElementsAre(isAtLine(35)));
    EXPECT_EQ(explanation.findings[0].site, "step(), /p/train.py:35");
    EXPECT_THAT(explanation.findings[0].advice, HasSubstr("x[mask]"));
    EXPECT_THAT(explanationJson(*trace, explanation),
                testing::ContainsRegex(R"("stack": \[[^]]*"line": 35,[^]]*"<module>")"));
}

TEST_F(LinesTest, WaitsInALibraryNameItsLinesTheCostliestFirst)
{
    const SourceFrame check{"/env/site-packages/trainer/loop.py", 12, "check"};
    const SourceFrame log{"/env/site-packages/trainer/log.py", 7, "log"};
    for (int step = 0; step < 10; ++step) {
        for (const SourceFrame& line : {log, check}) {
            launch(at(35), line == check ? 4000 : 1000);
            SpanDetail wait = at(35);
            SourceStack stack = stackOf(builder.catalog(), wait);
            stack.library = line;
            wait.arguments = builder.catalog().intern(stack.text());
            callUntil(ends[1] + 3, "cudaStreamSynchronize", wait);
            pause(500);
        }
    }
    run(1, 10);
    const TracePtr trace = finish();
    const Explanation explanation = explain(trace);
    ASSERT_THAT(explanation.findings, ElementsAre(isAtLine(35)));
    EXPECT_THAT(explanation.findings[0].libraryLines, ElementsAre(check, log));
    EXPECT_THAT(explanation.findings[0].advice,
                HasSubstr("check(), trainer/loop.py:12; log(), trainer/log.py:7."));
    EXPECT_THAT(explanationJson(*trace, explanation),
                testing::ContainsRegex(R"("library_lines": \[[^]]*"line": 12,)"));
}

class TwoWaits : public LinesTest {
protected:
    /// Either wait alone keeps the host's 2 ms from running beside the long kernel.
    Explanation withTheSecondAt(int line)
    {
        for (int step = 0; step < 10; ++step) {
            launch(at(34), 4000);
            const Correlation copy = nextCorrelation();
            const Interval time = takeTurn(1, 2, now + 7);
            callUntil(ends[1] + 3, "cudaMemcpyAsync", at(35), copy);
            add(stream(1), time, "read", copyOf(CopyDirection::DeviceToHost, Bytes{8}, MemoryKind::Pageable),
                copy);
            launch(at(35), 20);
            callUntil(ends[1] + 3, "cudaStreamSynchronize", at(line));
            pause(2000);
        }
        run(1, 10);
        return explain(finish());
    }
};

TEST_F(TwoWaits, ThatHideEachOtherUnderOneLineAreOneFinding)
{
    const Explanation explanation = withTheSecondAt(35);
    ASSERT_THAT(explanation.findings, ElementsAre(isAtLine(35)));
    EXPECT_EQ(explanation.findings[0].fixes.causes(), (CauseSet{Cause::HostSync, Cause::PageableCopy}));
    EXPECT_TRUE(explanation.findings[0].needs.empty());
    EXPECT_NEAR(ratio(explanation.findings[0].lost, std::chrono::milliseconds{20}), 1, 0.03);
}

TEST_F(TwoWaits, OnTwoLinesEachNeedTheOther)
{
    const Explanation explanation = withTheSecondAt(36);
    ASSERT_THAT(explanation.findings, testing::UnorderedElementsAre(isAtLine(35), isAtLine(36)));
    EXPECT_FALSE(explanation.findings[0].needs.empty());
}

TEST_F(LinesTest, TheWordsAreAboutTheLineThatIsNamed)
{
    for (int step = 0; step < 2000; ++step) {
        launch(at(34), step == 50 ? 1200 : 1000);
        callUntil(ends[1] + 3, step == 50 ? "cudaDeviceSynchronize" : "cudaStreamSynchronize",
                  at(step == 50 ? 60 : 35));
        pause(500);
    }
    run(1, 10);
    const Finding finding = explain(finish()).findings.at(0);
    EXPECT_THAT(finding, isAtLine(35));
    EXPECT_THAT(finding.title, HasSubstr("cudaStreamSynchronize"));
}

class ActivityTest : public LinesTest,
                     public testing::WithParamInterface<std::pair<HostActivity, const char*>> {};

TEST_P(ActivityTest, APauseIsWhereMostOfItsSamplesAreAndGetsTheirAdvice)
{
    for (int step = 0; step < 10; ++step) {
        sampledPause(1000, at(20));
        sampledPause(4000, at(21, GetParam().first));
        launch(at(22), 1000);
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation.findings, ElementsAre(isAtLine(21)));
    EXPECT_EQ(explanation.findings[0].cause, Cause::HostBusy);
    EXPECT_THAT(explanation.findings[0].title, HasSubstr(GetParam().second));
}

INSTANTIATE_TEST_SUITE_P(Each, ActivityTest,
                         testing::Values(std::pair{HostActivity::Unknown, "its own code"},
                                         std::pair{HostActivity::Printing, "prints"},
                                         std::pair{HostActivity::LoadingData, "DataLoader"},
                                         std::pair{HostActivity::Compiling, "compiles"},
                                         std::pair{HostActivity::CollectingGarbage, "garbage collector"}),
                         [](const auto& each) { return std::to_string(each.index); });

TEST_F(LinesTest, TheCollectorsCureLeavesTheWorkOfTheLineThatSetsItOff)
{
    for (int step = 0; step < 12; ++step) {
        step % 4 == 1 ? sampledPause(30'000, at(21, HostActivity::CollectingGarbage))
                      : sampledPause(3000, at(21));
        launch(at(22), 10);
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation.findings, ElementsAre(isAtLine(21), isAtLine(21)));
    EXPECT_THAT(explanation.findings[0].title, HasSubstr("garbage collector"));
    EXPECT_NEAR(ratio(explanation.findings[0].lost, std::chrono::milliseconds{90}), 1, 0.01);
}

TEST_F(LinesTest, PausesBetweenSamplesGoWithTheirLikeAndCostWhatTheyDoWithoutSamples)
{
    HostScript plain;
    for (int step = 0; step < 40; ++step) {
        step % 4 == 1 ? sampledPause(400, at(21)) : pause(400);
        launch(at(22), 20);
        plain.pause(400);
        plain.run(1, 20);
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation.findings, ElementsAre(isAtLine(21)));
    EXPECT_EQ(explanation.findings[0].lost, explain(plain.finish()).findings.at(0).lost);
}

TEST_F(LinesTest, WithoutSamplesAPauseIsBetweenTwoSites)
{
    for (int step = 0; step < 10; ++step) {
        launch({.site = builder.catalog().intern("first(), solver.cu:10")}, 100);
        launch({.site = builder.catalog().intern("last(), solver.cu:20")}, 100);
        pause(step < 9 ? 4000 : 0);
    }
    EXPECT_THAT(explain(finish()).findings.at(0).advice,
                HasSubstr("after last(), solver.cu:20 and before first(), solver.cu:10."));
}

} // namespace
} // namespace streamscope::test
