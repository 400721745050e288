#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using LaunchBoundCause = ScriptTest;

void tinyKernelsProgram(HostScript& host, bool stalled)
{
    constexpr int kernels = 400;
    if (stalled) {
        for (int turn = 0; turn < kernels; ++turn) {
            host.run(1, 3);
            host.pause(6);
        }
        return;
    }
    const Correlation launch = host.nextCorrelation();
    host.callUntil(4, "cudaGraphLaunch", {.stream = host.stream(1)}, launch);
    // A graph's nodes follow each other more closely than a stream's kernels.
    for (int turn = 0; turn < kernels; ++turn) {
        const std::int64_t start = 7000 + turn * 3200;
        host.add(host.stream(1), {timeAt(start), timeAt(start + 3000)}, "work",
                 {.shape = smallKernel.shape, .graph = 1}, launch);
    }
    host.ends[1] = 7 + kernels * 3200 / 1000;
}
const Stall tinyKernels{"TinyKernels", Cause::LaunchBound, tinyKernelsProgram};

TEST_F(LaunchBoundCause, KernelsShorterThanTheirLaunchesGainFromAGraph)
{
    expectFoundAndCured(tinyKernels);
}

TEST_F(LaunchBoundCause, OfSeveralLinesTheOneThatLaunchesMostComesFirst)
{
    const std::array lines{"step(), loop.cu:7", "step(), loop.cu:8", "step(), loop.cu:8", "step(), loop.cu:9",
                           "step(), loop.cu:10"};
    for (std::size_t turn = 0; turn < 400; ++turn) {
        const Correlation launch = nextCorrelation();
        const std::int64_t start = now + 6;
        callUntil(now + 4, "cudaLaunchKernel",
                  {.stream = stream(1), .site = builder.catalog().intern(lines.at(turn % lines.size()))},
                  launch);
        add(stream(1), micros(start, start + 3), "work", smallKernel, launch);
        ends[1] = start + 3;
        pause(6);
    }
    const Explanation explanation = explain(finish());
    ASSERT_EQ(explanation.findings.at(0).cause, Cause::LaunchBound);
    EXPECT_EQ(explanation.findings[0].site, "step(), loop.cu:8");
    EXPECT_THAT(explanation.findings[0].otherSites, testing::SizeIs(3));
}

TEST_F(LaunchBoundCause, KernelsLongerThanTheirLaunchesDoNot)
{
    for (int turn = 0; turn < 400; ++turn) {
        run(1, 100);
        pause(6);
    }
    EXPECT_THAT(explain(finish()), findsNothing());
}

TEST_F(LaunchBoundCause, AFrameworksDispatchIsLaunchCost)
{
    for (int turn = 0; turn < 20; ++turn) {
        const std::int64_t start = now;
        pause(300);
        run(1, 20);
        range("aten::add", micros(start, now));
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation, findsOnly(Cause::LaunchBound, explanation.wall - 20 * 21us));
    EXPECT_THAT(explanation.findings[0].fix, HasSubstr("torch.compile"));
}

} // namespace
} // namespace streamscope::test
