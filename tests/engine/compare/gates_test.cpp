#include "compare/gates.h"
#include "support/lesson_traces.h"
#include "support/prediction.h"
#include "support/trace_sketch.h"
#include "trace/trace_copy.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Runs = std::vector<RunSummary>;

const Gates slower{.slowerByPercent = 5};
const Gates hostSync{.causes = {Cause::HostSync}};

Runs runsOf(std::initializer_list<int> milliseconds)
{
    Runs runs;
    for (const int wall : milliseconds)
        runs.push_back({.wall = 1ms * wall, .work = {{"work", "work", SpanKind::Kernel, 1, 1ms}}});
    return runs;
}

std::vector<std::string> failures(const Runs& before, const Runs& after, const Gates& gates)
{
    return failedGates(compare(before, after), gates);
}

std::vector<std::string> failures(const TracePtr& trace, const Gates& gates)
{
    const Runs runs{summarize(trace)};
    return failures(runs, runs, gates);
}

/// What a poorer profiler would have made of the same run.
struct Filter {
    std::function<void(TraceInfo&)> info = [](TraceInfo&) {};
    std::function<void(Lane&)> lane = [](Lane&) {};
    std::function<void(SpanDetail&)> detail = [](SpanDetail&) {};
    std::function<bool(const Trace&, SpanId)> drops = [](const Trace&, SpanId) { return false; };

    TracePtr operator()(const TracePtr& trace) const
    {
        TraceBuilder poorer;
        TraceInfo description = trace->info();
        description.source = Source::Imported;
        description.environment.clear();
        info(description);
        poorer.setInfo(description);
        SpanCopier copier{trace->catalog(), poorer.catalog(), lane};
        for (const SpanId id : trace->spanIds()) {
            Span span = copier.translated(trace->span(id));
            SpanDetail about = poorer.catalog().detail(span.detail);
            detail(about);
            span.detail = poorer.catalog().intern(about);
            if (about.kind != SpanKind::Overhead && !drops(*trace, id))
                poorer.add(span);
        }
        poorer.end(trace->outcome());
        return std::move(poorer).finish();
    }
};

Filter without(SpanKind kind)
{
    return {.drops = [kind](const Trace& trace, SpanId id) { return trace.kind(id) == kind; }};
}

TEST(Gates, AMedianPastTheLimitFailsHoweverNoisyAndSaysWhatWouldSettleIt)
{
    EXPECT_THAT(failures(runsOf({10, 10, 25}), runsOf({20, 20, 20}), slower),
                ElementsAre(AllOf(HasSubstr("(+100%)"), HasSubstr("Repeat each side 9 times"))));
    EXPECT_THAT(failures(runsOf({10, 10, 10}), runsOf({9, 20, 20}), slower), testing::SizeIs(1));
    EXPECT_THAT(failures(runsOf({10, 10, 10, 10, 10, 10, 10, 25, 25}),
                         runsOf({20, 20, 20, 20, 20, 20, 20, 20, 20}), slower),
                ElementsAre(HasSubstr("Repeat each side 15 times")));
    EXPECT_THAT(failures(runsOf({100, 100, 250}), runsOf({104, 99, 300}), slower), IsEmpty());
}

TEST(Gates, OneBadRunOnEitherSideFails)
{
    const Runs good = runsOf({100, 100, 100});
    const std::map<std::string, std::function<void(RunSummary&)>> faults{
        {"ended early", [](RunSummary& run) { run.isComplete = false; }},
        {"no GPU work", [](RunSummary& run) { run.work.clear(); }},
        {"lacks the kernels", [](RunSummary& run) { run.evidence.hasKernels = false; }},
        {"a prediction", [](RunSummary& run) { run.info.source = Source::Model; }},
        {"the same way", [](RunSummary& run) { run.info.timing = Timing::Off; }},
        {"recorded in the same way", [](RunSummary& run) { run.info.profiler = Profiler::PyTorch; }},
    };
    for (const auto& [message, spoil] : faults) {
        for (std::size_t run = 0; run < good.size(); ++run) {
            Runs bad = good;
            spoil(bad[run]);
            EXPECT_THAT(failures(good, bad, slower), ElementsAre(HasSubstr(message)));
            EXPECT_THAT(failures(bad, good, slower), ElementsAre(HasSubstr(message)));
            EXPECT_EQ(failures(good, bad, hostSync).empty(), bad[run].info.profiler == Profiler::PyTorch)
                << message;
            EXPECT_THAT(failures(bad, bad, {}), IsEmpty());
        }
    }
    Runs blind = good;
    blind[2].evidence.blindSpots[Cause::HostSync] = "is blind";
    EXPECT_THAT(failures(good, blind, hostSync),
                ElementsAre("A run after cannot rule out host-sync: it is blind."));
    EXPECT_THAT(failures(blind, good, hostSync), IsEmpty());
}

TEST(Gates, TimesFromDifferentGpusAreNotCompared)
{
    Runs before = runsOf({100, 100});
    Runs after = runsOf({50});
    before[1].info.devices = {{.name = "A100"}};
    after[0].info.devices = {{.name = "H100"}};
    EXPECT_THAT(failures(before, after, slower), ElementsAre(HasSubstr("A100 and H100")));
    EXPECT_THAT(failures(before, after, hostSync), IsEmpty());
}

TEST(Gates, ARunThatDidNotCompleteFails)
{
    for (const Ending ending : {Ending::Stopped, Ending::Failed, Ending::Cut}) {
        TraceSketch sketch;
        sketch.launch(micros(0, 5), 1, micros(10, 100));
        const Runs whole{summarize(sketch.trace())};
        sketch.builder.end({ending});
        for (const Gates& gates : {slower, hostSync}) {
            EXPECT_THAT(failures(whole, whole, gates), IsEmpty());
            EXPECT_THAT(failures({summarize(sketch.trace())}, whole, gates),
                        ElementsAre(HasSubstr("before ended")));
        }
    }
}

TEST(Gates, EveryLessonVouchesForEveryCauseAsRecordedAndAsPredicted)
{
    const DeviceProfile profile = loadProfile();
    forEachLessonTrace([&](const TracePtr& recording) {
        const Workload workload = parseWorkloadFile(recording->info().workload, "").variants[0].workload;
        for (const TracePtr& trace : {recording, predict(workload, profile)}) {
            const Evidence evidence = evidenceIn(*trace);
            EXPECT_TRUE(evidence.hasCalls && evidence.hasKernels) << nameOf(trace->info().source);
            EXPECT_THAT(evidence.blindSpots, IsEmpty()) << nameOf(trace->info().source);
        }
    });
}

TEST(Gates, NoLackOfEvidenceLetsALessonsStallPass)
{
    const std::map<std::string_view, Filter> filters{
        {"no overheads, pools or variables", {}},
        {"no calls", without(SpanKind::Call)},
        {"no callbacks", without(SpanKind::Callback)},
        {"no kernels", without(SpanKind::Kernel)},
        {"no queues", {.detail = [](SpanDetail& detail) { detail.channel = ChannelId::Unknown; }}},
        {"no geometry", {.detail = [](SpanDetail& detail) { detail.shape = {}; }}},
        {"no memory kinds", {.detail = [](SpanDetail& detail) { detail.source = detail.destination = {}; }}},
        {"no directions", {.detail = [](SpanDetail& detail) { detail.direction = {}; }}},
        {"no targets",
         {.detail = [](SpanDetail& detail) { detail.event = {}, detail.stream = LaneId::None; }}},
        {"no flavours", {.lane = [](Lane& lane) { lane.flavour = StreamFlavour::Unknown; }}},
        {"no GPU", {.info = [](TraceInfo& info) { info.devices.clear(); }}},
        {"JAX",
         {.info = [](TraceInfo& info) { info.profiler = Profiler::Xla; },
          .drops = [](const Trace& trace,
                      SpanId id) { return trace.kind(id) == SpanKind::Call && trace.workOf(id).empty(); }}},
    };
    forEachCause([&](const WorkloadFile& lesson, Cause cause) {
        const TracePtr stalled = lessonTraceOf(lesson, lesson.slow);
        for (const auto& [name, filter] : filters)
            EXPECT_THAT(failures(filter(stalled), {.causes = {cause}}), testing::Not(IsEmpty())) << name;
    });
}

TEST(Gates, ACauseNeedsOnlyItsOwnEvidence)
{
    TraceSketch sketch;
    sketch.launch(micros(0, 5), 1, micros(10, 100));
    const Gates ofStreams{.causes = {Cause::HardwareQueue, Cause::GpuFull, Cause::DefaultStream}};
    EXPECT_THAT(failures(sketch.trace(), ofStreams), IsEmpty()) << "one stream cannot have them";
    sketch.launch(micros(5, 10), 2, micros(15, 100));
    EXPECT_THAT(failures(sketch.trace(), ofStreams), testing::SizeIs(3));
    EXPECT_THAT(failures(sketch.trace(), hostSync), IsEmpty());
    EXPECT_THAT(failures(without(SpanKind::Call)(sketch.trace()), hostSync),
                ElementsAre(HasSubstr("lacks the calls")));
    EXPECT_THAT(failures(without(SpanKind::Call)(sketch.trace()), slower), IsEmpty());

    sketch.builder.setInfo({.timing = Timing::Events});
    EXPECT_THAT(failures(sketch.trace(), hostSync), IsEmpty());
    EXPECT_THAT(failures(sketch.trace(), {.causes = {Cause::CopyEngine}}),
                ElementsAre(HasSubstr("CUDA events")));
}

TEST(Gates, HalfATracesKernelsOrCallsAreNotEnough)
{
    TraceSketch sketch;
    for (std::int64_t at = 0; at < 2000; at += 20)
        sketch.launch(micros(at, at + 5), 1, micros(at + 8, at + 27));
    for (const SpanKind kind : {SpanKind::Kernel, SpanKind::Call}) {
        for (const Interval lost : {micros(0, 1000), micros(500, 1500), micros(1000, 2000)}) {
            const TracePtr trace = Filter{.drops = [=](const Trace& whole, SpanId id) {
                return whole.kind(id) == kind && lost.contains(whole.start(id));
            }}(sketch.trace());
            EXPECT_THAT(failures(trace, hostSync),
                        Contains(HasSubstr(fmt::format("lacks the {}s", nameOf(kind)))));
            EXPECT_EQ(failures(trace, slower).empty(), kind == SpanKind::Call);
        }
    }
}

TEST(Gates, QueuedWorkCapturedLaunchesAndNestedCallsAreNoLoss)
{
    TraceSketch sketch;
    sketch.kernel(1, micros(0, 500));
    sketch.call("cudaStreamBeginCapture", micros(1, 2));
    sketch.call("cudaLaunchKernel", micros(3, 8));
    sketch.call("cudaStreamEndCapture", micros(9, 10));
    sketch.call("cudaLaunchKernel", micros(11, 20));
    sketch.launch(micros(12, 18), 1, micros(501, 1000));
    EXPECT_THAT(failures(sketch.trace(), {.slowerByPercent = 5, .causes = {Cause::HostSync}}), IsEmpty());
    sketch.call("cudaLaunchKernel", micros(21, 25));
    EXPECT_THAT(failures(sketch.trace(), slower), Contains(HasSubstr("lacks the kernels")));
}

} // namespace
} // namespace streamscope::test
