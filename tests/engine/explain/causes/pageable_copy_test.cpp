#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using PageableCopyCause = ScriptTest;

/// Pinned, the copies run at the 46 GB/s that a prediction assumes of this GPU.
void pageableUploadsProgram(HostScript& host, bool stalled)
{
    for (int turn = 0; turn < 4; ++turn) {
        const SpanDetail upload = copyOf(CopyDirection::HostToDevice, Bytes{46'000'000},
                                         stalled ? MemoryKind::Pageable : MemoryKind::Pinned);
        host.issue("cudaMemcpyAsync", 1, stalled ? 4000 : 1000, "upload", upload, 0, stalled);
        host.run(2, 500);
    }
}
const Stall pageableUploads{"PageableUploads", Cause::PageableCopy, pageableUploadsProgram};

TEST_F(PageableCopyCause, AnUploadBlocksTheHostAndRunsSlowly)
{
    expectFoundAndCured(pageableUploads);
}

TEST_F(PageableCopyCause, PinnedCopiesInTheTraceSetTheSpeedThatIsPromised)
{
    const Bytes size = mebibyte * 40;
    issue("cudaMemcpyAsync", 1, 2000, "upload", copyOf(CopyDirection::HostToDevice, size));
    for (int turn = 0; turn < 4; ++turn)
        issue("cudaMemcpyAsync", 1, 5000, "upload",
              copyOf(CopyDirection::HostToDevice, size, MemoryKind::Pageable), 0, true);
    EXPECT_THAT(explain(finish()), findsOnly(Cause::PageableCopy, 4 * (5ms - 2ms)));
}

TEST_F(PageableCopyCause, AFewBytesReadBackCostTheOverlapThatTheyPrevent)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        issue("cudaMemcpyAsync", number, 2, "download",
              copyOf(CopyDirection::DeviceToHost, Bytes{4}, MemoryKind::Pageable), 0, true);
    });
    EXPECT_THAT(explanation, findsOnly(Cause::PageableCopy, 6ms));
}

} // namespace
} // namespace streamscope::test
