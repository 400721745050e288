#include "lab/remedy.h"
#include "support/random_workload.h"
#include "workload/knobs.h"
#include "workload/lessons.h"
#include "workload/plan.h"

#include <gmock/gmock.h>

#include <map>

namespace streamscope::test {
namespace {

/// How often each kind of work is done, by its duration, buffer and priority.
auto workOf(const Workload& workload)
{
    std::map<std::tuple<StepKind, Duration, Bytes, Priority>, int> counts;
    const Plan plan{workload};
    for (int thread = 0; thread < workload.knobs.threadCount(); ++thread) {
        Plan::Cursor cursor = plan.cursor(thread);
        while (const std::optional<Operation> next = cursor.next()) {
            if (next->step->kind < StepKind::Synchronize)
                ++counts[{next->step->kind, next->step->duration, workload.knobs.bufferSize(next->stream),
                          workload.knobs.priority(next->stream)}];
        }
    }
    return counts;
}

std::string oneStreamRemedy(const std::vector<std::string>& settings)
{
    const auto remedy = remedyFor(withSettings(resolveWorkload("pipeline"), settings), {Cause::OneStream});
    return remedy ? remedy->description : "none";
}

TEST(Remedy, ForOneStreamAndRepeatedSetupIsTheLessonsCure)
{
    for (const std::string_view id : {"pipeline", "repeated-setup"}) {
        const WorkloadFile& lesson = lessonNamed(id);
        const auto remedy = remedyFor(lesson.variant(lesson.slow).workload, {parseEnum<Cause>(lesson.cause)});
        ASSERT_TRUE(remedy) << id;
        EXPECT_EQ(remedy->workload.knobs, lesson.variant(lesson.cure).workload.knobs);
        EXPECT_EQ(remedy->workload.steps, lesson.variant(lesson.cure).workload.steps);
    }
    EXPECT_FALSE(remedyFor(resolveWorkload("graphs:direct"), {Cause::RepeatedSetup}));
}

TEST(Remedy, SaysHowItDealsTheChunks)
{
    EXPECT_EQ(oneStreamRemedy({"iterations=8"}), "streams = 4, iterations = 2");
    EXPECT_EQ(oneStreamRemedy({"iterations=11"}), "streams = 3, iterations = 3 and 2 more after the loop");
    EXPECT_EQ(oneStreamRemedy({"iterations=until-stopped"}), "streams = 3");
    EXPECT_EQ(oneStreamRemedy({"stream_kind=default"}),
              "streams = 3, iterations = 4, stream_kind = blocking");
    EXPECT_EQ(oneStreamRemedy({"iterations=1"}), "none");
    EXPECT_EQ(oneStreamRemedy({"streams=128"}), "none");
}

TEST(Remedy, MoreStreamsDoTheSameWork)
{
    int dealt = 0;
    for (std::uint64_t seed = 1; seed <= 300; ++seed) {
        SCOPED_TRACE(seed);
        Workload workload = randomWorkload(seed);
        workload.steps.push_back({.when = seed % 2 == 0 ? Phase::Before : Phase::After});
        if (const auto remedy = remedyFor(workload, {Cause::OneStream})) {
            ++dealt;
            EXPECT_GT(remedy->workload.knobs.streams, workload.knobs.streams);
            EXPECT_EQ(workOf(remedy->workload), workOf(workload));
        }
    }
    EXPECT_GE(dealt, 50);
}

} // namespace
} // namespace streamscope::test
