#include "lab/blocking_survey.h"
#include "support/errors.h"
#include "support/prediction.h"

namespace streamscope::test {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

BlockingSurvey surveyOfModel(const Knobs& knobs = {})
{
    const DeviceProfile profile = loadProfile();
    return surveyBlocking([&](const Workload& workload) { return predict(workload, profile); }, knobs);
}

TEST(BlockingSurvey, FindsTheRulesThatTheModelKeeps)
{
    const BlockingSurvey survey = surveyOfModel();
    std::map<std::string, std::tuple<Verdict, Verdict, Verdict>> verdicts;
    for (const SurveyedCall& row : survey.calls)
        verdicts[row.call] = {row.blocksHost, row.waitsForOthers, row.holdsUpOthers};
    using enum Verdict;
    EXPECT_THAT(verdicts.at("cudaMalloc"), FieldsAre(No, No, No));
    EXPECT_THAT(verdicts.at("cudaFree"), FieldsAre(Yes, Yes, No));
    EXPECT_THAT(verdicts.at("cudaMemset"), FieldsAre(No, Yes, Yes));
    EXPECT_THAT(verdicts.at("cudaMemsetAsync"), FieldsAre(No, No, No));
    EXPECT_THAT(verdicts.at("thrust::fill with par"), FieldsAre(Yes, No, No));
    EXPECT_THAT(surveyMarkdown(survey), testing::AllOf(HasSubstr("PREDICTED"), HasSubstr("made on 4 MiB")));
}

TEST(BlockingSurvey, NeedsTwoStreams)
{
    EXPECT_THAT([] { surveyOfModel({.streamKind = StreamKind::Default}); }, refusedWith("stream_kind"));
}

} // namespace
} // namespace streamscope::test
