#include "record/cupti/activity_buffers.h"
#include "record/cupti/activity_decoder.h"
#include "record/cupti/flusher.h"
#include "record/inject/selection.h"
#include "trace/statistics.h"
#include "trace/trace_builder.h"

#include <gmock/gmock.h>

#include <semaphore>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

class ActivityRecords : public testing::Test {
protected:
    ActivityRecords() { transcript.begin(builder, timeAt(1000), Correlation{10}); }

    void decode(const auto& record)
    {
        decodeActivity(reinterpret_cast<const CUpti_Activity&>(record), transcript);
    }
    void kernel(std::uint32_t correlation, std::uint64_t start, std::uint64_t end)
    {
        decode(CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                     .registersPerThread = 32,
                                     .start = start,
                                     .end = end,
                                     .streamId = 13,
                                     .gridX = 4,
                                     .gridY = 2,
                                     .gridZ = 1,
                                     .staticSharedMemory = 16,
                                     .dynamicSharedMemory = 32,
                                     .correlationId = correlation,
                                     .name = "_Z4workv",
                                     .channelID = 5});
    }
    void estimate(std::uint32_t correlation)
    {
        transcript.add(WorkRecord{{13},
                                  {timeAt(1100), timeAt(1900)},
                                  "work",
                                  {},
                                  Correlation{correlation},
                                  Certainty::Approximate});
    }

    TraceBuilder builder;
    Transcript transcript{ProcessId{7}};
};

TEST_F(ActivityRecords, AWholeGraphIsOnePieceOfWork)
{
    decode(CUpti_ActivityGraphTrace{.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                                    .correlationId = 11,
                                    .start = 1200,
                                    .end = 1500,
                                    .graphId = 2,
                                    .streamId = 13});
    const TracePtr trace = builder.snapshot();
    const SpanId id{0};
    EXPECT_EQ(trace->name(id), "CUDA graph");
    EXPECT_EQ(trace->time(id), (Interval{timeAt(200), timeAt(500)}));
    EXPECT_EQ(trace->correlation(id), Correlation{11});
    EXPECT_EQ(trace->lane(id).number, 13);
}

TEST_F(ActivityRecords, AKernelKeepsItsShapeAndLearnsOfItsStreamLater)
{
    kernel(11, 1200, 1500);
    decode(CUpti_ActivityStream{.kind = CUPTI_ACTIVITY_KIND_STREAM,
                                .streamId = 13,
                                .priority = static_cast<std::uint32_t>(-5),
                                .flag = CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING});
    const TracePtr trace = builder.snapshot();
    const SpanId id{0};
    EXPECT_EQ(trace->name(id), "work()");
    EXPECT_EQ(trace->time(id), (Interval{timeAt(200), timeAt(500)}));
    EXPECT_EQ(trace->detail(id).shape, (LaunchShape{{4, 2, 1}, {}, 32, Bytes{48}}));
    EXPECT_EQ(trace->detail(id).channel, ChannelId{5});
    EXPECT_EQ(trace->lane(id).flavour, StreamFlavour::NonBlocking);
    EXPECT_EQ(trace->lane(id).priority, -5);
}

TEST_F(ActivityRecords, ACopyThatComesBeforeItsCallJoinsTheRuntimeCall)
{
    decode(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                 .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                 .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                 .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
                                 .bytes = 64,
                                 .start = 1200,
                                 .end = 1300,
                                 .correlationId = 99,
                                 .runtimeCorrelationId = 12});
    transcript.add(
        {42}, {.name = "cudaMemcpy", .time = {timeAt(1100), timeAt(1400)}, .correlation = Correlation{12}});
    const TracePtr trace = builder.snapshot();
    EXPECT_EQ(trace->callOf(SpanId{0}), SpanId{1});
    EXPECT_EQ(trace->detail(SpanId{0}).direction, CopyDirection::DeviceToHost);
    EXPECT_EQ(trace->detail(SpanId{0}).destination, MemoryKind::Pageable);
}

TEST_F(ActivityRecords, UnusableTimesAreCountedByReason)
{
    kernel(11, 0, 0);
    kernel(12, 1200, 0);
    kernel(13, 1500, 1200);
    const TracePtr trace = builder.snapshot();
    EXPECT_EQ(trace->spanCount(), 0U);
    EXPECT_THAT(trace->losses(),
                testing::ElementsAre(testing::Field(&Loss::count, 2), testing::Field(&Loss::count, 1)));
}

TEST_F(ActivityRecords, AnExactRecordBeatsAnEstimateInEitherOrder)
{
    estimate(11);
    kernel(11, 1200, 1500);
    kernel(12, 1600, 1700);
    estimate(12);
    const TracePtr trace = builder.snapshot();
    EXPECT_EQ(trace->spanCount(), 2U);
    EXPECT_FALSE(statisticsOf(*trace).overlapIsUpperBound);
    EXPECT_EQ(statisticsOf(*trace).gpuWork, 400ns);
}

TEST_F(ActivityRecords, WorkFromBeforeThePassStaysOutEvenUnderASkewedClock)
{
    kernel(10, 990, 1020);
    kernel(11, 500, 900);
    EXPECT_EQ(builder.spanCount(), 0U);
}

TEST(CuptiBuffers, StopAtTheirLimitAndComeBackCleared)
{
    ActivityBuffers buffers{ActivityBuffers::smallSize * 2};
    const auto first = buffers.lend();
    EXPECT_FALSE(buffers.lend().empty());
    EXPECT_TRUE(buffers.lend().empty());
    first.back() = first.front() = 1;
    buffers.takeBack(first, 8);
    std::size_t read = 0;
    buffers.drain([&](std::span<std::uint8_t> records) { read += records.size(); });
    EXPECT_EQ(read, 8U);
    EXPECT_THAT(buffers.lend(), testing::AllOf(testing::SizeIs(first.size()), testing::Each(0)));
}

TEST(CuptiBuffers, AreLargeOnlyDuringAStorm)
{
    ActivityBuffers buffers{mebibyte};
    for (int count = 0; count < 20; ++count)
        buffers.takeBack(buffers.lend(), ActivityBuffers::smallSize.size());
    buffers.drain([](auto) {});
    EXPECT_EQ(buffers.lend().size(), ActivityBuffers::largeSize.size());
    buffers.drain([](auto) {});
    EXPECT_EQ(buffers.lend().size(), ActivityBuffers::smallSize.size());
}

TEST(CuptiFlush, ThatIsStuckDoesNotHoldItsCaller)
{
    std::binary_semaphore started{0};
    std::binary_semaphore driverLock{0};
    std::atomic<int> flushes = 0;
    {
        Flusher flusher{[&] {
            ++flushes;
            started.release();
            driverLock.acquire();
        }};
        flusher.request(1ms);
        started.acquire();
        flusher.request(1h);
        driverLock.release();
    }
    EXPECT_EQ(flushes, 1);
}

TEST(ChosenStretches, AreTheRangesWithinTheDelayAndDuration)
{
    Selection selection{
        {.options = {.delay = 100ns, .duration = 200ns, .range = "step"}, .origin = timeAt(1000)}};
    for (const auto& [start, end] : {std::pair{0, 50}, {80, 150}, {250, 400}, {500, 600}}) {
        selection.open(timeAt(1000 + start));
        selection.open(timeAt(1001 + start));
        selection.close(timeAt(1002 + start));
        selection.close(timeAt(1000 + end));
    }
    std::vector<int> kept;
    std::ranges::copy_if(std::array{20, 90, 120, 200, 260, 350, 550}, std::back_inserter(kept),
                         [&](int time) { return selection.keeps(timeAt(time)); });
    EXPECT_THAT(kept, testing::ElementsAre(120, 260));
}

} // namespace
} // namespace streamscope
