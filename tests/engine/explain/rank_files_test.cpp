#include "engine/explain/ranks_fixture.h"
#include "formats/export/chrome_trace.h"
#include "steps/span_table.h"
#include "support/errors.h"

namespace streamscope::test {
namespace {

class RankFiles : public Ranks {
protected:
    static std::filesystem::path recorded(std::string_view name, int rank)
    {
        return sourcePath("tests/fixtures/ranks") / name / fmt::format("run-{}.sscope", rank);
    }

    void expectOnlyLate(Rank late, double share)
    {
        ASSERT_EQ(lateRanks(), std::vector{late}) << said();
        EXPECT_NEAR(ratio(times().members[times().straggler()].lateness, found.wall), share, 0.04) << said();
        for (const GpuBudget& gpu : found.overview.budget) {
            if (gpu.rank != indexOf(late)) {
                EXPECT_LT(gpu.shareOf(BudgetPart::Idle), 0.25) << said();
            }
        }
    }
};

TEST_F(RankFiles, TimeThatAFileLacksIsNeitherIdleNorLate)
{
    for (const int kept : {1, 2, 3, 5, 8}) {
        for (const bool endsEarly : {true, false}) {
            SCOPED_TRACE(fmt::format("{} steps, {}", kept, endsEarly));
            const auto isRecorded = [=](int rank, int step) {
                return rank != 1 || (endsEarly ? step < kept : step >= 10 - kept);
            };
            const double gain = run({.steps = 10, .delay = onRank(2, 15'000), .isRecorded = isRecorded});
            expectOnlyLate(Rank{2}, gain);
            expectFirst(Cause::HostBusy, {Rank{2}}, gain);
            EXPECT_EQ(found.find(Cause::SlowRank), nullptr);
            EXPECT_THAT(prose(), testing::ContainsRegex(endsEarly ? "file of rank 1 ends [0-9.]+ ms early"
                                                                  : "file of rank 1 begins [0-9.]+ ms late"));
            run({.steps = 10, .isRecorded = isRecorded});
            EXPECT_THAT(said(), HasSubstr("No one rank keeps the others waiting."));
            EXPECT_THAT(found, findsNothing());
        }
    }
}

TEST_F(RankFiles, NorIsItWhereTheTraceIsTakenWhole)
{
    const double gain = run({.steps = 10, .delay = onRank(2, 15'000), .isRecorded = [](int rank, int step) {
                                 return rank != 1 || step < 4;
                             }});
    found = explain(trace);
    expectOnlyLate(Rank{2}, gain);
    EXPECT_THAT(prose(), HasSubstr("counts as neither idle nor late"));
}

TEST_F(RankFiles, ALateRankWhoseOwnFileIsShortKeepsItsWholeGain)
{
    expectFirst(Cause::HostBusy, {Rank{2}},
                run({.steps = 12, .delay = onRank(2, 15'000), .isRecorded = [](int rank, int step) {
                         return rank != 2 || step < 2;
                     }}));
}

TEST_F(RankFiles, SoDoesOneWhoseFileBeginsLate)
{
    const auto isRecorded = [](int rank, int step) { return rank != 2 || step >= 8; };
    expectFirst(Cause::HostBusy, {Rank{2}},
                run({.steps = 12, .delay = onRank(2, 15'000), .isRecorded = isRecorded}));
}

TEST_F(RankFiles, AWholeGroupsFilesMayEndEarly)
{
    const double gain = run({.ranks = 8,
                             .steps = 10,
                             .tensorRanks = 2,
                             .delay = onRank(5, 15'000),
                             .isRecorded = [](int rank, int step) { return rank > 1 || step < 1; }});
    expectOnlyLate(Rank{5}, gain);
    EXPECT_THAT(prose(), HasSubstr("files of ranks 0 and 1 end up to"));
}

TEST_F(RankFiles, AStageThatIsDoneFirstHasNotEndedEarly)
{
    for (const bool namesGroups : {true, false}) {
        run({.ranks = 8,
             .isPipeline = true,
             .averagesGradients = false,
             .layers = 1,
             .namesGroups = namesGroups});
        for (const RankTime& member : times().members)
            EXPECT_EQ(member.recorded, allTime);
    }
}

TEST_F(RankFiles, ARankThatIsLateForItsFirstKernelHasNotBegunLate)
{
    for (const bool namesGroups : {true, false}) {
        run({.ranks = 8, .tensorRanks = 2, .delay = onRank(5, 30'000), .namesGroups = namesGroups});
        EXPECT_EQ(times().members[5].recorded, allTime);
    }
}

TEST_F(RankFiles, WithoutNamesAShortFileIsKnownToo)
{
    const double gain = run({.steps = 10,
                             .delay = onRank(2, 15'000),
                             .isRecorded = [](int rank, int step) { return rank != 1 || step < 1; },
                             .namesGroups = false});
    expectOnlyLate(Rank{2}, gain);
}

TEST_F(RankFiles, ARecordingThatIsCutDoesNotTakeTheLateRanksBlame)
{
    const std::string whole = readFile(recorded("grid", 1), mebibyte);
    for (const std::size_t percent : {55, 60, 75}) {
        SCOPED_TRACE(percent);
        writeFile(folder / "run-1.sscope", whole.substr(0, whole.size() * percent / 100));
        open({recorded("grid", 0), folder / "run-1.sscope", recorded("grid", 2), recorded("grid", 3)});
        expectOnlyLate(Rank{3}, 0.62);
        EXPECT_THAT(prose(), HasSubstr("file of rank 1 ends"));
    }
}

TEST_F(RankFiles, RecordingsOfTwoJobsAreRefusedByTheirGroups)
{
    const auto opening = [this](const std::vector<std::filesystem::path>& files) {
        return [this, files] { open(files); };
    };
    EXPECT_THAT(
        opening({recorded("grid", 0), recorded("grid", 1), recorded("pipeline", 2), recorded("pipeline", 3)}),
        refusedWith("separate runs", "no group ties ranks 0 and 1 to ranks 2 and 3"));
    EXPECT_THAT(opening({recorded("grid", 0), recorded("pipeline", 2)}), refusedWith("no group ties"));
    // These share no group either, but the ranks that they lack would tie them.
    open({recorded("grid", 0), recorded("grid", 3)});
    EXPECT_EQ(times().job->members.size(), 2U);
}

TEST_F(RankFiles, JobsThatRanAtOneTimeAreRefusedWhereMostCollectivesDiffer)
{
    writeJob({.steps = 10}, job);
    for (const JobPlan& other :
         {JobPlan{.steps = 10, .gradients = 5000}, JobPlan{.steps = 10, .kernel = 2700}}) {
        writeJob(other, folder / "other");
        EXPECT_THAT([&] { open({job / "rank0.json", job / "rank1.json", folder / "other/rank2.json"}); },
                    refusedWith("separate runs", "most collectives of group 0-1 do not match"));
    }
}

TEST_F(RankFiles, AJsonExportExplainsAsItsTraceDoes)
{
    const auto expectSameAgain = [this] {
        const auto withoutHeading = [this] { return said().substr(said().find('\n')); };
        const std::string before = withoutHeading();
        const std::vector<ProcessInfo> processes = trace->info().processes;
        saveChromeTrace(*trace, folder / "export.json");
        open({folder / "export.json"});
        EXPECT_EQ(trace->info().processes, processes);
        EXPECT_EQ(withoutHeading(), before);
    };
    run({.delay = onRank(2, 15'000), .clockError = [](int rank) { return 7000 * rank; }});
    open({job / "rank0.json", job / "rank1.json", job / "rank2.json"});
    expectSameAgain();
    EXPECT_THAT(prose(), testing::AllOf(HasSubstr("lacks rank 3"), HasSubstr("The clocks differ")));
    open({sourcePath("tests/fixtures/ranks/grid")});
    expectSameAgain();
}

TEST_F(RankFiles, AProfilersFramesGiveEachLinesPauses)
{
    run({.jitter = 0, .delay = onRank(2, 15'000)});
    const std::vector<SpanId> spans = spansOfSteps(*trace, *found.overview.steps);
    const TableRow row = tableOf(*trace, Grouping::Line, {spans}).rows.at(0);
    EXPECT_EQ(row.name, "train.py(12): load_batch");
    EXPECT_NEAR(ratio(row.sampled, 6 * 15'080us), 1, 0.001);
}

} // namespace
} // namespace streamscope::test
