#include "app_support/sample_runs.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace streamscope::test {
namespace {

Columns randomColumns(const Run& run, std::mt19937& random, int count)
{
    const auto whole = static_cast<double>(run.length().count());
    const double length = whole / std::pow(10.0, std::uniform_real_distribution{0.0, 5.0}(random));
    return {run.origin(), std::uniform_real_distribution{0.0, whole - length}(random), length / count, count};
}

double nanosecondsWithin(Interval span, const Columns& columns)
{
    const double left = std::clamp<double>(columns.position(span.start), 0, columns.count);
    const double right = std::clamp<double>(columns.position(span.end), 0, columns.count);
    return (right - left) * columns.nanosecondsEach;
}

/// Calls `check(trace, row, columns, folded)` for one row of random kernels, at many zooms.
template <typename Check>
void foldAtRandomZooms(unsigned seed, Check check)
{
    const RunPtr run = makeRun(randomKernels(20'000, 1, seed), Arrival::Opened);
    std::mt19937 random{seed + 1};
    FoldedRow folded;
    for (int round = 0; round < 60 && !testing::Test::HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Columns columns = randomColumns(*run, random, 500);
        run->rows(LaneId{0})[0].fold(columns, folded);
        check(run->trace(), run->trace().rows(LaneId{0})[0], columns, folded);
    }
}

TEST(Folding, NoSpanVanishesAtAnyZoom)
{
    foldAtRandomZooms(1, [](const Trace& trace, const Row& row, const Columns& columns,
                            const FoldedRow& folded) {
        for (const SpanId id : trace.spansIn(row, columns.range())) {
            const double middle = (columns.position(trace.start(id)) + columns.position(trace.end(id))) / 2;
            if (middle < 0 || middle >= columns.count || std::ranges::count(folded.bars, id) == 1)
                continue;
            ASSERT_NE(folded.cells[static_cast<std::size_t>(middle)].span, SpanId::None);
        }
    });
}

TEST(Folding, NoColumnIsFilledWithoutASpan)
{
    foldAtRandomZooms(
        3, [](const Trace& trace, const Row& row, const Columns& columns, const FoldedRow& folded) {
            for (int index = 0; index < columns.count; ++index) {
                const Columns column{columns.origin, columns.start + index * columns.nanosecondsEach,
                                     columns.nanosecondsEach, 1};
                ASSERT_FALSE(trace.spansIn(row, column.range()).empty() &&
                             folded.cells[index].span != SpanId::None);
            }
        });
}

TEST(Folding, AColumnShowsTheSpanThatFillsItAndGapsStayEmpty)
{
    TraceSketch sketch;
    sketch.kernel(1, micros(0, 1));
    const SpanId longest = sketch.kernel(1, micros(2, 50));
    const SpanId instant = sketch.kernel(1, micros(550, 550));
    const SpanId wide = sketch.kernel(1, micros(600, 1000));
    const RunPtr run = makeRun(sketch.trace(), Arrival::Opened);
    FoldedRow folded;
    run->rows(LaneId{0})[0].fold({run->origin(), 0, 100'000, 10}, folded);

    EXPECT_EQ(folded.cells[0].span, longest);
    EXPECT_NEAR(folded.cells[0].busy, 0.49, 1e-4);
    EXPECT_EQ(folded.cells[3].span, SpanId::None);
    EXPECT_EQ(folded.cells[5].span, instant);
    EXPECT_EQ(folded.bars, std::vector{wide});
}

TEST(Folding, ColumnsShowEachKindOfWorkAsOftenAsItRuns)
{
    TraceSketch sketch;
    for (std::int64_t start = 0; start < 1'000'000; start += 100) {
        sketch.kernel(1, micros(start, start + 40), "long");
        for (std::int64_t offset = 40; offset < 100; offset += 10)
            sketch.kernel(1, micros(start + offset, start + offset + 10), "short");
    }
    const RunPtr run = makeRun(sketch.trace(), Arrival::Opened);
    FoldedRow folded;
    run->rows(LaneId{0})[0].fold({run->origin(), 0, 500'000, 2000}, folded);
    const auto ofLong = std::ranges::count(
        folded.cells, "long", [&](const FoldedRow::Cell& cell) { return run->trace().name(cell.span); });
    EXPECT_NEAR(static_cast<double>(ofLong) / 2000, 0.4, 0.08);
}

// 150,000 kernels have more steps than a profile keeps, so that size goes through the recount.
class Levels : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(KeptAndRecounted, Levels, testing::Values(3000, 150'000));

TEST_P(Levels, AddUpToTheKernelTimeInView)
{
    const RunPtr run = makeRun(randomKernels(GetParam(), 4, 3), Arrival::Opened);
    const Trace& trace = run->trace();
    const GpuProfiles& gpu = run->gpus().at(DeviceId::First);
    const Coverage overlapping = kernelActivity(trace).at(DeviceId::First).streamsOverlapping;
    const auto area = [](const LevelProfile& profile, const Columns& columns) {
        const std::vector<LevelSample> samples = profile.sample(columns);
        return columns.nanosecondsEach *
               std::accumulate(samples.begin(), samples.end(), 0.0,
                               [](double sum, LevelSample s) { return sum + s.mean; });
    };
    std::mt19937 random{4};
    for (int round = 0; round < 12; ++round) {
        const Columns columns = randomColumns(*run, random, 1000);
        double kernelTime = 0;
        std::int64_t runningAtStart = 0;
        for (const SpanId id : trace.spanIds()) {
            kernelTime += nanosecondsWithin(trace.time(id), columns);
            runningAtStart += trace.time(id).contains(columns.range().start) ? 1 : 0;
        }
        // A summary that straddles an edge of the view is shared out evenly.
        const double slack = 12 * columns.nanosecondsEach + 2;
        EXPECT_NEAR(area(gpu.kernelsRunning, columns), kernelTime, slack);
        EXPECT_NEAR(area(gpu.streamsOverlapping, columns),
                    static_cast<double>(overlapping.within(columns.range()).count()), slack);
        EXPECT_EQ(gpu.kernelsRunning.at(columns.range().start), runningAtStart);
    }
    EXPECT_EQ(gpu.kernelsRunning.peak(), 4);
}

} // namespace
} // namespace streamscope::test
