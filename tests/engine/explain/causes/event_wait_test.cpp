#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using EventWaitCause = ScriptTest;

void chainedStreamsProgram(HostScript& host, bool stalled)
{
    for (int turn = 0; turn < 6; ++turn) {
        const int number = 1 + turn % 2;
        host.run(number, 2000, "work", stalled && turn > 0 ? host.chain(3 - number, number) : 0);
    }
}
const Stall chainedStreams{"ChainedStreams", Cause::EventWait, chainedStreamsProgram};

TEST_F(EventWaitCause, WaitsFromEachKernelToTheNextChainTheStreams)
{
    expectFoundAndCured(chainedStreams);
}

TEST_F(EventWaitCause, AnEventThatHandsACopyToItsKernelIsNoFinding)
{
    for (int turn = 0; turn < 4; ++turn) {
        issue("cudaMemcpyAsync", 1, 1000, "copy", copyOf(CopyDirection::HostToDevice, mebibyte * 40));
        run(2, 2000, "work", chain(1, 2));
    }
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(EventWaitCause, NorIsOneThatHandsAKernelsResultToItsCopy)
{
    for (int turn = 0; turn < 4; ++turn) {
        run(1, 2000);
        issue("cudaMemcpyAsync", 2, 1000, "copy", copyOf(CopyDirection::DeviceToHost, mebibyte * 40),
              chain(1, 2));
    }
    EXPECT_THAT(explain(finish()), findsNothing());
}

} // namespace
} // namespace streamscope::test
