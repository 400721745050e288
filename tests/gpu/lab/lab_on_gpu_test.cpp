#include "explain/analysis.h"
#include "on_gpu.h"
#include "protocol/block_map.h"

#include "support/files.h"
#include "support/recording_run.h"

namespace streamscope::test {
namespace {

using testing::HasSubstr;

using LabOnGpu = OnGpu;

TEST_F(LabOnGpu, EveryVariantAndStepRunsUnderEveryTiming)
{
    std::vector<WorkloadFile> files = lessons();
    files.push_back(loadWorkloadFile(sourcePath("tests/fixtures/every-step.toml")));
    for (const Timing timing : {Timing::Cupti, Timing::Events, Timing::Off}) {
        for (const WorkloadFile& file : files) {
            for (const Variant& variant : file.variants) {
                SCOPED_TRACE(variant.workload.origin);
                const auto [trace, end] =
                    lab.run({.workload = variant.workload, .backend = Backend::Gpu, .timing = timing});
                EXPECT_EQ(end.failure, "");
                if (!end.failure.empty())
                    continue;
                const Statistics statistics = statisticsOf(*trace);
                EXPECT_EQ(trace->info().timing, timing);
                EXPECT_GT(statistics.wall, Duration{});
                EXPECT_EQ(statistics.kernels == 0, timing == Timing::Off);
                EXPECT_EQ(statistics.dropped, 0U);
                EXPECT_EQ(statistics.overlapIsUpperBound, timing == Timing::Events);
            }
        }
    }
}

TEST_F(LabOnGpu, EachLessonShowsItsCauseAndItsCureDoesNot)
{
    const auto causesOf = [this](const Variant& variant) {
        std::vector<std::string_view> causes;
        for (const Finding& finding :
             explain(lab.measure({.workload = variant.workload, .backend = Backend::Gpu})).findings)
            causes.push_back(nameOf(finding.cause));
        return causes;
    };
    for (const WorkloadFile& lesson : lessons()) {
        if (!lesson.cause.empty()) {
            const std::vector<std::string_view> causes = causesOf(lesson.variant(lesson.slow));
            EXPECT_EQ(causes.empty() ? "" : causes.front(), lesson.cause) << lesson.id;
        }
        if (!lesson.cure.empty()) {
            EXPECT_THAT(causesOf(lesson.variant(lesson.cure)), testing::Not(testing::Contains(lesson.cause)))
                << lesson.id;
        }
    }
}

TEST_F(LabOnGpu, TheThreeQuestionsHaveTheirAnswers)
{
    const Duration withFree = measure("malloc-free:malloc-free").wall;
    EXPECT_GE(ratio(withFree, measure("malloc-free:malloc-only").wall), 1.5);
    EXPECT_GE(ratio(withFree, measure("malloc-free:async").wall), 1.5);
    EXPECT_LE(measure("thrust-streams:par").kernelOverlap, 1.05);
    EXPECT_LE(measure("thrust-streams:small-grids-par").kernelOverlap, 1.05);
    EXPECT_GE(measure("thrust-streams:small-grids-nosync").kernelOverlap, 1.8);
    const Statistics callbacks = measure("callback-thread");
    ASSERT_EQ(callbacks.callbackApis.size(), 2U);
    for (const CallbackStatistics& api : callbacks.callbackApis) {
        EXPECT_FALSE(api.ranOnIssuingThread);
        EXPECT_EQ(api.threadLocalInitializations, api.threads.size());
    }
}

TEST_F(LabOnGpu, EachMainKnobChangesTheSandbox)
{
    const Statistics usual = measure("sandbox", {"buffer_size=16MiB"});
    EXPECT_EQ(usual.kernels, 32U) << "set-up and checks are left out";
    EXPECT_GT(measure("sandbox", {"buffer_size=16MiB", "streams=8"}).kernelOverlap,
              usual.kernelOverlap * 1.5);
    EXPECT_LT(measure("sandbox", {"buffer_size=1MiB"}).gpuWork * 4, usual.gpuWork);
    EXPECT_LE(measure("sandbox", {"buffer_size=16MiB", "allocation=malloc-free"}).kernelOverlap, 1.05);
    EXPECT_EQ(measure("sandbox", {"streams=128", "host_threads=8", "buffer_size=64KiB"}).streams.size(),
              128U);
}

TEST_F(LabOnGpu, FaultsAreNamedAndTheNextRunWorks)
{
    EXPECT_THAT(lab.run(requestFor("sandbox", {"buffer_size=900GiB"})).end.failure, HasSubstr("Too little"));
    EXPECT_THAT(lab.run(requestFor("sandbox", {"gpu=63"})).end.failure, HasSubstr("no GPU 63"));
    RunRequest request = requestFor("sandbox");
    request.launcher.environment = {{"CUDA_VISIBLE_DEVICES", "-1"}};
    EXPECT_TRUE(lab.run(request).end.gpuUnavailable);
    request.launcher.environment = {{"STREAMSCOPE_CUPTI", "/no/such/cupti"}};
    EXPECT_THAT(lab.measure(request)->warnings(), testing::Contains(HasSubstr("events instead of CUPTI")));
}

TEST_F(LabOnGpu, StopEndsALongKernelWithoutKillingTheWorker)
{
    RunRequest request = requestFor("malloc-free:malloc-free", {"iterations=until-stopped"});
    request.workload.steps.front().duration = std::chrono::seconds{30};
    measure("sandbox");
    const Time soon = monotonicNow() + std::chrono::milliseconds{500};
    const auto [trace, end] = lab.run(request, [&] { return monotonicNow() > soon; });
    EXPECT_EQ(end.failure, "");
    ASSERT_NE(trace, nullptr);
    EXPECT_EQ(trace->outcome().ending, Ending::Stopped);
    EXPECT_EQ(spansOf(*trace, SpanKind::Kernel, "slow").size(), 1U);
    EXPECT_TRUE(trace->outcome().window.has_value()) << "the worker closed the pass itself";
}

TEST_F(LabOnGpu, EveryBlockIsMappedToAnSm)
{
    RunRequest request = requestFor("gpu-full:threads");
    const TracePtr pass = lab.measure(request);
    request.mapsBlocks = true;
    const BlockMap map = blockMapOf(*lab.measure(request));
    std::uint64_t blocks = 0;
    for (const SpanId kernel : spansOf(*pass, SpanKind::Kernel))
        blocks += pass->detail(kernel).shape.grid.count();
    EXPECT_EQ(map.blocks.size(), blocks);
    std::set<std::uint32_t> sms;
    for (const BlockMap::Entry& block : map.blocks)
        sms.insert(block.sm);
    EXPECT_EQ(sms.size(), pass->info().devices.at(0).smCount);
}

} // namespace
} // namespace streamscope::test
