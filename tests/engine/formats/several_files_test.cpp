#include "trace/labels.h"

#include "import_support.h"
#include "support/files.h"
#include "support/trace_sketch.h"

namespace streamscope {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SeveralFiles : public testing::Test {
protected:
    struct Profile {
        std::optional<int> rank;
        int start = 10; ///< In microseconds. It takes about 100.
        int pid = 40;
        std::int64_t base = 1'700'000'000'000'000'000;
    };

    fs::path profile(const std::string& name, const Profile& about) const
    {
        fs::create_directories((folder / name).parent_path());
        const std::string rank =
            about.rank ? fmt::format(R"("distributedInfo": {{"rank": {}}},)", *about.rank) : "";
        return folder.write(
            name, document({hostEvent("cuda_runtime", "cudaLaunchKernel", about.start, 1, 1, about.pid),
                            kernelEvent(name, 7, about.start + 2, 100, 1)},
                           fmt::format(R"("baseTimeNanoseconds": {}, {})", about.base, rank)));
    }

    /// Of 10 ms, on a machine that has been up for `uptime`.
    fs::path recording(const std::string& name, std::chrono::seconds date, Duration uptime,
                       TraceInfo info = {}, std::int64_t first = 100) const
    {
        TraceSketch sketch;
        sketch.kernel(1, micros(first, first + 9900));
        info.recordedAt = std::chrono::sys_seconds{1'700'000'000s + date};
        info.clockOrigin = Time{uptime};
        sketch.builder.setInfo(info);
        saveTrace(*std::move(sketch.builder).finish(), folder / name);
        return folder / name;
    }

    static TracePtr open(const std::vector<fs::path>& paths) { return openTraces(paths); }

    static void expectTwoRuns(const fs::path& a, const fs::path& b, const std::string& reason)
    {
        EXPECT_THAT([&] { open({a, b}); },
                    refusedWith("separate runs", reason, "streamscope compare '" + a.string()));
    }

    static void expectOneJob(const fs::path& a, const fs::path& b)
    {
        EXPECT_EQ(statisticsOf(*open({a, b})).streams.size(), 2) << a;
    }

    ScratchFolder folder;
};

TEST_F(SeveralFiles, RanksShareOneAxisAndKeepTheirOwnGpusAndCalls)
{
    std::vector<double> progress;
    const std::array paths{profile("k0", {.rank = 0, .start = 30, .base = 1'700'000'000'001'000'000}),
                           profile("k1", {.rank = 1, .start = 1010})};
    const TracePtr trace =
        openTraces(paths, {.progress = [&](double fraction) { progress.push_back(fraction); }});
    EXPECT_EQ(trace->time(named(trace, "k1")), micros(2, 102));
    EXPECT_EQ(trace->time(named(trace, "k0")), micros(22, 122));
    EXPECT_EQ(trace->start(trace->callOf(named(trace, "k0"))), micros(20, 0).start);
    EXPECT_EQ(statisticsOf(*trace).maxConcurrency, 1) << "each rank has its own GPU 0";
    EXPECT_THAT(processLabel(trace->info(), trace->lane(named(trace, "k1")).process), HasSubstr("rank 1"));
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
    EXPECT_TRUE(std::ranges::is_sorted(progress) && progress.back() == 1);
    EXPECT_THAT(caveatsOf(*open({paths[0], profile("k2", {.rank = 2, .base = 0})})),
                ElementsAre(HasSubstr("share no clock")));
}

TEST_F(SeveralFiles, RanksWhoseClocksDifferLeaveNoGap)
{
    const TracePtr trace = open({profile("a", {.rank = 0}), profile("b", {.rank = 1, .start = 9'000'000})});
    EXPECT_EQ(trace->wall().length(), 102us);
    EXPECT_THAT(caveatsOf(*trace), ElementsAre(HasSubstr("clocks differ")));
}

TEST_F(SeveralFiles, ProcessesStayApartWhateverTheirNumbers)
{
    const std::vector paths(4, folder.write("part.json", document({hostEvent("cpu_op", "op", 1, 1, 0, -1)})));
    EXPECT_EQ(openTraces(paths)->catalog().lanes().size(), 4);
}

TEST_F(SeveralFiles, RunsAtDifferentTimesAreRefused)
{
    expectTwoRuns(profile("a1", {}), profile("a2", {.start = 5112}), "5.00 ms after");
    expectTwoRuns(profile("b", {.start = 5112}), profile("c", {.pid = 50}), "5.00 ms after");
    expectTwoRuns(profile("d", {.rank = 0}), profile("e", {.rank = 0, .start = 5112, .pid = 50}), "after");
    expectOneJob(profile("server", {}), profile("client", {.start = 50, .pid = 50}));
    EXPECT_EQ(statisticsOf(*open({profile("f", {}), profile("g", {.start = 190, .pid = 50}),
                                  profile("h", {.start = 100, .pid = 60})}))
                  .kernels,
              3)
        << "the third overlaps both";
}

TEST_F(SeveralFiles, WhereTimesCannotTellRanksAndNamesDo)
{
    expectTwoRuns(profile("a0", {.rank = 0}), profile("a1", {.rank = 0}), "same rank");
    expectTwoRuns(profile("slow", {}), profile("fixed", {}), "same process");
    const auto undated = [this](const std::string& name) { return profile(name, {.base = 0}); };
    expectTwoRuns(undated("before"), undated("after"), "rank0, rank1");
    expectTwoRuns(undated("run1"), undated("run2"), "no common calendar");
    expectTwoRuns(undated("plugins/profile/10_01/host"), undated("plugins/profile/10_02/host"), "no ranks");
    expectOneJob(undated("node9/trace"), undated("node10/trace"));
    expectOneJob(undated("plugins/profile/10_01/alpha"), undated("plugins/profile/10_02/beta"));
}

TEST_F(SeveralFiles, RecordingsGoByWhenTheyRanAndLessonsStandAlone)
{
    const fs::path first = recording("first", 0s, 500s);
    expectTwoRuns(first, recording("same second", 0s, 500s + 50ms), "40.0 ms after");
    expectTwoRuns(first, recording("elsewhere", 60s, 9000s), "after");
    expectTwoRuns(first, recording("queued behind it", 0s, 500s, {}, 80'000'000), "after");
    expectOneJob(recording("rank0", 0s, 500s), recording("rank1", 0s, 500s + 5ms));
    expectOneJob(recording("rank2", 0s, 500s), recording("rank3", 1s, 9000s));
    expectTwoRuns(recording("lab1", 0s, 500s, {.origin = "a:b"}),
                  recording("lab2", 0s, 500s, {.origin = "a:c"}), "lesson");
}

TEST_F(SeveralFiles, TwoJobsOpenAsTwoRunsAndABadFileCostsOnlyItself)
{
    const std::vector paths{profile("before0", {.rank = 0}), profile("after1", {.rank = 1, .start = 5000}),
                            folder / "absent", profile("after0", {.rank = 0, .start = 5000}),
                            profile("before1", {.rank = 1})};
    std::vector<std::string> faults;
    const std::vector<OpenedRun> runs =
        openRuns(paths, {}, [&](const std::string& fault) { faults.push_back(fault); });
    ASSERT_EQ(runs.size(), 2);
    EXPECT_THAT(runs[0].paths, ElementsAre(paths[0], paths[4]));
    EXPECT_THAT(runs[1].paths, ElementsAre(paths[1], paths[3]));
    EXPECT_EQ(runs[1].trace->wall().length(), 102us);
    EXPECT_THAT(faults, ElementsAre(HasSubstr("absent")));
}

} // namespace
} // namespace streamscope
