#include "command_fixture.h"

namespace streamscope::test {
namespace {

using testing::HasSubstr;

using SweepCommand = CommandTest;

TEST_F(SweepCommand, WritesARowForEachPointAndAChartWithoutADisplay)
{
    for (const char* output : {"sweep.csv", "sweep.svg"}) {
        const CommandResult result =
            streamscope({"sweep", "sandbox", "--backend", "model", "--over", "streams=1,4", "--over",
                         "allocation=pool,malloc-free", "-o", output},
                        "unset DISPLAY;");
        EXPECT_EQ(result.status, 0) << result.errors;
        EXPECT_THAT(result.output,
                    testing::ContainsRegex("streams 4, allocation malloc-free .* overlap 1.00x"));
    }
    EXPECT_EQ(std::ranges::count(content("sweep.csv"), '\n'), 5);
    EXPECT_THAT(content("sweep.svg"), HasSubstr("PREDICTED"));
}

TEST_F(SweepCommand, KeepsTheOtherPointsWhereOneFails)
{
    const CommandResult result = streamscope(
        {"sweep", "sandbox", "--backend", "model", "--over", "buffer_size=1MiB,200GiB", "-o", "sweep.csv"});
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(content("sweep.csv"), testing::AllOf(HasSubstr("\n1048576,"), HasSubstr("of device memory")));
}

TEST_F(SweepCommand, RefusesABadValueOrOutputBeforeItRuns)
{
    EXPECT_THAT(streamscope({"sweep", "sandbox", "--over", "streams=1,0", "-o", "sweep.csv"}),
                refusal("streams"));
    EXPECT_THAT(streamscope({"sweep", "sandbox", "--over", "streams=1", "-o", "sweep.txt"}), refusal(".csv"));
    EXPECT_THAT(
        streamscope({"sweep", "sandbox", "--over", "streams=1", "--profile", "h2", "-o", "sweep.csv"}),
        refusal("unknown profile"));
    EXPECT_THAT(streamscope({"sweep", "sandbox", "--over", "streams=1", "--timing", "off", "--metric",
                             "overlap", "-o", "sweep.png"}),
                refusal("only wall time"));
}

TEST_F(SweepCommand, RefusesMoreCopiesOfAWorkloadThanFit)
{
    std::string steps;
    std::string values = "1";
    for (int value = 2; value <= 128; ++value) {
        steps += "[[steps]]\ndo = \"kernel\"\n";
        values += fmt::format(",{}", value);
    }
    EXPECT_THAT(streamscope({"sweep", folder.write("w.toml", steps), "--backend", "model", "--over",
                             "streams=" + values, "--over", "iterations=" + values, "-o", "sweep.csv"},
                            "ulimit -t 10;"),
                refusal("16384 points"));
}

} // namespace
} // namespace streamscope::test
