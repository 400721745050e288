#include "app_support/sample_runs.h"
#include "document/span_totals.h"
#include "formats/trace_file.h"
#include "lab/pass_history.h"
#include "workload/lessons.h"

#include <gtest/gtest.h>

namespace streamscope::test {
namespace {

void expectPeak(const TracePtr& trace, Bytes peak)
{
    const RunPtr run = makeRun(trace, Arrival::Opened);
    EXPECT_EQ(run->statistics().peakMemory, peak);
    EXPECT_EQ(Bytes{run->gpus().at(DeviceId::First).memory.peak()}, peak);
}

// The sandbox has four streams, with a buffer of 4 MiB in each of their eight iterations.
TEST(PeakMemory, OfEachAllocationModeIsWhatItsRecordingHadInUse)
{
    for (const auto& [mode, mebibytes] : std::map<std::string, int>{{"preallocated", 16},
                                                                    {"malloc", 128},
                                                                    {"malloc-free", 4},
                                                                    {"async", 16},
                                                                    {"pool", 16},
                                                                    {"caching", 16}}) {
        SCOPED_TRACE(mode);
        expectPeak(openTrace(lessonTracePath("sandbox", mode)), mebibyte * mebibytes);
    }
}

TEST(PeakMemory, OfPassesInARowIsThatOfOne)
{
    PassHistory history;
    for (int pass = 0; pass < 3; ++pass)
        history.add(openTrace(lessonTracePath("sandbox", "async")));
    expectPeak(history.joined(), mebibyte * 16);
}

TEST(Preparing, EndsWithCancelledWhenAskedToStop)
{
    const TracePtr trace = randomKernels(20'000, 4, 1);
    std::stop_source source;
    const RunPtr run = makeRun(trace, Arrival::Opened, source.get_token());
    source.request_stop();
    EXPECT_THROW(makeRun(trace, Arrival::Opened, source.get_token()), Cancelled);
    EXPECT_THROW(statisticsOf(*trace, source.get_token()), Cancelled);
    EXPECT_THROW(depthOf(std::array{micros(0, 1)}, source.get_token()), Cancelled);
    EXPECT_THROW(totalsOf(*run, std::nullopt, source.get_token()), Cancelled);
}

} // namespace
} // namespace streamscope::test
