#include "tryout/printed.h"

#include <gmock/gmock.h>

namespace streamscope {
namespace {

std::vector<Printed> runs(const std::vector<std::string>& texts)
{
    std::vector<Printed> all(texts.size());
    for (std::size_t index = 0; index < texts.size(); ++index)
        all[index].add(texts[index]);
    return all;
}

std::string_view match(const std::vector<std::string>& written, const std::string& swapped,
                       bool areCut = false)
{
    return nameOf(matchOutput(runs(written), runs({swapped}), areCut).sameness);
}

TEST(Output, IsTheSameOnlyToTheByte)
{
    EXPECT_EQ(match({"sum 42\n", "sum 42\n"}, "sum 42\n"), "same");
    EXPECT_EQ(match({"", ""}, ""), "same");
    EXPECT_EQ(match({"sum 42\n", "sum 42\n"}, "sum 43\n"), "differs");
    EXPECT_EQ(match({"sum 42\n", "sum 42\n"}, "sum -42\n"), "differs");
    EXPECT_EQ(match({"sum 42\n", "sum 42\n"}, ""), "differs");
    EXPECT_EQ(match({"", ""}, "an illegal access\n"), "differs");
}

TEST(Output, ATimingBesideAResultHidesNoChangeInIt)
{
    const std::vector<std::string> written{"12.41 to sort; sum 42\nPASS\n", "12.38 to sort; sum 42\nPASS\n"};
    EXPECT_EQ(match(written, " 5.9 to sort; sum 42\nPASS\n"), "varies");
    EXPECT_EQ(match(written, "5.9 to sort; sum 41\nPASS\n"), "differs");
    EXPECT_THAT(matchOutput(runs(written), runs({"5.9 to sort; sum 42\nFAIL\n"})),
                testing::FieldsAre(Sameness::Differs, "PASS", "FAIL"));
}

TEST(Output, TimingsOnWhichTheRunsHappenToAgreeAreNoDifference)
{
    for (const auto& [before, after] : std::map<std::string, std::string>{{"20.2 ms", "5.1 ms"},
                                                                          {"2s", "900ms"},
                                                                          {"wall_ms=20", "wall_ms=5"},
                                                                          {"Elapsed: 3", "Elapsed: 1"},
                                                                          {"3520 MKeys/s", "6790 MKeys/s"},
                                                                          {"[00:04]", "[00:02]"}})
        EXPECT_EQ(match({before, before}, after), "varies") << before;
    for (const auto& [before, after] :
         std::map<std::string, std::string>{{"20 ms, 7 errors", "5 ms, 8 errors"},
                                            {"time 3 loss 0.25", "time 1 loss 0.26"},
                                            {"step 1: 0.25", "step 1: 0.5"},
                                            {"error rate 1e-05", "error rate 1e-03"}})
        EXPECT_EQ(match({before, before}, after), "differs") << before;
}

TEST(Output, ANumberThatVariesMustStayANumber)
{
    EXPECT_EQ(match({"loss 0.251", "loss 0.249"}, "loss 0.250"), "varies");
    EXPECT_EQ(match({"loss 0.251", "loss 0.249"}, "loss nan"), "differs");
}

TEST(Output, MayComeInAnotherOrderOrWithAnotherProgressBar)
{
    EXPECT_EQ(match({"rank 0\nrank 1\n", "rank 0\nrank 1\n"}, "rank 1\nrank 0\n"), "varies");
    EXPECT_EQ(match({"1/3\r2/3\r3/3\n", "1/3\r2/3\r3/3\n"}, "1/3\r3/3\n"), "varies");
    EXPECT_EQ(match({".\n.\nsum 42\n", ".\nsum 42\n"}, "sum 42\n"), "varies");
    EXPECT_EQ(match({".\n.\nsum 42\n", ".\nsum 42\n"}, "sum 43\n"), "differs");
}

TEST(Output, OfRunsThatWereEndedIsComparedAsFarAsItGoes)
{
    EXPECT_EQ(match({"a 1\nb 2\nc", "a 1\nb 2\nc 3"}, "a 1\nb 2\nc 3\nd 4\ne", true), "varies");
    EXPECT_EQ(match({"a 1\nb 2\nc", "a 1\nb 2\nc 3"}, "a 1\nb 7\nc 3\nd 4\ne", true), "differs");
}

TEST(Output, ThatIsTooLongToKeepIsStillToldApart)
{
    std::string half;
    while (half.size() < 2 * Printed::keptAtEachEnd)
        half += std::string(999, 'x') + '\n';
    const std::string text = half + "1\n" + half;
    EXPECT_FALSE(runs({text}).front().isWhole());
    EXPECT_EQ(match({text, text}, text), "same");
    EXPECT_EQ(match({text, text}, half + "2\n" + half), "differs");
    EXPECT_EQ(match({text + "1 ms 42", text + "2 ms 42"}, text + "0.5 ms 42"), "varies");
    EXPECT_EQ(match({text + "1 ms 42", text + "2 ms 42"}, text + "0.5 ms 43"), "differs");
}

} // namespace
} // namespace streamscope
