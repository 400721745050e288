#include "support/errors.h"
#include "workload/knobs.h"
#include "workload/lessons.h"
#include "workload/plan.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

Workload twoStreams(std::string_view steps, const std::vector<std::string>& settings = {})
{
    const std::string text = fmt::format("steps = [{}]\n[knobs]\nstreams = 2\niterations = 2", steps);
    return withSettings(parseWorkloadFile(text, "plan.toml").variant({}).workload, settings);
}

/// Each operation as its kind's first letter and its stream: "a1 k1 r1". A graph's launch is g.
std::string sequence(const Workload& workload, int thread = 0, int limit = 100)
{
    const Plan plan{workload};
    Plan::Cursor cursor = plan.cursor(thread);
    std::vector<std::string> words;
    for (auto next = cursor.next(); next && std::ssize(words) < limit; next = cursor.next())
        words.push_back(fmt::format("{}{}", next->launchesGraph() ? 'g' : nameOf(next->step->kind).front(),
                                    next->stream + 1));
    return fmt::format("{}", fmt::join(words, " "));
}

constexpr std::string_view kernelStep = R"({do = "kernel"})";

TEST(Plan, FollowsTheIssueOrder)
{
    EXPECT_EQ(sequence(twoStreams(kernelStep)), "a1 k1 r1 a2 k2 r2 a1 k1 r1 a2 k2 r2");
    EXPECT_EQ(sequence(twoStreams(kernelStep, {"issue_order=stream-by-stream"})),
              "a1 k1 r1 a1 k1 r1 a2 k2 r2 a2 k2 r2");
    EXPECT_EQ(sequence(twoStreams(kernelStep, {"issue_order=step-by-step"})),
              "a1 a2 k1 k2 r1 r2 a1 a2 k1 k2 r1 r2");
}

TEST(Plan, SynchronizesWhereTheKnobSays)
{
    EXPECT_EQ(sequence(twoStreams(kernelStep, {"synchronize=stream", "iterations=1"})),
              "a1 k1 r1 s1 a2 k2 r2 s2");
    EXPECT_EQ(sequence(twoStreams(kernelStep, {"synchronize=round"})),
              "a1 k1 r1 a2 k2 r2 s2 a1 k1 r1 a2 k2 r2 s2");
}

TEST(Plan, DealsStreamsToThreads)
{
    const Workload workload = twoStreams(kernelStep, {"streams=3", "host_threads=2", "iterations=1"});
    EXPECT_EQ(sequence(workload, 0), "a1 k1 r1 a3 k3 r3");
    EXPECT_EQ(sequence(workload, 1), "a2 k2 r2");
}

TEST(Plan, AStreamOutsideTheLoopAllocatesNothing)
{
    EXPECT_EQ(sequence(twoStreams(R"({do = "memset", when = "after", streams = 1},
                                     {do = "kernel", streams = 2, repeat = 2},
                                     {do = "callback", when = "before"})")),
              "c1 c2 a2 k2 k2 r2 a2 k2 k2 r2 m1");
}

TEST(Plan, KeepsAnAllocateWhereTheFilePutIt)
{
    EXPECT_EQ(sequence(twoStreams(R"({do = "kernel"}, {do = "allocate", streams = 2})", {"iterations=1"})),
              "k1 k2 a2 r2");
}

TEST(Plan, WithoutEndReachesEveryStream)
{
    const Workload workload =
        twoStreams(kernelStep, {"iterations=until-stopped", "issue_order=stream-by-stream"});
    EXPECT_THAT(sequence(workload, 0, 603), testing::EndsWith("k2 r2 a1 k1 r1"));
}

TEST(Plan, AnIterationsGraphHoldsItsStepsAndNothingElse)
{
    constexpr std::string_view steps = R"({do = "memset", when = "before"}, {do = "copy-to-device"},
                                          {do = "kernel", streams = 2, repeat = 2})";
    for (const std::string launch : {"launch=graph-kept", "launch=graph-each-time"}) {
        const Workload workload = twoStreams(steps, {launch, "iterations=1", "synchronize=stream"});
        EXPECT_EQ(sequence(workload), "m1 m2 g1 a1 r1 s1 g2 a2 r2 s2");
        EXPECT_EQ(sequence(twoStreams(kernelStep, {launch, "issue_order=step-by-step"})),
                  "g1 g2 a1 a2 r1 r2 g1 g2 a1 a2 r1 r2");
        const Plan plan{workload};
        const std::vector<Step>& own = plan.workload().steps;
        EXPECT_THAT(plan.graphNodes(0), testing::ElementsAre(&own[1]));
        EXPECT_THAT(plan.graphNodes(1), testing::ElementsAre(&own[1], &own[2], &own[2]));
    }
}

TEST(Plan, AnIterationsGraphIsRefusedOnlyForWhatCudaCannotDo)
{
    const std::string eachTime = "launch=graph-each-time";
    EXPECT_NO_THROW(twoStreams(kernelStep, {eachTime, "iterations=until-stopped", "synchronize=device"}));
    EXPECT_NO_THROW(twoStreams(kernelStep, {"launch=graph-kept", "host_threads=2", "synchronize=round"}));
    EXPECT_THAT([&] { twoStreams(kernelStep, {eachTime, "host_threads=2", "synchronize=round"}); },
                refusedWith("graph-each-time", "one host thread"));
    EXPECT_THAT([&] { twoStreams(R"({do = "sleep"})", {eachTime}); }, refusedWith("cannot go into a graph"));
    EXPECT_THAT([&] { twoStreams(R"({do = "kernel", repeat = 500001})", {eachTime}); },
                refusedWith("1000000 operations in one iteration"));
}

TEST(Plan, WarmUpIsShort)
{
    const Workload warmUp = warmUpFor(resolveWorkload("malloc-free:late-malloc"));
    EXPECT_EQ(warmUp.knobs.iterations, 2);
    for (const Step& step : warmUp.steps)
        EXPECT_LE(step.duration, 100us);
}

} // namespace
} // namespace streamscope::test
