#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using OneStreamCause = ScriptTest;

constexpr SpanDetail chunkUpload = copyOf(CopyDirection::HostToDevice, mebibyte * 32);
constexpr SpanDetail download = copyOf(CopyDirection::DeviceToHost, mebibyte * 32);

void uploadsInTurnProgram(HostScript& host, bool stalled)
{
    for (int chunk = 0; chunk < 8; ++chunk) {
        host.issue("cudaMemcpyAsync", stalled ? 1 : 2, 700, "", chunkUpload);
        host.run(1, 1000, "work", stalled ? 0 : host.chain(2, 1));
    }
}
const Stall uploadsInTurn{"UploadsInTurn", Cause::OneStream, uploadsInTurnProgram};

TEST_F(OneStreamCause, ASecondStreamHidesAllButTheFirstUpload)
{
    expectFoundAndCured(uploadsInTurn);
}

TEST_F(OneStreamCause, ItHidesAllButTheLastDownload)
{
    for (int chunk = 0; chunk < 8; ++chunk) {
        run(1, 1000);
        issue("cudaMemcpyAsync", 1, 700, "", download);
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::OneStream, 7 * 700us));
}

TEST_F(OneStreamCause, KernelsHideNoMoreOfACopyThanTheyLast)
{
    for (int chunk = 0; chunk < 8; ++chunk) {
        issue("cudaMemcpyAsync", 1, 3000, "", chunkUpload);
        run(1, 1000);
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::OneStream, 7 * 1ms));
}

TEST_F(OneStreamCause, OneChunkHasNothingToOverlapWith)
{
    issue("cudaMemcpyAsync", 1, 3000, "", chunkUpload);
    run(1, 3000);
    issue("cudaMemcpyAsync", 1, 3000, "", download);
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(OneStreamCause, AWaitForEachChunkMustGoToo)
{
    for (int chunk = 0; chunk < 8; ++chunk) {
        issue("cudaMemcpyAsync", 1, 1000, "", chunkUpload);
        run(1, 1000);
        synchronize(1);
    }
    const Explanation explanation = explain(finish());
    ASSERT_EQ(explanation.findings.size(), 2U);
    ASSERT_NE(explanation.find(Cause::OneStream), nullptr);
    EXPECT_EQ(explanation.find(Cause::OneStream)->needs, CauseSet{Cause::HostSync});
    EXPECT_THAT(explanation.find(Cause::OneStream)->predictedWallWithNeeds, isAbout(9ms));
}

} // namespace
} // namespace streamscope::test
