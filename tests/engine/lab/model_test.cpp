#include "compare/comparison.h"
#include "explain/analysis.h"
#include "lab/calibration.h"
#include "lab/remedy.h"
#include "support/errors.h"
#include "support/lesson_traces.h"
#include "support/prediction.h"
#include "support/random_workload.h"
#include "trace/statistics.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

// The model, against the lessons' recordings and against analysis.
namespace streamscope::test {
namespace {

TEST(Model, DoesWhatTheGpuDidInEveryLessonInAboutAsLong)
{
    const DeviceProfile profile = loadProfile();
    std::vector<double> errors;
    forEachLessonTrace([&](const TracePtr& recording) {
        const Statistics measured = statisticsOf(*recording);
        const Statistics predicted = statisticsOf(
            *predict(parseWorkloadFile(recording->info().workload, "").variants[0].workload, profile));
        EXPECT_EQ(
            std::tuple(predicted.kernels, predicted.copies, predicted.callbacks, predicted.streams.size()),
            std::tuple(measured.kernels, measured.copies, measured.callbacks, measured.streams.size()));
        errors.push_back(std::abs(ratio(predicted.wall, measured.wall) - 1));
    });
    EXPECT_LE(spreadOf(errors).median, 0.10);
}

TEST(Model, TeachesEveryLesson)
{
    const DeviceProfile profile = loadProfile();
    forEachCause([&](const WorkloadFile& lesson, Cause cause) {
        const Workload& slow = lesson.variant(lesson.slow).workload;
        const Explanation explanation = explain(predict(slow, profile));
        ASSERT_FALSE(explanation.findings.empty());
        EXPECT_EQ(nameOf(explanation.findings.front().cause), lesson.cause);
        if (cause == Cause::GpuFull)
            return;
        EXPECT_EQ(explain(predict(lesson.variant(lesson.cure).workload, profile)).find(cause), nullptr);
        EXPECT_EQ(explain(predict(remedyFor(slow, {cause})->workload, profile)).find(cause), nullptr);
    });
}

TEST(Model, ItsTracesReplayAsTheyWere)
{
    const DeviceProfile profile = loadProfile();
    int exact = 0;
    for (std::uint64_t seed = 1; seed <= 200; ++seed) {
        const Explanation explanation = explain(predict(randomWorkload(seed), profile));
        exact += std::abs(ratio(explanation.replayWall, explanation.wall) - 1) <= 0.02 ? 1 : 0;
    }
    EXPECT_GE(exact, 190);
}

TEST(Model, ALargeTraceHasTheFindingsOfASmallOne)
{
    const auto causes = [](std::string_view lesson, int iterations) {
        Workload workload = resolveWorkload(lesson);
        workload.knobs.iterations = iterations;
        workload.knobs.synchronize = HostSync::Round;
        workload.knobs.allocation = Allocation::MallocFree;
        CauseSet found;
        for (const Finding& finding : explain(predict(workload, loadProfile())).findings)
            found.insert(finding.cause);
        return found.list();
    };
    EXPECT_THAT(causes("event-wait", 6000),
                testing::AllOf(testing::Contains(Cause::EventWait), testing::Eq(causes("event-wait", 20))));
}

/// What the calibration workloads would do on the machine that a profile describes, passed off as measured.
std::vector<TracePtr> calibrationRuns(const DeviceProfile& profile)
{
    std::vector<TracePtr> runs;
    for (const Workload& workload : calibrationWorkloads()) {
        const TracePtr predicted = predict(workload, profile);
        TraceInfo info = predicted->info();
        info.source = Source::Gpu;
        info.timing = Timing::Cupti;
        TraceBuilder builder;
        builder.setInfo(info);
        copyRecords(*predicted, builder);
        builder.end(predicted->outcome());
        runs.push_back(std::move(builder).finish());
    }
    return runs;
}

TEST(Calibration, FindsTheCostsOfAnotherMachine)
{
    DeviceProfile slower = loadProfile();
    slower.launchQueueDepth = 500;
    slower.duplexPercent = {150, 150};
    for (Curve& curve : slower.costs) {
        for (auto& [amount, time] : curve.points)
            time = time * 3 / 2;
    }
    const DeviceProfile fitted = fitProfile(calibrationRuns(slower));
    EXPECT_EQ(fitted.device, slower.device);
    EXPECT_EQ(fitted.kernelRegisters, slower.kernelRegisters);
    EXPECT_NEAR(fitted.launchQueueDepth, 500, 1);
    EXPECT_THAT(fitted.duplexPercent, testing::Each(testing::AllOf(testing::Ge(145), testing::Le(151))));
    for (std::size_t index = 0; index < slower.costs.size(); ++index) {
        for (const auto& [amount, time] : slower.costs[index].points) {
            EXPECT_LE(std::chrono::abs(fitted.costs[index].at(amount) - time),
                      std::chrono::microseconds{5} + std::chrono::abs(time) / 10)
                << enumNames<Cost>[index] << " at " << amount;
        }
    }
    EXPECT_EQ(parseProfile(toToml(fitted), "fitted.toml"), fitted);
}

TEST(Calibration, RefusesRunsThatMeasuredNothing)
{
    const std::vector predictions{predict(calibrationWorkloads().front(), loadProfile())};
    EXPECT_THAT([&] { fitProfile(predictions); }, refusedWith("runs on a GPU"));
    const std::vector lesson{lessonTraceOf(lessonNamed("sandbox"), "")};
    EXPECT_THAT([&] { fitProfile(lesson); }, refusedWith("lacks a run"));
    EXPECT_THAT([] { fitProfile({}); }, refusedWith("lacks a run"));
}

} // namespace
} // namespace streamscope::test
