#include "base/files.h"
#include "schedule/profile.h"
#include "support/errors.h"
#include "support/files.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

/// A profile of version 1, which every later Streamscope must read.
std::string firstVersion()
{
    return readFile(sourcePath("tests/fixtures/profile-1.toml"), mebibyte);
}

std::string with(std::string text, std::string_view old, std::string_view changed)
{
    for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + changed.size()))
        text.replace(at, old.size(), changed);
    return text;
}

auto reading(std::string_view old, std::string_view changed)
{
    return [text = with(firstVersion(), old, changed)] { parseProfile(text, "mine.toml"); };
}

TEST(Curve, IsLinearBetweenItsPointsAndNeverFallsBeyondThem)
{
    const Curve rising{{{10, 100ns}, {20, 200ns}, {40, 1000ns}}};
    EXPECT_EQ(rising.at(0), 100ns);
    EXPECT_EQ(rising.at(15), 150ns);
    EXPECT_EQ(rising.at(40), 1000ns);
    EXPECT_EQ(rising.at(50), 1400ns);
    EXPECT_EQ(rising.at(std::numeric_limits<std::int64_t>::max()), longestCost);
    EXPECT_EQ((Curve{{{10, 100ns}, {20, 50ns}}}.at(1000)), 50ns);
}

TEST(Profile, TheFirstVersionReadsAndWritesBackTheSame)
{
    const DeviceProfile profile = parseProfile(firstVersion(), "profile-1.toml");
    EXPECT_EQ(profile.device.name, "NVIDIA H200");
    EXPECT_EQ(profile.device.smCount, 132U);
    EXPECT_EQ(profile.cost(Cost::Launch, 1), 4494ns);
    EXPECT_EQ(profile.latencies[Handover::KernelToKernel], 1116ns);
    EXPECT_EQ(parseProfile(toToml(profile), "again.toml"), profile);
}

TEST(Profile, ReadsAsAnEditorMaySaveIt)
{
    const std::string saved =
        "\xEF\xBB\xBF" + with(with(firstVersion(), "\n", "\r\n"), "sm_count", "SM-Count");
    EXPECT_EQ(parseProfile(saved, "mine.toml"), parseProfile(firstVersion(), "mine.toml"));
}

TEST(Profile, OneCallHasAtMostAThousandParts)
{
    std::string parts;
    for (int part = 0; part < 1001; ++part)
        parts += R"(, ["copy", 1])";
    EXPECT_THAT(reading("thrust-sort = [\n", "thrust-sort = [\n[7" + parts + "],\n"),
                refusedWith("thrust-sort", "1001 parts"));
}

TEST(Profile, AGpusNameStaysText)
{
    DeviceProfile profile = parseProfile(firstVersion(), "mine.toml");
    profile.device.name = "a \"GPU\"\nversion = 9 \\";
    EXPECT_EQ(parseProfile(toToml(profile), "mine.toml"), profile);
}

TEST(Profile, AFaultIsNamedWithItsLineAndKey)
{
    EXPECT_THAT(reading("\nversion = 1", "\nversion = 2"),
                refusedWith("mine.toml:2: version", "version 2 profile", "newer Streamscope"));
    EXPECT_THAT(reading("sm_count = 132", "sm_count = 0"),
                refusedWith("mine.toml:11: sm_count", "from 1 to"));
    EXPECT_THAT(reading("opening = ", "opening = -"), refusedWith("opening", "from 0 to"));
    EXPECT_THAT(reading("\nwake_up =", "\n#"), refusedWith("wake_up", "needs this key"));
    EXPECT_THAT(reading("launch = [[1,", "launch = [[2,"), refusedWith("launch", "twice"));
    EXPECT_THAT(reading("[\"memset\"", "[\"kernel\""), refusedWith("thrust-sort", "expected"));
    EXPECT_THAT(reading("[device]", "[device"), refusedWith("mine.toml:7", "not valid TOML"));
    EXPECT_THAT([] { parseProfile("", "empty.toml"); }, refusedWith("empty.toml", "calibrate"));
}

TEST(Profile, IsFoundByNameOrPath)
{
    for (const std::string& name : bundledProfiles())
        EXPECT_THAT(lowercase(loadProfile(name).device.name), testing::HasSubstr(name));
    EXPECT_EQ(loadProfile(" H200"), loadProfile("h200"));
    const ScratchFolder folder;
    EXPECT_EQ(loadProfile(folder.write("mine", with(firstVersion(), "H200", "X")).string()).device.name,
              "NVIDIA X");
    EXPECT_THAT([] { loadProfile("h20"); }, refusedWith("unknown profile 'h20'", "h200"));
    EXPECT_THAT([] { loadProfile("missing.toml"); }, refusedWith("missing.toml"));
}

TEST(Profile, AnAlgorithmIsScaledToItsBuffer)
{
    const DeviceProfile profile = parseProfile(firstVersion(), "mine.toml");
    for (const std::int64_t mebibytes : {3, 16, 256})
        EXPECT_EQ(profile.algorithm(StepKind::ThrustFill, mebibyte * mebibytes).at(0).shape.grid.x,
                  512 * mebibytes);
}

} // namespace
} // namespace streamscope::test
