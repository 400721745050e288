#include "app_support/training.h"
#include "app_support/window_driver.h"
#include "document/study.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

SpanId firstNamed(const Run& run, std::string_view name)
{
    const auto ids = run.trace().spanIds();
    return *std::ranges::find(ids, name, [&run](SpanId id) { return run.trace().name(id); });
}

TEST(Pace, IsNotFoundUntilAskedForAndCanBeCancelled)
{
    const RunPtr run = makeRun(Training{}.trace(), Arrival::Opened);
    const std::stop_source source;
    source.request_stop();
    EXPECT_THROW(run->findPace(source.get_token()), Cancelled);
    EXPECT_EQ(run->pace(), nullptr);
    EXPECT_EQ(run->findPace()->overview.stepCount(), 30);
    EXPECT_EQ(run->pace(Taken::Whole)->time(), run->statistics().wall);
}

TEST(StudyOfALargeTrace, AnswersForStartUpWithoutExplainingTheWhole)
{
    const RunPtr run = makeRun(Training{}.trace(), Arrival::Opened);
    Study study{run->trace().spanCount() - 1};
    study.setSubject(run, {}, Study::Sequel::OtherRun);
    ASSERT_TRUE(eventually([&] { return study.state() == Study::State::Ready; }));

    const SpanId late = firstNamed(*run, "second init");
    EXPECT_FALSE(study.whyLate(*run, late));
    ASSERT_TRUE(study.lookInto(*run, late));
    ASSERT_TRUE(eventually([&] { return study.whyLate(*run, late).has_value(); }));
    EXPECT_EQ(study.whyLate(*run, late).value_or(Lateness{}).heldBy, firstNamed(*run, "cudaFree"));

    const auto afterTheSteps = static_cast<SpanId>(run->trace().spanCount() - 1);
    EXPECT_FALSE(study.whyLate(*run, afterTheSteps));
    EXPECT_FALSE(study.lookInto(*run, afterTheSteps));
}

} // namespace
} // namespace streamscope::test
