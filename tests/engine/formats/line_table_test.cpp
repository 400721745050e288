#include "formats/table_report.h"
#include "support/python_loop.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(LineTable, GivesEachLineItsCallsPausesWaitsAndWork)
{
    const TracePtr trace = pythonLoop({{"forward"}, {.waits = true}, {.pause = 6000}});
    const SpanTable table = tableOf(*trace, Grouping::Line);
    ASSERT_EQ(table.rows.size(), 3U);
    const auto figures = [&table](std::size_t index) {
        const TableRow& row = table.rows[index];
        return std::tuple{row.name,         row.count,        row.host / 20,
                          row.blocked / 20, row.sampled / 20, row.gpu / 20};
    };
    EXPECT_EQ(figures(0), std::tuple("step(), /p/train.py:12", 0U, 6ms, 0ms, 6ms, 0ms));
    EXPECT_EQ(figures(1), std::tuple("step(), /p/train.py:11", 20U, 4005us, 4005us, 0ms, 0ms));
    EXPECT_EQ(figures(2), std::tuple("step(), /p/train.py:10", 20U, 4us, 0ms, 0ms, 4ms));
    EXPECT_THAT(tableText(*trace, findSteps(*trace), Grouping::Line),
                testing::ContainsRegex(R"(- +6.00 ms +- +6.00 ms +- +-  step\(\), train.py:12)"));
    JsonWriter json;
    writeTable(json, *trace, nullptr, Grouping::Line);
    EXPECT_THAT(json.text(), testing::AllOf(HasSubstr(R"("file": "/p/train.py")"),
                                            HasSubstr(R"("paused_ns": 120000000)")));
}

TEST(LineTable, TheDriversCallInsideTheRuntimesCountsOnce)
{
    TraceSketch sketch;
    const SpanDetail call{.kind = SpanKind::Call, .site = sketch.builder.catalog().intern("f(), a.cu:1")};
    sketch.add(sketch.thread(1), micros(2, 8), "cuMemAlloc", call);
    sketch.add(sketch.thread(1), micros(0, 10), "cudaMalloc", call);
    const TableRow row = tableOf(*sketch.trace(), Grouping::Line).rows.at(0);
    EXPECT_EQ(row.count, 1U);
    EXPECT_EQ(row.host, 10us);
}

TEST(LineTable, WithoutLinesItSaysHowToRecordThem)
{
    EXPECT_THAT(tableText(*pythonLoop({{"forward"}}, ""), nullptr, Grouping::Line),
                HasSubstr("streamscope record"));
}

TEST(LineTable, AFrameHasTheTimeOutsideItsCallsAndTheFramesInIt)
{
    TraceSketch sketch;
    const SpanDetail frame{.kind = SpanKind::Range};
    const SpanDetail call{.kind = SpanKind::Call, .site = sketch.builder.catalog().intern("a.py(5): load")};
    sketch.add(sketch.thread(1), micros(0, 1000), "a.py(1): train", frame);
    sketch.add(sketch.thread(1), micros(100, 700), "a.py(5): load", frame);
    sketch.add(sketch.thread(1), micros(200, 400), "torch/utils/data.py(9): next", frame);
    sketch.add(sketch.thread(1), micros(600, 650), "cudaMalloc", call);
    sketch.add(sketch.thread(2), micros(0, 1000), "threading.py(3): wait", frame);
    const SpanTable table = tableOf(*sketch.trace(), Grouping::Line);
    ASSERT_EQ(table.rows.size(), 2U);
    const auto figures = [](const TableRow& row) { return std::tuple{row.name, row.host, row.sampled}; };
    EXPECT_EQ(figures(table.rows[0]), std::tuple("a.py(5): load", 600us, 550us));
    EXPECT_EQ(figures(table.rows[1]), std::tuple("a.py(1): train", 400us, 400us));
}

TEST(LineTable, PausesThatWereNotMeasuredAreNull)
{
    TraceSketch sketch;
    const SpanDetail call{.kind = SpanKind::Call, .site = sketch.builder.catalog().intern("f(), a.cu:1")};
    sketch.add(sketch.thread(1), micros(0, 10), "cudaMalloc", call);
    const TracePtr trace = sketch.trace();
    JsonWriter json;
    writeTable(json, *trace, nullptr, Grouping::Line);
    EXPECT_THAT(json.text(), testing::AllOf(HasSubstr(R"("paused_ns": null)"), HasSubstr("not measured")));
    EXPECT_THAT(tableText(*trace, nullptr, Grouping::Line), HasSubstr("Pauses were not measured"));
}

} // namespace
} // namespace streamscope::test
