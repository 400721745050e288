#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using GpuFullCause = ScriptTest;

/// Each of the 132 SMs holds two blocks of 1,024 threads.
void noThreadsLeftProgram(HostScript& host, bool stalled)
{
    const SpanDetail kernel{.shape = {{stalled ? 264U : 132U, 1, 1}, {1024, 1, 1}}};
    host.issue("cudaLaunchKernel", 1, 3000, "first", kernel);
    host.issue("cudaLaunchKernel", 2, 3000, "second", kernel, stalled ? host.ends[1] + 1 : 0);
}
const Stall noThreadsLeft{"NoThreadsLeft", Cause::GpuFull, noThreadsLeftProgram};

TEST_F(GpuFullCause, AKernelWaitsWhileAnotherHasEveryThread)
{
    expectFoundAndCured(noThreadsLeft, Gain::Unpredicted);
}

TEST_F(GpuFullCause, SharedMemoryFillsAGpuThatHasThreadsToSpare)
{
    const SpanDetail kernel{
        .shape = {.grid = {132, 1, 1}, .block = {64, 1, 1}, .sharedMemory = kibibyte * 200}};
    issue("cudaLaunchKernel", 1, 3000, "first", kernel);
    issue("cudaLaunchKernel", 2, 1000, "second", kernel, ends[1] + 1);
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation, findsOnly(Cause::GpuFull, 3ms, Gain::Unpredicted));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("shared memory"));
}

} // namespace
} // namespace streamscope::test
