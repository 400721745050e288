#include "explain/analysis.h"
#include "explain/report.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "support/lesson_traces.h"
#include "support/random_trace.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

// Real recordings, reordered, moved and damaged.
namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;

/// Changes a span on its way into a copy, or returns false to leave it out.
using Edit = std::function<bool(Span&, SpanKind)>;

/// Without `isWindow` it is a program's recording, in which steps are sought.
TracePtr edited(const Trace& trace, const Edit& edit, Duration shift = {}, std::mt19937* shuffler = nullptr,
                bool isWindow = true)
{
    std::vector<SpanId> ids(trace.spanIds().begin(), trace.spanIds().end());
    TraceBuilder builder;
    if (shuffler != nullptr) {
        std::ranges::shuffle(ids, *shuffler);
        std::vector<Lane> lanes(trace.catalog().lanes().begin(), trace.catalog().lanes().end());
        std::ranges::shuffle(lanes, *shuffler);
        for (const Lane& lane : lanes)
            builder.catalog().describe(lane);
    }
    builder.setInfo(trace.info());
    SpanCopier copier{trace.catalog(), builder.catalog()};
    for (const SpanId id : ids) {
        Span span = copier.translated(trace.span(id));
        span.time = {span.time.start + shift, span.time.end + shift};
        if (!edit || edit(span, trace.kind(id)))
            builder.add(span);
    }
    for (PoolState state : trace.poolStates()) {
        state.time += shift;
        builder.add(state);
    }
    if (isWindow)
        builder.end({.window = Interval{trace.wall().start + shift, trace.wall().end + shift}});
    return std::move(builder).finish();
}

/// All that is said of a trace, with the evidence by its place in time.
std::string findingsOf(const TracePtr& trace)
{
    const Explanation explanation = explain(trace);
    std::string text = fmt::format("{}\n", explanation.replayWall.count());
    for (const Finding& finding : explanation.findings) {
        text += fmt::format("{} {} {} {} {}\n", nameOf(finding.cause), finding.lost.count(), finding.count,
                            finding.predictedWall.value_or(0ns).count(), finding.summary);
        for (const SpanId span : finding.evidence)
            text += fmt::format("{} ", (trace->start(span) - trace->wall().start).count());
    }
    return text;
}

TracePtr hostSyncLesson()
{
    return lessonTraceOf(lessonNamed("host-sync"), "stream");
}

TEST(Robustness, TheOrderOfRecordsChangesNoFinding)
{
    std::mt19937 engine{1};
    forEachLessonTrace([&](const TracePtr& trace) {
        const std::string expected = findingsOf(trace);
        for (int round = 0; round < 3; ++round)
            ASSERT_EQ(findingsOf(edited(*trace, {}, {}, &engine)), expected);
    });
}

TEST(Robustness, AShiftInTimeChangesNoFinding)
{
    forEachLessonTrace([](const TracePtr& trace) {
        const std::string expected = findingsOf(trace);
        for (const Duration shift : std::initializer_list<Duration>{-7ms, -1h, 24h * 365 * 56 + 1ns})
            ASSERT_EQ(findingsOf(edited(*trace, {}, shift)), expected);
    });
}

TEST(Robustness, MissingCallsGiveTheFindingAndAWarning)
{
    const TracePtr whole = hostSyncLesson();
    const Explanation explanation = explain(edited(*whole, [&](const Span& span, SpanKind kind) {
        return kind != SpanKind::Call || span.time.start > whole->wall().start + 5ms;
    }));
    EXPECT_THAT(explanation.warnings, Contains(HasSubstr("lacks the calls that issued 5 of 20")));
    EXPECT_NE(explanation.find(Cause::HostSync), nullptr);
}

TEST(Robustness, ASkewedClockGivesTheFindingAndAWarning)
{
    const Duration expected = *explain(hostSyncLesson()).findings.front().predictedWall;
    for (const Duration skew : {-700us, -50us, 50us, 700us}) {
        const Explanation explanation = explain(edited(*hostSyncLesson(), [skew](Span& span, SpanKind kind) {
            if (isGpuWork(kind))
                span.time = {span.time.start + skew, span.time.end + skew};
            return true;
        }));
        EXPECT_THAT(explanation.warnings,
                    Contains(HasSubstr(skew < 0us ? "behind the host's" : "ahead of the host's")));
        ASSERT_FALSE(explanation.findings.empty());
        EXPECT_EQ(explanation.findings.front().cause, Cause::HostSync);
        EXPECT_NEAR(ratio(*explanation.findings.front().predictedWall, expected), 1, 0.02);
    }
}

TEST(Robustness, WorkThatBreaksItsEventWaitGivesTheFindingAndAWarning)
{
    const TracePtr whole = lessonTraceOf(lessonNamed("event-wait"), "chained");
    const Explanation explanation = explain(edited(*whole, [&](Span& span, SpanKind kind) {
        if (isGpuWork(kind) && span.time.contains(whole->wall().start + 10500us))
            span.time.start -= 500us;
        return true;
    }));
    EXPECT_THAT(explanation.warnings, Contains(HasSubstr("contradict CUDA's ordering rules")));
    EXPECT_NE(explanation.find(Cause::EventWait), nullptr);
}

/// Drops, moves, stretches and crosses records, each `oneIn` times.
Edit randomDamage(std::mt19937& engine, unsigned oneIn, const Trace& trace)
{
    return [&engine, oneIn, &trace](Span& span, SpanKind) {
        const auto strikes = [&] { return engine() % oneIn == 0; };
        const auto someTime = [&] {
            return trace.wall().length() * static_cast<int>(engine() % 1000) / (1000 << engine() % 8);
        };
        if (strikes()) {
            const Duration move = someTime() - someTime();
            span.time = {span.time.start + move, span.time.end + move};
        }
        if (strikes())
            span.time.end = span.time.start + (engine() % 2 == 0 ? 0ns : someTime());
        if (strikes())
            span.correlation =
                trace.correlation(SpanId{static_cast<std::uint32_t>(engine() % trace.spanCount())});
        return !strikes();
    };
}

void expectSound(const Analysis& analysis)
{
    const Trace& trace = *analysis.trace();
    CauseSet all;
    for (std::size_t index = 0; index < causeCount; ++index)
        all.insert(static_cast<Cause>(index));
    for (const Finding& finding : analysis.explanation().findings) {
        EXPECT_GT(finding.lost, 0ns);
        EXPECT_THAT(finding.evidence,
                    testing::Each(testing::Lt(SpanId{static_cast<std::uint32_t>(trace.spanCount())})));
    }
    // A cycle in the replay would leave work that never ran, at time 0.
    for (const CauseSet fixes : {CauseSet{}, all}) {
        const TracePtr replay = analysis.predictTrace(fixes);
        EXPECT_GE(replay->extent().start, trace.wall().start - trace.extent().length());
    }
    std::vector<SpanId> path(analysis.criticalPath().begin(), analysis.criticalPath().end());
    std::erase_if(path, [&](SpanId span) { return !isStreamWork(trace.kind(span)); });
    std::ranges::sort(path);
    EXPECT_EQ(std::ranges::adjacent_find(path), path.end());
    for (const SpanId id : trace.spanIds())
        analysis.whyLate(id);
}

TEST(Robustness, RandomDamageNeverCrashesOrMakesACycle)
{
    std::mt19937 engine{2};
    forEachLessonTrace([&](const TracePtr& trace) {
        for (unsigned round = 0; round < 24 && trace->spanCount() < 2000 && !testing::Test::HasFailure();
             ++round) {
            SCOPED_TRACE(round);
            expectSound(Analysis{edited(*trace, randomDamage(engine, 3U << round % 6, *trace), 1h)});
        }
    });
}

/// Returns whether it has steps.
bool expectSoundSteps(const TracePtr& trace)
{
    const StepsPtr steps = findSteps(*trace);
    if (!steps)
        return false;
    const auto isApart = [](const SteadyStep& a, const SteadyStep& b) {
        return a.time.end != b.time.start || a.issued.end != b.issued.start;
    };
    EXPECT_EQ(std::ranges::adjacent_find(steps->steady, isApart), steps->steady.end());
    const Analysis analysis{trace, steps};
    expectSound(analysis);
    const Explanation& explanation = analysis.explanation();
    for (const GpuBudget& gpu : explanation.overview.budget) {
        EXPECT_EQ(gpu.total(), explanation.wall);
        EXPECT_THAT(gpu.parts, testing::Each(testing::Ge(0ns)));
    }
    for (const Finding& finding : explanation.findings)
        EXPECT_THAT(finding.predictedWall.value_or(0ns), testing::Ge(0ns));
    EXPECT_THAT(explanationText(*trace, explanation, Detail::Full, explainStartUp(*trace, steps)),
                HasSubstr("A step takes"));
    return true;
}

TEST(Robustness, DamagedLoopsHaveSoundStepsOrNone)
{
    std::mt19937 engine{3};
    int withSteps = 0;
    const auto damage = [&](const TracePtr& trace) {
        for (unsigned round = 0; round < 12 && trace->spanCount() < 3000 && !testing::Test::HasFailure();
             ++round) {
            SCOPED_TRACE(round);
            withSteps += expectSoundSteps(
                             edited(*trace, randomDamage(engine, 8U << round, *trace), 1h, nullptr, false))
                             ? 1
                             : 0;
        }
    };
    forEachLessonTrace(damage);
    for (const std::string_view name : {"brief", "cupy_chunks", "cupy_module", "cupy_pool"})
        damage(openTrace(sourcePath(fmt::format("tests/fixtures/loops/{}.sscope", name))));
    for (unsigned seed = 0; seed < 200; ++seed)
        withSteps += expectSoundSteps(
                         edited(*randomTrace(seed, 20 + static_cast<int>(seed) * 3), {}, 1h, nullptr, false))
                         ? 1
                         : 0;
    EXPECT_GT(withSteps, 200);
}

TEST(Robustness, TheOrderOfRecordsAndAShiftInTimeChangeNoStep)
{
    std::mt19937 engine{4};
    for (const std::string_view name : {"accumulate", "checkpoint", "cupy_chunks"}) {
        const TracePtr trace = openTrace(sourcePath(fmt::format("tests/fixtures/loops/{}.sscope", name)));
        const StepsPtr steps = findSteps(*trace);
        const StepsPtr moved = findSteps(*edited(*trace, {}, -1h, &engine, false));
        ASSERT_NE(moved, nullptr);
        EXPECT_EQ(moved->steady.size(), steps->steady.size());
        EXPECT_EQ(moved->wall(), (Interval{steps->wall().start - 1h, steps->wall().end - 1h}));
    }
}

} // namespace
} // namespace streamscope::test
