#include "base/files.h"
#include "record/collector/merged_trace.h"
#include "recording_fixture.h"

#include <csignal>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using Recording = RecordingFixture;

TEST_F(Recording, JoinsEachKernelToOneCallWithItsStream)
{
    const TracePtr trace = record(fake({"plain", "5000"}));
    EXPECT_EQ(ended.exitStatus, 0);
    EXPECT_EQ(ended.gpuOperations, 5000U);
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
    EXPECT_EQ(trace->info().title, "fake-program");
    ASSERT_EQ(trace->spanCount(), 10'000U) << "one layer of each launch, and no trivial calls";
    for (const SpanId kernel : spansOf(*trace, SpanKind::Kernel, "work()")) {
        const SpanId call = trace->callOf(kernel);
        ASSERT_NE(call, SpanId::None);
        ASSERT_EQ(trace->name(call), "cuLaunchKernel");
        ASSERT_EQ(trace->detail(call).stream, trace->laneId(kernel));
    }
    EXPECT_EQ(statisticsOf(*trace).streams.size(), 2U);
    EXPECT_LE(std::filesystem::file_size(file), 32U * 5000);
}

TEST_F(Recording, ADriverCallInsideARuntimeCallOnlyAddsItsArguments)
{
    const TracePtr trace = record(fake({"nested"}));
    ASSERT_EQ(trace->spanCount(), 1U);
    EXPECT_EQ(trace->name(SpanId{0}), "cudaLaunchCooperativeKernel");
    EXPECT_EQ(trace->catalog().lane(trace->detail(SpanId{0}).stream).number, 14);
}

TEST_F(Recording, KeepsAnyCallThatTookLong)
{
    const TracePtr trace = record(fake({"bystanders"}));
    for (const char* name : {"cudaGetDeviceProperties", "cudaMemGetInfo", "cudaSetDevice"}) {
        const std::vector<SpanId> calls = spansOf(*trace, SpanKind::Call, name);
        ASSERT_THAT(calls, SizeIs(testing::AllOf(testing::Gt(0U), testing::Lt(500U)))) << name;
        EXPECT_GE(trace->time(calls.back()).length(), 1ms);
    }
}

TEST_F(Recording, AStreamOfAnotherGpuKeepsItsIdentity)
{
    const TracePtr trace = record(fake({"other-gpu"}));
    const SpanId kernel = spansOf(*trace, SpanKind::Kernel).at(0);
    EXPECT_EQ(trace->lane(kernel).device, DeviceId{1});
    EXPECT_EQ(trace->detail(trace->callOf(kernel)).stream, trace->laneId(kernel));
}

TEST_F(Recording, FollowsACaptureAcrossStreamsWithoutAskingTheDriver)
{
    RecordRequest request = fake({"capture"});
    request.options.callbacks = CallbackTiming::On;
    const TracePtr trace = record(request);
    EXPECT_THAT(spansOf(*trace, SpanKind::Call, "captured cuLaunchKernel"), SizeIs(2));
    std::vector<std::int64_t> streams;
    for (const SpanId launch : spansOf(*trace, SpanKind::Call, "cuLaunchKernel"))
        streams.push_back(trace->catalog().lane(trace->detail(launch).stream).number);
    EXPECT_THAT(streams, ElementsAre(14, 15, 13, 14));
    EXPECT_EQ(output, "node node ");
    EXPECT_THAT(spansOf(*trace, SpanKind::Callback), IsEmpty()) << "a graph's function is never wrapped";
}

TEST_F(Recording, MappedMemoryIsHeldUntilItsHandleAndItsMappingHaveGone)
{
    const TracePtr trace = record(fake({"mapping"}));
    std::vector<Bytes> changes;
    for (const MemoryChange& entry : trace->memoryChanges()) {
        EXPECT_EQ(entry.device, DeviceId{1});
        changes.push_back(entry.change);
    }
    constexpr Bytes page = mebibyte * 2;
    EXPECT_THAT(changes, ElementsAre(page, page, -page, -page, page, -page));
}

TEST_F(Recording, LightLeavesOutTheCalls)
{
    RecordRequest request = fake({"plain", "3"});
    request.options.light = true;
    const TracePtr trace = record(request);
    EXPECT_THAT(spansOf(*trace, SpanKind::Kernel), SizeIs(3));
    EXPECT_THAT(spansOf(*trace, SpanKind::Call), IsEmpty());
}

TEST_F(Recording, TakesLateAndUnorderedRecordsAndCountsIncompleteOnes)
{
    const TracePtr trace = record(fake({"disorder"}));
    std::vector<std::size_t> launches;
    for (const SpanId kernel : spansOf(*trace, SpanKind::Kernel))
        launches.push_back(indexOf(trace->callOf(kernel)));
    EXPECT_THAT(launches, ElementsAre(2, 0, 3));
    EXPECT_EQ(statisticsOf(*trace).dropped, 2U);
    EXPECT_THAT(ended.remarks, ElementsAre(HasSubstr("no times"), HasSubstr("incomplete")));
}

TEST_F(Recording, ACallThatBlockedNamesItsLine)
{
    const TracePtr trace = record(fake({"free"}));
    const std::vector<SpanId> frees = spansOf(*trace, SpanKind::Call, "cudaFree");
    ASSERT_THAT(frees, SizeIs(1)) << "the running span is replaced";
    EXPECT_EQ(trace->catalog().string(trace->detail(frees[0]).site), "solve(), fake_program.cpp:" + output);
    EXPECT_EQ(trace->certainty(frees[0]), Certainty::Exact);
    EXPECT_EQ(trace->detail(frees[0]).bytes, Bytes{4096});
    EXPECT_EQ(statisticsOf(*trace).peakMemory, Bytes{4096});
}

TEST_F(Recording, APollingLoopIsOneQueryThatSpansItsWait)
{
    const TracePtr trace = record(fake({"polling"}));
    const std::vector<SpanId> queries = spansOf(*trace, SpanKind::Call, "cudaStreamQuery");
    const std::vector<SpanId> kernels = spansOf(*trace, SpanKind::Kernel);
    ASSERT_THAT(queries, SizeIs(5));
    ASSERT_THAT(kernels, SizeIs(5));
    int spanning = 0;
    for (std::size_t index = 0; index < queries.size(); ++index)
        spanning += trace->time(queries[index]).contains(trace->start(kernels[index])) ? 1 : 0;
    EXPECT_GE(spanning, 1);
}

TEST_F(Recording, TakesNvtxRangesAndSurvivesUnbalancedOnes)
{
    const TracePtr trace = record(fake({"ranges"}));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range, "step"), SizeIs(1));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range, "réglage"), SizeIs(1));
    EXPECT_THAT(spansOf(*trace, SpanKind::Kernel), SizeIs(8));
}

TEST_F(Recording, ARangeKeepsTheWorkIssuedInItHoweverLate)
{
    RecordRequest request = fake({"ranges"});
    request.options.range = "step";
    const TracePtr trace = record(request);
    EXPECT_THAT(spansOf(*trace, SpanKind::Call), SizeIs(3));
    EXPECT_THAT(spansOf(*trace, SpanKind::Kernel), SizeIs(3));
}

TEST_F(Recording, SaysWhenTheChoiceKeptNothing)
{
    RecordRequest request = fake({"ranges"});
    request.options.delay = 1h;
    EXPECT_EQ(record(request)->spanCount(), 0U);
    EXPECT_THAT(ended.remarks, remark("Nothing ran within"));
}

TEST_F(Recording, TimesCallbacksOnlyWhenAllowedAndRunsThemEitherWay)
{
    for (const CallbackTiming timing : {CallbackTiming::On, CallbackTiming::Off}) {
        RecordRequest request = fake({"callback"});
        request.options.callbacks = timing;
        const TracePtr trace = record(request);
        EXPECT_EQ(output, "called");
        const std::vector<SpanId> callbacks = spansOf(*trace, SpanKind::Callback);
        ASSERT_THAT(callbacks, SizeIs(timing == CallbackTiming::On ? 1 : 0));
        for (const SpanId callback : callbacks) {
            EXPECT_EQ(trace->lane(callback).kind, LaneKind::CallbackThread);
            EXPECT_EQ(trace->catalog().lane(trace->streamOf(callback)).number, 14);
        }
    }
}

TEST_F(Recording, MergesChildrenThreadsAndGpus)
{
    const TracePtr trace = record(fake({"family"}));
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
    EXPECT_THAT(trace->info().processes,
                ElementsAre(testing::Field(&ProcessInfo::name, "rank 1: fake-program"),
                            testing::Field(&ProcessInfo::name, "fake-program")));
    std::map<DeviceId, int> kernels;
    std::set<LaneId> threads;
    for (const SpanId kernel : spansOf(*trace, SpanKind::Kernel)) {
        ++kernels[trace->lane(kernel).device];
        threads.insert(trace->laneId(trace->callOf(kernel)));
        EXPECT_EQ(trace->lane(trace->callOf(kernel)).process, trace->lane(kernel).process);
    }
    EXPECT_THAT(kernels, ElementsAre(std::pair{DeviceId{0}, 5}, std::pair{DeviceId{3}, 2}));
    EXPECT_THAT(threads, SizeIs(3));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range, "before CUDA"), SizeIs(1));
}

TEST_F(Recording, KeepsOnlyTheVariablesThatChangeScheduling)
{
    RecordRequest request = fake({"plain", "1"});
    request.launcher.environment = {{"CUDA_LAUNCH_BLOCKING", "1"}, {"CUDA_TOKEN", "secret"}};
    const TraceInfo info = record(request)->info();
    EXPECT_EQ(info.environmentValue("CUDA_LAUNCH_BLOCKING"), "1");
    EXPECT_EQ(info.environmentValue("CUDA_TOKEN"), std::nullopt);
    EXPECT_EQ(info.environmentValue("PATH"), std::nullopt);
}

TEST_F(Recording, AKilledProgramLeavesATraceThatSaysItWasCut)
{
    RecordRequest request = fake({"linger", "10"});
    request.watched = true;
    RecordingRun run{request};
    const TracePtr view = run.viewWith(20);
    EXPECT_EQ(view->outcome().ending, Ending::Running);
    ::kill(static_cast<int>(view->info().processes.at(0).id), SIGKILL);
    EXPECT_EQ(run.end().exitStatus, 128 + SIGKILL);
    const TracePtr trace = openTrace(file);
    EXPECT_EQ(trace->spanCount(), 20U);
    EXPECT_EQ(trace->outcome().ending, Ending::Cut);
    EXPECT_THAT(trace->warnings(), remark("killed by signal 9"));
}

TEST_F(Recording, AStuckViewerNeverHoldsTheProgram)
{
    constexpr std::size_t launches = 200'000; // Many times what the pipes hold.
    RecordRequest request =
        requestFor({"sh", "-c", R"("$0" plain $1; touch "$2")", programDirectory() / "fake-program",
                    std::to_string(launches), folder / "finished"});
    request.watched = true;
    RecordingRun run{request, [&] {
                         for (int wait = 0; wait < 4500 && !std::filesystem::exists(folder / "finished");
                              ++wait)
                             std::this_thread::sleep_for(10ms);
                         EXPECT_TRUE(std::filesystem::exists(folder / "finished"));
                     }};
    EXPECT_EQ(run.end().exitStatus, 0);
    const TracePtr trace = openTrace(file);
    EXPECT_EQ(trace->spanCount() + statisticsOf(*trace).dropped, 2 * launches);
}

TEST(Merging, CountsWhatALaggingViewerLoses)
{
    std::string merged;
    RecordWriter writer{[&](std::string_view bytes) { merged += bytes; }};
    MergedTrace trace{writer, {}};
    MergedTrace::Feed feed{trace};
    RecordWriter process{[&](std::string_view bytes) { feed.feed(bytes); }};
    process.begin({});
    for (const auto& [congested, count] : {std::pair{false, 1}, {true, 2}, {false, 4}}) {
        trace.setCongested(congested);
        CatalogBuilder& catalog = process.catalog();
        for (int index = 0; index < count; ++index)
            process.add(Span{{},
                             catalog.stream({}, {}, 1),
                             catalog.intern(SpanDetail{.name = catalog.intern(congested ? "a" : "b")})});
        process.flush();
    }
    writer.end({});
    const TracePtr read = readTrace(merged, "merged");
    EXPECT_THAT(spansOf(*read, SpanKind::Kernel, "b"), SizeIs(5));
    EXPECT_THAT(caveatsOf(*read), ElementsAre(HasSubstr("2 records were dropped")));
}

TEST_F(Recording, NamesWhyNothingWasRecorded)
{
    record(requestFor({"true"}));
    EXPECT_THAT(ended.remarks, remark("never used CUDA"));

    RecordRequest request = fake({"plain", "1"});
    request.launcher.environment = {{"FAKE_CUPTI_FAULTS", "fake:taken"}};
    EXPECT_EQ(record(request)->outcome().ending, Ending::Failed);
    EXPECT_THAT(ended.remarks, ElementsAre(HasSubstr("Another profiler")));
    EXPECT_EQ(ended.exitStatus, 0);

    request = fake({"plain", "1"});
    request.options.cupti = folder.path();
    record(request);
    EXPECT_THAT(ended.remarks, ElementsAre(HasSubstr("no usable CUPTI")));
}

TEST_F(Recording, ABadRequestLeavesAnEarlierFileAlone)
{
    record(fake({"plain", "1"}));
    const std::string earlier = readFile(file, mebibyte);
    RecordRequest withoutCupti = requestFor({"true"});
    withoutCupti.options.cupti = "/no/such/cupti";
    for (const auto& [request, message] :
         {std::pair{requestFor({"no-such-program"}), "cannot start no-such-program"},
          {withoutCupti, "no CUPTI at /no/such/cupti"},
          {requestFor({}), "no program"}}) {
        const RecordEnd end = RecordingRun{request}.end();
        EXPECT_THAT(end.failure, HasSubstr(message));
        EXPECT_TRUE(end.badRequest);
        EXPECT_EQ(readFile(file, mebibyte), earlier);
    }
}

} // namespace
} // namespace streamscope::test
