#include "engine/explain/ranks_fixture.h"
#include "ranks/process_ranks.h"

#include <numeric>

namespace streamscope::test {
namespace {

class LateRanks : public Ranks {
protected:
    /// Any number of a job's ranks from two to all but one, in order.
    static std::vector<Rank> someOf(int ranks, std::mt19937& random)
    {
        std::vector<Rank> some(ranks);
        std::ranges::generate(some, [next = 0U]() mutable { return Rank{next++}; });
        std::ranges::shuffle(some, random);
        some.resize(2 + random() % (ranks - 2));
        std::ranges::sort(some);
        return some;
    }

    static JobPlan::ByRankAndStep onRanks(const std::vector<Rank>& ranks, double value, double otherwise = 0)
    {
        return [=](int rank, int) {
            return std::ranges::count(ranks, static_cast<Rank>(rank)) > 0 ? value : otherwise;
        };
    }

    void expectAllNamed(Cause cause, const std::vector<Rank>& ranks, double gain)
    {
        EXPECT_EQ(lateRanks(), ranks) << said();
        EXPECT_EQ(straggler(), Rank::None);
        EXPECT_THAT(prose(), testing::ContainsRegex("Several are late: .* for " + ranksText(ranks)));
        ASSERT_THAT(found.findings, testing::Not(testing::IsEmpty())) << said();
        const Finding& first = found.findings.front();
        EXPECT_EQ(first.cause, cause) << said();
        EXPECT_THAT(first.ranks, testing::UnorderedElementsAreArray(ranks)) << said();
        EXPECT_NEAR(ratio(first.lost, found.wall), gain, 0.03) << said();
        EXPECT_EQ(first.count, 6U);
    }

    void expectJointGain(double gain)
    {
        for (const Cause cause : {Cause::HostBusy, Cause::SlowRank}) {
            const Finding* finding = found.find(cause);
            ASSERT_TRUE(finding != nullptr && finding->predictedWallWithNeeds) << said();
            EXPECT_NEAR(1 - ratio(finding->predictedWallWithNeeds.value_or(0ns), found.wall), gain, 0.03)
                << said();
        }
    }
};

TEST_F(LateRanks, HoweverManyPauseAllAreNamed)
{
    for (unsigned seed = 1; seed <= 16; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        const int ranks = 4 << (seed % 3);
        const std::vector<Rank> late = someOf(ranks, random);
        expectAllNamed(Cause::HostBusy, late,
                       run({.ranks = ranks,
                            .tensorRanks = 1 + static_cast<int>(seed % 2),
                            .seed = seed,
                            .delay = onRanks(late, 5000.0 + static_cast<double>(random() % 20'000))}));
        for (const std::uint32_t member : times().late)
            EXPECT_EQ(times().members[member].lateSteps, 6U);
        EXPECT_FALSE(times().members[times().typical()].isLate);
    }
}

TEST_F(LateRanks, HoweverManyAreSlowAllAreNamed)
{
    for (unsigned seed = 1; seed <= 12; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        const int ranks = 4 << (seed % 3);
        const std::vector<Rank> slow = someOf(ranks, random);
        expectAllNamed(Cause::SlowRank, slow,
                       run({.ranks = ranks,
                            .seed = seed,
                            .slowness = onRanks(slow, 1.2 + 0.1 * static_cast<double>(random() % 8), 1)}));
    }
}

TEST_F(LateRanks, MostMayBeSlowByDifferentAmounts)
{
    expectAllNamed(Cause::SlowRank, {Rank{1}, Rank{2}, Rank{3}},
                   run({.slowness = [](int rank, int) { return rank == 0 ? 1 : 1.2 + 0.1 * rank; }}));
}

TEST_F(LateRanks, OneMachineOfEightIsNotOneRank)
{
    const auto delay = [](int rank, int) { return rank / 4 == 2 ? 15'000 : 0; };
    expectAllNamed(Cause::HostBusy, {Rank{8}, Rank{9}, Rank{10}, Rank{11}},
                   run({.ranks = 32, .delay = delay}));
    EXPECT_THAT(explanationJson(*trace, found),
                testing::AllOf(HasSubstr(R"("straggler": null)"), HasSubstr(R"("late": true)")));
}

TEST_F(LateRanks, OneThatIsFarLaterThanTheNextIsTheStraggler)
{
    run({.ranks = 8, .delay = [](int rank, int) { return rank == 6 ? 30'000 : rank == 1 ? 4000 : 0; }});
    EXPECT_EQ(straggler(), Rank{6});
}

TEST_F(LateRanks, JitterAndBalancedPipelinesNameNobody)
{
    for (unsigned seed = 1; seed <= 24; ++seed) {
        SCOPED_TRACE(seed);
        const auto random = std::make_shared<std::mt19937>(seed);
        run({.ranks = 3 + static_cast<int>(seed % 6),
             .steps = 10,
             .isPipeline = seed % 4 == 0,
             .jitter = 0.06,
             .seed = seed,
             .delay = [random](int, int) { return static_cast<double>((*random)() % 1000); }});
        EXPECT_THAT(lateRanks(), testing::IsEmpty()) << said();
        EXPECT_THAT(said(), testing::Not(HasSubstr(" on rank")));
    }
}

TEST_F(LateRanks, RanksThatTakeTurnsAreNotLateTogether)
{
    run({.delay = [](int rank, int step) { return rank == 1 + step % 3 ? 20'000 : 0; }});
    EXPECT_THAT(lateRanks(), testing::IsEmpty());
    EXPECT_THAT(said(), HasSubstr("changes from step to step (ranks 1 to 3)"));
}

TEST_F(LateRanks, APauseAndSlowKernelsAreBothFoundWhicheverHidesTheOther)
{
    for (const auto& [delay, slowness] : {std::pair{15'000, 1.9}, {15'000, 1.4}, {5000, 2.2}, {9000, 1.75}}) {
        SCOPED_TRACE(slowness);
        expectJointGain(run({.ranks = 8, .delay = onRank(1, delay), .slowness = onRank(5, slowness, 1)}));
        ASSERT_FALSE(HasFatalFailure());
        EXPECT_EQ(found.find(Cause::HostBusy)->ranks, std::vector{Rank{1}}) << said();
        EXPECT_EQ(found.find(Cause::SlowRank)->ranks, std::vector{Rank{5}}) << said();
    }
}

TEST_F(LateRanks, SoIsASlowRankBehindAPauseThatMoves)
{
    expectJointGain(run({.ranks = 8,
                         .delay = [](int rank, int step) { return rank == step ? 15'000 : 0; },
                         .slowness = onRank(7, 1.9, 1)}));
}

TEST_F(LateRanks, TheGainIsWhereInTheStepTheSlowKernelsAre)
{
    expectFirst(Cause::SlowRank, {Rank{3}},
                run({.tensorRanks = 4,
                     .averagesGradients = false,
                     .layers = 3,
                     .slowness = onRank(3, 3, 1),
                     .slowLayer = 1}));
}

TEST_F(LateRanks, ASlowRankThatMovesIsCountedInEveryStep)
{
    run({.steps = 12, .slowness = [](int rank, int step) { return rank == step % 4 ? 1.5 : 1; }});
    EXPECT_EQ(found.findings.at(0).count, 12U);
}

TEST_F(LateRanks, AWaitThatAllRanksMakeIsNotTheLateRanksWhereCommunicationOverlaps)
{
    expectFirst(Cause::HostBusy, {Rank{1}},
                run({.averagesGradients = false,
                     .layers = 4,
                     .delay = onRank(1, 15'000),
                     .overlapsGradients = true}));
    EXPECT_EQ(std::ranges::count(found.findings, Cause::HostSync, &Finding::cause), 1) << said();
    EXPECT_THAT(found.findings.at(1).ranks, testing::IsEmpty()) << said();
}

TEST_F(LateRanks, WhatIsLeftOfALateRanksSiteSaysSo)
{
    run({.jitter = 0, .delay = onRank(1, 55'000, 40'000)});
    EXPECT_THAT(said(), testing::AllOf(HasSubstr("load_batch on the other ranks"),
                                       HasSubstr("82%, 55.0 ms a step, with it fixed on all ranks.")));
}

TEST_F(LateRanks, ASlowStepIsLaidToTheRankThatStalled)
{
    const auto expectSurplus = [this](Surplus::Kind kind, std::string_view name, Duration time,
                                      const std::vector<Rank>& ranks) {
        const SlowSteps& slow = found.overview.slow;
        ASSERT_EQ(slow.surpluses.size(), 1U) << said();
        EXPECT_EQ(slow.surpluses.front().kind, kind) << said();
        EXPECT_THAT(slow.surpluses.front().name, HasSubstr(name));
        EXPECT_NEAR(ratio(slow.surpluses.front().time, time), 1, 0.05);
        EXPECT_EQ(slow.ranks, ranks);
    };
    const auto everyFifth = [](const std::vector<Rank>& ranks, double value, double otherwise = 0) {
        return [=](int rank, int step) {
            return step % 5 == 3 ? onRanks(ranks, value, otherwise)(rank, step) : otherwise;
        };
    };
    for (const auto& ranks : {std::vector{Rank{0}}, {Rank{1}}, {Rank{3}}, {Rank{1}, Rank{2}, Rank{3}}}) {
        SCOPED_TRACE(ranksText(ranks));
        run({.steps = 17, .saving = everyFifth(ranks, 100'000)});
        expectSurplus(Surplus::Kind::HostTime, "save_checkpoint", 100ms, ranks);
        EXPECT_THAT(prose(), HasSubstr(fmt::format("on {}, each has", ranksText(ranks))));
        run({.steps = 17, .delay = everyFifth(ranks, 30'000)});
        expectSurplus(Surplus::Kind::HostTime, "load_batch", 30ms, ranks);
        run({.steps = 17, .slowness = everyFifth(ranks, 3, 1)});
        expectSurplus(Surplus::Kind::LongerWork, "gemm", 24ms, ranks);
    }
    run({.steps = 17,
         .delay = [](int rank, int step) { return step == 3 + 4 * rank && rank < 2 ? 30'000 : 0; }});
    expectSurplus(Surplus::Kind::HostTime, "load_batch", 30ms, {Rank{0}, Rank{1}});
    run({.steps = 17, .delay = [](int, int step) { return step == 8 ? 30'000 : 0; }});
    expectSurplus(Surplus::Kind::HostTime, "load_batch", 30ms, {});
}

} // namespace
} // namespace streamscope::test
