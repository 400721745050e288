#include "timeline/viewport.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> labelsOf(const Ruler& ruler)
{
    std::vector<std::string> labels;
    labels.reserve(ruler.ticks.size());
    for (const Tick& tick : ruler.ticks)
        labels.push_back(tick.label.toStdString());
    return labels;
}

TEST(Ruler, CountsFromZeroInOneUnit)
{
    const Ruler ruler = rulerFor({0, 2.2e6}, 500);
    EXPECT_THAT(labelsOf(ruler), ElementsAre("0", "0.5 ms", "1 ms", "1.5 ms", "2 ms"));
    EXPECT_TRUE(ruler.base.isEmpty());
}

TEST(Ruler, TellsNanosecondsApartHoursIntoATrace)
{
    constexpr double threeHours = 3 * 3600e9;
    const Ruler ruler = rulerFor({threeHours + 1203, threeHours + 1223}, 400);
    EXPECT_EQ(ruler.base.toStdString(), "10800.0000012 s +");
    EXPECT_THAT(labelsOf(ruler), ElementsAre("5 ns", "10 ns", "15 ns", "20 ns"));
}

TEST(Viewport, ZoomHoldsItsAnchorAndStopsAtTheShortest)
{
    EXPECT_EQ((Viewport{1000, 2000}.zoomed(0.5, 0.2)), (Viewport{1100, 1600}));
    EXPECT_EQ((Viewport{0, 100}.zoomed(1e-9, 0).length()), Viewport::shortest);
}

TEST(Viewport, StaysWithinItsBounds)
{
    EXPECT_EQ((Viewport{-50, 50}.within({0, 1000})), (Viewport{0, 100}));
    EXPECT_EQ((Viewport{950, 1050}.within({0, 1000})), (Viewport{900, 1000}));
    EXPECT_EQ((Viewport{-5000, 5000}.within({0, 1000})), (Viewport{0, 1000}));
}

TEST(SteadyAxis, HoldsThroughJitterAndACure)
{
    const double end = steadyEnd(9.4e6, 0);
    EXPECT_EQ(end, 12e6);
    EXPECT_EQ(steadyEnd(9.9e6, end), end);
    EXPECT_EQ(steadyEnd(1.7e6, end), end);
    EXPECT_EQ(steadyEnd(13e6, end), 15e6);
    EXPECT_EQ(steadyEnd(0.5e6, end), 0.6e6);
}

} // namespace
} // namespace streamscope::test
