#include "base/quantities.h"

#include "support/errors.h"

#include <random>

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using test::refusedWith;

TEST(Quantities, SizesReadAsPeopleTypeThem)
{
    for (const char* text :
         {"4MiB", "4 MiB", " 4 mib ", "4194304", "4_194_304", "4M", "4096KiB", "4\u00A0MiB"})
        EXPECT_EQ(parseBytes(text).count(), 4194304) << text;
    EXPECT_EQ(parseBytes("40 MB").count(), 40'000'000);
    EXPECT_EQ(parseBytes("1.5GiB").count(), 1'610'612'736);
    EXPECT_EQ(parseBytes("4e7").count(), 40'000'000);
}

TEST(Quantities, AnOptionsBareTimeIsSeconds)
{
    for (const char* text : {"1.5", " 01.5 ", "+1.5", "15e-1", "1.5s", "1500 ms"})
        EXPECT_EQ(parseTimeOption(text), 1500ms) << text;
    for (const char* text : {"", "-1", "1,5", "1e30", "soon"})
        EXPECT_THAT([text] { parseTimeOption(text); },
                    refusedWith(fmt::format("'{}' is not a duration", text)));
}

TEST(Quantities, WhatIsNoSizeIsRefused)
{
    for (const char* text : {"", "MiB", "-1", "4 furlongs", "1,5 MB", "nan", "inf", "1e30"})
        EXPECT_THAT([text] { parseBytes(text); }, refusedWith("is not a size")) << text;
}

TEST(Quantities, DurationsNeedTheirUnit)
{
    EXPECT_EQ(parseDuration("1.3 s"), 1300ms);
    EXPECT_EQ(parseDuration("250µs"), 250us);
    EXPECT_EQ(parseDuration("4MS"), 4ms);
    EXPECT_EQ(parseDuration("0"), 0ns);
    EXPECT_THAT([] { parseDuration("4"); }, refusedWith("'4' is not a duration", "4ms"));
}

TEST(Quantities, IntegersNameTheirRange)
{
    EXPECT_EQ(parseInteger(" 8.0 ", 1, 128), 8);
    EXPECT_THAT([] { parseInteger("129", 1, 128); }, refusedWith("129", "1 to 128"));
    EXPECT_THAT([] { parseInteger("2.5", 1, 128); }, refusedWith("not a whole number"));
}

TEST(Quantities, ShownWithThreeDigits)
{
    EXPECT_EQ(formatDuration(89'412'345ns), "89.4 ms");
    EXPECT_EQ(formatDuration(999'700ns), "1.00 ms");
    EXPECT_EQ(formatDuration(250us), "250 µs");
    EXPECT_EQ(formatDuration(-1500ms), "-1.50 s");
    EXPECT_EQ(formatDuration(7ns), "7 ns");
    EXPECT_EQ(formatBytes(mebibyte * 4), "4 MiB");
    EXPECT_EQ(formatBytes(Bytes{40'000'000}), "38.1 MiB");
    EXPECT_EQ(formatBytes(Bytes{}), "0 B");
}

TEST(Quantities, ExactTextReadsBack)
{
    std::mt19937_64 random{1};
    for (int round = 0; round < 500; ++round) {
        const auto count = static_cast<std::int64_t>((random() % 100'000) << (random() % 31));
        EXPECT_EQ(parseBytes(exactBytes(Bytes{count})).count(), count);
        EXPECT_EQ(parseDuration(exactDuration(Duration{count})).count(), count);
    }
    EXPECT_EQ(exactBytes(Bytes{40'000'000}), "40 MB");
}

} // namespace
} // namespace streamscope
