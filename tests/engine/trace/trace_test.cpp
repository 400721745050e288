#include "trace/labels.h"
#include "trace/slicing.h"
#include "trace/statistics.h"

#include "support/errors.h"
#include "support/host_script.h"
#include "support/random_trace.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using test::micros;
using test::refusedWith;
using test::TraceSketch;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<SpanId> listOf(std::span<const SpanId> spans)
{
    return {spans.begin(), spans.end()};
}

TEST(Catalog, EqualValuesShareAnIdAndOthersDoNot)
{
    CatalogBuilder catalog;
    for (int round = 0; round < 2; ++round) {
        for (std::uint32_t number = 0; number < 3000; ++number) {
            const std::string text = std::string(number % 20, 'x') + std::to_string(number);
            ASSERT_EQ(catalog.intern(text), StringId{number + 1});
            ASSERT_EQ(catalog.string(StringId{number + 1}), text);
            const auto direction = number % 2 == 0 ? CopyDirection::Peer : CopyDirection::HostToHost;
            ASSERT_EQ(catalog.intern({.bytes = Bytes{number / 2}, .direction = direction}), DetailId{number});
        }
    }
    EXPECT_EQ(catalog.intern(""), StringId::Empty);
}

TEST(Catalog, ALaneKeepsItsIdWhenDescribedLater)
{
    CatalogBuilder catalog;
    const LaneId thread = catalog.thread(ProcessId{1}, 7);
    EXPECT_NE(catalog.stream(ProcessId{1}, DeviceId::First, 7), thread);
    EXPECT_NE(catalog.thread(ProcessId{2}, 7), thread);
    EXPECT_EQ(catalog.describe({.kind = LaneKind::CallbackThread, .process = ProcessId{1}, .number = 7}),
              thread);
    EXPECT_EQ(laneLabel(catalog.lane(thread)), "callback thread 7");
}

TEST(TraceBuilder, WorkFindsACallThatComesAfterIt)
{
    TraceSketch sketch;
    const Correlation graph = sketch.nextCorrelation();
    const SpanId second = sketch.add(sketch.stream(2), micros(30, 40), "b", {}, graph);
    const SpanId first = sketch.add(sketch.stream(1), micros(20, 30), "a", {}, graph);
    const SpanId inner =
        sketch.add(sketch.thread(1), micros(2, 8), "cuGraphLaunch", {.kind = SpanKind::Call}, graph);
    const SpanId outer =
        sketch.add(sketch.thread(1), micros(1, 9), "cudaGraphLaunch", {.kind = SpanKind::Call}, graph);
    const LaneId elsewhere = sketch.builder.catalog().stream(ProcessId{200}, DeviceId::First, 1);
    const SpanId foreign = sketch.add(elsewhere, micros(50, 60), "c", {}, graph);
    const TracePtr trace = sketch.trace();
    EXPECT_THAT(listOf(trace->workOf(outer)), ElementsAre(first, second));
    EXPECT_THAT(listOf(trace->workOf(inner)), IsEmpty());
    EXPECT_EQ(trace->callOf(second), outer);
    EXPECT_EQ(trace->callOf(foreign), SpanId::None) << "correlations are per process";
    EXPECT_EQ(trace->streamOf(outer), sketch.stream(1));
    EXPECT_EQ(trace->wall(), micros(1, 60));
}

TEST(TraceBuilder, ARoughSpanIsReplacedUnderItsId)
{
    TraceSketch sketch;
    const Correlation launch = sketch.nextCorrelation();
    const SpanId work = sketch.add(sketch.stream(1), micros(10, 10), "k", {}, launch, Certainty::Running);
    const SpanId loose =
        sketch.add(sketch.stream(2), micros(12, 12), "k", {}, Correlation::None, Certainty::Running);
    sketch.add(sketch.thread(1), micros(0, 5), "cudaLaunchKernel", {.kind = SpanKind::Call}, launch);
    sketch.builder.advance(micros(0, 70).end);
    const TracePtr early = sketch.builder.snapshot();
    sketch.add(sketch.stream(1), micros(9, 90), "k", {}, launch, Certainty::Approximate);
    sketch.add(sketch.stream(1), micros(11, 88), "k", {}, launch);
    const TracePtr late = sketch.trace();

    EXPECT_EQ(early->time(work), micros(10, 70));
    EXPECT_EQ(early->time(loose), micros(12, 70));
    EXPECT_EQ(early->outcome().ending, Ending::Running);
    EXPECT_EQ(late->spanCount(), 3);
    EXPECT_EQ(late->time(work), micros(11, 88));
    EXPECT_EQ(late->certainty(work), Certainty::Exact);
    EXPECT_EQ(late->outcome().ending, Ending::Complete);
}

TEST(TraceBuilder, ABoundedViewKeepsTheLatestSpansAndTheMemoryLevel)
{
    TraceSketch sketch;
    sketch.builder.add(MemoryChange{timeAt(0), DeviceId::First, Bytes{100}});
    sketch.kernel(1, micros(0, 10));
    sketch.kernel(1, micros(10, 20));
    const Correlation launch = sketch.nextCorrelation();
    sketch.add(sketch.stream(1), micros(20, 20), "k", {}, launch, Certainty::Running);
    sketch.builder.keepLatest(2);
    sketch.add(sketch.stream(1), micros(20, 30), "k", {}, launch);
    const TracePtr trace = sketch.trace();
    EXPECT_EQ(trace->spanCount(), 2);
    EXPECT_EQ(trace->time(SpanId{1}), micros(20, 30));
    EXPECT_EQ(statisticsOf(*trace).peakMemory, Bytes{100});
    EXPECT_THAT(caveatsOf(*trace), ElementsAre("Only the latest 2 spans are kept."));
}

TEST(TraceBuilder, ImpossibleRecordsAreCountedAndLeftOut)
{
    TraceSketch sketch;
    sketch.kernel(1, micros(5, 4));
    sketch.kernel(1, {Time::min(), Time{}});
    for (int count = 0; count < 3; ++count)
        sketch.kernel(1, {Time{}, MagnitudeGuard::latest});
    sketch.builder.add(
        MemoryChange{Time{}, DeviceId::First, Bytes{std::numeric_limits<std::int64_t>::min()}});
    const TracePtr trace = sketch.trace();
    EXPECT_EQ(statisticsOf(*trace).gpuWork, MagnitudeGuard::latest.time_since_epoch());
    EXPECT_THAT(caveatsOf(*trace), ElementsAre("1 record was dropped: they end before they start.",
                                               "3 records were dropped: their times are impossibly large.",
                                               "1 record was dropped: their sizes are impossibly large."));
}

TEST(Rows, NestedSpansLieBelowAndTouchingOnesShareARow)
{
    TraceSketch sketch;
    const SpanId call = sketch.call("cudaFree", micros(0, 10));
    const SpanId range = sketch.range("step", micros(0, 10));
    const SpanId next = sketch.call("cudaFree", micros(10, 20));
    const TracePtr trace = sketch.trace();
    const auto rows = trace->rows(sketch.thread(1));
    ASSERT_EQ(rows.size(), 2);
    EXPECT_THAT(rows[0], ElementsAre(range, next));
    EXPECT_THAT(rows[1], ElementsAre(call));
}

TEST(Rows, EverySpanLiesInOneRowAndRangeQueriesMissNone)
{
    for (unsigned seed = 0; seed < 20; ++seed) {
        const TracePtr trace = test::randomTrace(seed, 200);
        const Interval range = micros(seed * std::int64_t{9}, seed * std::int64_t{10});
        std::vector<SpanId> placed;
        std::vector<SpanId> found;
        for (const LaneId lane : displayOrder(trace->catalog())) {
            for (const Row& row : trace->rows(lane)) {
                const auto collide = [&](SpanId a, SpanId b) { return trace->end(a) > trace->start(b); };
                ASSERT_EQ(std::ranges::adjacent_find(row, collide), row.end()) << "seed " << seed;
                std::ranges::copy(row, std::back_inserter(placed));
                std::ranges::copy(trace->spansIn(row, range), std::back_inserter(found));
            }
        }
        std::vector<SpanId> touching;
        std::ranges::copy_if(trace->spanIds(), std::back_inserter(touching), [&](SpanId id) {
            return trace->start(id) <= range.end && trace->end(id) >= range.start;
        });
        std::ranges::sort(placed);
        std::ranges::sort(found);
        EXPECT_TRUE(std::ranges::equal(placed, trace->spanIds())) << "seed " << seed;
        EXPECT_EQ(found, touching) << "seed " << seed;
    }
}

bool blocked(std::string_view name, Interval call, std::initializer_list<Interval> kernels)
{
    TraceSketch sketch;
    for (const Interval kernel : kernels)
        sketch.kernel(1, kernel);
    const SpanId id = sketch.call(name, call);
    return sketch.trace()->isBlocked(id);
}

TEST(BlockedCalls, ACallThatWaitsByDesignIsBlockedWhenWorkEndsInIt)
{
    EXPECT_TRUE(blocked("cudaStreamSynchronize", micros(95, 105), {micros(0, 100)}));
    EXPECT_TRUE(blocked("cudaFree", micros(10, 300), {micros(0, 100)}));
    EXPECT_FALSE(blocked("cudaStreamSynchronize", micros(100, 900), {micros(0, 100)}));
    EXPECT_FALSE(blocked("cudaMemcpyAsync", micros(95, 105), {micros(0, 100)})) << "it returned at once";
}

TEST(BlockedCalls, AnyOtherIsKnownByReturningRightAfterTheWork)
{
    EXPECT_TRUE(blocked("cudaSomethingNew", micros(10, 2010), {micros(0, 2000)}));
    EXPECT_FALSE(blocked("cudaSomethingNew", micros(10, 4000), {micros(0, 2000)}));
    EXPECT_FALSE(blocked("cudaSomethingNew", micros(1900, 2010), {micros(0, 2000)}))
        << "short enough for chance";
    EXPECT_FALSE(blocked("cudaMalloc", micros(0, 1010), {micros(900, 1000), micros(1000, 1100)}));
}

TEST(BlockedCalls, LaunchesIntoAFullQueueAreBlockedHoweverShortTheWait)
{
    constexpr std::size_t depth = 1024;
    test::HostScript host;
    std::vector<std::int64_t> ends;
    std::vector<SpanId> kernels;
    for (std::size_t turn = 0; turn < depth + 500; ++turn) {
        // One launch is slow by itself, while the queue still has room.
        const std::int64_t released = turn >= depth ? ends[turn - depth] : turn == 600 ? host.now + 30 : 0;
        kernels.push_back(host.runHeldUntil(released, {}, 1, 30));
        ends.push_back(host.ends[1]);
    }
    const TracePtr trace = host.finish();
    const auto isBlocked = [&](SpanId kernel) { return trace->isBlocked(trace->callOf(kernel)); };
    EXPECT_EQ(std::ranges::count_if(std::span{kernels}.first(depth), isBlocked), 0);
    EXPECT_EQ(std::ranges::count_if(std::span{kernels}.last(200), isBlocked), 200);
}

TEST(BlockedCalls, AnotherProcessesWorkBlocksNothing)
{
    TraceSketch sketch;
    sketch.add(sketch.builder.catalog().stream(ProcessId{200}, DeviceId{1}, 1), micros(0, 100), "k", {});
    const SpanId call = sketch.call("cudaDeviceSynchronize", micros(90, 105));
    EXPECT_FALSE(sketch.trace()->isBlocked(call));
}

TEST(Slicing, ARangeKeepsTheWorkThatItLaunchedWhereverThatRan)
{
    TraceSketch sketch;
    sketch.range("step", micros(0, 10));
    sketch.launch(micros(1, 2), 1, micros(25, 40), SpanKind::Kernel, "earlier");
    sketch.range("step", micros(20, 30));
    sketch.launch(micros(21, 22), 1, micros(40, 90), SpanKind::Kernel, "inside");
    sketch.kernel(2, micros(29, 35), "without a call");
    sketch.launch(micros(30, 31), 1, micros(90, 99), SpanKind::Kernel, "later");
    sketch.builder.add(MemoryChange{timeAt(0), DeviceId::First, Bytes{64}});
    const TracePtr whole = sketch.trace();
    const TracePtr part = launchedInRange(*whole, "Step");

    std::vector<std::string_view> names;
    for (const SpanId id : part->spanIds())
        names.push_back(part->name(id));
    EXPECT_THAT(names, ElementsAre("step", "cudaLaunchKernel", "inside", "without a call"));
    EXPECT_EQ(part->wall(), micros(29, 90));
    EXPECT_EQ(statisticsOf(*part).peakMemory, Bytes{64});
    EXPECT_THAT([&] { launchedInRange(*whole, "stepp"); }, refusedWith("did you mean 'step'"));
}

struct Worker {
    std::uint32_t process = 100;
    int thread = 1;
    std::uint32_t gpu = 0;
};

/// Launches a kernel of 5 us at `start` + 1, inside a range of 10 us unless `range` is empty.
void addStep(TraceSketch& sketch, Worker who, std::int64_t start, std::string_view kernel,
             std::string_view range = "step")
{
    CatalogBuilder& catalog = sketch.builder.catalog();
    const LaneId thread = catalog.thread(ProcessId{who.process}, who.thread);
    const Correlation link = sketch.nextCorrelation();
    if (!range.empty())
        sketch.add(thread, micros(start, start + 10), range, {.kind = SpanKind::Range});
    sketch.add(thread, micros(start + 1, start + 2), "cudaLaunchKernel", {.kind = SpanKind::Call}, link);
    sketch.add(catalog.stream(ProcessId{who.process}, DeviceId{who.gpu}, who.thread),
               micros(start + 3, start + 8), kernel, {}, link);
}

std::vector<std::string> kernelsOfStep(const TraceSketch& sketch)
{
    const TracePtr part = launchedInRange(*sketch.trace(), "step");
    std::vector<std::string> names;
    for (const SpanId id : part->spanIds()) {
        if (part->kind(id) == SpanKind::Kernel)
            names.emplace_back(part->name(id));
    }
    return names;
}

TEST(Slicing, EachProcessHasItsOwnLastRange)
{
    TraceSketch sketch;
    addStep(sketch, {}, 0, "first");
    addStep(sketch, {}, 20, "last");
    addStep(sketch, {.thread = 2}, 22, "backward", "");
    addStep(sketch, {}, 50, "after", "");
    addStep(sketch, {.process = 101}, 20, "late first");
    addStep(sketch, {.process = 101}, 50, "late last");
    addStep(sketch, {.process = 102}, 0, "before, with no range", "");
    addStep(sketch, {.process = 102}, 35, "meanwhile", "");
    EXPECT_THAT(kernelsOfStep(sketch), ElementsAre("last", "backward", "late last", "meanwhile"));
    EXPECT_EQ(launchedInRange(*sketch.trace(), "step")->wall(), micros(20, 60));
}

TEST(Slicing, ThreadsSideBySideShareARangeAndThoseOfAPoolDoNot)
{
    TraceSketch sketch;
    addStep(sketch, {.thread = 1}, 0, "an earlier step");
    addStep(sketch, {.thread = 2, .gpu = 1}, 20, "another GPU");
    addStep(sketch, {.thread = 2, .gpu = 1}, 50, "after", "");
    addStep(sketch, {.thread = 3}, 45, "beside");
    addStep(sketch, {.thread = 4}, 50, "last");
    EXPECT_THAT(kernelsOfStep(sketch), ElementsAre("another GPU", "beside", "last"));
}

TEST(Slicing, TimeQueuedBehindEarlierWorkIsNotTheRanges)
{
    for (const int earlierStream : {1, 2}) {
        TraceSketch sketch;
        sketch.launch(micros(1, 2), earlierStream, micros(3, 1000));
        sketch.range("step", micros(10, 1105));
        sketch.launch(micros(11, 12), 1, micros(1001, 1100));
        sketch.call("cudaDeviceSynchronize", micros(13, 1101));
        sketch.launch(micros(1102, 1103), 1, micros(1104, 1110));
        const TracePtr whole = sketch.trace();
        for (const TracePtr& part : {launchedInRange(*whole, "step"), launchedIn(*whole, micros(10, 1105))}) {
            EXPECT_EQ(part->wall(), micros(1000, 1110));
            EXPECT_EQ(statisticsOf(*part).hostBlocked, micros(1000, 1101).length());
        }
    }
}

TEST(Slicing, EarlierWorkThatHoldsNothingUpTakesNoTimeFromARange)
{
    TraceSketch sketch;
    sketch.launch(micros(1, 2), 2, micros(3, 1000));
    sketch.range("step", micros(10, 90));
    sketch.launch(micros(50, 51), 1, micros(52, 60));
    EXPECT_EQ(launchedInRange(*sketch.trace(), "step")->wall(), micros(10, 90));
}

TEST(Slicing, WhatAPoolHeldBeforeTheStartStillHolds)
{
    const auto pool = [](std::int64_t at, std::int64_t reserved) {
        return PoolState{micros(at, at).start, DeviceId::First, Bytes{reserved}};
    };
    TraceSketch sketch;
    for (const PoolState& state : {pool(2, 200), pool(1, 100), pool(15, 300), pool(25, 400)})
        sketch.builder.add(state);
    sketch.kernel(1, micros(0, 10));
    sketch.kernel(1, micros(10, 20));
    EXPECT_TRUE(std::ranges::equal(launchedIn(*sketch.trace(), micros(10, 20))->poolStates(),
                                   std::array{pool(10, 200), pool(15, 300)}));
    sketch.builder.keepLatest(1);
    EXPECT_TRUE(std::ranges::equal(sketch.trace()->poolStates(),
                                   std::array{pool(10, 200), pool(15, 300), pool(25, 400)}));
}

TEST(Labels, KernelsGoByTheNamesThatPeopleKnow)
{
    EXPECT_EQ(demangled("_Z3addIfEvPT_i"), "void add<float>(float*, int)");
    EXPECT_EQ(demangled("_Znot a symbol"), "_Znot a symbol");
    EXPECT_EQ(shortKernelName("void a::(anonymous namespace)::add<4, F<(int)1> >(int, F<2>)"), "add");
    EXPECT_EQ(shortKernelName(
                  "void cub::detail::for_each::static_kernel<thrust::cuda_cub::__fill::functor<int>>(long)"),
              "thrust::fill");
    EXPECT_EQ(shortKernelName("ampere_sgemm_128x64_nn"), "ampere_sgemm_128x64_nn");
    EXPECT_EQ(shortKernelName("my kernel (fast)"), "my kernel (fast)");
}

TEST(Labels, KernelsBehindALauncherOrInLongSymbolsStayShortAndApart)
{
    EXPECT_EQ(shortKernelName("void cutlass::Kernel2<cutlass_80_sgemm_nn>(cutlass_80_sgemm_nn::Params)"),
              "cutlass_80_sgemm_nn");
    EXPECT_EQ(shortKernelName(
                  "void cutlass::device_kernel<flash::Forward<int, 64> >(flash::Forward<int, 64>::Params)"),
              "Forward");
    EXPECT_EQ(shortKernelName("void Kernel<float>(float*)"), "Kernel");
    EXPECT_EQ(shortKernelName("_ZN2ck6device12_GLOBAL__N_111conv_kernelIDF16bLi4EEEvv"), "conv_kernel");
    EXPECT_EQ(shortKernelName("_ZN7cutlass6KernelINS_4conv12ImplicitGemmILi4EEEEEvv"), "ImplicitGemm");
    for (const char* broken : {"_Z", "_ZN", "_Z99999999999999999999x", "_ZN9ab", "_ZNS"})
        EXPECT_EQ(shortKernelName(broken), broken);
    const std::string stem = "triton_" + std::string(3000, 'x');
    EXPECT_LT(shortKernelName(stem + "_1").size(), 80);
    EXPECT_NE(shortKernelName(stem + "_1"), shortKernelName(stem + "_2"));
}

TEST(Labels, LanesSortByProcessThenKindThenNumber)
{
    TraceSketch sketch;
    const LaneId callbacks =
        sketch.builder.catalog().describe({LaneKind::CallbackThread, TraceSketch::process});
    const LaneId ten = sketch.stream(10);
    const LaneId two = sketch.stream(2);
    const LaneId thread = sketch.thread(99);
    EXPECT_THAT(displayOrder(sketch.builder.catalog()), ElementsAre(thread, two, ten, callbacks));
    const TraceInfo info{.processes = {{ProcessId{7}, "rank 1"}}};
    EXPECT_EQ(processLabel(info, ProcessId{7}), "rank 1 (7)");
    EXPECT_EQ(processLabel(info, ProcessId{8}), "process 8");
}

TEST(CallRoles, RuntimeDriverAndHipNamesMeanTheSame)
{
    EXPECT_EQ(plainCallName("__cudaLaunchKernel_ptsz_v13000"), "cudaLaunchKernel");
    using enum CallRole;
    const std::map<std::string_view, CallRole> roles{{"cuLaunchKernelEx", Launch},
                                                     {"hipExtModuleLaunchKernel", Launch},
                                                     {"cudaLaunchHostFunc", HostFunction},
                                                     {"cudaMemcpy2D", Copy},
                                                     {"cuMemcpyDtoHAsync_v2", CopyAsync},
                                                     {"cudaFreeHost", HostFree},
                                                     {"cuMemFreeAsync", FreeAsync},
                                                     {"cudaFree_v3020", Free},
                                                     {"cuCtxSynchronize", DeviceSync},
                                                     {"cudaGetLastError", Other},
                                                     {"free", Other}};
    for (const auto& [name, role] : roles)
        EXPECT_EQ(callRoleOf(name), role) << name;
}

} // namespace
} // namespace streamscope
