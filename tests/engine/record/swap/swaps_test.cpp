// The real library, collector and recorder, on a driver and a CUPTI that are stand-ins.
#include "../../../gpu/swap/hazard_checks.h"
#include "../programs/recording_fixture.h"
#include "base/temporary_folder.h"
#include "formats/export/chrome_trace.h"
#include "formats/statistics_report.h"
#include "trace/slicing.h"
#include "trace/swap_periods.h"

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string program = programDirectory() / "swap-hazards";
const Setting fakeDriver{"LD_LIBRARY_PATH", programDirectory() / "fake-driver"};

class Hazard : public testing::TestWithParam<const char*> {};

TEST_P(Hazard, LooksTheSameUnderEachCache)
{
    expectUnchanged({fakeDriver.key + '=' + fakeDriver.value, program, GetParam()});
}
INSTANTIATE_TEST_SUITE_P(Swaps, Hazard, hazardCases(), hazardTestName);

TEST(SwapSets, AreReadAndWritten)
{
    EXPECT_EQ(SwapSet::fromText("no_wait, cache,Queues").text(), "queues,no-wait");
    EXPECT_EQ(SwapSet::fromText("").label(), "as written");
    EXPECT_THAT([] { SwapSet::fromText("cahce"); },
                testing::ThrowsMessage<InputError>(HasSubstr("mean 'cache'")));
    for (const Swap swap : allSwaps) {
        EXPECT_EQ(wordsOf(swap).drops.empty(), keepsOrdering(swap));
        EXPECT_EQ(SwapSet{swap}.keepsOrdering(), keepsOrdering(swap));
    }
}

class Swapping : public RecordingFixture {
protected:
    RecordRequest under(SwapSet swaps, std::vector<std::string> words = {program, "loop"}) const
    {
        RecordRequest request = requestFor(std::move(words));
        request.options.swaps = swaps;
        request.launcher.environment = {fakeDriver};
        return request;
    }
    RecordRequest liveLoop() const
    {
        RecordRequest request = under({});
        request.options.swapsMayChange = true;
        request.watched = true;
        request.launcher.environment.push_back({"STOP_FILE", folder / "stop"});
        return request;
    }
};

TEST_F(Swapping, APlainRecordingLoadsNothing)
{
    const TracePtr trace = record(under({}, {"sh", "-c", R"(echo "[$LD_PRELOAD]"; "$0" loop)", program}));
    EXPECT_EQ(output, "[]\nstream flags: 0\n");
    EXPECT_THAT(trace->info().swaps, testing::IsEmpty());
    EXPECT_THAT(swapPeriodsOf(*trace), ElementsAre(SwapPeriod{trace->extent(), {}}));
}

TEST_F(Swapping, CountsAreSummedOverProcessesAndNamedInEveryReport)
{
    const TracePtr trace = record(under({Swap::Cache, Swap::Queues, Swap::NonBlocking},
                                        {"sh", "-c", R"("$0" loop; "$0" loop)", program}));
    EXPECT_THAT(output, HasSubstr("stream flags: 1"));
    EXPECT_THAT(trace->info().swaps,
                ElementsAre(SwapUse{"cache", 18}, SwapUse{"queues", 2}, SwapUse{"non-blocking", 20}));
    EXPECT_EQ(trace->info().environmentValue("CUDA_DEVICE_MAX_CONNECTIONS"), "32");
    EXPECT_THAT(ended.remarks, testing::IsEmpty());
    EXPECT_THAT(spansOf(*trace, SpanKind::Call, "cuMemFree"), testing::SizeIs(20));
    EXPECT_EQ(statisticsOf(*trace).peakMemory, mebibyte * 4);
    ASSERT_THAT(trace->poolStates(), testing::SizeIs(2));
    EXPECT_EQ(trace->poolStates().back().reserved, mebibyte * 4) << "the first process's is gone";
    EXPECT_THAT(headingOf(trace->info()),
                HasSubstr("under the swaps cache, queues, non-blocking\nThe swap cache changed 18 calls."));
    saveChromeTrace(*trace, folder / "t.json");
    EXPECT_EQ(openTrace(folder / "t.json")->info().swaps, trace->info().swaps);
}

TEST_F(Swapping, OneThatFindsNothingSaysSoAndTheUsersSettingsStay)
{
    RecordRequest request =
        under({Swap::KeepPool, Swap::Queues}, {"sh", "-c", "echo $LD_PRELOAD; \"$0\" loop", program});
    request.launcher.environment.push_back({"LD_PRELOAD", "libm.so.6"});
    request.launcher.environment.push_back({"CUDA_DEVICE_MAX_CONNECTIONS", "4"});
    EXPECT_EQ(record(request)->info().environmentValue("CUDA_DEVICE_MAX_CONNECTIONS"), "4");
    EXPECT_THAT(output, testing::StartsWith("libm.so.6:/"));
    EXPECT_THAT(ended.remarks,
                ElementsAre(HasSubstr("'keep-pool' found nothing to act on"), HasSubstr("already set")));

    record(under({Swap::Cache}, {"env", "LD_PRELOAD=", program, "loop"}));
    EXPECT_THAT(ended.remarks, remark("did not reach"));
}

TEST_F(Swapping, AnInstallationWithASpaceInItsPathIsPreloadedToo)
{
    const std::filesystem::path top = folder / "my tools";
    for (const char* part :
         {"bin/streamscope-record", "lib/libstreamscope_inject.so", "lib/libstreamscope_swap.so"}) {
        std::filesystem::create_directories((top / part).parent_path());
        std::filesystem::copy(programDirectory().parent_path() / part, top / part);
    }
    RecordRequest request = under({Swap::Cache});
    request.launcher.command =
        joinCommand(std::array<std::string, 2>{programDirectory() / "fake-launcher", "docker"});
    request.launcher.bundle = top;
    request.launcher.environment.push_back({"XDG_CACHE_HOME", top});
    EXPECT_THAT(RecordingRun{request}.end().failure, HasSubstr("has a space"));

    const TemporaryFolder cache;
    request.launcher.environment.back().value = cache.path();
    EXPECT_THAT(record(request)->info().swaps, ElementsAre(SwapUse{"cache", 9}));
}

TEST_F(Swapping, ARunningProgramFollowsEachToggleAndTheTraceShowsWhen)
{
    RecordingRun run{liveLoop()};
    const std::vector<SwapSet> settings{{}, {Swap::Cache}, {Swap::NoWait, Swap::KeepPool}, {}};
    for (const SwapSet swaps : settings) {
        run->setSwaps(swaps.with(Swap::Queues)); // Which cannot change live.
        run.viewWhere([swaps](const Trace& view) {
            const SwapPeriod latest = swapPeriodsOf(view).back();
            const bool hasLevel = !view.poolStates().empty() && view.poolStates().back().reserved > Bytes{};
            return view.spanCount() > 0 && latest.swaps == swaps && hasLevel != swaps.empty();
        });
    }
    folder.write("stop", "");
    EXPECT_EQ(run.end().exitStatus, 0);

    const TracePtr trace = openTrace(file);
    const std::vector<SwapPeriod> periods = swapPeriodsOf(*trace);
    ASSERT_EQ(periods.size(), settings.size());
    ASSERT_THAT(spansOf(*trace, SpanKind::Overhead), testing::SizeIs(settings.size()));
    EXPECT_EQ(swapNamesOf(trace->info()), "cache, keep-pool, no-wait");
    for (std::size_t index = 0; index < periods.size(); ++index) {
        EXPECT_EQ(periods[index].swaps, settings[index]);
        EXPECT_THAT(swapPeriodsOf(*launchedIn(*trace, periods[index].time)), ElementsAre(periods[index]));
    }
    EXPECT_EQ(swapNamesOf(launchedIn(*trace, periods[1].time)->info()), "cache");
    saveChromeTrace(*trace, folder / "t.json");
    EXPECT_THAT(swapPeriodsOf(*openTrace(folder / "t.json")), testing::SizeIs(settings.size()));
}

TEST_F(Swapping, AProgramThatRunsOnGoesBackToWhatItStartedWith)
{
    RecordingRun run{liveLoop()};
    run.awaitOutput("stream flags: 0\n");
    run->setSwaps({Swap::NonBlocking});
    run.awaitOutput("stream flags: 1\n");
    run->stop();
    run.awaitOutput("stream flags: 1\nstream flags: 0\n");
    folder.write("stop", "");
    EXPECT_EQ(run.programEnd().exitStatus, 0);
}

} // namespace
} // namespace streamscope::test
