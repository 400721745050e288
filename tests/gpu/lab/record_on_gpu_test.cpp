#include "base/installation.h"
#include "explain/analysis.h"
#include "formats/trace_file.h"
#include "on_gpu.h"

#include "support/files.h"
#include "support/program_output.h"
#include "support/recording_run.h"

namespace streamscope::test {
namespace {

class RecordOnGpu : public OnGpu {
protected:
    TracePtr record(const std::string& name, int count, const RecordOptions& options = {}) const
    {
        const RecordEnd end =
            RecordingRun{{.words = {programDirectory() / "sample-program", name, std::to_string(count)},
                          .options = options,
                          .output = folder / "t"}}
                .end();
        EXPECT_EQ(end.exitStatus, 0);
        EXPECT_THAT(end.remarks, testing::IsEmpty());
        return openTrace(folder / "t");
    }

    ScratchFolder folder;
};

class PyTorchOnGpu : public OnGpu {
protected:
    void SetUp() override
    {
        OnGpu::SetUp();
        if (!IsSkipped() && !hasPyTorch())
            GTEST_SKIP() << "python3 has no PyTorch";
    }
    /// The script checks its own results.
    TracePtr record(const std::string& script, std::vector<Setting> environment = {})
    {
        RecordingRun run{{.words = {"python3", folder.write("script.py", "import torch\n" + script)},
                          .launcher = {.environment = std::move(environment)},
                          .output = folder / "t"}};
        EXPECT_EQ(run.end().exitStatus, 0) << run.errors;
        return openTrace(folder / "t");
    }

    ScratchFolder folder;
};

TEST_F(PyTorchOnGpu, ItsOwnProfilerGetsEveryKernelAtItsRightTime)
{
    const TracePtr trace = record(R"(
x = torch.zeros(16, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph): x += 1
for _ in range(30): graph.replay()
torch.cuda.synchronize()
for _ in range(2):
    with torch.profiler.profile() as profile:
        with torch.profiler.record_function("all"):
            for _ in range(50): x += 1
            graph.replay()
            torch.cuda.synchronize()
    around = next(e for e in profile.events() if e.name == "all" and e.device_type.name == "CPU").time_range
    kernels = [e.time_range for e in profile.events() if "elementwise" in e.name]
    assert len(kernels) == 51 and all(around.start < k.start < k.end < around.end for k in kernels), kernels
assert x[0].item() == 132
)");
    EXPECT_GE(statisticsOf(*trace).kernels, 31U);
    EXPECT_THAT(trace->warnings(), testing::ElementsAre(testing::HasSubstr("profiler of its own")));
}

TEST_F(PyTorchOnGpu, ExpandableSegmentsShowTheirMemory)
{
    const TracePtr trace = record(R"(
for _ in range(2):
    blocks = [torch.ones(256 << 20, dtype=torch.uint8, device="cuda") for _ in range(4)]
    del blocks
    torch.cuda.empty_cache()
)",
                                  {{"PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"}});
    EXPECT_THAT(statisticsOf(*trace).peakMemory,
                testing::AllOf(testing::Ge(gibibyte), testing::Lt(mebibyte * 1100)));
}

TEST_F(PyTorchOnGpu, ACaptureTakesInTheStreamsThatJoinIt)
{
    const TracePtr trace = record(R"(
x, y, side, graph = torch.zeros(8, device="cuda"), torch.zeros(8, device="cuda"), torch.cuda.Stream(), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    x += 1
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side): y += 1
    torch.cuda.current_stream().wait_stream(side)
with torch.cuda.stream(side): y += 1
torch.cuda.synchronize()
)");
    EXPECT_EQ(spansOf(*trace, SpanKind::Call, "captured cuLaunchKernel").size(), 2U);
    EXPECT_EQ(spansOf(*trace, SpanKind::Call, "cuLaunchKernel").size(), statisticsOf(*trace).kernels);
}

TEST_F(RecordOnGpu, KnowsWhatItsKernelsDrawAndNotWhereTheGpuSits)
{
    const DeviceInfo gpu = record("queued-milliseconds", 800)->info().devices.at(0);
    EXPECT_GT(gpu.power.idle, Milliwatts{});
    EXPECT_GE(gpu.power.busy, gpu.power.idle);
    EXPECT_LT(gpu.power.busy, gpu.power.limit) << "one block spins";
    EXPECT_EQ(gpu.busId, "");
}

TEST_F(RecordOnGpu, BlamesTheFreeAndNamesItsLine)
{
    const Explanation explanation = explain(record("free", 1, {.range = "measured"}));
    ASSERT_FALSE(explanation.findings.empty());
    EXPECT_EQ(explanation.findings[0].cause, Cause::DeviceFree);
    EXPECT_THAT(explanation.findings[0].summary,
                testing::ContainsRegex("solve\\(\\), sample_program.cu:[0-9]+"));
}

TEST_F(RecordOnGpu, JoinsEveryKindOfLaunchToItsKernel)
{
    const TracePtr trace = record("launches", 1);
    const std::vector<SpanId> kernels = spansOf(*trace, SpanKind::Kernel);
    EXPECT_EQ(kernels.size(), 5U);
    for (const SpanId kernel : kernels) {
        const SpanId call = trace->callOf(kernel);
        ASSERT_NE(call, SpanId::None);
        EXPECT_EQ(trace->role(call), CallRole::Launch);
        EXPECT_EQ(trace->detail(call).stream, trace->laneId(kernel)) << trace->name(call);
    }
}

TEST_F(RecordOnGpu, LosesNothingToAResetAForkOrALargeGraph)
{
    EXPECT_EQ(statisticsOf(*record("reset", 5)).kernels, 5U);
    EXPECT_EQ(statisticsOf(*record("fork", 5)).kernels, 10U);
    EXPECT_EQ(statisticsOf(*record("graph", 50'000)).kernels, 50'000U);
    EXPECT_EQ(statisticsOf(*record("storm", 50'000, {.light = true})).kernels, 55'000U);
}

TEST_F(RecordOnGpu, TimesCallbacksOnTheDriversThread)
{
    const Statistics statistics = statisticsOf(*record("callbacks", 8, {.callbacks = CallbackTiming::On}));
    EXPECT_EQ(statistics.callbacks, 8U);
    EXPECT_FALSE(statistics.callbackApis.at(0).ranOnIssuingThread);
}

} // namespace
} // namespace streamscope::test
