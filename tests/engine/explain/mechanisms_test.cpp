#include "base/quantities.h"
#include "engine/explain/stalls.h"
#include "trace/slicing.h"
#include "trace/statistics.h"

// What belongs to no one cause. Each of those has its file in causes/.
namespace streamscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

using Mechanisms = ScriptTest;

TEST(Stalls, EveryCauseHasOne)
{
    CauseSet shown{Cause::SlowRank}; // It takes a job: see ranks_test.cpp.
    for (const Stall* stall : Stall::all())
        shown.insert(stall->cause);
    EXPECT_EQ(shown.list().size(), causeCount);
}

TEST_F(Mechanisms, AHealthyTraceHasNoFindings)
{
    EXPECT_THAT(withAfterEachKernel([](int) {}), findsNothing());
}

TEST_F(Mechanisms, WorkThatWasIssuedBeforeTheWallTimeKeepsItsCalls)
{
    run(1, 10'000);
    const std::int64_t stepBegins = now;
    for (int turn = 0; turn < 5; ++turn)
        run(1, 2000);
    const Interval step = micros(stepBegins, now);
    const Explanation explanation = explain(launchedIn(*finish(), step));
    EXPECT_THAT(explanation, findsNothing());
    EXPECT_NEAR(ratio(explanation.replayWall, 10ms), 1, 0.01);
    EXPECT_EQ(explanation.idle, 0ns);
}

/// A file that lacks its launches, as one does whose profiler began late.
TEST_F(Mechanisms, IdleTimeWithoutACauseIsTheHeadline)
{
    for (std::int64_t turn = 0; turn < 5; ++turn)
        add(stream(1), micros(turn * 10'000, turn * 10'000 + 1000), "work", smallKernel);
    const Explanation explanation = explain(trace());
    EXPECT_THAT(explanation.findings, IsEmpty());
    EXPECT_EQ(explanation.idle, 36ms);
    EXPECT_NEAR(ratio(explanation.unexplained, 36ms), 1, 0.01);
    EXPECT_THAT(explanation.headline(),
                testing::StartsWith("Unexplained: the GPU was idle and no finding says why (88%, 36.0 ms)"));
    EXPECT_EQ(explanation.unexplainedHint, "");
}

TEST_F(Mechanisms, IdleTimeWithACauseIsNotUnexplained)
{
    const Explanation explanation = withAfterEachKernel([&](int) { pause(5000); });
    EXPECT_GT(explanation.idle, 10ms);
    EXPECT_LT(explanation.unexplained, 100us);
    EXPECT_EQ(explanation.headline(), "");
}

TEST(Blocked, IsTheSameInAFindingAndInTheStatistics)
{
    std::size_t blocking = 0;
    for (const Stall* stall : Stall::all()) {
        const TracePtr trace = stall->stalled();
        const std::string summary = explain(trace).findings.at(0).summary;
        if (contains(summary, "blocked the host")) {
            ++blocking;
            EXPECT_THAT(summary, HasSubstr("for " + formatDuration(statisticsOf(*trace).hostBlocked)))
                << stall->name;
        }
    }
    EXPECT_GE(blocking, 5U);
}

TEST_F(Mechanisms, AnEmptyTraceSaysThatItHasNoWork)
{
    const Explanation explanation = explain(trace());
    EXPECT_THAT(explanation.findings, IsEmpty());
    EXPECT_THAT(explanation.notes, Contains(HasSubstr("no GPU work")));
}

TEST_F(Mechanisms, NcclKernelsAreSetAgainstTheComputeThatHidesThem)
{
    run(1, 4000, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    run(2, 1000);
    EXPECT_THAT(explain(finish()).notes,
                Contains(testing::AllOf(HasSubstr("Compute hid 25%"), HasSubstr("other ranks"))));
}

TEST_F(Mechanisms, TwoCausesThatHideEachOtherAreBothFoundAndReplayedTogether)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        callUntil(0, "cudaEventRecord", {.stream = stream(number), .event = EventId{1}});
        synchronize(number);
        callUntil(0, "cudaStreamWaitEvent", {.stream = stream(3 - number), .event = EventId{1}});
    });
    ASSERT_THAT(explanation,
                findsOnly({{Cause::HostSync, 3ms, Gain::Joint}, {Cause::EventWait, 3ms, Gain::Joint}}));
    EXPECT_EQ(explanation.findings[0].needs, CauseSet{Cause::EventWait});
    EXPECT_THAT(explanation.predictedWallWithAll, isAbout(6ms));
}

TEST_F(Mechanisms, ALateKernelPointsToTheCallThatHeldItAndTheWorkBehindThat)
{
    const SpanId slow = run(1, 50'000, "slow");
    run(2, 4000, "fast");
    const SpanId free = waitForAll("cudaFree");
    const SpanId late = run(2, 4000, "fast");
    const Analysis analysis{finish()};
    const Lateness answer = analysis.whyLate(late);
    EXPECT_EQ(answer.sentence, "Issued 46.0 ms late: the host was in cudaFree, waiting for slow (stream 1).");
    EXPECT_EQ(answer.heldBy, free);
    EXPECT_EQ(answer.behind, slow);
    EXPECT_THAT(
        std::vector(analysis.criticalPath().begin(), analysis.criticalPath().end()),
        ElementsAre(analysis.trace()->callOf(slow), slow, free, analysis.trace()->callOf(late), late));
}

TEST_F(Mechanisms, AStopRequestEndsTheAnalysis)
{
    run(1, 100);
    std::stop_source source;
    source.request_stop();
    EXPECT_THROW(explain(finish(), nullptr, source.get_token()), Cancelled);
}

} // namespace
} // namespace streamscope::test
