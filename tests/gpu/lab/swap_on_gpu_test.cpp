#include "../swap/hazard_checks.h"
#include "base/files.h"
#include "formats/trace_file.h"
#include "on_gpu.h"
#include "trace/swap_periods.h"

#include "support/files.h"
#include "support/recording_run.h"

#include <csignal>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

class HazardOnGpu : public OnGpu, public testing::WithParamInterface<const char*> {};

TEST_P(HazardOnGpu, LooksTheSameUnderEachCache)
{
    expectUnchanged({programDirectory() / "swap-hazards", GetParam()});
}
INSTANTIATE_TEST_SUITE_P(Swaps, HazardOnGpu, hazardCases(), hazardTestName);

using SwapsOnGpu = OnGpu;

TEST_F(SwapsOnGpu, ReachTheStaticAndTheSharedRuntime)
{
    expectUnchanged({programDirectory() / "swap-hazards-static"});
    expectUnchanged({programDirectory() / "swap-hazards-shared"});
}

TEST_F(SwapsOnGpu, ARecordingShowsTheProgramsCallsAndNotTheCaches)
{
    const ScratchFolder folder;
    const RecordEnd end = RecordingRun{{.words = {programDirectory() / "swap-hazards", "loop"},
                                        .options = {.swaps = {Swap::Cache}},
                                        .output = folder / "t"}}
                              .end();
    EXPECT_THAT(end.remarks, testing::IsEmpty());
    const TracePtr trace = openTrace(folder / "t");
    EXPECT_THAT(spansOf(*trace, SpanKind::Call, "cuCtxSynchronize"), testing::IsEmpty());
    const std::vector<SpanId> frees = spansOf(*trace, SpanKind::Call, "cuMemFree");
    ASSERT_THAT(frees, testing::SizeIs(10));
    EXPECT_TRUE(trace->isBlocked(frees.back()));
    EXPECT_EQ(statisticsOf(*trace).peakMemory, mebibyte * 4);
    EXPECT_THAT(trace->info().swaps, testing::ElementsAre(SwapUse{"cache", 9}));
}

Bytes residentMemoryOf(const std::string& process)
{
    const std::string pages = outputOf({"cut", "-d", " ", "-f2", "/proc/" + process + "/statm"});
    return kibibyte * 4 * std::stoll(pages);
}

TEST_F(SwapsOnGpu, AThousandTogglesLeaveResultsRightAndMemoryLevel)
{
    const ScratchFolder folder;
    RecordingRun run{{.words = {programDirectory() / "streamscope-sample", "1000000000"},
                      .options = {.light = true, .swapsMayChange = true},
                      .output = folder / "t",
                      .watched = true}};
    const TracePtr started = run.viewWith(1000);
    const std::string process = std::to_string(indexOf(started->info().processes.at(0).id));
    const std::array settings{SwapSet{Swap::Cache},  SwapSet{Swap::NoWait}, SwapSet{},
                              SwapSet{Swap::NoWait}, SwapSet{Swap::Cache},  SwapSet{}};
    Bytes early;
    // A few more, since two that meet in one of the recorder's ticks count as one.
    for (std::size_t toggle = 0; toggle < 1100; ++toggle) {
        run->setSwaps(settings.at(toggle % settings.size()));
        std::this_thread::sleep_for(20ms);
        early = toggle == 200 ? residentMemoryOf(process) : early;
    }
    EXPECT_LT(residentMemoryOf(process), early + mebibyte * 16);
    run->end(SIGTERM);
    EXPECT_EQ(run.end().exitStatus, 128 + SIGTERM)
        << run.output << run.errors; // A wrong result ends it sooner.

    const TracePtr trace = openTrace(folder / "t");
    EXPECT_GT(swapPeriodsOf(*trace).size(), 1000);
    EXPECT_GT(trace->info().swaps.at(0).acted, 1000);
    const auto levels = trace->poolStates();
    ASSERT_GT(levels.size(), 300);
    const auto most = [](auto part) { return std::ranges::max(part, {}, &PoolState::reserved).reserved; };
    EXPECT_LE(most(levels), most(levels.first(levels.size() / 10)) * 2);
    RecordProperty("most_held", std::to_string(most(levels).count()));
}

} // namespace
} // namespace streamscope::test
