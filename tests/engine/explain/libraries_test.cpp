#include "explain/analysis.h"
#include "formats/trace_file.h"
#include "support/files.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

// Recordings of libraries.py on an H200. The times beside them were taken there with no recorder.
namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;

Explanation explainLibrary(std::string_view name)
{
    const TracePtr trace = openTrace(sourcePath(fmt::format("tests/fixtures/libraries/{}.sscope", name)));
    return explain(trace, findSteps(*trace));
}

auto isIn(const char* file)
{
    return Field(&SourceFrame::file, testing::EndsWith(file));
}

TEST(Libraries, ATrainersWaitsAreNamedButForTheOneThatSumsUp)
{
    const Explanation explanation = explainLibrary("trainer");
    const Finding& first = explanation.findings.at(0);
    EXPECT_EQ(first.stack.at(0).line, 38);
    EXPECT_THAT(first.libraryLines,
                ElementsAre(isIn("transformers/trainer.py"), isIn("accelerate/utils/operations.py")));
    EXPECT_NEAR(ratio(first.lost, explanation.ownWall()), 1 - 69.5 / 77.1, 0.04);
}

TEST(Libraries, AMetricsValidationIsNamedAndGainsWhatWasMeasured)
{
    const Explanation explanation = explainLibrary("metrics");
    const Finding& first = explanation.findings.at(0);
    EXPECT_THAT(first.libraryLines, ElementsAre(isIn("stat_scores.py")));
    EXPECT_NEAR(ratio(first.lost, explanation.ownWall()), 1 - 1.608 / 1.970, 0.04);
}

TEST(Libraries, JaxsWaitIsAtTheLineThatReadsAndNotAtTheOneThatLaunches)
{
    const Explanation explanation = explainLibrary("flax");
    const Finding* wait = explanation.find(Cause::HostSync);
    const Finding* dispatch = explanation.find(Cause::HostBusy);
    ASSERT_TRUE(wait != nullptr && dispatch != nullptr);
    EXPECT_THAT(wait->stack,
                ElementsAre(Field(&SourceFrame::line, 98), Field(&SourceFrame::function, "<module>")));
    EXPECT_EQ(dispatch->stack.at(0).line, 97);
}

TEST(Libraries, AGraphsStepIsNearItsOwnThoughRecordingTriplesIt)
{
    const Explanation explanation = explainLibrary("graph");
    EXPECT_NEAR(ratio(explanation.ownWall() / explanation.overview.stepCount(), 261us), 1, 0.1);
    EXPECT_THAT(explanation.findings.at(0).libraryLines, testing::IsEmpty())
        << "it asked for that wait itself";
}

} // namespace
} // namespace streamscope::test
