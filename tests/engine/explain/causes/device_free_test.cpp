#include "engine/explain/stalls.h"
#include "explain/report.h"

namespace streamscope::test {
namespace {

using DeviceFreeCause = ScriptTest;

void freeEachBufferProgram(HostScript& host, bool stalled)
{
    for (int turn = 0; turn < 6; ++turn) {
        const SpanDetail buffer{.stream = stalled ? LaneId::None : host.stream(1 + turn % 2),
                                .bytes = mebibyte};
        host.callFor(stalled ? 100 : 2, stalled ? "cudaMalloc" : "cudaMallocAsync", buffer);
        host.run(1 + turn % 2, 2000);
        host.callUntil(stalled ? host.lastEnd() + 3 : 0, stalled ? "cudaFree" : "cudaFreeAsync", buffer);
    }
}
const Stall freeEachBuffer{"FreeEachBuffer", Cause::DeviceFree, freeEachBufferProgram};

TEST_F(DeviceFreeCause, AFreeWaitsForTheDeviceAndItsAllocationGoesWithIt)
{
    expectFoundAndCured(freeEachBuffer);
}

TEST_F(DeviceFreeCause, FreesAfterTheLastLaunchHoldNothingUp)
{
    alternate(*this, [](int) {});
    waitForAll("cudaFree");
    callFor(300, "cudaFree");
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(DeviceFreeCause, AFindingNamesTheLineThatMadeTheCall)
{
    const StringId site = builder.catalog().intern("solve(), solver.cu:88");
    const Explanation explanation = withAfterEachKernel([&](int) { waitForAll("cudaFree", {.site = site}); });
    ASSERT_THAT(explanation, findsOnly(Cause::DeviceFree, 6ms));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("cudaFree in solve(), solver.cu:88"));
    EXPECT_THAT(explanationJson(*trace(), explanation), HasSubstr(R"("site": "solve(), solver.cu:88")"));
}

} // namespace
} // namespace streamscope::test
