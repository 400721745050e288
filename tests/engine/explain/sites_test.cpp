#include "engine/explain/stalls.h"

#include <fmt/format.h>

// A finding is a cause at a site.
namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::Field;

class SitesTest : public ScriptTest {
protected:
    SpanDetail at(std::string_view site) { return {.site = builder.catalog().intern(site)}; }

    /// A kernel, a wait for it at `site`, and then the host's own work, which the wait exposes.
    void waitThenWork(std::string_view site, std::int64_t work)
    {
        run(1, 4000);
        waitForAll("cudaDeviceSynchronize", at(site));
        pause(work);
        run(1, 10, "next");
    }
};

auto isAt(std::string_view site, Duration gain)
{
    return testing::AllOf(
        Field(&Finding::site, site),
        Field(&Finding::lost, testing::AllOf(testing::Ge(gain * 9 / 10), testing::Le(gain * 11 / 10))));
}

TEST_F(SitesTest, TwoLinesWithOneCauseAreTwoFindings)
{
    for (int step = 0; step < 10; ++step) {
        waitThenWork("log(), train.cu:10", 1000);
        waitThenWork("check(), train.cu:20", 3000);
    }
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation.findings,
                ElementsAre(isAt("check(), train.cu:20", 30ms), isAt("log(), train.cu:10", 10ms)));
    EXPECT_THAT(explanation.findings, testing::Each(Field(&Finding::count, 10)));
    EXPECT_THAT(explanation.predictedWallWithAll, isAbout(80ms));
}

TEST_F(SitesTest, ManySmallSitesAreOneFindingThatListsThem)
{
    for (int line = 0; line < 40; ++line)
        waitThenWork(fmt::format("f(), many.cu:{}", line), 1000);
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation, findsOnly(Cause::HostSync, 40ms));
    EXPECT_EQ(explanation.findings.at(0).otherSites.size(), 20U);
}

TEST_F(SitesTest, WithoutStacksTheSiteIsTheOutermostOperator)
{
    for (int step = 0; step < 10; ++step) {
        run(1, 4000);
        const std::int64_t start = now;
        waitForAll();
        range("aten::item", micros(start - 1, now));
        range("aten::_local_scalar_dense", micros(start, now - 1));
        pause(2000);
    }
    run(1, 10);
    EXPECT_THAT(explain(finish()).findings, ElementsAre(isAt("aten::item", 20ms)));
}

TEST_F(SitesTest, APauseIsWhereTheHostWasAndNotWhereItsNextCallIs)
{
    for (int step = 0; step < 10; ++step) {
        const std::int64_t start = now;
        pause(5000, "<built-in function sleep>");
        range("data.py(7): load_batch", micros(start - 1, now + 1));
        now += 2;
        const Correlation correlation = nextCorrelation();
        callUntil(now + 4, "cudaLaunchKernel", at("train.py(30): forward"), correlation);
        add(stream(1), takeTurn(1, 100, now + 2), "work", smallKernel, correlation);
    }
    EXPECT_THAT(explain(finish()).findings, ElementsAre(isAt("data.py(7): load_batch", 44ms)));
}

TEST_F(SitesTest, AnAllocationGoesWithItsFree)
{
    for (int turn = 0; turn < 6; ++turn) {
        callFor(200, "cudaMalloc", at("make(), a.cu:1"));
        run(1 + turn % 2, 2000);
        waitForAll("cudaFree", at("drop(), a.cu:9"));
    }
    EXPECT_THAT(explain(finish()).findings, ElementsAre(Field(&Finding::site, "drop(), a.cu:9")));
}

TEST_F(SitesTest, SeveralCausesUnderOneLineAreOneFinding)
{
    for (int turn = 0; turn < 6; ++turn) {
        run(1, 100);
        callFor(3000, "cudaGetDeviceProperties", at("solve(), main.cu:40"));
        run(1, 100);
        callFor(2000, "cudaMallocHost", at("solve(), main.cu:40"));
    }
    run(1, 100);
    const Explanation explanation = explain(finish());
    EXPECT_THAT(explanation.findings, ElementsAre(isAt("solve(), main.cu:40", 29ms)));
    EXPECT_THAT(explanation.findings.at(0).summary, HasSubstr("also causes host-alloc"));
}

TEST_F(SitesTest, AWaitComesBeforeTheHostWorkThatItExposes)
{
    for (int step = 0; step < 10; ++step)
        waitThenWork("log(), train.cu:10", 5000);
    const Explanation explanation = explain(finish());
    ASSERT_EQ(explanation.findings.size(), 2U);
    EXPECT_EQ(explanation.findings[0].cause, Cause::HostSync);
    EXPECT_EQ(explanation.findings[1].cause, Cause::HostBusy);
    EXPECT_GT(explanation.findings[1].lost, explanation.findings[0].lost);
}

TEST_F(SitesTest, HostWorkThatNoOverlapCouldHideComesFirst)
{
    for (int step = 0; step < 10; ++step)
        waitThenWork("log(), train.cu:10", 30'000);
    EXPECT_THAT(explain(finish()).findings, ElementsAre(Field(&Finding::cause, Cause::HostBusy),
                                                        Field(&Finding::cause, Cause::HostSync)));
}

} // namespace
} // namespace streamscope::test
