#include "compare/gates.h"
#include "support/errors.h"
#include "support/lesson_traces.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<RunSummary> takingEach(std::initializer_list<int> milliseconds)
{
    std::vector<RunSummary> runs;
    for (const int wall : milliseconds)
        runs.push_back({.wall = 1ms * wall, .work = {{"work", "work", SpanKind::Kernel, 1, 1ms}}});
    return runs;
}

TEST(Spread, IsTheMedianAndTheSignTestsInterval)
{
    const auto upTo = [](int count) {
        std::vector<double> samples;
        for (int value = count; value > 0; --value)
            samples.push_back(value);
        return spreadOf(samples);
    };
    EXPECT_EQ(upTo(0), (Spread<double>{}));
    EXPECT_EQ(upTo(1), (Spread<double>{1, 1, 1}));
    EXPECT_EQ(upTo(8), (Spread<double>{4.5, 1, 8}));
    EXPECT_EQ(upTo(9), (Spread<double>{5, 2, 8}));
    EXPECT_EQ(upTo(15), (Spread<double>{8, 4, 12}));
    EXPECT_EQ(upTo(100), (Spread<double>{50.5, 40, 61}));
    EXPECT_EQ(upTo(10'000).low, 4902);
}

TEST(Comparison, ADifferenceIsNoiseWhileTheIntervalsOverlap)
{
    const Comparison noise = compare(takingEach({100, 120, 101}), takingEach({110, 111, 112}));
    EXPECT_EQ(noise.wall.significance, Significance::Noise);
    EXPECT_EQ(noise.before.typicalRun, 2U);
    EXPECT_THAT(verdictOf(noise), HasSubstr("within the noise"));
    EXPECT_THAT(failedGates(noise, {.slowerByPercent = 10}), IsEmpty());

    const Comparison real = compare(takingEach({100, 102, 101}), takingEach({110, 111, 112}));
    EXPECT_EQ(verdictOf(real), "Slower by 10.0 ms (+9.9%).");
    EXPECT_THAT(failedGates(real, {.slowerByPercent = 5}), ElementsAre(HasSubstr("the limit is +5%")));
}

TEST(Comparison, RepeatsOfOneDistributionAreSeldomCalledDifferent)
{
    std::mt19937 engine{3};
    int real = 0;
    for (int trial = 0; trial < 400; ++trial) {
        std::array<std::vector<RunSummary>, 2> sides;
        for (int run = 0; run < 14; ++run)
            sides[run % 2].push_back({.wall = 1ms + 1ns * (engine() % 100'000)});
        real += compare(sides[0], sides[1]).wall.significance == Significance::Real ? 1 : 0;
    }
    EXPECT_LE(real, 400 / 20);
}

TEST(Comparison, SingleRunsGateOnTheirTimesAlone)
{
    const Comparison comparison = compare(takingEach({100}), takingEach({105}));
    EXPECT_EQ(comparison.wall.significance, Significance::Unrepeated);
    EXPECT_THAT(verdictOf(comparison), HasSubstr("3 runs of each"));
    EXPECT_THAT(failedGates(comparison, {.slowerByPercent = 5}), IsEmpty());
    EXPECT_THAT(failedGates(comparison, {.slowerByPercent = 4.9}), testing::SizeIs(1));
    EXPECT_THAT(failedGates(compare(takingEach({105}), takingEach({100})), {.slowerByPercent = 0}),
                IsEmpty());
    EXPECT_THAT([] { compare({}, takingEach({1})); }, refusedWith("at least one run"));
}

TEST(Comparison, ARunThatShowsNothingPassesNoGate)
{
    const Gates slower{.slowerByPercent = 5};
    const Gates cause{.causes = {Cause::HostSync}};
    std::vector<RunSummary> crashed = takingEach({10, 100, 100});
    crashed[0].isComplete = false;
    std::vector<RunSummary> empty{{.wall = 10ms}};
    for (const Gates& gates : {slower, cause}) {
        EXPECT_THAT(failedGates(compare(takingEach({100}), crashed), gates),
                    ElementsAre(HasSubstr("ended early")));
        EXPECT_THAT(failedGates(compare(takingEach({100}), empty), gates),
                    ElementsAre(HasSubstr("no GPU work")));
    }
    EXPECT_THAT(failedGates(compare(takingEach({100}), crashed), {}), IsEmpty());
    EXPECT_EQ(verdictOf(compare(takingEach({100}), empty)), "No verdict: a run after has no GPU work.");

    empty[0].info.timing = Timing::Off;
    EXPECT_THAT(failedGates(compare(empty, empty), slower), IsEmpty()) << "its wall time is all that counts";
    EXPECT_THAT(failedGates(compare(empty, empty), cause), testing::SizeIs(1));
    EXPECT_THAT(compare(empty, empty).warnings, IsEmpty());
    EXPECT_THAT(failedGates(compare(empty, takingEach({10})), cause), ElementsAre(HasSubstr("timing off")));
    EXPECT_THAT(comparisonText(compare(takingEach({100}), empty)),
                testing::Not(testing::AnyOf(HasSubstr("overlap"), HasSubstr("gone"))));
}

TEST(Comparison, ShowsNoFigureThatWasNotMeasured)
{
    std::vector<RunSummary> untimed = takingEach({100, 100, 100});
    untimed[2].info.timing = Timing::Off;
    const std::string json = comparisonJson(compare(takingEach({100}), untimed), {});
    EXPECT_THAT(json, testing::AllOf(HasSubstr(R"("kernel_overlap": null)"),
                                     HasSubstr(R"("host_blocked_ns": null)")));
    untimed[0].info.timing = Timing::Off;
    EXPECT_THAT(comparisonJson(compare(untimed, untimed), {}), HasSubstr(R"("peak_memory_bytes": null)"));

    std::vector<RunSummary> waiting = takingEach({100});
    waiting[0].findings = {{.cause = Cause::HostSync, .lost = 3ms}};
    std::vector<RunSummary> withoutCalls = takingEach({100});
    withoutCalls[0].evidence = {.hasCalls = false, .blindSpots = {{Cause::HostSync, "has no calls"}}};
    for (const Comparison& comparison : {compare(waiting, withoutCalls), compare(withoutCalls, waiting)}) {
        EXPECT_THAT(comparisonJson(comparison, {}), testing::AllOf(HasSubstr(R"("status": "unknown")"),
                                                                   HasSubstr(R"("host_blocked_ns": null)")));
        EXPECT_THAT(comparisonText(comparison),
                    testing::AllOf(HasSubstr("unknown"), testing::Not(HasSubstr("Host blocked"))));
    }
}

TEST(Comparison, ASideHasAFindingIfMostOfItsRunsDo)
{
    std::vector<RunSummary> after = takingEach({100, 100, 100});
    after[0].findings = {{.cause = Cause::HostBusy, .lost = 3ms}};
    EXPECT_THAT(failedGates(compare(takingEach({100}), after), {.causes = {Cause::HostBusy}}), IsEmpty());
    after[1].findings = after[0].findings;
    EXPECT_THAT(failedGates(compare(takingEach({100}), after), {.causes = {Cause::HostBusy}}),
                testing::SizeIs(1));
}

TEST(Comparison, TwoRecordingsDifferByTheirFindingAndNotByTheirKernels)
{
    const WorkloadFile& lesson = lessonNamed("malloc-free");
    const std::array cured{summarize(lessonTraceOf(lesson, "async"))};
    const std::array slow{summarize(lessonTraceOf(lesson, "malloc-free"))};
    const Comparison comparison = compare(cured, slow);
    ASSERT_EQ(comparison.findings.size(), 1U);
    EXPECT_EQ(changeText(comparison.findings[0].lost), "new");
    EXPECT_LT(comparison.kernelOverlap.value_or(Change<double>{}).difference(), -0.5);
    ASSERT_EQ(comparison.work.size(), 2U);
    for (const WorkChange& work : comparison.work) {
        EXPECT_EQ(work.countAfter, work.label == "fast" ? 10U : 1U);
        EXPECT_NEAR(*relativeChange(work.total), 0, 0.01);
    }
    const Gates gates{.causes = {Cause::DeviceFree}};
    const std::vector<std::string> failures = failedGates(comparison, gates);
    EXPECT_THAT(failures, ElementsAre(HasSubstr("device-free costs")));
    EXPECT_THAT(failedGates(compare(slow, cured), gates), IsEmpty());
    EXPECT_THAT(comparisonText(comparison), testing::AllOf(HasSubstr("Slower by"), HasSubstr("device-free")));
    EXPECT_THAT(comparisonJson(comparison, failures), HasSubstr(R"("status": "new")"));
}

TEST(Comparison, WarnsOfWhatIsNotComparable)
{
    std::vector<RunSummary> before = takingEach({100});
    std::vector<RunSummary> after = takingEach({100});
    EXPECT_THAT(compare(before, after).warnings, IsEmpty());
    before[0].info.devices = {{.name = "H100"}};
    after[0].info = {.source = Source::Model, .devices = {{.name = "A100"}}};
    after[0].isComplete = false;
    EXPECT_THAT(compare(before, after).warnings,
                ElementsAre(HasSubstr("a prediction"), HasSubstr("H100 and A100"), HasSubstr("ended early")));

    after = takingEach({100, 100, 100});
    after[1].info.devices = after[2].info.devices = {{.name = "A100"}};
    EXPECT_THAT(compare(before, after).warnings, ElementsAre(HasSubstr("H100 and A100")));
}

} // namespace
} // namespace streamscope::test
