#include "engine/explain/ranks_fixture.h"

namespace streamscope::test {
namespace {

/// Of up to 50 ms either way.
std::array<std::int64_t, 8> clockErrorsFrom(std::mt19937& random)
{
    std::array<std::int64_t, 8> errors{};
    std::ranges::generate(errors, [&] { return static_cast<std::int64_t>(random() % 100'001) - 50'000; });
    return errors;
}

class RankClocks : public Ranks {
protected:
    void expectClocks(const std::array<std::int64_t, 8>& errors) const
    {
        const std::vector<ProcessInfo>& processes = trace->info().processes;
        for (const ProcessInfo& process : processes) {
            const std::chrono::microseconds planted{errors.at(indexOf(process.rank)) - errors.front()};
            EXPECT_LT(std::chrono::abs(process.clockShift - processes.front().clockShift + planted), 110us);
        }
    }
};

TEST_F(RankClocks, ThePlantedRankIsFoundWhateverTheClocksAndGroups)
{
    for (unsigned seed = 1; seed <= 12; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        const auto errors = clockErrorsFrom(random);
        const auto late = static_cast<std::uint32_t>(random() % errors.size());
        const double gain =
            run({.ranks = 8,
                 .tensorRanks = 1 << (seed % 3),
                 .jitter = seed % 4 == 0 ? 0 : 0.02,
                 .seed = seed,
                 .delay = onRank(static_cast<int>(late), 3000.0 + static_cast<double>(random() % 30'000)),
                 .clockError = [&](int rank) { return errors.at(rank); }});
        expectFirst(Cause::HostBusy, {Rank{late}}, gain);
        EXPECT_EQ(straggler(), Rank{late});
        expectClocks(errors);
        EXPECT_THAT(said(), HasSubstr("The clocks differ"));
    }
}

TEST_F(RankClocks, ALateRankThatMovesIsFoundInEachStepAndNoneIsBlamed)
{
    for (unsigned seed = 1; seed <= 6; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        std::vector<std::uint32_t> late{0, 1, 2, 3, 4, 5, 6, 7};
        std::ranges::shuffle(late, random);
        late.resize(6);
        late.back() = late.front();
        const auto errors = clockErrorsFrom(random);
        const double gain =
            run({.ranks = 8,
                 .tensorRanks = 2,
                 .seed = seed,
                 .delay = [&](int rank, int step) { return std::cmp_equal(late[step], rank) ? 15'000 : 0; },
                 .clockError = [&](int rank) { return errors.at(rank); }});
        expectFirst(Cause::HostBusy, {}, gain);
        EXPECT_EQ(times().lateInSteps, late);
        EXPECT_EQ(straggler(), Rank::None);
        EXPECT_THAT(said(), testing::AllOf(HasSubstr("changes from step to step"),
                                           HasSubstr("load_batch on each step's late rank, once a step")));
    }
}

TEST_F(RankClocks, WithoutNamesGroupsAreFoundByTiming)
{
    for (const int tensorRanks : {1, 2}) {
        SCOPED_TRACE(tensorRanks);
        expectFirst(Cause::HostBusy, {Rank{3}},
                    run({.tensorRanks = tensorRanks,
                         .delay = onRank(3, 20'000),
                         .clockError = [=](int rank) { return tensorRanks == 1 ? rank * 12'000 : 0; },
                         .namesGroups = false}));
    }
}

TEST_F(RankClocks, WithoutNamesThePlantedRankIsFoundWhateverTheClocksAndGroups)
{
    for (unsigned seed = 1; seed <= 40; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        const auto errors = clockErrorsFrom(random);
        const int ranks = seed % 2 == 0 ? 8 : 4;
        const auto late = static_cast<std::uint32_t>(random() % ranks);
        const bool isPipeline = seed % 5 == 0;
        const double delay = (isPipeline ? 60'000.0 : 5000.0) + static_cast<double>(random() % 30'000);
        const double gain = run({.ranks = ranks,
                                 .tensorRanks = isPipeline ? 1 : 1 << (seed % 3),
                                 .isPipeline = isPipeline,
                                 .layers = 2 + static_cast<int>(random() % 3),
                                 .jitter = 0.01 * static_cast<double>(1 + random() % 3),
                                 .seed = seed,
                                 .delay = onRank(static_cast<int>(late), delay),
                                 .clockError = [&](int rank) { return errors.at(rank); },
                                 .namesGroups = false});
        expectClocks(errors);
        // Two groups whose collectives end together can be taken for one, which hides some of the gain.
        expectFirst(Cause::HostBusy, {Rank{late}}, gain, 0.15);
    }
}

TEST_F(RankClocks, WithoutNamesAGroupThatMeetsOnceInManyLayersStillTiesTheClocks)
{
    for (unsigned seed = 1; seed <= 8; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random{seed};
        const auto errors = seed % 2 == 0 ? clockErrorsFrom(random) : std::array<std::int64_t, 8>{};
        run({.tensorRanks = 2,
             .layers = 32,
             .kernelsInLayer = 1,
             .kernel = 500,
             .seed = seed,
             .delay = onRank(static_cast<int>(seed / 2 % 4), 5000),
             .clockError = [&](int rank) { return errors.at(rank); },
             .namesGroups = false});
        expectClocks(errors);
        EXPECT_EQ(straggler(), Rank{seed / 2 % 4});
    }
}

TEST_F(RankClocks, WithoutNamesAFileThatLacksItsFirstStepKeepsItsClock)
{
    for (unsigned seed = 1; seed <= 4; ++seed) {
        run({.steps = 200,
             .layers = 1,
             .kernelsInLayer = 1,
             .kernel = 500,
             .lastEnds = 10,
             .jitter = 0.002,
             .seed = seed,
             .isRecorded = [](int rank, int step) { return rank != 1 || step > 0; },
             .namesGroups = false});
        expectClocks({});
    }
}

TEST_F(RankClocks, WithoutNamesAStreamMayServeTwoGroups)
{
    for (const double jitter : {0.0, 0.03}) {
        expectFirst(Cause::HostBusy, {Rank{1}},
                    run({.tensorRanks = 2,
                         .layers = 3,
                         .jitter = jitter,
                         .delay = onRank(1, 15'000),
                         .namesGroups = false}));
        EXPECT_THAT(said(), testing::Not(HasSubstr("The clocks differ")));
    }
}

TEST_F(RankClocks, WithoutNamesBroadcastsNeedNotRunTogether)
{
    expectFirst(Cause::HostBusy, {Rank{2}},
                run({.broadcasts = true, .delay = onRank(2, 20'000), .namesGroups = false}));
}

TEST_F(RankClocks, EndsThatLieFarApartMoveOnlyAClockThatIsOff)
{
    for (unsigned seed = 1; seed <= 12; ++seed) {
        SCOPED_TRACE(seed);
        const std::int64_t error = seed % 2 == 0 ? 0 : -30'000;
        run({.steps = 12,
             .moving = 9000,
             .lastEnds = 6000,
             .seed = seed,
             .delay = onRank(2, 60'000),
             .clockError = [=](int rank) { return rank == 2 ? error : 0; }});
        for (const ProcessInfo& process : trace->info().processes) {
            const std::chrono::microseconds planted{process.rank == Rank{2} ? error : 0};
            EXPECT_LE(std::chrono::abs(process.clockShift + planted), planted == 0us ? 0ms : 6ms);
        }
    }
}

TEST_F(RankClocks, OneCollectiveIsEnoughToAlignThem)
{
    expectFirst(Cause::HostBusy, {Rank{1}},
                run({.steps = 1, .delay = onRank(1, 15'000), .clockError = [](int rank) {
                         return rank == 3 ? 12'000 : 0;
                     }}));
    EXPECT_LT(std::chrono::abs(trace->info().processes.at(3).clockShift + 12ms), 50us);
}

} // namespace
} // namespace streamscope::test
