#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using DefaultStreamCause = ScriptTest;

void fencedByDefaultStreamProgram(HostScript& host, bool stalled)
{
    host.setFlavour(0, StreamFlavour::LegacyDefault);
    for (const int number : {1, 2})
        host.setFlavour(number, stalled ? StreamFlavour::Blocking : StreamFlavour::NonBlocking);
    for (int turn = 0; turn < 6; ++turn) {
        host.run(1 + turn % 2, 2000, "work", stalled ? host.ends[0] + 2 : 0);
        host.run(0, 10, "count", stalled ? host.lastEnd() + 2 : 0);
    }
}
const Stall fencedByDefaultStream{"FencedByDefaultStream", Cause::DefaultStream,
                                  fencedByDefaultStreamProgram};

TEST_F(DefaultStreamCause, ASmallKernelInItFencesTheBlockingStreams)
{
    expectFoundAndCured(fencedByDefaultStream);
}

TEST_F(DefaultStreamCause, ThreadsThatShareItTakeTurns)
{
    setFlavour(0, StreamFlavour::LegacyDefault);
    for (int turn = 0; turn < 6; ++turn) {
        onThread(1 + turn % 2, turn * 5L);
        run(0, 2000);
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::DefaultStream, 6ms));
}

TEST_F(DefaultStreamCause, OneThreadThatUsesNoOtherStreamLosesNothing)
{
    setFlavour(0, StreamFlavour::LegacyDefault);
    for (int turn = 0; turn < 6; ++turn)
        run(0, 2000);
    EXPECT_THAT(explain(finish()), findsNothing());
}

} // namespace
} // namespace streamscope::test
