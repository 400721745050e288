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

} // namespace
} // namespace streamscope::test
