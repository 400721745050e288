#include "engine/steps/loop_script.h"
#include "steps/overview.h"
#include "support/errors.h"
#include "trace/slicing.h"

#include <fmt/format.h>

namespace streamscope::test {
namespace {

using testing::ElementsAre;

class StepsTest : public testing::Test, public LoopScript {
protected:
    /// Ends the script, and expects so many steps of this mean.
    void expectSteps(std::size_t count, Duration mean, StepSource source = StepSource::Gpu)
    {
        m_trace = finish();
        m_steps = findSteps(*m_trace);
        ASSERT_NE(m_steps, nullptr);
        EXPECT_EQ(nameOf(m_steps->source), nameOf(source));
        EXPECT_EQ(m_steps->steady.size(), count);
        EXPECT_THAT(m_steps->mean(), isNear(mean));
    }

    void repeat(int count, const std::function<void(int)>& step)
    {
        for (int index = 0; index < count; ++index)
            step(index);
    }

    TracePtr m_trace;
    StepsPtr m_steps;
};

TEST_F(StepsTest, AreFoundWithNoMarkerAndWithoutStartUp)
{
    startUp();
    repeat(20, [this](int) { train(); });
    ASSERT_NO_FATAL_FAILURE(expectSteps(20, 8ms));
    EXPECT_THAT(m_steps->startUp.length(), isNear(1s));
}

TEST_F(StepsTest, HoldThePauseBetweenThem)
{
    startUp();
    repeat(3, [this](int) {
        pause(4000);
        train();
        synchronize(1);
    });
    expectSteps(3, 12ms);
}

TEST_F(StepsTest, LeaveOutTheFirstWhileItWarmsUp)
{
    repeat(20, [this](int step) {
        run(1, 10, "load");
        pause(step == 0 ? 500'000 : step == 1 ? 40'000 : 0);
        train();
        synchronize(1);
    });
    expectSteps(18, 8ms);
}

TEST_F(StepsTest, KeepSlowOnesInTheMeanAndSayWhatTheyHave)
{
    repeat(40, [this](int step) {
        run(1, 10, "load");
        pause(step % 4 == 1 ? 80'000 : 0, step % 4 == 1 ? "collect" : "");
        train();
        synchronize(1);
    });
    ASSERT_NO_FATAL_FAILURE(expectSteps(40, 28ms));
    EXPECT_THAT(m_steps->median, isNear(8ms));
    const SlowSteps slow = slowStepsOf(*m_trace, *m_steps);
    EXPECT_THAT(slow.indices, ElementsAre(1, 5, 9, 13, 17, 21, 25, 29, 33, 37));
    ASSERT_EQ(slow.surpluses.size(), 1U);
    EXPECT_EQ(slow.surpluses[0].kind, Surplus::Kind::HostTime);
    EXPECT_EQ(slow.surpluses[0].name, "collect");
    EXPECT_THAT(slow.surpluses[0].time, isNear(80ms));
}

TEST_F(StepsTest, AnEvaluationIsASlowStepAndNoLongerLoop)
{
    for (const int every : {10, 100}) {
        LoopScript script;
        for (int step = 0; step < 5 * every; ++step) {
            script.train();
            for (int batch = 0; batch < (step % every == every / 2 ? 8 : 0); ++batch) {
                script.forward(2000);
                script.run(1, 3000, "score");
            }
        }
        const TracePtr trace = script.finish();
        const StepsPtr steps = findSteps(*trace);
        ASSERT_NE(steps, nullptr);
        EXPECT_EQ(steps->steady.size(), 5U * every);
        EXPECT_THAT(steps->mean(), isNear(8ms + 40'000us / every));
        const SlowSteps slow = slowStepsOf(*trace, *steps);
        EXPECT_EQ(slow.indices.size(), 5U);
        EXPECT_EQ(slow.surpluses.at(0).kind, Surplus::Kind::MoreWork);
        EXPECT_EQ(slow.surpluses.at(0).name, "score");
    }
}

TEST_F(StepsTest, AnEvaluationWithItsOwnWaitIsNoStep)
{
    repeat(100, [this](int step) {
        run(1, 3000, "forward");
        run(1, 4000, "backward");
        synchronize(1);
        if (step % 10 == 5) {
            repeat(5, [this](int) { run(1, 2000, "score"); });
            synchronize(1);
        }
    });
    expectSteps(100, 8ms);
}

TEST_F(StepsTest, AreTokensWherePrefillAndDecodeTakeTurns)
{
    std::size_t tokens = 0;
    for (const int length : {30, 17, 44, 25}) {
        for (int token = 0; token < length; ++token, ++tokens) {
            forward(token == 0 && tokens > 0 ? 20'000 : 2000, 32);
            run(1, 10, "sample");
            synchronize(1);
        }
    }
    expectSteps(tokens, 2ms + 54'000us / tokens);
}

TEST_F(StepsTest, AreSequencesOfAnyLength)
{
    std::mt19937 random{1};
    repeat(30, [&](int) {
        run(1, 100, "embed");
        repeat(static_cast<int>(5 + random() % 35), [this](int) {
            run(1, 100, "cell");
            run(1, 100, "gate");
        });
        run(1, 100, "update");
        synchronize(1);
    });
    m_steps = findSteps(*finish());
    ASSERT_NE(m_steps, nullptr);
    EXPECT_THAT(m_steps->steady.size(), testing::AllOf(testing::Ge(27), testing::Le(30)));
}

TEST_F(StepsTest, AreNotTheRangeOfAnOptimizerThatLaunchesMost)
{
    repeat(20, [this](int) {
        forward(7000, 1);
        inRange("adam step", [this] { repeat(50, [this](int) { run(1, 19, "update"); }); });
    });
    expectSteps(20, 8ms);
}

TEST_F(StepsTest, AreNotTheLayersWithinThem)
{
    repeat(6, [this](int) { forward(9600, 48); });
    expectSteps(6, 9600us);
}

TEST_F(StepsTest, AreNotTheReadsOfEachParameter)
{
    repeat(12, [this](int) {
        train();
        repeat(150, [this](int) {
            issue("cudaMemcpyAsync", 1, 2, "", copyOf(CopyDirection::DeviceToHost, Bytes{4}));
            synchronize(1);
        });
    });
    m_steps = findSteps(*finish());
    ASSERT_NE(m_steps, nullptr);
    EXPECT_EQ(m_steps->steady.size(), 12U);
}

TEST_F(StepsTest, AreFoundWhereEveryKernelComesTwice)
{
    repeat(30, [this](int) {
        for (const std::string_view kernel : {"a", "a", "b", "b"})
            run(1, 499, kernel);
    });
    expectSteps(30, 2ms);
}

TEST_F(StepsTest, AreThoseOfTheMainPhaseAndTheOtherIsNamed)
{
    repeat(200, [this](int) {
        run(1, 500, "calibrate");
        synchronize(1);
    });
    repeat(50, [this](int) { train(); });
    ASSERT_NO_FATAL_FAILURE(expectSteps(50, 8ms));
    ASSERT_EQ(m_steps->otherLoops.size(), 1U);
    EXPECT_EQ(m_steps->otherLoops[0].count, 200U);
}

TEST_F(StepsTest, AreNotThoseOfAShortFinalTest)
{
    repeat(50, [this](int) { train(); });
    repeat(20, [this](int) {
        run(1, 500, "test");
        synchronize(1);
    });
    expectSteps(50, 8ms);
}

TEST_F(StepsTest, AProfilersAreTimedOnTheGpuWhereTheHostIsAhead)
{
    repeat(4, [this](int step) { inRange(fmt::format("ProfilerStep#{}", step + 9), [this] { train(); }); });
    inRange("ProfilerStep#13", [] {});
    expectSteps(4, 8ms, StepSource::ProfilerStep);
}

TEST_F(StepsTest, OneProfilerStepIsEnough)
{
    inRange("ProfilerStep#1", [this] { train(); });
    expectSteps(1, 8ms, StepSource::ProfilerStep);
}

TEST_F(StepsTest, AProfilersWindowOfOneOrTwoNeedsNoMarker)
{
    for (const std::size_t count : {1U, 2U}) {
        LoopScript script;
        script.info.profiler = Profiler::PyTorch;
        for (std::size_t step = 0; step < count; ++step) {
            script.forward(9600, 24);
            script.run(1, 10, "head");
        }
        const StepsPtr steps = findSteps(*script.finish());
        ASSERT_NE(steps, nullptr);
        EXPECT_EQ(steps->steady.size(), count);
    }
}

TEST_F(StepsTest, ARangeThatRepeatsDecidesOverTheLaunches)
{
    repeat(5, [this](int step) {
        inRange(fmt::format("frame {}", step), [this] { repeat(10, [this](int) { run(1, 999); }); });
    });
    ASSERT_NO_FATAL_FAILURE(expectSteps(5, 10ms, StepSource::Range));
    EXPECT_EQ(m_steps->rangeName, "frame #");
}

TEST_F(StepsTest, EpochsAndPartsOfAStepAreNotSteps)
{
    repeat(3, [this](int) {
        inRange("epoch", [this] {
            repeat(20, [this](int) {
                inRange("forward", [this] { forward(4000); });
                inRange("backward",
                        [this] { repeat(8, [this](int at) { run(1, 499, at % 2 == 0 ? "dx" : "dw"); }); });
            });
        });
    });
    ASSERT_NO_FATAL_FAILURE(expectSteps(60, 8ms));
    EXPECT_EQ(stepsOfRange(*m_trace, "Epoch")->steady.size(), 3U);
    EXPECT_THAT([this] { stepsOfRange(*m_trace, "epoc"); }, refusedWith("did you mean 'epoch'"));
    EXPECT_THAT([this] { stepsOfRange(*m_trace, "nothing like it"); },
                refusedWith("'epoch'", "'forward'", "'backward'"));
}

TEST_F(StepsTest, APartThatWasChosenIsTakenWhole)
{
    repeat(20, [this](int) { train(); });
    m_trace = finish();
    EXPECT_EQ(findSteps(*launchedIn(*m_trace, m_trace->extent())), nullptr);
}

TEST_F(StepsTest, NoneWithoutRepetition)
{
    EXPECT_EQ(findSteps(*trace()), nullptr);
    startUp();
    for (const std::string_view kernel : {"a", "b", "c"})
        run(1, 1000, kernel);
    EXPECT_EQ(findSteps(*finish()), nullptr);
}

TEST_F(StepsTest, OfAJobBeginWhenEveryProcessIsSteady)
{
    for (const std::uint32_t rank : {1U, 2U}) {
        const LaneId lane = builder.catalog().stream(ProcessId{rank}, DeviceId{rank}, 7);
        for (std::int64_t step = rank == 1 ? 0 : 10; step < 40; ++step) {
            add(lane, micros(step * 1000, step * 1000 + 400), "a", smallKernel);
            add(lane, micros(step * 1000 + 400, step * 1000 + 1000), "b", smallKernel);
        }
    }
    m_steps = findSteps(*trace());
    ASSERT_NE(m_steps, nullptr);
    EXPECT_EQ(m_steps->wall(), micros(10'000, 40'000));
    EXPECT_EQ(m_steps->issued.size(), 2U);
}

TEST(StepsProperty, AreFoundWhateverTheShapesAndNamesAndHoweverTheRunBegins)
{
    for (unsigned seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        LoopScript script;
        if (random() % 2 == 0)
            script.startUp();
        const std::size_t count = 12 + random() % 40;
        const std::size_t layers = 2 + random() % 20;
        const bool waits = random() % 2 == 0;
        for (std::size_t step = 0; step < count; ++step) {
            const auto size = static_cast<std::uint32_t>(1 + random() % 50);
            const auto launch = [&](std::string_view name) {
                script.issue("cudaLaunchKernel", 1, 100 + size / 5, name,
                             {.shape = {{size, 1, 1}, {64, 1, 1}}});
            };
            launch("embed");
            for (std::size_t layer = 0; layer < layers; ++layer) {
                launch("norm");
                launch(fmt::format("gemm tile {}", size / 10));
                launch("activate");
            }
            launch("loss");
            launch("update");
            if (waits)
                script.synchronize(1);
        }
        const StepsPtr steps = findSteps(*script.finish());
        ASSERT_NE(steps, nullptr);
        EXPECT_THAT(steps->steady.size(), testing::AllOf(testing::Le(count), testing::Ge(count - 1)));
        EXPECT_THAT(steps->mean(), isNear(106us * (3 * layers + 3), 0.05));
    }
}

TEST(StepsProperty, NoneAreFoundAmongKernelsInNoOrder)
{
    for (unsigned seed = 0; seed < 30; ++seed) {
        std::mt19937 random{seed};
        HostScript script;
        const std::size_t names = 20 + random() % 300;
        for (int launch = 0; launch < 3000; ++launch)
            script.run(1, 10, fmt::format("k{}", random() % names));
        EXPECT_EQ(findSteps(*script.finish()), nullptr) << seed;
    }
}

} // namespace
} // namespace streamscope::test
