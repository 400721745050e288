#include "command_fixture.h"

namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

using TypedText = CommandTest;

TEST_F(TypedText, NumbersAreDecimal)
{
    ASSERT_EQ(streamscope({"export", "sandbox", "--width", "01000", "-o", "a.svg"}).status, 0);
    EXPECT_THAT(content("a.svg"), HasSubstr("viewBox=\"0 0 1000 "));
    EXPECT_THAT(streamscope({"sweep", "sandbox", "--backend", "model", "--over", "streams=1", "--repeat",
                             "010", "-o", "a.csv"})
                    .output,
                HasSubstr("10 passes"));
    EXPECT_THAT(streamscope({"export", "sandbox", "--width", "0x400", "-o", "a.svg"}),
                refusal("--width: '0x400'"));
    EXPECT_THAT(streamscope({"export", "sandbox", "--scale", "1,5", "-o", "a.png"}),
                refusal("--scale: '1,5'"));
}

TEST_F(TypedText, ABareTimeIsSeconds)
{
    const std::string pytorch = sourcePath("tests/fixtures/pytorch.json");
    EXPECT_THAT(streamscope({"stats", pytorch, "--json", "--from", "0.001", "--to", "5"}),
                FieldsAre(0, streamscope({"stats", pytorch, "--json", "--from", "1ms"}).output, testing::_));
}

TEST_F(TypedText, NoNameDrivesTheTerminalOrForgesALine)
{
    const auto harmless = Not(testing::AnyOf(HasSubstr("\x1B"), HasSubstr("\x9B"), HasSubstr("\x7F"),
                                             HasSubstr("\r"), HasSubstr("\nforged")));
    const std::string escaped = R"(a\u001B[2J\u009B2J\u007F\r\nforged)";
    EXPECT_THAT(streamscope({"stats", "a\x1B[2J\xC2\x9B \x9B\r\nforged.json"}), FieldsAre(2, "", harmless));

    folder.write(
        "t.json",
        fmt::format(R"([{{"ph":"X","cat":"user_annotation","name":"{0}","pid":1,"tid":1,"ts":0,"dur":9}},
        {{"ph":"X","cat":"kernel","name":"{0}","pid":0,"tid":7,"ts":1,"dur":5,"args":{{"stream":7}}}}])",
                    escaped));
    EXPECT_THAT(streamscope({"stats", "t.json", "--range", "other"}),
                FieldsAre(2, "", AllOf(harmless, HasSubstr("forged"))));
    EXPECT_THAT(streamscope({"compare", "t.json", "t.json", "--json"}),
                FieldsAre(0, AllOf(harmless, HasSubstr(R"(\u009B2J\u007F)")), harmless));

    std::string profile = readFile(sourcePath("tests/fixtures/profile-1.toml"), mebibyte);
    folder.write("gpu.toml", profile.insert(profile.find("NVIDIA H200"), escaped));
    const auto namesTheGpu = FieldsAre(0, AllOf(harmless, HasSubstr("forged")), harmless);
    EXPECT_THAT(streamscope({"run", "sandbox", "--backend", "model", "--profile", "gpu.toml", "-o", "t"}),
                namesTheGpu);
    EXPECT_THAT(streamscope({"sweep", "sandbox", "--backend", "model", "--profile", "gpu.toml", "--over",
                             "streams=1", "-o", "t.csv"}),
                namesTheGpu);
}

} // namespace
} // namespace streamscope::test
