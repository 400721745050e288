#include "analysis/analysis.h"
#include "base/installation.h"
#include "formats/trace_file.h"
#include "on_gpu.h"

#include "support/files.h"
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
