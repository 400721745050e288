#include "explain/analysis.h"
#include "formats/export/chrome_trace.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "support/host_script.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

/// The GPU is busy for half of each of 100 rounds, and for all of it once the pause is gone.
TracePtr halfBusyLoop(std::uint32_t busyWatts, int rounds = 100)
{
    HostScript script;
    script.info.devices.resize(1);
    script.info.devices[0].power = {Milliwatts{700'000}, Milliwatts{130'000}, Milliwatts{busyWatts * 1000}};
    for (int round = 0; round < rounds; ++round) {
        script.run(1, 5000);
        script.synchronize(1);
        script.pause(5000);
    }
    return script.finish();
}

double firstGainIn(const TracePtr& trace)
{
    const Explanation explanation = explain(trace);
    EXPECT_NEAR(ratio(explanation.replayWall, explanation.wall), 1, 0.001);
    return ratio(explanation.findings.at(0).lost, explanation.wall);
}

TEST(PowerLimit, LengthensKernelsThatAFixWouldTakePastIt)
{
    // As measured for bfloat16 products on an H200: 926 W unthrottled, and 14% longer at the limit.
    EXPECT_NEAR(firstGainIn(halfBusyLoop(926)), 1 - 0.5 * 1.14, 0.01);
    EXPECT_THAT(explain(halfBusyLoop(926)).notes, testing::Contains(testing::HasSubstr("14% longer")));
}

TEST(PowerLimit, LeavesKernelsThatStayUnderItOrAreSoonOver)
{
    EXPECT_NEAR(firstGainIn(halfBusyLoop(630)), 0.5, 0.01);
    EXPECT_NEAR(firstGainIn(halfBusyLoop(926, 15)), 0.48, 0.01);
}

TEST(PowerLimit, HoldsForAFewStepsAsForMany)
{
    const TracePtr trace = halfBusyLoop(926, 15);
    const Explanation explanation = explain(trace, findSteps(*trace));
    EXPECT_NEAR(ratio(explanation.findings.at(0).lost, explanation.wall), 1 - 0.5 * 1.14, 0.02);
}

TEST(PowerLimit, IsBoundedAndLeavesTheUnchangedReplayWhateverWasRead)
{
    for (const std::uint32_t watts : {0U, 100U, 1400U, 4'000'000U})
        EXPECT_THAT(firstGainIn(halfBusyLoop(watts)), testing::AllOf(testing::Gt(0.36), testing::Lt(0.51)));
}

TEST(PowerLimit, BringsARealGainWithinThreePoints)
{
    // Without the recorder a step took 65.8 ms, and 39.3 ms once cured. At the recorded clocks that would be
    // 47%.
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/offload.sscope"));
    const Explanation explanation = explain(trace, findSteps(*trace));
    EXPECT_EQ(explanation.findings.at(0).cause, Cause::OneStream);
    EXPECT_NEAR(ratio(explanation.findings[0].lost, explanation.ownWall()), 1 - 39.3 / 65.8, 0.03);
}

TEST(PowerLimit, SurvivesSavingAndExport)
{
    const ScratchFolder folder;
    const TracePtr trace = halfBusyLoop(926);
    saveTrace(*trace, folder / "t.sscope");
    saveChromeTrace(*trace, folder / "t.json");
    for (const char* name : {"t.sscope", "t.json"})
        EXPECT_EQ(openTrace(folder / name)->info().devices.at(0).power, trace->info().devices[0].power);
}

} // namespace
} // namespace streamscope::test
