#include "compare/gates.h"
#include "engine/steps/loop_script.h"

namespace streamscope::test {
namespace {

using testing::HasSubstr;

RunSummary runOf(int steps, const std::function<void(LoopScript&)>& step, bool startsUp = true)
{
    LoopScript script;
    if (startsUp)
        script.startUp();
    for (int index = 0; index < steps; ++index)
        step(script);
    const TracePtr trace = script.finish();
    return summarize(trace, findSteps(*trace));
}

Comparison compared(const RunSummary& before, const RunSummary& after)
{
    return compare({&before, 1}, {&after, 1});
}

std::vector<std::string> failures(const Comparison& comparison)
{
    return failedGates(comparison, {.slowerByPercent = 5});
}

void train(LoopScript& script)
{
    script.train();
}

TEST(PerStep, FewerStepsOrLessStartUpAreNotFaster)
{
    const Comparison comparison = compared(runOf(30, train), runOf(10, train, false));
    EXPECT_TRUE(comparison.isPerStep);
    EXPECT_THAT(comparison.wall.after.median, isNear(comparison.wall.before.median, 0.005));
    EXPECT_THAT(comparison.work, testing::Each(testing::Truly([](const WorkChange& work) {
                    return work.countBefore == work.countAfter;
                })));
    EXPECT_THAT(comparison.warnings, testing::IsEmpty());
}

TEST(PerStep, ASlowerStepFailsTheGateHoweverShortTheRun)
{
    const Comparison comparison =
        compared(runOf(30, train), runOf(10, [](LoopScript& script) { script.train(9000); }));
    EXPECT_THAT(failures(comparison),
                testing::ElementsAre(HasSubstr("The step time went from 7.99 ms to 9.00 ms")));
}

TEST(PerStep, TwiceTheWorkInAsManyStepsIsTwiceAsSlow)
{
    const auto layers = [](int count) {
        return [count](LoopScript& script) { script.forward(std::int64_t{1000} * count, count); };
    };
    EXPECT_NEAR(relativeChange(compared(runOf(20, layers(4)), runOf(20, layers(8))).wall).value_or(0), 1,
                0.02);
}

TEST(PerStep, AWaitThatMovesTheCutsChangesNothing)
{
    const auto sweeps = [](bool waits) {
        return [waits](LoopScript& script) {
            for (int sweep = 0; sweep < 10; ++sweep) {
                script.run(1, 999, "red");
                script.run(1, 999, "black");
            }
            if (waits)
                script.synchronize(1);
        };
    };
    const Comparison comparison = compared(runOf(20, sweeps(true)), runOf(20, sweeps(false)));
    EXPECT_EQ(comparison.after.steps, 10 * comparison.before.steps);
    EXPECT_THAT(comparison.wall.after.median, isNear(20ms));
    EXPECT_THAT(failures(comparison), testing::IsEmpty());
}

TEST(PerStep, MoreOfOneUnmarkedLaunchCannotPassAGate)
{
    const auto launch = [](LoopScript& script) { script.run(1, 1000); };
    EXPECT_THAT(failures(compared(runOf(20, launch), runOf(40, launch))),
                testing::ElementsAre(HasSubstr("Nothing marks a step")));
}

TEST(PerStep, WhereOneRunHasNoStepsBothAreTakenWhole)
{
    const Comparison comparison =
        compared(runOf(20, train, false), runOf(1, [](LoopScript& script) { script.run(1, 1000); }, false));
    EXPECT_FALSE(comparison.isPerStep);
    EXPECT_THAT(comparison.wall.before.median, isNear(160ms));
    EXPECT_THAT(comparison.warnings, testing::ElementsAre(HasSubstr("Not every run has steps")));
}

} // namespace
} // namespace streamscope::test
