#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using HardwareQueueCause = ScriptTest;

/// Four kernels for each of three streams. None starts before the one ahead of it in its queue has.
void issueThroughQueues(HostScript& host, int queues, bool inTurn)
{
    host.info.environment = {{"CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(queues)}};
    std::map<int, std::int64_t> lastStarts;
    for (int turn = 0; turn < 12; ++turn) {
        const int number = inTurn ? turn % 3 : turn / 4;
        const int queue = number % queues;
        const SpanDetail kernel{.shape = smallKernel.shape, .channel = static_cast<ChannelId>(queue)};
        const std::int64_t start = std::max({host.now + 7, host.ends[1 + number] + 1, lastStarts[queue] + 1});
        host.issue("cudaLaunchKernel", 1 + number, 2000, "work", kernel, start);
        lastStarts[queue] = start;
    }
}

void sharedQueueProgram(HostScript& host, bool stalled)
{
    issueThroughQueues(host, stalled ? 2 : 32, false);
}
const Stall sharedQueue{"SharedQueue", Cause::HardwareQueue, sharedQueueProgram};

TEST_F(HardwareQueueCause, ReadyWorkStandsBehindAnotherStreamsUnreadyWork)
{
    expectFoundAndCured(sharedQueue);
}

TEST_F(HardwareQueueCause, OneQueueHoldsEachStreamUntilTheLastKernelOfTheOneBefore)
{
    issueThroughQueues(*this, 1, false);
    EXPECT_THAT(explain(finish()), findsOnly(Cause::HardwareQueue, 2 * 3 * 2ms));
}

TEST_F(HardwareQueueCause, WorkIssuedInTurnSharesAQueueWithoutLoss)
{
    issueThroughQueues(*this, 1, true);
    EXPECT_THAT(explain(finish()), findsNothing());
}

} // namespace
} // namespace streamscope::test
