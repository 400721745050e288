#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using HostCallbackCause = ScriptTest;

void slowCallbacksProgram(HostScript& host, bool stalled)
{
    for (int turn = 0; turn < 6; ++turn) {
        const int number = 1 + turn % 2;
        host.run(number, 1000);
        if (stalled)
            host.callback(number, 1500, 30);
        else
            host.callUntil(0, "cudaEventRecord", {.stream = host.stream(number), .event = EventId{1}});
    }
}
const Stall slowCallbacks{"SlowCallbacks", Cause::HostCallback, slowCallbacksProgram};

TEST_F(HostCallbackCause, CallbacksHoldTheirStreamsAndQueueForOneThread)
{
    expectFoundAndCured(slowCallbacks);
}

TEST_F(HostCallbackCause, ACallbackInAStreamWithTimeToSpareIsNoLoss)
{
    run(1, 10'000);
    run(2, 1000);
    callback(2, 3000, 30);
    run(2, 1000);
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(HostCallbackCause, AnEmptyCallbackCostsItsDispatch)
{
    for (int turn = 0; turn < 40; ++turn) {
        run(1, 60);
        callback(1, 1, 45);
    }
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation, findsOnly(Cause::HostCallback, explanation.wall - 40 * 61us));
}

/// The driver lets only some dozens of callbacks be outstanding. Past that, each launch waits for one to end.
TEST_F(HostCallbackCause, LaunchesThatWaitForEmptyCallbacksAreQuickWithoutThem)
{
    constexpr std::size_t outstanding = 56;
    std::vector<std::int64_t> callbackEnds;
    for (std::size_t turn = 0; turn < 250; ++turn) {
        runHeldUntil(turn < outstanding ? 0 : callbackEnds[turn - outstanding] + 4, {}, 1, 30);
        callback(1, 1, 45);
        callbackEnds.push_back(ends[1]);
    }
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation, findsOnly(Cause::HostCallback, explanation.wall - 250 * 31us));
}

} // namespace
} // namespace streamscope::test
