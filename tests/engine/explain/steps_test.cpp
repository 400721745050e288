#include "engine/explain/expected_findings.h"
#include "engine/steps/loop_script.h"
#include "explain/analysis.h"
#include "explain/report.h"
#include "formats/overview_report.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "trace/slicing.h"

#include <fmt/format.h>

// Explaining the steady steps.
namespace streamscope::test {
namespace {

using testing::HasSubstr;

class ExplainedSteps : public testing::Test, public LoopScript {
protected:
    Explanation explained()
    {
        m_trace = finish();
        return explain(m_trace, findSteps(*m_trace));
    }

    TracePtr m_trace;
};

TEST_F(ExplainedSteps, StartUpIsNoFindingAndIsExplainedApart)
{
    startUp();
    for (int step = 0; step < 20; ++step)
        train();
    const Explanation explanation = explained();
    EXPECT_THAT(explanation, findsNothing());
    EXPECT_THAT(explanation.headline(), HasSubstr("bound by compute"));
    const Explanation before = explainStartUp(*m_trace, explanation.overview.steps);
    EXPECT_EQ(before.findings.at(0).cause, Cause::HostBusy);
    EXPECT_LT(m_trace->start(before.findings.at(0).evidence.at(0)), explanation.overview.wall.start);
    EXPECT_EQ(explain(m_trace).findings.at(0).cause, Cause::HostBusy);
}

TEST(FewSteps, GainWhatManyWould)
{
    for (const int count : {2, 3, 20}) {
        for (const bool loadsFirst : {false, true}) {
            LoopScript script;
            for (int step = 0; step < count; ++step) {
                script.inRange(fmt::format("ProfilerStep#{}", step), [&] {
                    script.pause(loadsFirst ? 6000 : 0);
                    script.train();
                    script.synchronize(1);
                    script.pause(loadsFirst ? 0 : 6000);
                });
            }
            const TracePtr trace = script.finish();
            EXPECT_THAT(explain(trace, findSteps(*trace)), findsOnly(Cause::HostSync, count * 6ms))
                << count << loadsFirst;
        }
    }
}

TEST_F(ExplainedSteps, AStallInOneOfTwoIsNotTakenForBoth)
{
    for (int step = 0; step < 2; ++step) {
        inRange(fmt::format("ProfilerStep#{}", step), [&] {
            run(1, 10, "load");
            pause(std::int64_t{step} * 20'000);
            train();
        });
    }
    EXPECT_THAT(explained(), findsOnly(Cause::HostBusy, 12'200us));
}

TEST_F(ExplainedSteps, AKernelFromBeforeThemStillHoldsThemUp)
{
    run(2, 50'000, "background");
    pause(100);
    for (int step = 0; step < 20; ++step) {
        train();
        if (step == 2)
            waitForAll("cudaFree");
    }
    const Explanation explanation = explained();
    ASSERT_NE(explanation.overview.steps, nullptr);
    EXPECT_THAT(explanation, findsOnly(Cause::DeviceFree, 26ms));
}

TEST_F(ExplainedSteps, AMeanOutsideTheUsualRangeSaysThatTheRangeIsOfMostSteps)
{
    startUp();
    for (int step = 0; step < 40; ++step) {
        pause(step == 25 ? 200'000 : 1000 + 20 * step);
        train();
        waitForAll();
    }
    const Explanation explanation = explained();
    EXPECT_THAT(stepSentence(*m_trace, explanation.overview), HasSubstr(" steady steps, most "));
}

TEST(ExplainedRange, WithoutALaunchDoesNotBlameTheFile)
{
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/offload.sscope"));
    const Time start = trace->extent().start;
    EXPECT_THAT(explain(launchedIn(*trace, {start, start + Duration{1}})).notes,
                testing::Contains("No GPU work was launched in this range."));
}

TEST_F(ExplainedSteps, TheAnswerIsShortUntilDetailsAreAskedFor)
{
    startUp();
    for (int step = 0; step < 20; ++step) {
        pause(2000);
        train();
        waitForAll("cudaDeviceSynchronize", {.site = builder.catalog().intern("step(), train.cu:35")});
    }
    const Explanation explanation = explained();
    const std::string brief = explanationText(*m_trace, explanation, Detail::Brief);
    EXPECT_THAT(brief, HasSubstr("\nA step takes 10.0 ms (20 steady steps)"));
    EXPECT_THAT(brief, HasSubstr("\nGPU 0   compute 80%   communication 0%   copies 0%   idle 20%\n"));
    EXPECT_THAT(brief, HasSubstr("In step(), train.cu:35, once a step.\n   Predicted gain: 20%, 2"));
    EXPECT_LE(std::ranges::count(brief, '\n'), 11);
    const std::string full = explanationText(*m_trace, explanation, Detail::Full,
                                             explainStartUp(*m_trace, explanation.overview.steps));
    EXPECT_THAT(full, testing::AllOf(HasSubstr("cudaDeviceSynchronize();"), HasSubstr("Take care"),
                                     HasSubstr("of start-up")));
}

TEST_F(ExplainedSteps, IdleTimeAfterAGraphWithoutKernelsIsSaidToBeThose)
{
    info.source = Source::Imported;
    info.profiler = Profiler::NsightSystems;
    for (int step = 0; step < 10; ++step) {
        run(1, 1000, "before");
        callFor(5, "cudaGraphLaunch");
        run(1, 1000, "after", ends[1] + 8000);
    }
    EXPECT_THAT(explained().headline(), testing::AllOf(testing::StartsWith("Unexplained"),
                                                       HasSubstr("lacks the kernels of 10 graph launches")));
}

TEST_F(ExplainedSteps, AWaitForNothingThatTheTraceShowsIsNamed)
{
    info.source = Source::Imported;
    run(1, 100, "before");
    pause(200);
    callFor(400'000, "cudaDeviceSynchronize");
    run(1, 100, "after");
    EXPECT_THAT(explained().headline(), HasSubstr("The host spent 400 ms in cudaDeviceSynchronize"));
}

/// A program of tests/fixtures/loops, with what it measured itself: its step while it was recorded, and the
/// share that its cure saves with no recorder.
struct RealLoop {
    std::string_view name;
    std::size_t count = 0; ///< Of its steps, without the first.
    std::chrono::duration<double, std::milli> step;
    std::optional<Cause> cause;
    double gain = 0;
};

using RealLoops = testing::TestWithParam<RealLoop>;

TEST_P(RealLoops, HaveTheirOwnStepCauseAndGain)
{
    const RealLoop& right = GetParam();
    const TracePtr trace = openTrace(sourcePath(fmt::format("tests/fixtures/loops/{}.sscope", right.name)));
    const Explanation explanation = explain(trace, findSteps(*trace));
    ASSERT_NE(explanation.overview.steps, nullptr);
    EXPECT_THAT(explanation.overview.steps->mean(), isNear(std::chrono::round<Duration>(right.step), 0.06));
    EXPECT_THAT(explanation.overview.steps->steady.size(), testing::AnyOf(right.count, right.count + 1));
    EXPECT_THAT(explanation.warnings, testing::IsEmpty());
    if (!right.cause) {
        EXPECT_THAT(explanation, findsNothing());
        return;
    }
    EXPECT_EQ(nameOf(explanation.findings.at(0).cause), nameOf(*right.cause));
    EXPECT_NEAR(ratio(explanation.findings.at(0).lost, explanation.wall), right.gain, 0.06);
}

TEST(RealProgram, ACheckpointIsASlowStepThatCopiesToTheHost)
{
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/checkpoint.sscope"));
    const Overview overview = overviewOf(*trace, findSteps(*trace));
    EXPECT_EQ(overview.stepCount(), 63);
    EXPECT_THAT(stepRemarks(overview),
                testing::ElementsAre(HasSubstr("that the others lack (most in copy to host)")));
}

TEST(RealProgram, AStepOfGenerationIsAToken)
{
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/generate.sscope"));
    const Explanation explanation = explain(trace, findSteps(*trace));
    EXPECT_EQ(explanation.overview.stepCount(), 3 * 24);
    EXPECT_THAT(explanation.wall / 3, isNear(119'140us));
    EXPECT_EQ(explanation.findings.at(0).cause, Cause::LaunchBound);
}

TEST(RealProgram, AMaskIsToldThatItsSizeIsWhatWaits)
{
    const TracePtr trace = openTrace(sourcePath("tests/fixtures/loops/graph_network.sscope"));
    const Explanation explanation = explain(trace, findSteps(*trace));
    EXPECT_EQ(explanation.findings.at(0).cause, Cause::HostSync);
    EXPECT_THAT(explanation.findings.at(0).advice, HasSubstr("torch.where()"));
}

INSTANTIATE_TEST_SUITE_P(, RealLoops,
                         testing::Values(RealLoop{"accumulate", 23, 10.792ms}, RealLoop{"brief", 2, 2.790ms},
                                         RealLoop{"phases", 63, 5.172ms}, RealLoop{"lengths", 27, 49.513ms},
                                         RealLoop{"loader", 43, 23.188ms, Cause::HostBusy, 0.777},
                                         RealLoop{"cupy_chunks", 65, 2.730ms, Cause::OneStream, 0.493},
                                         RealLoop{"classify", 27, 19.022ms, Cause::PageableCopy, 0.381},
                                         RealLoop{"cupy_module", 17, 9.957ms, Cause::RepeatedSetup, 0.977},
                                         RealLoop{"cupy_pool", 62, 1.119ms, Cause::DeviceFree, 0.375},
                                         RealLoop{"jax_logging", 43, 9.018ms, Cause::HostSync, 0.454},
                                         RealLoop{"jax_retrace", 14, 141.422ms, Cause::RepeatedSetup, 0.998}),
                         [](const auto& test) { return std::string{test.param.name}; });

} // namespace
} // namespace streamscope::test
