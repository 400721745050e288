#include "support/errors.h"
#include "workload/workload_file.h"

namespace streamscope::test {
namespace {

std::string fileOf(int steps, int variants, std::string_view top = {}, std::string_view inVariant = {})
{
    std::string text = fmt::format("{}\nsteps = [", top);
    for (int step = 0; step < steps; ++step)
        text += "{do=\"kernel\"},";
    text += "]\nvariants = [";
    for (int variant = 0; variant < variants; ++variant)
        text += fmt::format("{{name=\"v{}\"{}}},", variant, inVariant);
    return text + "]\n";
}

auto readingLarge(std::string text)
{
    return [text = std::move(text)] { parseWorkloadFile(text, "my.toml"); };
}

TEST(WorkloadSize, WhateverTheVariantsWouldCopyCountsTowardsTheLimit)
{
    const std::string longText((kibibyte * 300).size(), 'x');
    const auto tooLarge = refusedWith("my.toml:", "variants", "256 MiB");
    EXPECT_THAT(readingLarge(fileOf(2000, 1000)), tooLarge);
    EXPECT_THAT(readingLarge(fileOf(1, 1000, "title = \"" + longText + '"')), tooLarge);
    std::string longName = fileOf(1, 1000);
    longName.insert(longName.find("do="), "name=\"" + longText + "\",");
    EXPECT_THAT(readingLarge(longName), tooLarge);
    EXPECT_THAT(readingLarge(fileOf(1, 10'001)), refusedWith("there are 10001", "10000"));
}

TEST(WorkloadSize, ManyStepsOrManyVariantsOpen)
{
    EXPECT_EQ(parseWorkloadFile(fileOf(20'000, 5), "my.toml").variant("v4").workload.steps.size(), 20'000U);
    EXPECT_EQ(parseWorkloadFile(fileOf(5, 10'000), "my.toml").variants.size(), 10'000U);
    const WorkloadFile own = parseWorkloadFile(fileOf(2000, 1000, {}, ",steps={do=\"sleep\"}"), "my.toml");
    EXPECT_EQ(own.variants.back().workload.steps.capacity(), 1U);
}

} // namespace
} // namespace streamscope::test
