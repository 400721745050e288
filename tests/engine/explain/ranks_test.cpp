#include "engine/explain/ranks_fixture.h"
#include "formats/rank_report.h"
#include "schedule/scheduler.h"
#include "support/errors.h"

namespace streamscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

TEST_F(Ranks, ALateRankIsNamedWithItsLineAndTheJobsGain)
{
    expectFirst(Cause::HostBusy, {Rank{2}}, run({.delay = onRank(2, 20'000)}));
    EXPECT_EQ(straggler(), Rank{2});
    EXPECT_THAT(said(), AllOf(HasSubstr("Rank 2 is late"), HasSubstr("load_batch on rank 2, once a step")));
    EXPECT_THAT(explanationJson(*trace, found),
                AllOf(HasSubstr(R"("straggler": 2)"), HasSubstr(R"("rank": 2)")));
    EXPECT_NEAR(ratio(times().members[0].waiting, 6 * 20ms), 1, 0.03);
    EXPECT_NEAR(ratio(times().members[0].moving, 6 * 150us), 1, 0.03);
    EXPECT_EQ(times().members[2].lastArrivals, 6U);
}

TEST_F(Ranks, TheCriticalPathAndACollectivesWaitLeadToTheLateRank)
{
    run({.delay = onRank(1, 20'000)});
    const Analysis analysis{trace, findSteps(*trace)};
    const Job& matched = *times().job;
    for (const SpanId span : analysis.criticalPath()) {
        if (trace->name(span).starts_with("gemm")) {
            EXPECT_EQ(trace->lane(span).process, matched.members[1].process);
        }
    }
    const Lateness wait = analysis.whyLate(matched.members[3].transfers[2].span);
    EXPECT_THAT(wait.sentence, HasSubstr("for rank 1, and moved data for"));
    EXPECT_EQ(wait.heldBy, matched.members[1].transfers[2].span);
}

TEST_F(Ranks, WhereNobodyIsLateNobodyIsNamed)
{
    for (unsigned seed = 1; seed <= 6; ++seed) {
        run({.ranks = 2 + 2 * static_cast<int>(seed % 3),
             .tensorRanks = seed % 3 == 0 ? 1 : 2,
             .jitter = 0.06,
             .seed = seed});
        EXPECT_THAT(found, findsNothing()) << seed;
        EXPECT_EQ(straggler(), Rank::None) << seed;
    }
}

TEST_F(Ranks, APauseThatEveryRankMakesIsNoRanksOwn)
{
    expectFirst(Cause::HostBusy, {}, run({.delay = onRank(0, 40'000, 40'000)}));
    EXPECT_EQ(straggler(), Rank::None);
    EXPECT_THAT(said(), HasSubstr("load_batch, once a step"));
}

TEST_F(Ranks, ARankIsNotLateByLessThanEndsLieApart)
{
    run({.moving = 9000, .lastEnds = 9000, .delay = onRank(1, 1000)});
    EXPECT_EQ(straggler(), Rank::None);
    EXPECT_THAT(said(), Not(HasSubstr("on rank")));
}

TEST_F(Ranks, AtALineThatAllPayForTheLateRankGainsOnlyItsExcess)
{
    run({.jitter = 0, .delay = onRank(1, 25'000, 10'000)});
    expectFirst(Cause::HostBusy, {Rank{1}}, 15 / 37.3);
    EXPECT_EQ(found.findings.front().count, 6U);
}

TEST_F(Ranks, GroupsThatNeverMeetAreJudgedApart)
{
    expectFirst(Cause::HostBusy, {Rank{1}},
                run({.tensorRanks = 2, .averagesGradients = false, .delay = onRank(1, 15'000)}));
    EXPECT_EQ(straggler(), Rank{1});
    EXPECT_EQ(found.find(Cause::SlowRank), nullptr);
}

TEST_F(Ranks, AWholeMachineMayBeLate)
{
    run({.ranks = 8, .delay = [](int rank, int) { return rank >= 4 ? 20'000 : 0; }});
    EXPECT_EQ(straggler(), Rank::None);
    EXPECT_THAT(said(), AllOf(HasSubstr("for ranks 4 to 7."), HasSubstr("load_batch on ranks 4 to 7")));
}

TEST_F(Ranks, TwoLateRanksAreBothNamed)
{
    const auto delay = [](int rank, int) { return rank == 5 ? 21'000 : rank == 1 ? 19'000 : 0; };
    expectFirst(Cause::HostBusy, {Rank{5}, Rank{1}}, run({.ranks = 8, .delay = delay}));
}

TEST_F(Ranks, SlowerKernelsAreNamedAsThat)
{
    expectFirst(Cause::SlowRank, {Rank{1}}, run({.tensorRanks = 2, .slowness = onRank(1, 1.4, 1)}));
    EXPECT_EQ(found.findings.size(), 1U);
    EXPECT_EQ(found.findings.front().title, "The same kernels are slower on rank 1");
    EXPECT_EQ(straggler(), Rank{1});

    expectFirst(Cause::SlowRank, {},
                run({.slowness = [](int rank, int step) { return rank == step % 4 ? 1.5 : 1; }}));
    EXPECT_THAT(found.findings.front().advice, HasSubstr("Share the work evenly"));
}

TEST_F(Ranks, SendsMeetTheirReceives)
{
    for (const bool namesGroups : {true, false}) {
        SCOPED_TRACE(namesGroups);
        expectFirst(Cause::SlowRank, {Rank{2}},
                    run({.isPipeline = true,
                         .layers = 8,
                         .moving = 120,
                         .slowness = onRank(2, 2, 1),
                         .clockError = [=](int rank) { return namesGroups ? rank * 9000 : 0; },
                         .namesGroups = namesGroups}));
        EXPECT_EQ(times().job->collectives.size(), 6U * (3 * 8 + 1));
    }
}

TEST_F(Ranks, FilesMayBeginAndEndAtDifferentSteps)
{
    run({.steps = 10,
         .delay = onRank(2, 20'000),
         .isRecorded = [](int rank, int step) { return rank == 1 ? step > 0 : step < 9; },
         .clockError = [](int rank) { return rank == 1 ? 40'000 : 0; }});
    EXPECT_LT(std::chrono::abs(trace->info().processes.at(1).clockShift + 40ms), 50us);
    EXPECT_THAT(found.findings.at(0).ranks, ElementsAre(Rank{2})) << said();
    EXPECT_THAT(found.warnings, IsEmpty());
}

TEST_F(Ranks, MissingRanksAreNamedAndNobodyTakesTheirBlame)
{
    const double gain = run({.delay = onRank(2, 20'000)});
    open({job / "rank2.json", job / "rank0.json"});
    expectFirst(Cause::HostBusy, {Rank{2}}, gain);
    EXPECT_THAT(said(), HasSubstr("lacks ranks 1 and 3"));

    open({job / "rank0.json", job / "rank1.json", job / "rank3.json"});
    expectFirst(Cause::ExposedCommunication, {}, gain);
    EXPECT_EQ(straggler(), Rank::None);
    EXPECT_THAT(said(), HasSubstr("lacks rank 2."));
    EXPECT_THAT(found.findings.front().summary, HasSubstr("cannot be told apart"));
}

TEST_F(Ranks, AWaitForAMissingRankEndsWithTheLateRanksDelay)
{
    const double gain = run({.tensorRanks = 2, .delay = onRank(2, 20'000)});
    for (const int missing : {0, 1, 3}) {
        SCOPED_TRACE(missing);
        std::vector files{job / "rank0.json", job / "rank1.json", job / "rank2.json", job / "rank3.json"};
        files.erase(files.begin() + missing);
        open(files);
        expectFirst(Cause::HostBusy, {Rank{2}}, gain);
    }
}

TEST_F(Ranks, ARankThatIsLateByManyBriefWaitsIsNamed)
{
    run({.syncs = onRank(1, 300)});
    EXPECT_EQ(straggler(), Rank{1});
    EXPECT_THAT(found.findings.at(0).ranks, ElementsAre(Rank{1})) << said();
}

TEST_F(Ranks, AFewBytesAreLatencyAndHaveNoBandwidth)
{
    run({.moving = 10'000, .gradients = 1});
    EXPECT_THAT(found.findings.at(0).advice, AllOf(HasSubstr("1 all-reduce of 4 B a step. "),
                                                   HasSubstr("latency"), Not(HasSubstr("GB/s"))));
}

TEST_F(Ranks, CommunicationIsGivenWithItsSizeCountAndBusBandwidth)
{
    run({.moving = 10'000, .jitter = 0});
    expectFirst(Cause::ExposedCommunication, {}, 10.0 / 22.2);
    // 4 MB in 10 ms, times 2 * 3/4.
    EXPECT_THAT(found.findings.front().advice,
                HasSubstr("1 all-reduce of 3.81 MiB a step, at a bus bandwidth of 0.6 GB/s"));
    EXPECT_THAT(said(), AllOf(HasSubstr("It happens once a step"), Not(HasSubstr("told apart"))));
}

TEST_F(Ranks, CollectivesThatDoNotMatchAreNamedAndTheRestStillAre)
{
    run({.delay = onRank(2, 20'000)});
    edit(1, "allreduce", 3, "broadcast");
    open({job});
    EXPECT_THAT(found.warnings, ElementsAre(AllOf(HasSubstr("do not match"),
                                                  HasSubstr("rank 1 has its number 3 (broadcast"))));

    run({.delay = onRank(2, 20'000)});
    edit(3, "ncclDevKernel", 4, "lost");
    open({job});
    EXPECT_THAT(found.warnings, Contains(HasSubstr("number 4 (all-reduce of 3.81 MiB), rank 3 has none")));
    EXPECT_EQ(times().job->parts.size(), 4U * 6 - 1);
}

TEST_F(Ranks, FilesThatAreNotOneJobsAreRefusedWithTheReason)
{
    writeJob({}, job);
    writeJob({.ranks = 2}, folder / "small");
    writeJob({.kernel = 5000, .clockError = [](int) { return 60'000'000; }}, folder / "later");
    // Long waits overlap even where the paces differ.
    writeJob({.delay = onRank(3, 60'000)}, folder / "late");
    writeJob({.delay = onRank(1, 55'000), .clockError = [](int) { return 60'000'000; }},
             folder / "late-later");
    EXPECT_THAT(
        [&] {
            open({folder / "late/rank0.json", folder / "late/rank3.json", folder / "late-later/rank2.json"});
        },
        refusedWith("separate runs", "do not match"));
    fs::copy_file(job / "rank2.json", folder / "rank9.json");
    const auto opening = [&](const fs::path& other) {
        return [&, other] { open({job / "rank0.json", job / "rank2.json", other}); };
    };
    EXPECT_THAT(opening(job / "rank2.json"), refusedWith("rank 2 is given twice"));
    EXPECT_THAT(opening(folder / "rank9.json"), refusedWith("rank9.json", "rank 2 is given twice"));
    EXPECT_THAT(opening(folder / "small/rank1.json"), refusedWith("has 4 ranks, and the other's 2"));
    EXPECT_THAT(opening(folder / "later/rank1.json"), refusedWith("separate runs", "do not match"));
}

TEST_F(Ranks, AFolderIsItsTracesInOrderOfRank)
{
    writeJob({.ranks = 12, .steps = 3, .delay = onRank(11, 9000)}, job);
    writeFile(job / "train.log", "loss 0.5");
    open({job});
    ASSERT_EQ(found.overview.budget.size(), 12U);
    EXPECT_EQ(found.overview.budget[10].rank, 10);
    const FigureTable table = rankTable(*trace, found.overview, 2);
    ASSERT_EQ(table.rows.size(), 2U);
    EXPECT_EQ(table.rows.back().front(), "11 (late)");
}

TEST_F(Ranks, RealNcclJobsNameTheirLateRankAndLine)
{
    // tests/gpu/ranks/measure on an H200, with the gains that it measured.
    for (const auto& [name, late, gain] :
         {std::tuple{"grid", Rank{3}, 1 - 27.9 / 62.2}, {"pipeline", Rank{2}, 1 - 27.7 / 72.8}}) {
        open({sourcePath("tests/fixtures/ranks") / name});
        EXPECT_EQ(straggler(), late);
        const Finding& first = found.findings.at(0);
        EXPECT_THAT(first.ranks, ElementsAre(late));
        EXPECT_THAT(first.site, testing::EndsWith("jobs.py:18"));
        EXPECT_NEAR(ratio(first.lost, found.ownWall()), gain, 0.08) << name;
    }
}

TEST(Meetings, EndWhenTheLastHasComeAndNeverHang)
{
    // Two ranks, each with two kernels of 1 ms. The second rank begins 5 ms late.
    Program program;
    program.gpus.resize(2);
    program.streams = {{0}, {1}};
    program.threadCount = 2;
    for (std::uint32_t index = 0; index < 4; ++index) {
        program.work.push_back({.duration = 1ms, .stream = index / 2, .meets = true});
        program.commands.push_back({.gap = index == 2 ? 5ms : 0ms,
                                    .firstWork = index,
                                    .workCount = 1,
                                    .thread = index / 2,
                                    .action = Action::Issue});
    }
    program.seats = {{0, 0}, {1, 1}, {2, 0}, {3, 1}};
    EXPECT_THAT(schedule(program, {}).work,
                ElementsAre(micros(0, 6000), micros(6000, 7000), micros(5000, 6000), micros(6000, 7000)));
    program.seats[0].waits = false;
    EXPECT_EQ(schedule(program, {}).work[0], micros(0, 1000));
    program.seats = {{0, 0}, {1, 1}, {2, 1}, {3, 0}};
    EXPECT_EQ(schedule(program, {}).lastWorkEnd, Time{8ms});
}

} // namespace
} // namespace streamscope::test
