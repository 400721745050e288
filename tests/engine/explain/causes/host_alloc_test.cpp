#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using HostAllocCause = ScriptTest;

void pinEachBufferProgram(HostScript& host, bool stalled)
{
    for (int turn = 0; turn < 6; ++turn) {
        if (stalled)
            host.callFor(1500, "cudaMallocHost", {.bytes = mebibyte * 8});
        host.run(1 + turn % 2, 2000);
        if (stalled)
            host.waitForAll("cudaFreeHost");
    }
}
const Stall pinEachBuffer{"PinEachBuffer", Cause::HostAlloc, pinEachBufferProgram};

TEST_F(HostAllocCause, PinningIsSlowAndUnpinningWaitsForTheDevice)
{
    expectFoundAndCured(pinEachBuffer);
}

TEST_F(HostAllocCause, RegisteringCostsOnlyWhatTheKernelsDoNotHide)
{
    for (int turn = 0; turn < 6; ++turn) {
        callFor(3000, "cudaHostRegister", {.bytes = mebibyte * 16});
        run(1, 2000);
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::HostAlloc, 5 * (3ms - 2ms)));
}

} // namespace
} // namespace streamscope::test
