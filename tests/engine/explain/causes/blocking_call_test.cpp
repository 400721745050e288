#include "engine/explain/stalls.h"
#include "formats/trace_file.h"
#include "support/files.h"

namespace streamscope::test {
namespace {

using BlockingCallCause = ScriptTest;

void plainDownloadsProgram(HostScript& host, bool stalled)
{
    alternate(host, [&](int number) {
        host.issue(stalled ? "cudaMemcpy" : "cudaMemcpyAsync", number, 5, "download",
                   copyOf(CopyDirection::DeviceToHost, kibibyte), 0, stalled);
    });
}
const Stall plainDownloads{"PlainDownloads", Cause::BlockingCall, plainDownloadsProgram};

TEST_F(BlockingCallCause, APlainCopyFromPinnedMemoryWaitsForItsKernel)
{
    expectFoundAndCured(plainDownloads);
}

TEST_F(BlockingCallCause, ACallThatNoListNamesIsKnownByItsWaiting)
{
    const Explanation explanation = withAfterEachKernel([&](int) { waitForAll("cudaSomethingNew"); });
    ASSERT_THAT(explanation, findsOnly(Cause::BlockingCall, 6ms));
    EXPECT_EQ(explanation.findings[0].title, "cudaSomethingNew waits for the GPU");
    EXPECT_EQ(explanation.findings[0].confidence, Confidence::Inferred);
}

TEST_F(BlockingCallCause, ASlowCallCostsOnlyWhatTheKernelsDoNotHide)
{
    for (int turn = 0; turn < 6; ++turn) {
        callFor(3000, "cudaGetDeviceProperties");
        run(1, 1000);
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::BlockingCall, 5 * (3ms - 1ms)));
}

TEST_F(BlockingCallCause, TheCallThatStartsCudaIsNotToldToMove)
{
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/tiny_slow_host.sscope"));
    const Finding first = explainStartUp(*trace, findSteps(*trace)).findings.at(0);
    EXPECT_EQ(first.title, "CUDA takes time to start");
    EXPECT_THAT(first.summary, HasSubstr("cudaDeviceGetStreamPriorityRange"));
}

} // namespace
} // namespace streamscope::test
