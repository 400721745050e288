#include "base/files.h"
#include "targets/targets.h"

#include "support/files.h"

#include <gtest/gtest.h>

#include <random>

namespace streamscope::fuzz {
namespace {

class FuzzTarget : public testing::TestWithParam<Target> {};

TEST_P(FuzzTarget, AcceptsItsSeedsAndSurvivesTheirDamage)
{
    std::mt19937 random{1};
    const std::vector<std::string> seeds = GetParam().seeds();
    for (const std::string& seed : seeds)
        EXPECT_NO_THROW(GetParam().read(seed)) << seed;
    for (std::size_t round = 0; round < 100; ++round) {
        std::string input = seeds[round % seeds.size()];
        for (int change = 0; change < 3; ++change)
            input[random() % input.size()] = input[random() % input.size()];
        EXPECT_NO_THROW(feed(GetParam(), input)) << "round " << round;
    }
}

INSTANTIATE_TEST_SUITE_P(, FuzzTarget, testing::ValuesIn(allTargets()),
                         [](const auto& test) { return std::string{test.param.name}; });

/// Each file is named TARGET-WHAT-IT-BROKE.
TEST(FuzzFindings, StayMended)
{
    const std::vector<Target> targets = allTargets();
    for (const auto& entry : std::filesystem::directory_iterator{test::sourcePath("tests/fuzz/findings")}) {
        const std::string name = entry.path().filename();
        const auto target = std::ranges::find(targets, name.substr(0, name.find('-')), &Target::name);
        ASSERT_NE(target, targets.end()) << name;
        EXPECT_NO_THROW(feed(*target, readFile(entry.path(), mebibyte))) << name;
    }
}

} // namespace
} // namespace streamscope::fuzz
