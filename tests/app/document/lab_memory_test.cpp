#include "app_support/sample_runs.h"
#include "app_support/window_driver.h"
#include "document/lab_control.h"

#include <gmock/gmock.h>

namespace {

/// The next allocation of this size fails.
std::atomic<std::size_t> failingSize = 0;

} // namespace

// A sanitizer has its own of these.
#ifndef STREAMSCOPE_SANITIZED
void* operator new(std::size_t size)
{
    std::size_t expected = size;
    void* memory = size > 0 && failingSize.compare_exchange_strong(expected, 0) ? nullptr : std::malloc(size);
    if (memory == nullptr)
        throw std::bad_alloc{};
    return memory;
}

void operator delete(void* memory) noexcept
{
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept
{
    std::free(memory);
}
#endif

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class LabMemory : public testing::Test {
protected:
    static constexpr Bytes budget = mebibyte;

    LabMemory() { lab.setOptions({.backend = Backend::Model}); }

    RunNumber turnIterationsTo(int count)
    {
        draft.setKnob("iterations", std::to_string(count));
        EXPECT_TRUE(eventually([this] {
            const RunEntry* shown = session.current();
            return shown != nullptr && shown->workload == draft.workload() && !shown->passes.empty();
        }));
        return session.current()->number;
    }

    RunNumber addRun(bool isOfLive, int passes = 1)
    {
        RunEntry entry{.wasRunHere = true, .isOfLive = isOfLive};
        while (passes-- > 0)
            entry.passes.push_back(randomKernels(1000, 2, 1));
        entry.run = makeRun(entry.passes.back(), Arrival::Watched);
        return session.add(std::move(entry));
    }

    /// Asks for one byte, and gives the runs that are left.
    std::vector<RunNumber> afterSqueeze()
    {
        keepWithin(memoryOfLabRuns(session) - Bytes{1}, session);
        std::vector<RunNumber> numbers;
        std::ranges::transform(session.entries(), std::back_inserter(numbers), &RunEntry::number);
        return numbers;
    }

    Session session;
    WorkloadDraft draft;
    LabControl lab{session, draft, budget};
};

TEST_F(LabMemory, LiveKeepsItsRunsWithinTheBudgetAndNeverDropsThePinnedOne)
{
    QStringList warnings;
    QObject::connect(&lab, &LabControl::warned, [&](const QString& text) { warnings << text; });
    lab.setLive(true);
    const RunNumber pinned = turnIterationsTo(10);
    session.setPinned(pinned);
    constexpr int turns = 40;
    for (int turn = 1; turn <= turns; ++turn)
        turnIterationsTo(10 + turn);
    lab.stop();
    ASSERT_TRUE(eventually([this] { return !lab.isActive(); }));
    EXPECT_LE(memoryOfLabRuns(session), budget);
    EXPECT_LT(std::ssize(session.entries()), turns);
    EXPECT_NE(session.find(pinned), nullptr);
    EXPECT_EQ(warnings.filter("1 MiB").size(), 1);
}

TEST_F(LabMemory, SparePassesGoFirstThenLivesRunsThenTheOthers)
{
    const RunNumber opened = session.add({.run = makeRun(randomKernels(1000, 2, 1), Arrival::Opened)});
    const RunNumber pinned = addRun(true, 3);
    const RunNumber asked = addRun(false, 3);
    const RunNumber revisited = addRun(true);
    const RunNumber forgotten = addRun(true, 3);
    session.setPinned(pinned);
    session.setCurrent(revisited);
    const RunNumber shown = addRun(true, 3);

    EXPECT_THAT(afterSqueeze(), ElementsAre(opened, pinned, asked, revisited, forgotten, shown));
    EXPECT_THAT(session.find(forgotten)->passes, testing::IsEmpty());
    EXPECT_THAT(afterSqueeze(), ElementsAre(opened, pinned, asked, revisited, shown));
    EXPECT_THAT(afterSqueeze(), ElementsAre(opened, pinned, asked, shown));
    EXPECT_EQ(session.find(asked)->passes.size(), 3U);
    EXPECT_THAT(afterSqueeze(), ElementsAre(opened, pinned, shown));
    EXPECT_THAT(afterSqueeze(), ElementsAre(opened, pinned, shown));
    EXPECT_EQ(session.find(pinned)->passes.size(), 3U);
}

TEST_F(LabMemory, WhereAFrameFindsNoMemoryLiveEndsAndCanStartAgain)
{
#ifdef STREAMSCOPE_SANITIZED
    GTEST_SKIP() << "no allocation can be made to fail";
#endif
    QString failure;
    QObject::connect(&lab, &LabControl::ended, [&](RunNumber, const QString& text) { failure += text; });
    lab.setLive(true);
    const RunNumber earlier = turnIterationsTo(10);
    failingSize = sizeof(streamscope::Run) + 2 * sizeof(void*); // With make_shared's counts.
    ASSERT_TRUE(eventually([this] { return !lab.isActive(); }));
    EXPECT_THAT(failure.toStdString(), HasSubstr("too little memory"));
    lab.setLive(true);
    EXPECT_NE(turnIterationsTo(11), earlier);
    EXPECT_NE(session.find(earlier), nullptr);
}

TEST(JobQueue, AResultThatFindsNoMemoryIsAFailure)
{
    JobQueue jobs;
    QString failure;
    jobs.add([](const std::stop_token&) { return 0; }, [](int) { throw std::bad_alloc{}; },
             [&](const QString& text) { failure = text; });
    jobs.finish();
    EXPECT_THAT(failure.toStdString(), HasSubstr("too little memory"));
}

} // namespace
} // namespace streamscope::test
