#include "steps/settings.h"

#include "formats/overview_report.h"
#include "loop_script.h"
#include "support/errors.h"
#include "trace/swap_periods.h"

namespace streamscope::test {
namespace {

class Settings : public testing::TestWithParam<bool>, public LoopScript {
protected:
    void under(SwapSet swaps, int count, std::int64_t length)
    {
        const auto step = [&] {
            train(length);
            synchronize(1);
        };
        for (int index = 0; index < count; ++index) {
            if (GetParam())
                inRange("step", step);
            else
                step();
        }
        addSwapPeriod(builder, process, {micros(std::exchange(m_changed, now), now), swaps});
    }

    const SwapSet cache{Swap::Cache};

private:
    std::int64_t m_changed = 0;
};

TEST_P(Settings, StepsAreThoseOfOne)
{
    startUp();
    under({}, 12, 8000);
    under(cache, 200, 2000);
    under({}, 4, 8000);
    under({Swap::NoWait}, 1, 1000);
    const TracePtr all = finish();
    EXPECT_THAT(settingsOf(*all), testing::ElementsAre(SwapSet{}, cache, SwapSet{Swap::NoWait}));
    EXPECT_EQ(stepsUnder(*all, {Swap::NoWait}), nullptr);

    const StepsPtr cached = stepsUnder(*all, cache);
    EXPECT_THAT(cached->mean(), isNear(2ms));
    EXPECT_GE(cached->steady.size(), 198U);
    EXPECT_EQ(cached->startUp.length(), 0ns);

    const StepsPtr last = findSteps(*all);
    EXPECT_THAT(last->mean(), isNear(8ms));
    EXPECT_GE(last->steady.size(), 10U);
    EXPECT_EQ(settingOf(*all, *last), SwapSet{});
    EXPECT_THAT(overviewText(*all, overviewOf(*all, last)),
                testing::ContainsRegex("takes 8[.0-9]* ms as written.*takes 2[.0-9]* ms under cache"));

    const TracePtr part = partUnder(*all, cache, cached);
    EXPECT_THAT(settingsOf(*part), testing::ElementsAre(cache));
    EXPECT_EQ(part->outcome().ending, Ending::Complete);
    EXPECT_THAT(part->wall().length(), isNear(cached->wall().length()));
    EXPECT_THAT([&] { partUnder(*all, {Swap::Queues}, nullptr); },
                refusedWith("no setting 'queues'", "'cache'"));
}

TEST_P(Settings, ALiveViewThatHasLetTheEarlierPeriodGoMixesNoneOfItsSteps)
{
    under({}, 30, 8000);
    const std::size_t first = builder.spanCount();
    under(cache, 30, 2000);
    const TracePtr all = trace();
    TraceBuilder view;
    view.catalog() = builder.catalog();
    // A period takes its place among the spans when it begins.
    view.add(all->span(SpanId(first - 1)));
    for (const SpanId id : all->spanIds()) {
        if (indexOf(id) != first - 1)
            view.add(all->span(id));
    }
    view.keepLatest(view.spanCount() - 100);
    EXPECT_THAT(findSteps(*view.snapshot())->mean(), isNear(2ms));
}

TEST_P(Settings, ALiveViewKeepsTheSettingInForceAndLetsItsOldMemoryGo)
{
    addSwapPeriod(builder, process, {micros(0, 1), cache}, Certainty::Running);
    for (int step = 0; step < 30; ++step) {
        builder.add(MemoryChange{.time = micros(now, now).start, .change = mebibyte});
        train();
    }
    builder.keepLatest(100);
    builder.keepLatest(50);
    const TracePtr view = builder.snapshot();
    EXPECT_THAT(settingsOf(*view), testing::ElementsAre(cache));
    EXPECT_LT(view->memoryChanges().size(), 5U);
}

INSTANTIATE_TEST_SUITE_P(MarkedOrNot, Settings, testing::Bool());

} // namespace
} // namespace streamscope::test
