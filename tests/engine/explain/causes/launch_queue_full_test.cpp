#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using LaunchQueueFullCause = ScriptTest;

/// Issued in turn, the launches still block, but no stream is left without work.
void streamByStreamProgram(HostScript& host, bool stalled)
{
    constexpr std::size_t depth = 1024;
    constexpr std::size_t kernelsEach = 1600;
    std::map<int, std::vector<std::int64_t>> kernelEnds;
    for (std::size_t turn = 0; turn < 2 * kernelsEach; ++turn) {
        const int number = 1 + static_cast<int>(stalled ? turn / kernelsEach : turn % 2);
        std::vector<std::int64_t>& earlier = kernelEnds[number];
        host.runHeldUntil(earlier.size() < depth ? 0 : earlier[earlier.size() - depth],
                          OverheadNames::commandBufferFull, number, 100);
        earlier.push_back(host.ends[number]);
    }
}
const Stall streamByStream{"StreamByStream", Cause::LaunchQueueFull, streamByStreamProgram};

TEST_F(LaunchQueueFullCause, AFullQueueKeepsTheNextStreamFromStarting)
{
    expectFoundAndCured(streamByStream);
}

TEST_F(LaunchQueueFullCause, AFullQueueInTheOnlyStreamIsNoLoss)
{
    for (std::int64_t turn = 0; turn < 1600; ++turn)
        runHeldUntil(turn < 1024 ? 0 : ends[1] - 1023L * 101, OverheadNames::commandBufferFull, 1, 100);
    EXPECT_THAT(explain(finish()), findsNothing());
}

} // namespace
} // namespace streamscope::test
