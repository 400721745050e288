#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using RepeatedSetupCause = ScriptTest;

void planEachTimeProgram(HostScript& host, bool stalled)
{
    host.run(1, 1000, "first");
    for (int turn = 0; turn < 6; ++turn) {
        if (stalled) {
            host.pause(2000);
            host.callFor(900, "cuModuleLoadData");
            host.callFor(300, "cudaMalloc", {.bytes = mebibyte});
            host.callFor(100, "cuModuleUnload");
        }
        host.run(1, 1000, "vector_fft");
    }
}
const Stall planEachTime{"PlanEachTime", Cause::RepeatedSetup, planEachTimeProgram};

TEST_F(RepeatedSetupCause, CompilingLoadingAndAllocatingAreOneFinding)
{
    expectFoundAndCured(planEachTime);
    const Explanation explanation = explain(planEachTime.stalled());
    EXPECT_EQ(explanation.findings.at(0).count, 6U);
    EXPECT_THAT(explanation.findings.at(0).title, HasSubstr("FFT plans"));
}

TEST_F(RepeatedSetupCause, AGraphThatIsCapturedForEachLaunch)
{
    run(1, 1000);
    for (int turn = 0; turn < 6; ++turn) {
        callFor(10, "cudaStreamBeginCapture");
        for (int node = 0; node < 100; ++node)
            callFor(9, "cudaLaunchKernel");
        callFor(10, "cudaStreamEndCapture");
        callFor(2000, "cudaGraphInstantiate");
        issue("cudaGraphLaunch", 1, 1000, "node", {.graph = 1});
        callFor(10, "cudaGraphExecDestroy");
    }
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation, findsOnly(Cause::RepeatedSetup, explanation.wall - 7ms));
    EXPECT_THAT(explanation.findings.at(0).title, HasSubstr("graph"));
}

TEST_F(RepeatedSetupCause, LoadingEachKernelOnceIsNotRepeating)
{
    run(1, 100, "first");
    for (const std::string_view kernel : {"a", "b", "c", "d", "e"}) {
        callFor(2000, "cuLibraryLoadData");
        run(1, 100, kernel);
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::LazyLoading, 9500us));
}

TEST_F(RepeatedSetupCause, TheProgramsOwnWorkBeforeACaptureStaysItsOwn)
{
    run(1, 10);
    for (int turn = 0; turn < 6; ++turn) {
        pause(5000);
        callFor(10, "cudaStreamBeginCapture");
        callFor(10, "cudaStreamEndCapture");
        callFor(1000, "cudaGraphInstantiate");
        callFor(10, "cudaGraphDestroy");
        issue("cudaGraphLaunch", 1, 10, "node", {.graph = 1});
    }
    EXPECT_THAT(explain(finish()), findsOnly({{Cause::HostBusy, 30ms}, {Cause::RepeatedSetup, 6200us}}));
}

} // namespace
} // namespace streamscope::test
