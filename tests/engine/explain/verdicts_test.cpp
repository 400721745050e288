#include "engine/explain/known_traces.h"
#include "engine/explain/stalls.h"
#include "support/prediction.h"
#include "support/random_trace.h"
#include "support/random_workload.h"

// A finding claims no more than the trace shows, and its figures agree with each other.
namespace streamscope::test {
namespace {

void expectAllInferred(const Explanation& explanation)
{
    for (const Finding& finding : explanation.findings) {
        EXPECT_TRUE(finding.confidence == Confidence::Inferred && !finding.assumptions.empty())
            << nameOf(finding.cause) << " is " << nameOf(finding.confidence) << ", on "
            << finding.assumptions.size() << " assumptions";
    }
}

TEST(Prediction, OfALessonHasNoObservedFinding)
{
    forEachKnownTrace([](const std::string& name, const TracePtr& trace) {
        SCOPED_TRACE(name);
        if (trace->info().source == Source::Model)
            expectAllInferred(explain(trace));
    });
}

TEST(Prediction, OfAFixHasNoObservedFinding)
{
    for (const Stall* stall : Stall::all()) {
        SCOPED_TRACE(stall->name);
        const Explanation explanation = explain(Analysis{stall->stalled()}.predictTrace({}));
        EXPECT_NE(explanation.find(stall->cause), nullptr);
        expectAllInferred(explanation);
    }
}

/// No trace shows whether a kernel reads what an earlier one in another stream wrote.
class AWaitThatMayCarryData : public ScriptTest {
protected:
    void expectInferred(Cause cause, Duration gain)
    {
        const Explanation explanation = explain(finish());
        EXPECT_THAT(explanation, findsOnly(cause, gain));
        expectAllInferred(explanation);
    }
};

TEST_F(AWaitThatMayCarryData, IsInferredAlongAPipelineOfEvents)
{
    run(1, 3000, "decode");
    run(2, 3000, "filter", chain(1, 2));
    run(3, 3000, "encode", chain(2, 3));
    expectInferred(Cause::EventWait, 6ms);
}

TEST_F(AWaitThatMayCarryData, IsInferredWhereStreamsJoin)
{
    run(1, 2000, "left");
    run(2, 3000, "right");
    const std::int64_t left = chain(1, 3);
    run(3, 4000, "merge", std::max(left, chain(2, 3)));
    expectInferred(Cause::EventWait, 3ms);
}

TEST_F(AWaitThatMayCarryData, IsInferredAcrossTheDefaultStreamsFence)
{
    setFlavour(0, StreamFlavour::LegacyDefault);
    setFlavour(1, StreamFlavour::Blocking);
    run(0, 3000, "fill");
    run(1, 3000, "use", ends[0] + 2);
    expectInferred(Cause::DefaultStream, 3ms);
}

TEST_F(AWaitThatMayCarryData, IsInferredWhereTheHostWaitsBetweenTwoStreams)
{
    run(1, 3000, "fill");
    synchronize(1);
    run(2, 3000, "use");
    expectInferred(Cause::HostSync, 3ms);
}

/// A process's first call also starts CUDA, which no fix removes.
class StartingCuda : public ScriptTest {
protected:
    static constexpr std::int64_t startUp = 90'000;

    void copyFirst(std::string_view callName, MemoryKind host)
    {
        issue(callName, 1, 2, "upload", copyOf(CopyDirection::HostToDevice, Bytes{256}, host), startUp, true);
    }

    /// The first call takes 200 ms, and its memory is freed while nothing is left to issue.
    Explanation withSlowAllocation(std::string_view allocate, std::string_view free, Bytes bytes)
    {
        callFor(200'000, allocate, {.bytes = bytes});
        run(1, 50'000);
        waitForAll(free);
        run(1, 50'000);
        builder.end({.window = micros(0, ends[1] + 3)});
        return explain(finish());
    }
};

TEST_F(StartingCuda, IsNotADeviceAllocation)
{
    const Explanation explanation = withSlowAllocation("cudaMalloc", "cudaFree", mebibyte);
    ASSERT_THAT(explanation, findsOnly(Cause::BlockingCall, 200ms));
    EXPECT_EQ(explanation.findings[0].title, "CUDA takes time to start");
}

TEST_F(StartingCuda, IsNotPinningALittle)
{
    EXPECT_THAT(withSlowAllocation("cudaMallocHost", "cudaFreeHost", mebibyte),
                findsOnly(Cause::BlockingCall, 200ms));
}

TEST_F(StartingCuda, IsNotWhatMakesPinningMuchSlow)
{
    EXPECT_THAT(withSlowAllocation("cudaMallocHost", "cudaFreeHost", mebibyte * 1024),
                findsOnly(Cause::HostAlloc, 200ms));
}

TEST_F(StartingCuda, IsNotAPageableCopy)
{
    copyFirst("cudaMemcpy", MemoryKind::Pageable);
    run(1, 40'000);
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(StartingCuda, IsNotAMemset)
{
    issue("cudaMemset", 1, 2, "memset", {.kind = SpanKind::Memset, .bytes = Bytes{256}}, startUp, true);
    run(1, 40'000);
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(StartingCuda, IsNotAFreeOfNothing)
{
    callFor(startUp, "cudaFree");
    run(1, 40'000);
    builder.end({.window = micros(0, ends[1] + 3)});
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(StartingCuda, IsLeftOutOfWhatPinningGains)
{
    copyFirst("cudaMemcpyAsync", MemoryKind::Pageable);
    // Pinned, each would take 1 ms.
    for (int turn = 0; turn < 8; ++turn)
        issue("cudaMemcpyAsync", 1, 5000, "upload",
              copyOf(CopyDirection::HostToDevice, Bytes{46'000'000}, MemoryKind::Pageable), 0, true);
    EXPECT_THAT(explain(finish()), findsOnly(Cause::PageableCopy, 8 * (5ms - 1ms)));
}

void expectCostsAgree(const std::string& name, const TracePtr& trace)
{
    const Explanation explanation = explain(trace);
    const Duration rounding = explanation.wall / 1000;
    for (const Finding& finding : explanation.findings) {
        const Duration rest = explanation.ownWall() - finding.lost;
        bool agrees = rest >= 0ns;
        if (finding.predictedWallWithNeeds) // Its cost is its own gain and a share of the joint one.
            agrees = *finding.predictedWallWithNeeds - rounding <= rest &&
                     rest <= finding.predictedWall.value() + rounding;
        else if (finding.predictedWall)
            agrees = std::chrono::abs(rest - *finding.predictedWall) <= rounding;
        EXPECT_TRUE(agrees) << name << ", " << nameOf(finding.cause) << ": "
                            << testing::PrintToString(explanation);
    }
}

TEST(WallTimeLessCost, IsThePredictionForEveryLessonAndFixture)
{
    forEachKnownTrace(expectCostsAgree);
}

TEST(WallTimeLessCost, IsThePredictionForRandomWorkloads)
{
    const DeviceProfile profile = loadProfile();
    for (unsigned seed = 0; seed < 60; ++seed)
        expectCostsAgree("seed " + std::to_string(seed), predict(randomWorkload(seed), profile));
}

/// These follow no rule of CUDA's, so no replay of them comes out at their wall time.
TEST(WallTimeLessCost, IsThePredictionForRandomRecords)
{
    for (unsigned seed = 0; seed < 60; ++seed)
        expectCostsAgree("seed " + std::to_string(seed), randomTrace(seed, 80, 20ms));
}

} // namespace
} // namespace streamscope::test
