#include "explain/analysis.h"
#include "formats/export/chrome_trace.h"
#include "formats/overview_report.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "support/host_script.h"
#include "trace/recorder_costs.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

/// Each of 200 rounds launches a kernel, waits for it, and works for 40 µs.
TracePtr waitingLoop(std::int64_t kernel, std::vector<RecorderCost> costs)
{
    HostScript script;
    script.info.recorderCosts = std::move(costs);
    for (int round = 0; round < 200; ++round) {
        script.run(1, kernel);
        script.synchronize(1);
        script.pause(40);
    }
    return script.finish();
}

double savedInEachRound(const Explanation& explanation)
{
    return ratio(explanation.wall - explanation.ownWall(), 200us);
}

TEST(Unrecorded, IsUnknownUnlessTheMachineWasMeasured)
{
    for (const std::vector<RecorderCost>& costs : {std::vector<RecorderCost>{}, {{"wait-site", 1us}}}) {
        const TracePtr trace = waitingLoop(40, costs);
        const Explanation explanation = explain(trace);
        EXPECT_EQ(explanation.overview.unrecorded, std::nullopt);
        EXPECT_EQ(unrecordedWallOf(trace, nullptr), std::nullopt);
        EXPECT_THAT(stepSentence(*trace, explanation.overview), testing::Not(testing::HasSubstr("without")));
    }
}

TEST(Unrecorded, OnlyWhatHeldWorkUpIsSaved)
{
    // The launch's site is found while its kernel runs, and the wait's after that has ended.
    const TracePtr trace =
        waitingLoop(40, {{"launch", 2us}, {"queueing-site", 500ns}, {"wait-site", 3us}, {"later-kind", 9us}});
    const Explanation explanation = explain(trace);
    EXPECT_NEAR(savedInEachRound(explanation), 5, 0.05);
    EXPECT_EQ(unrecordedWallOf(trace, nullptr), explanation.overview.unrecorded);
    EXPECT_EQ(explanation.wall, trace->wall().length());
    EXPECT_THAT(stepSentence(*trace, explanation.overview), testing::HasSubstr("without the recorder"));
}

TEST(Unrecorded, AGainDoesNotIncludeTheRecordersOwnTime)
{
    const Explanation recorded = explain(waitingLoop(80, {}));
    const Explanation alone = explain(waitingLoop(80, {{"launch", 2us}, {"wait-site", 20us}}));
    // Either way the fix leaves the kernels end to end.
    const Finding* before = recorded.find(Cause::HostSync);
    const Finding* after = alone.find(Cause::HostSync);
    ASSERT_TRUE(before != nullptr && after != nullptr);
    EXPECT_NEAR(ratio(after->predictedWall.value(), before->predictedWall.value()), 1, 0.001);
    EXPECT_NEAR(ratio(before->lost - after->lost, 200us), 22, 0.3);
    EXPECT_EQ(after->lost, alone.ownWall() - after->predictedWall.value());
}

/// What is left of a graph's launch that was recorded as taking `recorded` µs, where its nodes cost 300.
double graphLaunchAlone(std::int64_t recorded)
{
    constexpr int nodes = 100;
    HostScript script;
    script.info.recorderCosts = {{"launch", 1us}, {"graph-launch", 3us}};
    for (int round = 0; round < 20; ++round) {
        const Correlation launch = script.nextCorrelation();
        script.callUntil(script.now + recorded, "cudaGraphLaunch", {}, launch);
        SpanDetail node = smallKernel;
        node.graph = 1;
        for (int count = 0; count < nodes; ++count)
            script.add(script.stream(1), script.takeTurn(1, 2, script.now + 3), "work", node, launch);
        script.synchronize(1);
    }
    const Explanation explanation = explain(script.finish());
    return static_cast<double>(recorded) - ratio(explanation.wall - explanation.ownWall(), 20us);
}

TEST(Unrecorded, WhatIsLeftOfAGraphsLaunchCountsOnlyWhereItIsMoreThanTheCostsError)
{
    EXPECT_NEAR(graphLaunchAlone(250), 5, 1);
    EXPECT_NEAR(graphLaunchAlone(420), 5, 1);
    EXPECT_NEAR(graphLaunchAlone(525), 150, 1);
    EXPECT_NEAR(graphLaunchAlone(900), 600, 1);
}

TEST(Unrecorded, SurvivesSavingAndExport)
{
    const ScratchFolder folder;
    const TracePtr trace = waitingLoop(40, {{"launch", 2us}, {"wait-site", 3us}});
    saveTrace(*trace, folder / "t.sscope");
    saveChromeTrace(*trace, folder / "t.json");
    for (const char* name : {"t.sscope", "t.json"})
        EXPECT_NEAR(savedInEachRound(explain(openTrace(folder / name))), 5, 0.05) << name;
}

TEST(Unrecorded, CostsThatCannotBeRightLeaveSomeOfEverything)
{
    for (const Duration cost : {Duration::max(), Duration::min()}) {
        std::vector<RecorderCost> costs;
        costs.reserve(enumNames<CostKind>.size());
        for (const std::string_view kind : enumNames<CostKind>)
            costs.push_back({std::string{kind}, cost});
        const Explanation explanation = explain(waitingLoop(40, costs));
        EXPECT_LE(explanation.ownWall(), explanation.wall);
        EXPECT_GE(explanation.ownWall(), 200 * (20us + 8us));
    }
}

/// A Python program's recording, and its step on the same H100 with no recorder, as written and cured.
struct TimedAlone {
    const char* name;
    Cause cause;
    int line;
    Duration written;
    Duration cured;
    int innerRounds = 1; ///< Where the step that is found is one of an inner loop.
};

TEST(Unrecorded, RealProgramsGetTheirLineTheirStepAndTheirGain)
{
    for (const TimedAlone& right : {TimedAlone{"garbage", Cause::HostBusy, 50, 67'612us, 19'733us},
                                    TimedAlone{"mask", Cause::HostSync, 88, 5606us, 3214us},
                                    TimedAlone{"plans", Cause::RepeatedSetup, 153, 8827us, 262us},
                                    TimedAlone{"recapture", Cause::RepeatedSetup, 120, 3063us, 383us},
                                    TimedAlone{"tiny", Cause::HostSync, 68, 6620us, 5846us, 30}}) {
        SCOPED_TRACE(right.name);
        const TracePtr trace =
            openTrace(sourcePath(fmt::format("tests/fixtures/loops/{}.sscope", right.name)));
        const Explanation explanation = explain(trace, findSteps(*trace));
        const Finding& first = explanation.findings.at(0);
        EXPECT_EQ(first.cause, right.cause);
        EXPECT_THAT(first.stack, testing::Contains(testing::Field(&SourceFrame::line, right.line)));
        EXPECT_NEAR(ratio(first.lost, explanation.ownWall()), 1 - ratio(right.cured, right.written), 0.04);
        const Duration step = explanation.ownWall() / explanation.overview.stepCount();
        EXPECT_NEAR(ratio(step * right.innerRounds, right.written), 1, 0.08);
    }
}

/// The same uploads, on a host so slow that the GPU is idle before each. Alone, a step took 7.99 ms as
/// written and 6.86 cured.
TEST(Unrecorded, TinyUploadsCostTheirOperatorsTimeThoughTheyWaitForNothing)
{
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/tiny_slow_host.sscope"));
    const Explanation explanation = explain(trace, findSteps(*trace));
    const Finding& first = explanation.findings.at(0);
    EXPECT_EQ(first.cause, Cause::HostSync);
    EXPECT_THAT(first.stack, testing::Contains(testing::Field(&SourceFrame::line, 68)));
    EXPECT_NEAR(ratio(first.lost, explanation.ownWall()), 1 - 6.86 / 7.99, 0.04);
    EXPECT_THAT(first.summary, HasSubstr("operator's own time"));
    EXPECT_THAT(explanation.headline(), HasSubstr("the host was between two calls"));
}

} // namespace
} // namespace streamscope::test
