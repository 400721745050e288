#include "explain/analysis.h"
#include "explain/report.h"
#include "support/host_script.h"

// Programs that no lesson has.
namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<Cause> causesIn(const Explanation& explanation)
{
    std::vector<Cause> causes;
    causes.reserve(explanation.findings.size());
    for (const Finding& finding : explanation.findings)
        causes.push_back(finding.cause);
    return causes;
}

auto isAbout(Duration expected)
{
    return testing::Optional(
        testing::AllOf(testing::Ge(expected * 97 / 100), testing::Le(expected * 103 / 100)));
}

class Mechanisms : public testing::Test, public HostScript {
protected:
    /// Three rounds of a 2 ms kernel on each of two streams: 6 ms side by side, 12 ms in turn.
    Explanation withAfterEachKernel(const std::function<void(int)>& action)
    {
        for (int turn = 0; turn < 6; ++turn) {
            run(1 + turn % 2, 2000);
            action(1 + turn % 2);
        }
        return explain(finish());
    }
};

TEST_F(Mechanisms, AHealthyTraceHasNoFindings)
{
    const Explanation explanation = withAfterEachKernel([](int) {});
    EXPECT_THAT(explanation.findings, IsEmpty());
    EXPECT_THAT(explanation.warnings, IsEmpty());
}

TEST_F(Mechanisms, AnEmptyTraceSaysThatItHasNoWork)
{
    const Explanation explanation = explain(trace());
    EXPECT_THAT(explanation.findings, IsEmpty());
    EXPECT_THAT(explanation.notes, Contains(HasSubstr("no GPU work")));
}

TEST_F(Mechanisms, ALongSynchronizeThatHoldsNothingUpIsNoLoss)
{
    for (int turn = 0; turn < 5; ++turn) {
        run(1, 10'000);
        synchronize(1);
    }
    EXPECT_THAT(explain(finish()).findings, IsEmpty());
}

TEST_F(Mechanisms, ACallThatNoListNamesIsKnownByItsWaiting)
{
    const Explanation explanation = withAfterEachKernel([&](int) { waitForAll("cudaSomethingNew"); });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::BlockingCall));
    EXPECT_EQ(explanation.findings[0].title, "cudaSomethingNew waits for the GPU");
    EXPECT_EQ(explanation.findings[0].confidence, Confidence::Inferred);
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(6ms));
}

TEST_F(Mechanisms, ALibraryThatLoadsItsOwnKernelsIsLoadingLazily)
{
    const Explanation explanation =
        withAfterEachKernel([&](int) { callUntil(now + 5000, "cuLibraryLoadData"); });
    EXPECT_THAT(causesIn(explanation), ElementsAre(Cause::LazyLoading));
}

TEST_F(Mechanisms, APollingLoopIsASynchronize)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        while (now < ends[number] + 10)
            callUntil(now + 8, "cudaStreamQuery", {.stream = stream(number)});
    });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync));
    EXPECT_THAT(explanation.findings[0].title, HasSubstr("Polling"));
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(6ms));
}

TEST_F(Mechanisms, ALoopThatSleepsBetweenItsQueriesIsASynchronizeToo)
{
    const Explanation explanation =
        withAfterEachKernel([&](int number) { callUntil(ends[number] + 700, "cudaEventQuery"); });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync));
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(6ms));
}

TEST_F(Mechanisms, ASynchronizeAndItsReadBackAreOneWait)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        synchronize(number);
        issue("cudaMemcpyAsync", number, 2, "copy",
              copyOf(CopyDirection::DeviceToHost, Bytes{4}, MemoryKind::Pageable), 0, true);
    });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync));
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(6ms));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("The cudaMemcpyAsync beside it"));
    EXPECT_THAT(explanation.findings[0].ordering, HasSubstr("synchronize before the host reads"));
}

TEST_F(Mechanisms, ThrustsScratchSpaceIsBlamedOnItsPolicy)
{
    for (int turn = 0; turn < 6; ++turn) {
        callUntil(now + 60, "cudaMalloc");
        run(1 + turn % 2, 2000, "void cub::detail::radix_sort::DeviceRadixSortOnesweepKernel<int>(int*)");
        waitForAll("cudaFree");
        synchronize(1 + turn % 2);
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("cudaFree"));
    EXPECT_THAT(explanation.findings[0].fix, HasSubstr("thrust::cuda::par_nosync"));
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(6ms));
}

TEST_F(Mechanisms, AFindingNamesTheLineThatMadeTheCall)
{
    const StringId site = builder.catalog().intern("solve(), solver.cu:88");
    const Explanation explanation = withAfterEachKernel([&](int) { waitForAll("cudaFree", {.site = site}); });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::DeviceFree));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("cudaFree in solve(), solver.cu:88"));
    EXPECT_THAT(explanationJson(*trace(), explanation), HasSubstr(R"("site": "solve(), solver.cu:88")"));
}

TEST_F(Mechanisms, APyTorchTraceGetsItsOperatorAndPython)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        range("aten::item", micros(now, ends[number] + 4));
        synchronize(number);
    });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync));
    EXPECT_EQ(explanation.findings[0].title, "aten::item waits for the GPU");
    EXPECT_THAT(explanation.findings[0].fix, HasSubstr(".item()"));
}

TEST_F(Mechanisms, AFrameworksDispatchIsLaunchCostAndThePauseOfAProgramIsItsOwn)
{
    for (int turn = 0; turn < 20; ++turn) {
        run(1, 20);
        now += 300;
    }
    EXPECT_THAT(causesIn(explain(finish())), ElementsAre(Cause::HostBusy));
    builder.catalog().intern("aten::add");
    const Explanation explanation = explain(trace());
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::LaunchBound));
    EXPECT_THAT(explanation.findings[0].fix, HasSubstr("torch.compile"));
}

TEST_F(Mechanisms, NcclKernelsAreSetAgainstTheComputeThatHidesThem)
{
    run(1, 4000, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    run(2, 1000);
    EXPECT_THAT(explain(finish()).notes,
                Contains(testing::AllOf(HasSubstr("Compute hid 25%"), HasSubstr("other ranks"))));
}

TEST_F(Mechanisms, RemovingAWaitPromisesNoOverlapThatTheGpuHasNoRoomFor)
{
    for (int turn = 0; turn < 6; ++turn) {
        issue("cudaLaunchKernel", 1 + turn % 2, 2000, "wide", {.shape = {{2640, 1, 1}, {1024, 1, 1}}});
        synchronize(1 + turn % 2);
    }
    const Analysis analysis{finish()};
    EXPECT_THAT(analysis.explanation().findings, IsEmpty());
    EXPECT_THAT(std::optional{analysis.predictWall({Cause::HostSync})}, isAbout(12ms));
}

TEST_F(Mechanisms, TwoCausesThatHideEachOtherAreBothFoundAndReplayedTogether)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        callUntil(0, "cudaEventRecord", {.stream = stream(number), .event = EventId{1}});
        synchronize(number);
        callUntil(0, "cudaStreamWaitEvent", {.stream = stream(3 - number), .event = EventId{1}});
    });
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync, Cause::EventWait));
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(12ms));
    EXPECT_EQ(explanation.findings[0].needs, CauseSet{Cause::EventWait});
    EXPECT_THAT(explanation.predictedWallWithAll, isAbout(6ms));
}

TEST_F(Mechanisms, AnEventThatHandsACopyToItsKernelIsNoFinding)
{
    for (int turn = 0; turn < 4; ++turn) {
        issue("cudaMemcpyAsync", 1, 1000, "copy", copyOf(CopyDirection::HostToDevice, mebibyte * 40));
        callUntil(0, "cudaEventRecord", {.stream = stream(1), .event = EventId{1}});
        callUntil(0, "cudaStreamWaitEvent", {.stream = stream(2), .event = EventId{1}});
        run(2, 2000, "work", ends[1] + 2);
    }
    EXPECT_THAT(explain(finish()).findings, IsEmpty());
}

TEST_F(Mechanisms, OneEngineThatServesBothDirectionsInOrderIsNamed)
{
    info.devices[0].copyEngines = 1;
    for (int number = 1; number <= 3; ++number) {
        issue("cudaMemcpyAsync", number, 3000, "in", copyOf(CopyDirection::HostToDevice, mebibyte * 40),
              ends[number - 1] + 1);
        run(number, 1000);
        issue("cudaMemcpyAsync", number, 3000, "out", copyOf(CopyDirection::DeviceToHost, mebibyte * 40));
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::CopyEngine));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("opposite directions"));
    EXPECT_THAT(std::optional{explanation.replayWall}, isAbout(21ms));
}

TEST_F(Mechanisms, ACopyIsSlowedByTheBusAndNotByTheSms)
{
    const SpanId in =
        issue("cudaMemcpyAsync", 1, 1300, "in", copyOf(CopyDirection::HostToDevice, mebibyte * 40));
    issue("cudaMemcpyAsync", 2, 1300, "out", copyOf(CopyDirection::DeviceToHost, mebibyte * 40));
    EXPECT_THAT(Analysis{finish()}.whyLate(in).sentence, HasSubstr("With the bus to itself"));
}

TEST_F(Mechanisms, AConsumersPauseIsItsProducersWaitAndNotItsOwnCode)
{
    for (int item = 0; item < 5; ++item) {
        onThread(1);
        run(1 + item % 2, 2000, "produce");
        synchronize(1 + item % 2);
        onThread(2, now + 20);
        run(3, 100, "consume");
    }
    const Analysis analysis{finish()};
    const Explanation& explanation = analysis.explanation();
    ASSERT_THAT(causesIn(explanation), ElementsAre(Cause::HostSync));
    EXPECT_EQ(explanation.findings[0].confidence, Confidence::Inferred);
    EXPECT_THAT(explanation.findings[0].assumptions, Contains(HasSubstr("mutexes or queues")));
    EXPECT_THAT(explanation.findings[0].predictedWall, isAbout(6ms));
    EXPECT_THAT(analysis.whyLate(analysis.criticalPath().back()).sentence,
                HasSubstr("seems to have waited for thread 1"));
}

TEST_F(Mechanisms, AThreadThatPausesWhileNoOtherWaitsIsBusyInItsOwnCode)
{
    run(1, 100);
    onThread(2);
    for (int item = 0; item < 5; ++item) {
        run(2, 100);
        now += item < 4 ? 2000 : 0;
    }
    EXPECT_THAT(causesIn(explain(finish())), ElementsAre(Cause::HostBusy));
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
    EXPECT_THROW(explain(finish(), source.get_token()), Cancelled);
}

} // namespace
} // namespace streamscope::test
