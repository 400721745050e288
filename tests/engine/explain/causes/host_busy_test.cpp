#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using HostBusyCause = ScriptTest;

void prepareEachInputProgram(HostScript& host, bool stalled)
{
    for (int turn = 0; turn < 6; ++turn) {
        if (stalled)
            host.pause(3000, "prepare");
        host.run(1, 1000);
    }
}
const Stall prepareEachInput{"PrepareEachInput", Cause::HostBusy, prepareEachInputProgram};

TEST_F(HostBusyCause, TheGpuIdlesWhileTheHostPreparesEachInput)
{
    expectFoundAndCured(prepareEachInput);
    EXPECT_THAT(explain(prepareEachInput.stalled()).findings.at(0).summary, HasSubstr("prepare"));
}

TEST_F(HostBusyCause, APauseThatTheKernelsHideIsNoLoss)
{
    for (int turn = 0; turn < 6; ++turn) {
        run(1, 3000);
        pause(2000, "prepare");
    }
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(HostBusyCause, TheShortPauseOfAProgramWithNoFrameworkIsItsOwn)
{
    for (int turn = 0; turn < 20; ++turn) {
        pause(300);
        run(1, 20);
    }
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation, findsOnly(Cause::HostBusy, explanation.wall - 20 * 21us));
}

TEST_F(HostBusyCause, AThreadThatPausesWhileNoOtherWaitsIsBusyInItsOwnCode)
{
    run(1, 100);
    onThread(2);
    for (int item = 0; item < 5; ++item) {
        run(2, 100);
        now += item < 4 ? 2000 : 0;
    }
    EXPECT_THAT(explain(finish()), findsOnly(Cause::HostBusy, 4 * (2ms - 100us)));
}

} // namespace
} // namespace streamscope::test
