#include "support/errors.h"
#include "support/files.h"
#include "support/prediction.h"
#include "support/random_workload.h"
#include "trace/statistics.h"
#include "trace/trace_builder.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <set>

namespace streamscope::test {
namespace {

const DeviceProfile& profile()
{
    static const DeviceProfile loaded = loadProfile();
    return loaded;
}

TracePtr predicted(std::string_view lesson, const std::vector<std::string>& settings = {})
{
    return predict(withSettings(resolveWorkload(lesson), settings), profile());
}

TEST(Prediction, SaysThatItIsOneAndForWhichGpu)
{
    const TracePtr trace = predicted("sandbox");
    EXPECT_EQ(trace->info().source, Source::Model);
    EXPECT_EQ(trace->info().timing, Timing::Predicted);
    EXPECT_THAT(trace->info().devices, testing::ElementsAre(profile().device));
    EXPECT_EQ(trace->outcome().ending, Ending::Complete);
}

/// Each setting, on a lesson that it bears on, and the least share by which it must change the wall time.
TEST(Prediction, EveryKnobMakesItsDifference)
{
    struct Case {
        std::string_view lesson;
        std::string setting;
        double change;
    };
    const std::vector<Case> cases{
        {"host-sync:device", "streams=8", 0.9},
        {"sandbox", "iterations=16", 0.9},
        {"sandbox", "buffer_size=8MiB", 0.9},
        {"sandbox", "allocation=malloc-free", 3},
        {"sandbox", "stream_kind=default", 2.5},
        {"sandbox", "synchronize=event", 2.5},
        {"sandbox", "launch_blocking=true", 2.5},
        {"pageable-copy:pinned", "host_memory=pageable", 3},
        {"thrust-streams:small-grids-par", "thrust_policy=par_nosync", -0.45},
        {"host-busy:one-thread", "host_threads=4", -0.6},
        {"hardware-queue", "max_connections=32", -0.6},
        {"hardware-queue", "issue_order=round-robin", -0.6},
        {"lazy-loading", "module_loading=eager", -0.45},
        {"launch-bound", "launch=graph", -0.3},
        {"priorities", "priority=normal,high", -0.15},
        {"callback-thread", "callback_work=handed-off", -0.2},
    };
    std::set<std::string_view> untried;
    for (const Knob& knob : allKnobs())
        untried.insert(knob.key);
    for (const Case& one : cases) {
        const double change = ratio(predicted(one.lesson, {one.setting})->wall().length(),
                                    predicted(one.lesson)->wall().length()) -
                              1;
        EXPECT_GE(change / one.change, 1) << one.setting << " gave " << change;
        untried.erase(split(one.setting, '=').front());
    }
    EXPECT_THAT(untried, testing::UnorderedElementsAre("gpu", "thrust_scratch"));
}

TEST(Prediction, ThrustsScratchComesFromWhereTheKnobsSay)
{
    const auto allocator = [](const std::vector<std::string>& settings) {
        const TracePtr trace =
            predict(withSettings({.steps = {{StepKind::ThrustSort}}}, settings), profile());
        const auto strings = trace->catalog().strings();
        const auto found = std::ranges::find_if(
            strings, [](const std::string& name) { return name.starts_with("cudaMalloc"); });
        return found == strings.end() ? "none" : *found;
    };
    EXPECT_EQ(allocator({}), "cudaMalloc");
    EXPECT_EQ(allocator({"thrust_policy=par_nosync"}), "cudaMallocAsync");
    EXPECT_EQ(allocator({"thrust_scratch=async"}), "cudaMallocAsync");
    EXPECT_EQ(allocator({"thrust_scratch=caching"}), "none");
}

TEST(Prediction, PeakMemoryFollowsTheAllocationMode)
{
    EXPECT_EQ(statisticsOf(*predicted("sandbox:preallocated")).peakMemory, mebibyte * 16);
    EXPECT_EQ(statisticsOf(*predicted("sandbox:malloc")).peakMemory, mebibyte * 128);
    EXPECT_EQ(statisticsOf(*predicted("sandbox:malloc-free")).peakMemory, mebibyte * 4);
}

TEST(Prediction, StepsAroundAnAllocateOfTheirOwnHaveAStandingBuffer)
{
    const Workload workload = withSettings({.steps = {{StepKind::Memset}, {StepKind::Allocate}}},
                                           std::vector<std::string>{"streams=1", "allocation=malloc-free"});
    EXPECT_EQ(statisticsOf(*predict(workload, profile())).peakMemory, mebibyte * 8);
}

TEST(Prediction, APlainMemsetFencesBlockingStreams)
{
    const Step kernel{.duration = std::chrono::milliseconds{1}};
    const auto overlap = [&](bool isPlain) {
        const Step memset{.kind = StepKind::Memset, .onDefaultStream = isPlain};
        return statisticsOf(*predict({.steps = {kernel, memset}}, profile())).kernelOverlap;
    };
    EXPECT_DOUBLE_EQ(overlap(true), 1);
    EXPECT_GT(overlap(false), 3.5);
}

TEST(Prediction, AGraphMadeEachTimeShowsTheCallsThatMakeIt)
{
    const auto calls = [](const std::string& launch) {
        const Workload workload{.steps = {{StepKind::CopyToDevice}, {.repeat = 2}}};
        const TracePtr trace = predict(
            withSettings(workload, std::vector<std::string>{launch, "streams=1", "iterations=1"}), profile());
        EXPECT_EQ(statisticsOf(*trace).kernels, 2U);
        std::vector<std::string> names;
        for (const SpanId id : trace->spanIds()) {
            if (trace->kind(id) == SpanKind::Call)
                names.emplace_back(trace->name(id));
        }
        return names;
    };
    EXPECT_THAT(calls("launch=graph-each-time"),
                testing::ElementsAre(
                    "cudaStreamBeginCapture", "captured cudaMemcpyAsync", "captured cudaLaunchKernel",
                    "captured cudaLaunchKernel", "cudaStreamEndCapture", "cudaGraphInstantiateWithFlags",
                    "cudaGraphDestroy", "cudaGraphLaunch", "cudaGraphExecDestroy", "cudaDeviceSynchronize"));
    EXPECT_THAT(calls("launch=graph-kept"), testing::ElementsAre("cudaGraphLaunch", "cudaDeviceSynchronize"));
}

TEST(Prediction, AProfileWithoutAGraphsCostsIsRefusedOnlyWhereTheyCount)
{
    const DeviceProfile first = loadProfile(sourcePath("tests/fixtures/profile-1.toml").string());
    EXPECT_EQ(statisticsOf(*predict(resolveWorkload("repeated-setup:kept"), first)).kernels, 2000U);
    EXPECT_THAT([&] { predict(resolveWorkload("repeated-setup:each-time"), first); },
                refusedWith("capture_begin", "calibrate"));
}

TEST(Prediction, AGraphsNodesCountTowardsAStretch)
{
    TraceBuilder builder;
    Predictor predictor{resolveWorkload("repeated-setup:kept"), profile(), builder};
    EXPECT_LT(predictor.next(50).spans.size(), 300U);
}

TEST(Prediction, RefusesWhatTheGpuWould)
{
    EXPECT_THAT([] { predicted("sandbox", {"streams=64", "buffer_size=8GiB"}); },
                refusedWith("512 GiB of device memory"));
    EXPECT_THAT([] { predicted("sandbox:malloc", {"iterations=100000"}); }, refusedWith("device memory"));
    EXPECT_THAT([] { predict({.steps = {{.sharedMemory = mebibyte}}}, profile()); },
                refusedWith("shared memory"));
    EXPECT_THAT([] { predicted("sandbox", {"iterations=until-stopped"}); }, refusedWith("until stopped"));
}

TEST(Prediction, ALongPassGoesInStretchesThatLoseNoWork)
{
    TraceBuilder builder;
    Predictor predictor{resolveWorkload("sandbox:pool"), profile(), builder};
    int stretches = 0;
    for (Stretch stretch; !stretch.endsPass; ++stretches) {
        const Time start = stretch.end;
        stretch = predictor.next(10);
        EXPECT_GE(stretch.spans.front().time.start, start);
        for (const Span& span : stretch.spans)
            builder.add(span);
    }
    const TracePtr trace = std::move(builder).finish();
    EXPECT_GT(stretches, 5);
    EXPECT_EQ(statisticsOf(*trace).kernels, 32U);
    EXPECT_THAT(caveatsOf(*trace), testing::ElementsAre(testing::HasSubstr("stretches of 10 calls")));
}

TEST(Prediction, AnyWorkloadGivesAWellFormedTrace)
{
    for (std::uint64_t seed = 1; seed <= 200; ++seed) {
        SCOPED_TRACE(seed);
        const TracePtr trace = predict(randomWorkload(seed), profile());
        ASSERT_THAT(caveatsOf(*trace), testing::IsEmpty());
        ASSERT_EQ(trace->extent(), trace->wall());
        for (const SpanId id : trace->spanIds()) {
            if (!isStreamWork(trace->kind(id)))
                continue;
            ASSERT_NE(trace->callOf(id), SpanId::None);
            ASSERT_GE(trace->start(id), trace->start(trace->callOf(id)));
            ASSERT_EQ(trace->rows(trace->laneId(id)).size(), 1U);
        }
    }
}

} // namespace
} // namespace streamscope::test
