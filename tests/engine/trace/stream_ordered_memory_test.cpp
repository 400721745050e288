#include "trace/statistics.h"

#include "support/trace_sketch.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

using testing::ElementsAre;

class StreamOrderedMemory : public testing::Test {
protected:
    /// A call of one microsecond that returns at `end`, and the change that a recorder reports with it.
    void change(std::string_view call, std::int64_t end, LaneId stream, std::int64_t bytes)
    {
        const Interval time = micros(end - 1, end);
        sketch.add(sketch.thread(1), time, call,
                   {.kind = SpanKind::Call, .stream = stream, .bytes = Bytes{std::abs(bytes)}});
        sketch.builder.add(MemoryChange{time.end, DeviceId::First, Bytes{bytes}});
    }

    void eventCall(std::string_view call, std::int64_t end, LaneId stream)
    {
        sketch.add(sketch.thread(1), micros(end - 1, end), call,
                   {.kind = SpanKind::Call, .stream = stream, .event = EventId{7}});
    }

    /// Microseconds and bytes.
    std::vector<std::pair<std::int64_t, std::int64_t>> levels() const
    {
        const auto inUse = memoryInUse(*sketch.trace());
        std::vector<std::pair<std::int64_t, std::int64_t>> steps;
        for (const Level& level : inUse.at(DeviceId::First))
            steps.emplace_back(nanosecondsOf(level.time) / 1000, level.value);
        return steps;
    }

    TraceSketch sketch;
    LaneId first = sketch.stream(1);
    LaneId second = sketch.stream(2);
};

TEST_F(StreamOrderedMemory, AFreeCountsWhenItsOwnStreamReachesIt)
{
    change("cudaMallocAsync", 1, first, 100);
    sketch.launch(micros(2, 3), 1, micros(5, 50));
    change("cudaFreeAsync", 5, first, -100);
    change("cudaMallocAsync", 7, second, 10);
    sketch.launch(micros(8, 9), 2, micros(10, 30));
    change("cudaFreeAsync", 11, second, -10);
    EXPECT_THAT(levels(),
                ElementsAre(std::pair{1, 100}, std::pair{7, 110}, std::pair{30, 100}, std::pair{50, 0}));
}

TEST_F(StreamOrderedMemory, AStreamUsesItsFreedBufferAgain)
{
    for (const int round : {0, 1, 2}) {
        change("cudaMallocFromPoolAsync", round * 5 + 1, first, 100);
        sketch.launch(micros(round * 5 + 2, round * 5 + 3), 1, micros(round * 50 + 5, round * 50 + 55));
        change("cudaFreeAsync", round * 5 + 5, first, -100);
    }
    EXPECT_THAT(levels(),
                ElementsAre(std::pair{1, 100}, std::pair{55, 100}, std::pair{105, 100}, std::pair{155, 0}));
}

TEST_F(StreamOrderedMemory, AFreeInAnotherStreamFollowsTheEventThatItWaitsFor)
{
    change("cudaMallocAsync", 1, first, 100);
    sketch.launch(micros(2, 3), 1, micros(5, 50));
    eventCall("cudaEventRecord", 5, first);
    sketch.launch(micros(6, 7), 1, micros(50, 90));
    eventCall("cudaStreamWaitEvent", 9, second);
    change("cudaFreeAsync", 11, second, -100);
    EXPECT_THAT(levels(), ElementsAre(std::pair{1, 100}, std::pair{50, 0}));
}

TEST_F(StreamOrderedMemory, OtherChangesStayAtTheirCalls)
{
    sketch.launch(micros(0, 1), 1, micros(5, 50));
    change("cudaMalloc", 3, first, 100);
    change("cudaMallocAsync", 5, LaneId::None, 10);
    change("cudaFreeAsync", 60, first, -10);
    EXPECT_THAT(levels(), ElementsAre(std::pair{3, 100}, std::pair{5, 110}, std::pair{60, 100}));
}

} // namespace
} // namespace streamscope::test
