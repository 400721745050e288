#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using HostSyncCause = ScriptTest;

void synchronizeEachKernelProgram(HostScript& host, bool stalled)
{
    alternate(host, [&](int number) {
        if (stalled)
            host.synchronize(number);
    });
}
const Stall synchronizeEachKernel{"SynchronizeEachKernel", Cause::HostSync, synchronizeEachKernelProgram};

/// The consumer's thread blocks on a queue, which no trace shows, until the producer has an item.
void producerAndConsumerProgram(HostScript& host, bool stalled)
{
    for (int item = 0; item < 5; ++item) {
        host.onThread(1);
        host.run(1 + item % 2, 2000, "produce");
        if (stalled)
            host.synchronize(1 + item % 2);
        const std::int64_t handedOver = host.now + 20;
        host.onThread(2);
        if (item > 0 && handedOver > host.now)
            host.add(host.thread(2), micros(host.now, handedOver), "next item", {.kind = SpanKind::Range});
        host.onThread(2, handedOver);
        host.run(3, 100, "consume");
    }
}
const Stall producerAndConsumer{"ProducerAndConsumer", Cause::HostSync, producerAndConsumerProgram};

TEST_F(HostSyncCause, ASynchronizeAfterEachKernelKeepsTheStreamsInTurn)
{
    expectFoundAndCured(synchronizeEachKernel);
    EXPECT_EQ(explain(synchronizeEachKernel.stalled()).findings.at(0).count, 5U)
        << "The last holds nothing up.";
}

TEST_F(HostSyncCause, ADeviceSynchronizeDoesTheSame)
{
    EXPECT_THAT(withAfterEachKernel([&](int) { waitForAll(); }), findsOnly(Cause::HostSync, 6ms));
}

TEST_F(HostSyncCause, AnEventSynchronizeDoesTheSame)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        callUntil(0, "cudaEventRecord", {.stream = stream(number), .event = EventId{1}});
        callUntil(ends[number] + 3, "cudaEventSynchronize", {.event = EventId{1}});
    });
    EXPECT_THAT(explanation, findsOnly(Cause::HostSync, 6ms));
}

TEST_F(HostSyncCause, ALongSynchronizeThatHoldsNothingUpIsNoLoss)
{
    for (int turn = 0; turn < 5; ++turn) {
        run(1, 10'000);
        synchronize(1);
    }
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(HostSyncCause, APollingLoopIsASynchronize)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        while (now < ends[number] + 10)
            callUntil(now + 8, "cudaStreamQuery", {.stream = stream(number)});
    });
    ASSERT_THAT(explanation, findsOnly(Cause::HostSync, explanation.wall - 6ms));
    EXPECT_THAT(explanation.findings[0].title, HasSubstr("Polling"));
}

TEST_F(HostSyncCause, ALoopThatSleepsBetweenItsQueriesIsASynchronizeToo)
{
    const Explanation explanation =
        withAfterEachKernel([&](int number) { callUntil(ends[number] + 700, "cudaEventQuery"); });
    ASSERT_THAT(explanation, findsOnly(Cause::HostSync, 6ms + 5 * 700us));
}

TEST_F(HostSyncCause, ASynchronizeAndItsReadBackAreOneWait)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        synchronize(number);
        issue("cudaMemcpyAsync", number, 2, "copy",
              copyOf(CopyDirection::DeviceToHost, Bytes{4}, MemoryKind::Pageable), 0, true);
    });
    ASSERT_THAT(explanation, findsOnly(Cause::HostSync, 6ms));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("The cudaMemcpyAsync beside it"));
    EXPECT_THAT(explanation.findings[0].ordering, HasSubstr("synchronize before the host reads"));
}

TEST_F(HostSyncCause, ThrustsScratchSpaceIsBlamedOnItsPolicy)
{
    for (int turn = 0; turn < 6; ++turn) {
        callUntil(now + 60, "cudaMalloc");
        run(1 + turn % 2, 2000, "void cub::detail::radix_sort::DeviceRadixSortOnesweepKernel<int>(int*)");
        waitForAll("cudaFree");
        synchronize(1 + turn % 2);
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation, findsOnly(Cause::HostSync, 6ms + 5 * 60us));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("cudaFree"));
    EXPECT_THAT(explanation.findings[0].fix, HasSubstr("thrust::cuda::par_nosync"));
}

TEST_F(HostSyncCause, APyTorchTraceGetsItsOperatorAndPython)
{
    const Explanation explanation = withAfterEachKernel([&](int number) {
        range("aten::item", micros(now, ends[number] + 4));
        synchronize(number);
    });
    ASSERT_THAT(explanation, findsOnly(Cause::HostSync, 6ms));
    EXPECT_EQ(explanation.findings[0].title, "aten::item waits for the GPU");
    EXPECT_THAT(explanation.findings[0].fix, HasSubstr(".item()"));
}

TEST_F(HostSyncCause, RemovingAWaitPromisesNoOverlapThatTheGpuHasNoRoomFor)
{
    for (int turn = 0; turn < 6; ++turn) {
        issue("cudaLaunchKernel", 1 + turn % 2, 2000, "wide", {.shape = {{2640, 1, 1}, {1024, 1, 1}}});
        synchronize(1 + turn % 2);
    }
    const Analysis analysis{finish()};
    EXPECT_THAT(analysis.explanation(), findsNothing());
    EXPECT_THAT(std::optional{analysis.predictWall({Cause::HostSync})}, isAbout(12ms));
}

TEST_F(HostSyncCause, AConsumersPauseIsItsProducersWaitAndNotItsOwnCode)
{
    expectFoundAndCured(producerAndConsumer);
    const Analysis analysis{producerAndConsumer.stalled()};
    const Finding& finding = analysis.explanation().findings.at(0);
    EXPECT_EQ(finding.confidence, Confidence::Inferred);
    EXPECT_THAT(finding.assumptions, testing::Contains(HasSubstr("mutexes or queues")));
    EXPECT_THAT(analysis.whyLate(analysis.criticalPath().back()).sentence,
                HasSubstr("seems to have waited for thread 1"));
}

} // namespace
} // namespace streamscope::test
