#include "trace/statistics.h"

#include "support/random_trace.h"
#include "support/trace_sketch.h"

#include <set>

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using test::micros;
using test::TraceSketch;
using testing::ElementsAre;

TEST(Statistics, MatchAHandCalculation)
{
    TraceSketch sketch;
    sketch.launch(micros(0, 5), 1, micros(10, 110));
    sketch.launch(micros(5, 10), 2, micros(60, 160));
    sketch.launch(micros(10, 15), 3, micros(100, 200), SpanKind::Copy);
    sketch.launch(micros(15, 20), 3, micros(300, 310), SpanKind::Memset);
    const Statistics figures = statisticsOf(*sketch.trace());
    EXPECT_EQ(std::tuple(figures.kernels, figures.copies, figures.memsets), std::tuple(2, 1, 1));
    EXPECT_EQ(figures.wall, 310us);
    EXPECT_EQ(figures.gpuSpan, 300us);
    EXPECT_EQ(figures.gpuBusy, 200us);
    EXPECT_EQ(figures.gpuWork, 310us);
    EXPECT_EQ(figures.maxConcurrency, 3);
    EXPECT_DOUBLE_EQ(figures.kernelOverlap, 200.0 / 150);
    EXPECT_DOUBLE_EQ(figures.hiddenCopyShare, 0.6);
    EXPECT_DOUBLE_EQ(figures.streams.at(0).overlapShare(), 0.5);
    EXPECT_FALSE(figures.overlapIsUpperBound);
}

TEST(Statistics, AnEmptyTraceHasZeros)
{
    const Statistics figures = statisticsOf(*TraceSketch{}.trace());
    EXPECT_EQ(figures.wall, 0us);
    EXPECT_EQ(figures.kernelOverlap, 0);
    EXPECT_TRUE(figures.streams.empty());
}

TEST(Statistics, ASpanWithoutLengthCountsButIsNeverBusy)
{
    TraceSketch sketch;
    sketch.kernel(1, micros(0, 10));
    sketch.kernel(1, micros(10, 20));
    sketch.kernel(2, micros(5, 5));
    sketch.kernel(2, micros(50, 50));
    const Statistics figures = statisticsOf(*sketch.trace());
    EXPECT_EQ(figures.streams.size(), 2);
    EXPECT_EQ(figures.gpuSpan, 50us);
    EXPECT_EQ(figures.gpuBusy, 20us);
    EXPECT_EQ(figures.maxConcurrency, 1);
}

/// The definitions, applied to each microsecond of each GPU in turn.
Statistics countedOut(const Trace& trace)
{
    Statistics figures;
    Duration kernelTime{};
    Duration anyKernel{};
    StreamStatistics& all = figures.streams.emplace_back();
    for (const DeviceId device : {DeviceId{0}, DeviceId{1}}) {
        for (Time now; now < trace.extent().end; now += 1us) {
            std::map<SpanKind, int> running;
            std::set<LaneId> streamsWithKernels;
            for (const SpanId id : trace.spanIds()) {
                if (!trace.time(id).contains(now) || !isGpuWork(trace.kind(id)) ||
                    trace.lane(id).device != device)
                    continue;
                ++running[trace.kind(id)];
                if (trace.kind(id) == SpanKind::Kernel)
                    streamsWithKernels.insert(trace.laneId(id));
            }
            const int kernels = running[SpanKind::Kernel];
            const int depth = kernels + running[SpanKind::Copy] + running[SpanKind::Memset];
            figures.gpuWork += depth * 1us;
            figures.gpuBusy += std::min(depth, 1) * 1us;
            figures.maxConcurrency = std::max<std::int64_t>(figures.maxConcurrency, depth);
            kernelTime += kernels * 1us;
            anyKernel += std::min(kernels, 1) * 1us;
            all.kernelTimeBesideOthers += streamsWithKernels.size() > 1 ? kernels * 1us : 0us;
            all.copyTime += running[SpanKind::Copy] * 1us;
            all.copyTimeHidden += kernels > 0 ? running[SpanKind::Copy] * 1us : 0us;
        }
    }
    figures.kernelOverlap = ratio(kernelTime, anyKernel);
    return figures;
}

TEST(Statistics, MatchTheirDefinitionsOnRandomTraces)
{
    for (unsigned seed = 0; seed < 25; ++seed) {
        SCOPED_TRACE(seed);
        const TracePtr trace = test::randomTrace(seed, 80);
        const Statistics figures = statisticsOf(*trace);
        const Statistics expected = countedOut(*trace);
        EXPECT_EQ(figures.gpuWork, expected.gpuWork);
        EXPECT_EQ(figures.gpuBusy, expected.gpuBusy);
        EXPECT_EQ(figures.maxConcurrency, expected.maxConcurrency);
        EXPECT_EQ(figures.kernelOverlap, expected.kernelOverlap);
        EXPECT_EQ(figures.hiddenCopyShare, expected.streams.front().hiddenCopyShare());
        Duration beside{};
        for (const StreamStatistics& stream : figures.streams)
            beside += stream.kernelTimeBesideOthers;
        EXPECT_EQ(beside, expected.streams.front().kernelTimeBesideOthers);
    }
}

TEST(Statistics, HostBlockedLeavesOutTheFinalSynchronize)
{
    TraceSketch sketch;
    sketch.launch(micros(0, 5), 1, micros(5, 100));
    sketch.call("cudaStreamSynchronize", micros(5, 102));
    sketch.launch(micros(102, 107), 1, micros(107, 500));
    sketch.call("cudaDeviceSynchronize", micros(107, 502));
    EXPECT_EQ(statisticsOf(*sketch.trace()).hostBlocked, 97us);
}

TEST(Statistics, PeakMemoryFollowsTimeAndNotArrival)
{
    TraceSketch sketch;
    for (const auto& [time, change] : {std::pair{30, 70}, {10, 100}, {20, -100}, {40, 20}})
        sketch.builder.add(MemoryChange{timeAt(time), DeviceId::First, Bytes{change}});
    EXPECT_EQ(statisticsOf(*sketch.trace()).peakMemory, Bytes{100});
}

TEST(Statistics, CallbacksAreGroupedByTheCallThatQueuedThem)
{
    TraceSketch sketch;
    for (const Interval time : {micros(10, 20), micros(20, 30)}) {
        const Correlation queued = sketch.nextCorrelation();
        sketch.add(sketch.thread(1), micros(0, 1), "cudaLaunchHostFunc", {.kind = SpanKind::Call}, queued);
        sketch.add(sketch.thread(2), time, "f", {.kind = SpanKind::Callback, .threadLocalSerial = 1}, queued);
    }
    const Statistics figures = statisticsOf(*sketch.trace());
    ASSERT_EQ(figures.callbackApis.size(), 1);
    const CallbackStatistics& api = figures.callbackApis.front();
    EXPECT_EQ(api.api, "cudaLaunchHostFunc");
    EXPECT_EQ(figures.callbacks, 2);
    EXPECT_THAT(api.threads, ElementsAre(2));
    EXPECT_FALSE(api.ranOnIssuingThread);
    EXPECT_EQ(api.mostAtOnce, 1);
    EXPECT_EQ(api.threadLocalInitializations, 1);
}

TEST(Statistics, RoughTimesMakeOverlapAnUpperBound)
{
    TraceSketch sketch;
    sketch.add(sketch.stream(1), micros(0, 10), "k", {}, sketch.nextCorrelation(), Certainty::Approximate);
    EXPECT_TRUE(statisticsOf(*sketch.trace()).overlapIsUpperBound);
}

TEST(Coverage, MeasuresAnyRange)
{
    const std::vector intervals{micros(30, 40), micros(0, 10), micros(10, 20), micros(5, 8)};
    const Coverage coverage{intervals};
    EXPECT_TRUE(std::ranges::equal(coverage.intervals(), std::array{micros(0, 20), micros(30, 40)}));
    EXPECT_EQ(coverage.within(micros(15, 35)), 10us);
    EXPECT_EQ(coverage.within(micros(20, 30)), 0us);
    EXPECT_EQ(coverage.within(micros(-5, 99)), 30us);
}

TEST(Coverage, AnyHintGivesTheSameAnswer)
{
    std::vector<Interval> stripes(100);
    for (std::int64_t stripe = 0; stripe < 100; ++stripe)
        stripes[stripe] = {timeAt(stripe * 10), timeAt(stripe * 10 + 4)};
    const Coverage coverage{stripes};
    for (std::size_t guess = 0; guess < 110; ++guess) {
        std::size_t hint = guess;
        EXPECT_EQ(coverage.within({timeAt(302), timeAt(531)}, hint), Duration{2 + 22 * 4 + 1}) << guess;
        EXPECT_EQ(coverage.within({timeAt(-5), timeAt(2000)}, hint), Duration{400}) << guess;
    }
}

} // namespace
} // namespace streamscope
