#include "engine/explain/known_traces.h"
#include "engine/explain/stalls.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

#include <numeric>

// The first cause and its gain do not hang on names, on the clock's zero, or on the last 2% of any duration.
namespace streamscope::test {
namespace {

/// The names of libraries' kernels and operators are evidence. Those that a programmer chose are not.
bool isProgrammersName(SpanKind kind, std::string_view name)
{
    return (kind == SpanKind::Kernel || kind == SpanKind::Range) &&
           name.find("::") == std::string_view::npos && !name.starts_with("nccl") &&
           !name.starts_with("XlaModule");
}

/// The programmer's names become `word` and a number, so that names which differed still do.
TracePtr renamed(const Trace& trace, std::string_view word, unsigned seed)
{
    std::vector<std::size_t> numbers(trace.catalog().strings().size());
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::shuffle(numbers, std::mt19937{seed});

    TraceBuilder builder;
    builder.setInfo(trace.info());
    SpanCopier copier{trace.catalog(), builder.catalog()};
    for (const SpanId id : trace.spanIds()) {
        Span span = trace.span(id);
        if (isProgrammersName(trace.kind(id), trace.name(id))) {
            // Not by the copier, which would leave the old name among the strings.
            SpanDetail detail = trace.detail(id);
            detail.name = builder.catalog().intern(fmt::format("{} {}", word, numbers[indexOf(detail.name)]));
            detail.site = StringId::Empty;
            detail.stream = copier.translated(detail.stream);
            span.detail = builder.catalog().intern(detail);
            span.lane = copier.translated(span.lane);
        } else {
            span = copier.translated(span);
        }
        builder.add(span);
    }
    for (const PoolState& state : trace.poolStates())
        builder.add(state);
    copyRemarks(trace, builder);
    builder.end(trace.outcome());
    return std::move(builder).finish();
}

TracePtr shifted(const Trace& trace, Duration shift)
{
    TraceBuilder builder;
    builder.setInfo(trace.info());
    copyRecords(trace, builder, shift);
    Outcome outcome = trace.outcome();
    if (outcome.window)
        outcome.window = {outcome.window->start + shift, outcome.window->end + shift};
    builder.end(outcome);
    return std::move(builder).finish();
}

std::string firstFindingOf(const TracePtr& trace)
{
    const Explanation explanation = explain(trace);
    if (explanation.findings.empty())
        return "none";
    const Finding& first = explanation.findings.front();
    return fmt::format("{} costs {} ns", nameOf(first.cause), first.lost.count());
}

/// Names go both ways: a trace that has the word must be explained like one that has lost it.
void expectNamesDoNotMatter(std::initializer_list<std::string_view> words)
{
    unsigned seed = 0;
    const auto check = [&](const std::string& name, const TracePtr& trace) {
        const std::string expected = firstFindingOf(trace);
        for (const std::string_view word : words)
            EXPECT_EQ(firstFindingOf(renamed(*trace, word, ++seed)), expected) << name << ", named " << word;
    };
    forEachKnownTrace(check);
    for (const Stall* stall : Stall::all())
        check(std::string{stall->name}, stall->stalled());
}

TEST(Invariance, OtherNamesChangeNothing)
{
    expectNamesDoNotMatter({"part", "wait", "idle", "synchronize", "load"});
}

TEST(Invariance, NamesThatSpeakOfSleepChangeNothing)
{
    expectNamesDoNotMatter({"sleep", "classify_asleep"});
}

TEST(Invariance, AShiftInTimeChangesNothing)
{
    std::mt19937_64 random{11};
    const auto check = [&](const std::string& name, const TracePtr& trace) {
        const std::string expected = firstFindingOf(trace);
        for (const Duration most : std::initializer_list<Duration>{1ms, 10h, -10h}) {
            const Duration shift =
                most / 2 + most / 2000 * static_cast<int>(random() % 1000) + Duration{random() % 1000};
            EXPECT_EQ(firstFindingOf(shifted(*trace, shift)), expected)
                << name << ", by " << shift.count() << " ns";
        }
    };
    forEachKnownTrace(check);
    for (const Stall* stall : Stall::all())
        check(std::string{stall->name}, stall->stalled());
}

using Jitter = StallTest;

TEST_P(Jitter, OfTwoPercentKeepsTheCauseAndItsGain)
{
    const Stall& stall = *GetParam();
    const Explanation steady = explain(stall.stalled());
    ASSERT_FALSE(steady.findings.empty());
    for (unsigned seed = 0; seed < 20; ++seed) {
        HostScript script;
        script.jitter(0.02, seed);
        const Explanation explanation = explain(stall.stalled(std::move(script)));
        SCOPED_TRACE(fmt::format("seed {}: {}", seed, testing::PrintToString(explanation)));
        ASSERT_NE(explanation.wall, steady.wall) << "The jitter did not reach this program.";
        ASSERT_EQ(explanation.findings.size(), steady.findings.size());
        ASSERT_EQ(explanation.findings[0].cause, stall.cause);
        // The time before the fix and the time after it may each move by 2%.
        ASSERT_LE(std::chrono::abs(explanation.findings[0].lost - steady.findings[0].lost),
                  (2 * steady.wall - steady.findings[0].lost) * 2 / 100);
    }
}

INSTANTIATE_TEST_SUITE_P(, Jitter, testing::ValuesIn(Stall::all()), nameOfStall);

/// Sweeps the pause before each of 24 kernels from 0.2 to 5 ms, in steps of 3%. The pauses lie in `range`,
/// and differ among themselves by up to `spread`. Dispatch gives way to the program's own code by degrees, so
/// no gain jumps, and the first cause changes at most once.
void expectNoCliff(std::string_view kernel, std::string_view range, double spread = 0)
{
    std::optional<std::array<double, 2>> lastGains;
    bool wasOwnCode = false;
    for (std::int64_t pause = 200; pause <= 5000; pause += pause * 3 / 100) {
        HostScript host;
        for (int turn = 0; turn < 24; ++turn) {
            host.pause(std::llround(static_cast<double>(pause) * (1 + spread * (turn % 3 - 1))), range);
            host.run(1, 120, kernel);
        }
        const Explanation explanation = explain(host.finish());
        SCOPED_TRACE(fmt::format("at pauses of {} us: {}", pause, testing::PrintToString(explanation)));
        std::array<double, 2> gains{};
        for (const Finding& finding : explanation.findings) {
            ASSERT_THAT(finding.cause, testing::AnyOf(Cause::HostBusy, Cause::LaunchBound));
            gains.at(finding.cause == Cause::HostBusy ? 1 : 0) = ratio(finding.lost, explanation.wall);
        }
        ASSERT_FALSE(explanation.findings.empty());
        const Duration fixed =
            explanation.predictedWallWithAll.value_or(*explanation.findings[0].predictedWall);
        ASSERT_NEAR(ratio(fixed - 24 * 121us, explanation.wall), 0, 0.04);
        const bool isOwnCode = explanation.findings[0].cause == Cause::HostBusy;
        ASSERT_GE(isOwnCode, std::exchange(wasOwnCode, isOwnCode));
        ASSERT_THAT(gains, testing::Pointwise(testing::DoubleNear(0.07),
                                              std::exchange(lastGains, gains).value_or(gains)));
    }
}

TEST(NoCliff, InTheProgramsOwnCode)
{
    expectNoCliff("work", {});
    expectNoCliff("work", "prepare", 0.25);
}

TEST(NoCliff, InsideAFrameworksOperators)
{
    expectNoCliff("at::native::gelu", "aten::gelu");
    expectNoCliff("at::native::gelu", "aten::gelu", 0.25);
}

TEST(NoCliff, BetweenAFrameworksOperators)
{
    expectNoCliff("at::native::gelu", {});
    expectNoCliff("at::native::gelu", "tokenize", 0.25);
}

} // namespace
} // namespace streamscope::test
