#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using LaunchBlockingCause = ScriptTest;

void blockingLaunchesProgram(HostScript& host, bool stalled)
{
    host.info.environment = {{"CUDA_LAUNCH_BLOCKING", stalled ? "1" : "0"}};
    for (int turn = 0; turn < 6; ++turn)
        host.issue("cudaLaunchKernel", 1 + turn % 2, 2000, "work", smallKernel, 0, stalled);
}
const Stall blockingLaunches{"BlockingLaunches", Cause::LaunchBlocking, blockingLaunchesProgram};

TEST_F(LaunchBlockingCause, TheVariableMakesEachLaunchWaitForItsKernel)
{
    expectFoundAndCured(blockingLaunches);
}

TEST_F(LaunchBlockingCause, WithoutTheVariableInTheTraceItIsInferred)
{
    info.source = Source::Imported;
    for (int turn = 0; turn < 6; ++turn)
        issue("cudaLaunchKernel", 1 + turn % 2, 2000, "work", smallKernel, 0, true);
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation, findsOnly(Cause::LaunchBlocking, 6ms));
    EXPECT_EQ(explanation.findings[0].confidence, Confidence::Inferred);
}

} // namespace
} // namespace streamscope::test
