#include "compare/gates.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "support/generated_job.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

class MissingRanks : public testing::Test {
protected:
    std::vector<RunSummary> runOf(const JobPlan& plan, std::initializer_list<int> ranks) const
    {
        writeJob(plan, folder / "job");
        std::vector<std::filesystem::path> files;
        for (const int rank : ranks)
            files.push_back(folder / fmt::format("job/rank{}.json", rank));
        const TracePtr trace = openTraces(files);
        return {summarize(trace, findSteps(*trace))};
    }

    static const FindingChange& pauseIn(const Comparison& comparison)
    {
        return comparison.findings.at(
            std::ranges::find(comparison.findings, Cause::HostBusy, &FindingChange::cause) -
            comparison.findings.begin());
    }

    ScratchFolder folder;
    const JobPlan late{.steps = 10, .delay = [](int rank, int) { return rank == 3 ? 20'000 : 0; }};
    const Gates hostBusy{.causes = {Cause::HostBusy}};
};

TEST_F(MissingRanks, NoGatePassesWithoutARankThatWasThere)
{
    const Comparison comparison = compare(runOf(late, {0, 1, 2, 3}), runOf(late, {0, 1, 2}));
    for (const Gates& gates : {hostBusy, Gates{.forbidsNewSites = true}, Gates{.slowerByPercent = 5}})
        EXPECT_THAT(failedGates(comparison, gates),
                    testing::Contains(testing::HasSubstr("A run after lacks rank 3,")));
    EXPECT_TRUE(pauseIn(comparison).isUnknown);
    EXPECT_EQ(pauseIn(comparison).sites.at(0).status, SiteStatus::Unknown);
    EXPECT_THAT(comparison.warnings, testing::Contains("A run after lacks rank 3."));
}

TEST_F(MissingRanks, NorWithAnotherRankOrAFileThatShowsLittle)
{
    JobPlan cut = late;
    cut.isRecorded = [](int rank, int step) { return rank != 3 || step < 1; };
    EXPECT_EQ(compare(runOf(late, {3}), runOf(late, {0})).after.missingRanks, std::vector{Rank{3}});
    EXPECT_EQ(compare(runOf(late, {0, 1, 2, 3}), runOf(cut, {0, 1, 2, 3})).after.missingRanks,
              std::vector{Rank{3}});
    EXPECT_EQ(compare(runOf({.ranks = 2}, {0, 1}), runOf(late, {0, 1, 2})).after.missingRanks,
              std::vector{Rank{3}});
}

TEST_F(MissingRanks, WhatARankThatWasMissingShowsMayNotBeNew)
{
    const Comparison comparison = compare(runOf(late, {0, 1, 2}), runOf(late, {0, 1, 2, 3}));
    EXPECT_EQ(comparison.before.missingRanks, std::vector{Rank{3}});
    EXPECT_EQ(pauseIn(comparison).sites.at(0).status, SiteStatus::Unknown);
    EXPECT_THAT(failedGates(comparison, {.forbidsNewSites = true}),
                testing::Contains(testing::HasSubstr("host-busy may be new")));
}

TEST_F(MissingRanks, TheSameRanksOnBothSidesOrAWholeSmallerJobPass)
{
    for (const Comparison& cured :
         {compare(runOf(late, {3}), runOf({}, {3})), compare(runOf(late, {1, 3}), runOf({}, {1, 3})),
          compare(runOf(late, {0, 1, 2, 3}), runOf({.ranks = 2}, {0, 1}))}) {
        EXPECT_THAT(failedGates(cured, hostBusy), testing::IsEmpty());
        EXPECT_EQ(pauseIn(cured).sites.at(0).status, SiteStatus::Gone);
    }
}

} // namespace
} // namespace streamscope::test
