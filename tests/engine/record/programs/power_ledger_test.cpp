#include "record/collector/power_ledger.h"

#include <gtest/gtest.h>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

constexpr Milliwatts powerLimit{700'000};

/// Ten idle seconds at 140 W, and then `busy` in which kernels run half the time.
PowerLedger ledgerOf(Duration busy)
{
    PowerLedger ledger;
    for (Time time{}; time < Time{10s + busy}; time += 25ms) {
        ledger.addReading(time, Milliwatts{time < Time{10s} ? 140'000U : 540'000U});
        if (time >= Time{10s})
            ledger.addKernel({time + 5ms, time + 17500us});
    }
    return ledger;
}

TEST(PowerLedger, FindsWhatAKernelDrawsFromTheBusyTimesAlone)
{
    EXPECT_EQ(ledgerOf(1s).drawUnder(powerLimit),
              (PowerDraw{powerLimit, Milliwatts{140'000}, Milliwatts{940'000}}));
    EXPECT_EQ(ledgerOf(1h).drawUnder(powerLimit).busy, Milliwatts{940'000});
}

TEST(PowerLedger, RemembersKernelsLongAfterTheLast)
{
    PowerLedger ledger = ledgerOf(1s);
    for (Time time{11s}; time < Time{20min}; time += 25ms)
        ledger.addReading(time, Milliwatts{140'000});
    EXPECT_EQ(ledger.drawUnder(powerLimit).busy, Milliwatts{940'000});
}

TEST(PowerLedger, KnowsNothingOfABriefRunOrWithoutALimit)
{
    EXPECT_EQ(ledgerOf(200ms).drawUnder(powerLimit), PowerDraw{});
    EXPECT_EQ(ledgerOf(1s).drawUnder({}), PowerDraw{});
}

} // namespace
} // namespace streamscope::test
