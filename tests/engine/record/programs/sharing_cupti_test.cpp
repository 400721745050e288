#include "protocol/doctor.h"
#include "recording_fixture.h"

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// A program that starts CUDA before it imports a framework, which needs the newer CUPTI that came with it.
class ChoosingCupti : public RecordingFixture {
protected:
    /// Returns what it and the copies printed.
    std::string run(bool findsOwnCopy, const std::string& faults = {})
    {
        const std::filesystem::path bin = programDirectory();
        record({.words = {bin / "fake-python", bin / "libfake-framework.so"},
                .launcher = {.environment = {{"CUDA_HOME", bin / "fake-toolkit"},
                                             {"PYTHONPATH", findsOwnCopy ? bin / "fake-packages" : ""},
                                             {"LD_LIBRARY_PATH", ""},
                                             {"FAKE_CUPTI_FAULTS", "own:talks,toolkit:talks," + faults}}},
                .output = file});
        return output;
    }
};

TEST_F(ChoosingCupti, PrefersTheCopyThatTheProgramWillLoad)
{
    EXPECT_EQ(run(true), "own started; imported");
    EXPECT_THAT(ended.remarks, IsEmpty());
}

TEST_F(ChoosingCupti, AnotherCopyNeverTakesThePlaceOfTheProgramsOwn)
{
    EXPECT_EQ(run(false), "toolkit started; toolkit loaded; imported");
    EXPECT_THAT(ended.remarks, ElementsAre(HasSubstr("CUPTI of its own")));
}

TEST_F(ChoosingCupti, UnloadsOneThatItRefuses)
{
    EXPECT_EQ(run(false, "toolkit:old"), "imported");
}

TEST_F(ChoosingCupti, TriesTheNextWhenOneCannotStart)
{
    for (const char* fault : {"own:too-new", "own:old"}) {
        EXPECT_EQ(run(true, fault), "toolkit started; toolkit loaded; imported");
        EXPECT_FALSE(ended.recorderFailed);
    }
    EXPECT_EQ(run(true, "own:taken"), "imported") << "no other copy would do better";
    EXPECT_TRUE(ended.recorderFailed);
}

TEST(Doctor, DoesNotCallACuptiOldThatCannotTellItsVersion)
{
    const Diagnosis diagnosis =
        diagnose({.environment = {{"STREAMSCOPE_CUPTI", programDirectory() / "libcupti-fake.so"},
                                  {"FAKE_CUPTI_FAULTS", "fake:needs-driver"}}});
    EXPECT_TRUE(diagnosis.hasCupti());
}

using SharingCupti = RecordingFixture;

TEST_F(SharingCupti, OneThatCanCrashInAFlushRecordsWithoutFlushing)
{
    RecordRequest request = fake({"free", "100"});
    request.launcher.environment = {{"FAKE_CUPTI_FAULTS", "fake:fragile"}};
    EXPECT_THAT(spansOf(*record(request), SpanKind::Kernel), SizeIs(100));
    EXPECT_EQ(ended.exitStatus, 0);
}

TEST_F(SharingCupti, GivesItUpToTheProgramsOwnProfiler)
{
    for (const char* profiler : {"linked-profiler", "loaded-profiler"}) {
        const TracePtr trace = record(fake({profiler}));
        EXPECT_EQ(output, "subscribed\n");
        EXPECT_THAT(spansOf(*trace, SpanKind::Kernel), SizeIs(3));
        EXPECT_EQ(trace->outcome().ending, Ending::Stopped);
        EXPECT_THAT(trace->warnings(), ElementsAre(HasSubstr("profiler of its own")));
    }
}

} // namespace
} // namespace streamscope::test
