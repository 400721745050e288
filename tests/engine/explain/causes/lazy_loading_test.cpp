#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using LazyLoadingCause = ScriptTest;

void loadBehindRunningKernelProgram(HostScript& host, bool stalled)
{
    host.run(1, 8000, "loaded");
    host.runHeldUntil(stalled ? host.ends[1] + 300 : 0, OverheadNames::functionLoading, 2, 8000, "fresh");
}
const Stall loadBehindRunningKernel{"LoadBehindRunningKernel", Cause::LazyLoading,
                                    loadBehindRunningKernelProgram};

TEST_F(LazyLoadingCause, AFirstLaunchWaitsForTheKernelsThatAreRunning)
{
    expectFoundAndCured(loadBehindRunningKernel);
    EXPECT_EQ(explain(loadBehindRunningKernel.stalled()).findings.at(0).count, 1U);
}

TEST_F(LazyLoadingCause, ALibraryThatLoadsItsOwnKernelsIsLoadingLazily)
{
    const Explanation explanation =
        withAfterEachKernel([&](int) { callUntil(now + 5000, "cuLibraryLoadData"); });
    EXPECT_THAT(explanation, findsOnly(Cause::LazyLoading, 5 * 5ms + 2ms - 6ms));
}

} // namespace
} // namespace streamscope::test
