#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using PoolReleaseCause = ScriptTest;

/// The pool unmaps its memory inside each synchronize, and maps it again inside the next allocation.
void allocateFromPool(HostScript& host, bool stalled, std::int64_t kernelLength)
{
    const Bytes size = mebibyte * 64;
    const Bytes threshold = stalled ? Bytes{} : gibibyte;
    for (int turn = 0; turn < 6; ++turn) {
        host.callFor(stalled ? 900 : 2, "cudaMallocAsync", {.stream = host.stream(1), .bytes = size});
        host.builder.add(
            PoolState{.time = timeAt(host.now * 1000), .reserved = size, .releaseThreshold = threshold});
        host.run(1, kernelLength);
        host.callFor(2, "cudaFreeAsync", {.stream = host.stream(1), .bytes = size});
        host.callUntil(host.ends[1] + (stalled ? 400 : 3), "cudaStreamSynchronize",
                       {.stream = host.stream(1)});
        if (stalled)
            host.builder.add(PoolState{.time = timeAt(host.now * 1000)});
    }
}

/// The kernels between the synchronizes are too short for those to be a loss themselves.
void releaseAtEachSynchronizeProgram(HostScript& host, bool stalled)
{
    allocateFromPool(host, stalled, 10);
    host.run(1, 12'000);
}
const Stall releaseAtEachSynchronize{"ReleaseAtEachSynchronize", Cause::PoolRelease,
                                     releaseAtEachSynchronizeProgram};

TEST_F(PoolReleaseCause, APoolThatKeepsNothingPaysInEachAllocationAndEachSynchronize)
{
    expectFoundAndCured(releaseAtEachSynchronize);
}

TEST_F(PoolReleaseCause, BesideLongKernelsDroppingTheSynchronizesGainsAsMuch)
{
    allocateFromPool(*this, true, 4000);
    const Expected keep{Cause::PoolRelease, 5 * (900us + 400us)};
    const Expected runAhead{Cause::HostSync, keep.cost};
    EXPECT_THAT(explain(finish()), testing::AnyOf(findsOnly({keep, runAhead}), findsOnly({runAhead, keep})));
}

} // namespace
} // namespace streamscope::test
