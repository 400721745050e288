#include "compare/comparison.h"
#include "explain/analysis.h"
#include "lab/remedy.h"
#include "support/files.h"
#include "support/lesson_traces.h"
#include "trace/slicing.h"
#include "trace/statistics.h"

// Analysis against the lessons' recordings from a real GPU.
namespace streamscope::test {
namespace {

double errorOf(Duration predicted, Duration measured)
{
    return std::abs(ratio(predicted - measured, measured));
}

TEST(Recordings, EveryCauseHasALesson)
{
    CauseSet shown{Cause::SlowRank, Cause::ExposedCommunication}; // The lab has one rank.
    forEachCause([&](const WorkloadFile&, Cause cause) { shown.insert(cause); });
    EXPECT_EQ(shown.list().size(), causeCount);
}

TEST(Recordings, TheFirstFindingIsTheLessonsCauseAndTheCureNoLongerHasIt)
{
    forEachCause([](const WorkloadFile& lesson, Cause cause) {
        const Explanation slow = explain(lessonTraceOf(lesson, lesson.slow));
        ASSERT_FALSE(slow.findings.empty());
        const Finding& first = slow.findings.front();
        EXPECT_EQ(nameOf(first.cause), lesson.cause);
        EXPECT_FALSE(first.evidence.empty() || first.summary.empty() || first.advice.empty());
        EXPECT_EQ(first.fix.empty(), cause == Cause::GpuFull);
        EXPECT_EQ(first.predictedWall.has_value(), cause != Cause::GpuFull);
        if (cause != Cause::GpuFull) {
            EXPECT_EQ(explain(lessonTraceOf(lesson, lesson.cure)).find(cause), nullptr);
        }
    });
}

TEST(Recordings, AnUnchangedReplayIsWithinTwoPercent)
{
    forEachLessonTrace([](const TracePtr& trace) {
        const Explanation explanation = explain(trace);
        EXPECT_LE(errorOf(explanation.replayWall, trace->wall().length()), 0.02);
        EXPECT_THAT(explanation.warnings, testing::IsEmpty());
    });
}

TEST(Recordings, PredictionsMeetTheMeasuredCures)
{
    std::vector<double> errors;
    forEachCause([&](const WorkloadFile& lesson, Cause cause) {
        // Recording slows a graph's launch far more than it does anything else.
        if (cause == Cause::GpuFull || cause == Cause::LaunchBound)
            return;
        const Duration predicted = Analysis{lessonTraceOf(lesson, lesson.slow)}.predictWall({cause});
        errors.push_back(errorOf(predicted, lessonTraceOf(lesson, lesson.cure)->wall().length()));
        EXPECT_LE(errors.back(), 0.20);
    });
    EXPECT_LE(spreadOf(errors).median, 0.05);
}

TEST(Recordings, APreviewIsAPredictedTraceThatNoLongerHasTheCause)
{
    forEachCause([](const WorkloadFile& lesson, Cause cause) {
        if (cause == Cause::GpuFull)
            return;
        const Analysis analysis{lessonTraceOf(lesson, lesson.slow)};
        const TracePtr preview = analysis.predictTrace({cause});
        EXPECT_EQ(preview->info().source, Source::Model);
        EXPECT_EQ(preview->wall().length(), analysis.explanation().findings.front().predictedWall);
        EXPECT_EQ(explain(preview).find(cause), nullptr);
    });
}

TEST(Recordings, APreviewWithoutCudaFreeHasNoneLeft)
{
    const TracePtr preview =
        Analysis{lessonTraceOf(lessonNamed("malloc-free"), "malloc-free")}.predictTrace({Cause::DeviceFree});
    for (const SpanId id : preview->spanIds())
        EXPECT_NE(preview->name(id), "cudaFree");
    EXPECT_EQ(statisticsOf(*preview).hostBlocked, Duration{});
}

TEST(Recordings, EveryFixHasAChangeToTryInTheLab)
{
    forEachCause([](const WorkloadFile& lesson, Cause cause) {
        const auto remedy = remedyFor(lesson.variant(lesson.slow).workload, {cause});
        EXPECT_EQ(remedy.has_value(), cause != Cause::GpuFull);
    });
}

TEST(Recordings, WaitsThatGoTogetherAreTriedTogether)
{
    Workload workload = resolveWorkload("sandbox:malloc-free");
    workload.knobs.synchronize = HostSync::Stream;
    EXPECT_EQ(remedyFor(workload, {Cause::DeviceFree})->description, "synchronize = end, allocation = async");
}

TEST(Recordings, APlainMemsetIsTriedInAStream)
{
    const Workload workload{
        .steps = {{StepKind::Kernel}, {.kind = StepKind::Memset, .onDefaultStream = true}}};
    const auto remedy = remedyFor(workload, {Cause::DefaultStream});
    ASSERT_TRUE(remedy);
    EXPECT_EQ(remedy->description, "cudaMemsetAsync for cudaMemset, stream_kind = non-blocking");
}

TEST(Recordings, ALaunchThatLoadsItsKernelIsOneWait)
{
    const Finding finding = explain(lessonTraceOf(lessonNamed("lazy-loading"), "lazy")).findings.at(0);
    EXPECT_EQ(finding.count, 1U);
    EXPECT_THAT(finding.summary,
                testing::ContainsRegex("once, for 20.. ms. The longest wait was for used before"));
}

TEST(Recordings, ProgramsThatNoLessonHasGetTheirCauseAndTheirCuresTime)
{
    const auto open = [](std::string_view name, std::string_view variant) {
        const TracePtr trace =
            openTrace(sourcePath(fmt::format("tests/fixtures/stalls/{}.{}.sscope", name, variant)));
        return explain(launchedInRange(*trace, "measured"));
    };
    using enum Cause;
    const std::map<std::string_view, CauseSet> programs{{"branching-graph", {HostSync}},
                                                        {"changing-limit", {BlockingCall}},
                                                        {"managed-scratch", {DeviceFree}},
                                                        {"plain-copies", {PageableCopy}},
                                                        {"polling", {HostSync}},
                                                        {"sleeping-poll", {HostSync}},
                                                        {"wait-under-lock", {HostSync}},
                                                        {"pageable-value", {PageableCopy}},
                                                        {"plain-memset", {DefaultStream}},
                                                        {"producer-and-consumer", {HostSync}},
                                                        {"read-back", {HostSync}},
                                                        {"registering", {HostAlloc}},
                                                        {"shared-default-stream", {DefaultStream}},
                                                        {"sleeping-wait", {HostSync}},
                                                        {"stages", {HostSync}},
                                                        {"symbol-copy", {BlockingCall}},
                                                        {"temporary-vector", {HostSync, DefaultStream}},
                                                        {"thrust-sum", {HostSync}}};
    for (const auto& [name, causes] : programs) {
        SCOPED_TRACE(name);
        const Explanation slow = open(name, "slow");
        const Explanation cured = open(name, "cured");
        CauseSet found;
        for (const Finding& finding : slow.findings) {
            found.insert(finding.cause);
            EXPECT_EQ(cured.find(finding.cause), nullptr);
        }
        ASSERT_EQ(found.list(), causes.list());
        EXPECT_LE(errorOf(slow.replayWall, slow.wall), 0.02);
        EXPECT_LE(
            errorOf(slow.predictedWallWithAll.value_or(*slow.findings.front().predictedWall), cured.wall),
            0.10);
    }
}

TEST(Recordings, AllWorkCanSayWhyItStartedWhenItDid)
{
    forEachLessonTrace([](const TracePtr& trace) {
        const Analysis analysis{trace};
        for (const SpanId id : trace->spanIds() | std::views::take(500)) {
            if (!isStreamWork(trace->kind(id)))
                continue;
            const Lateness answer = analysis.whyLate(id);
            ASSERT_THAT(answer.sentence, testing::EndsWith("."));
            ASSERT_NE(answer.heldBy, SpanId::None) << answer.sentence;
            ASSERT_LE(trace->start(answer.heldBy), trace->start(id) + std::chrono::microseconds{10})
                << answer.sentence;
        }
    });
}

/// A CuPy loop on an H100 that asks for the device's properties, after a first cudaMalloc that starts CUDA.
TEST(RealPrograms, ASlowQueryIsNamedAndNotTheCallThatStartedCuda)
{
    const Finding first =
        explain(openTrace(test::sourcePath("tests/fixtures/slow-attributes.sscope"))).findings.at(0);
    EXPECT_EQ(first.cause, Cause::BlockingCall);
    EXPECT_THAT(first.title, testing::StartsWith("cudaDeviceGetAttribute is slow"));
}

} // namespace
} // namespace streamscope::test
