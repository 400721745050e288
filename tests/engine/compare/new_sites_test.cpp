#include "compare/gates.h"
#include "support/python_loop.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Runs = std::vector<RunSummary>;

const PythonLine forward{"forward"};
const PythonLine backward{"backward"};
const PythonLine update{"update"};
const PythonLine comment;

PythonLine stall(std::int64_t pause = 2000, std::string function = "step")
{
    return {.waits = true, .pause = pause, .function = std::move(function)};
}

RunSummary runOf(const std::vector<PythonLine>& lines, const std::string& file = "/p/train.py",
                 int first = 10)
{
    return summarize(pythonLoop(lines, file, first), findSteps(*pythonLoop(lines, file, first)));
}

std::vector<std::string> failures(const Runs& before, const Runs& after)
{
    return failedGates(compare(before, after), {.forbidsNewSites = true});
}

auto isNewAt(const std::string& site)
{
    return ElementsAre(HasSubstr("host-sync is new in " + site));
}

TEST(NewSites, AStallIsTheSameAfterItsLinesHaveMovedInAnotherCheckoutOrFile)
{
    const Runs before{runOf({forward, stall(), backward, update})};
    for (const char* file : {"/p/train.py", "/ci/job 7/train.py", "/p/train_v2.py"}) {
        const Runs after{runOf({comment, forward, comment, comment, stall(), backward, update}, file, 40)};
        EXPECT_THAT(failures(before, after), IsEmpty()) << file;
        const SiteChange site = compare(before, after).findings.at(0).sites.at(0);
        EXPECT_EQ(site.status, SiteStatus::Kept);
        EXPECT_EQ(site.before, "step(), /p/train.py:11");
        EXPECT_EQ(site.after, "step(), " + std::string{file} + ":44");
    }
}

TEST(NewSites, OfTwoLikeStallsInOneFunctionTheAddedOneIsNamed)
{
    const Runs first{runOf({forward, stall(), backward, update})};
    const Runs second{runOf({forward, backward, stall(), update})};
    const Runs both{runOf({forward, stall(), backward, stall(), update}, "/q/train.py", 8)};
    EXPECT_THAT(failures(first, both), isNewAt("step(), train.py:11"));
    EXPECT_THAT(failures(second, both), isNewAt("step(), train.py:9"));
    EXPECT_THAT(failures(both, first), IsEmpty());

    const Comparison comparison = compare(first, both);
    EXPECT_THAT(comparisonText(comparison),
                testing::ContainsRegex(R"(  step\(\), train.py:11 +- +[0-9.]+ ms  new)"));
    EXPECT_THAT(comparisonJson(comparison, {}),
                AllOf(HasSubstr(R"("site": "step(), /q/train.py:9")"),
                      HasSubstr(R"("site_before": "step(), /p/train.py:11")")));
}

TEST(NewSites, MendingOneStallDoesNotPayForAnother)
{
    EXPECT_THAT(
        failures({runOf({forward, stall(3000), backward})}, {runOf({forward, stall(2000, "log"), backward})}),
        isNewAt("log(), train.py:11"));
}

TEST(NewSites, AFindingThatCrossesTheThresholdIsNewOnlyIfItHasGrownMuchOrItsLineIs)
{
    const Runs under{runOf({forward, backward, stall(250)})};
    const Runs over{runOf({forward, backward, stall(420)})};
    ASSERT_THAT(under[0].findings, IsEmpty());
    EXPECT_EQ(compare(under, over).findings.at(0).sites.at(0).status, SiteStatus::Surfaced);
    EXPECT_THAT(failures(under, over), IsEmpty());
    EXPECT_THAT(failures(under, {runOf({forward, backward, stall(2000)})}), isNewAt("step(), train.py:12"));
    EXPECT_THAT(failures(under, {runOf({forward, backward, stall(420, "log")})}),
                isNewAt("log(), train.py:12"));
}

TEST(NewSites, ItMustBeInHalfOfTheRunsAfterAndInNoneBefore)
{
    const RunSummary clean = runOf({forward, backward, stall(10)});
    const RunSummary slow = runOf({forward, backward, stall()});
    EXPECT_THAT(failures({clean, clean, clean}, {clean, slow, clean}), IsEmpty());
    EXPECT_THAT(failures({clean, slow, clean}, {slow, slow, slow}), IsEmpty());
    EXPECT_THAT(failures({clean, clean, clean}, {slow, clean, slow}), isNewAt("step(), train.py:12"));
}

TEST(NewSites, FilesOfOneNameAreToldApartByTheirFolders)
{
    const std::vector<ProgramLine> before{{"f(), /a/data/util.py:1", {"x"}},
                                          {"f(), /a/model/util.py:1", {"x"}}};
    const std::vector<ProgramLine> after{{"f(), /b/model/util.py:5", {"x"}},
                                         {"f(), /b/eval/util.py:1", {"y"}}};
    EXPECT_THAT(matchLines(before, after), ElementsAre(1U, std::nullopt));
}

TEST(NewSites, AnUploadIsNotTheReadThatMadeTheSameCalls)
{
    const auto line = [](CopyDirection direction) {
        return std::vector<ProgramLine>{
            {.site = "f(), a.py:1", .calls = {"cudaMemcpyAsync"}, .copies = {direction}}};
    };
    const auto read = line(CopyDirection::DeviceToHost);
    EXPECT_THAT(matchLines(read, read), ElementsAre(0U));
    EXPECT_THAT(matchLines(read, line(CopyDirection::HostToDevice)), ElementsAre(std::nullopt));
}

TEST(NewSites, TheGatePassesOnlyOnEvidence)
{
    const std::vector one{forward, stall(), backward};
    const Runs bare{runOf(one, "")};
    EXPECT_THAT(failures(bare, bare), IsEmpty());
    EXPECT_THAT(failures(bare, {runOf(one)}), ElementsAre(HasSubstr("Only one side names its lines")));
    EXPECT_THAT(failures(bare, {runOf({forward, stall(), backward, stall()}, "")}),
                ElementsAre(HasSubstr("waits more often")));
    Runs blind = bare;
    blind[0].evidence.blindSpots[Cause::DeviceFree] = "is blind";
    EXPECT_THAT(failures(bare, blind), ElementsAre(HasSubstr("cannot rule out device-free")));
    Runs cut = bare;
    cut[0].isComplete = false;
    EXPECT_THAT(failures(cut, bare), Contains(HasSubstr("ended early")));
}

} // namespace
} // namespace streamscope::test
