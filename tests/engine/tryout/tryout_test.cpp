#include "engine/steps/loop_script.h"
#include "support/errors.h"
#include "trace/trace_copy.h"
#include "tryout/tryout_report.h"

namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

TracePtr withoutWork(const Trace& trace, bool keepsCalls)
{
    TraceBuilder host;
    SpanCopier copier{trace.catalog(), host.catalog()};
    for (const SpanId id : trace.spanIds()) {
        if (trace.kind(id) == SpanKind::Range || (keepsCalls && trace.kind(id) == SpanKind::Call))
            host.add(copier.translated(trace.span(id)));
    }
    return std::move(host).finish();
}

/// A program whose step allocates for 1 ms, runs a kernel of 1 ms in each of two streams, and frees after
/// each. So a step takes 4 ms, 2 under a cache, and 1 where the free does not wait.
class Trying : public testing::Test {
protected:
    void step(LoopScript& host, const RecordOptions& options) const
    {
        const bool isCached = options.swaps.has(Swap::Cache) || options.swaps.has(Swap::NoWait);
        const SpanDetail block{.bytes = mebibyte,
                               .site = host.builder.catalog().intern("solve(), solver.cu:88")};
        for (const int stream : {1, 2}) {
            host.pause(options.hostOnly ? 0 : recorderCost);
            host.callFor(isCached || !frees ? 2 : 1000, frees ? "cudaMalloc" : "cudaGetDevice", block);
            host.run(stream, 1000, stream == 1 ? "first" : "second");
            if (frees)
                host.callUntil(options.swaps.has(Swap::NoWait) ? 0 : host.lastEnd() + 3, "cudaFree", block);
        }
        if (waitsEachStep)
            host.waitForAll();
    }

    ProgramRun play(const RunOrder& order)
    {
        const RecordOptions& options = orders.emplace_back(order).options;
        LoopScript host;
        host.jitter(0.002, static_cast<unsigned>(orders.size()));
        host.callFor(2, "cudaMalloc", {.bytes = mebibyte});
        const Time firstBlock = timeAt((host.now - 1) * 1000);
        host.startUp();
        host.inRange("solve", [&] {
            for (int index = 0; index < 40; ++index) {
                if (marksSteps)
                    host.inRange("step", [&] { step(host, options); });
                else
                    step(host, options);
            }
            host.waitForAll();
        });
        for (const Swap swap : options.swaps.list())
            host.info.swaps.push_back({std::string{nameOf(swap)}, swap == Swap::KeepPool ? 0U : 80U});
        host.builder.add(MemoryChange{.time = firstBlock, .change = mebibyte});
        if (options.swaps.has(Swap::Cache))
            host.builder.add(PoolState{.reserved = mebibyte * 3, .holder = MemoryHolder::Cache});
        const TracePtr trace = host.finish();
        ProgramRun run{.trace = options.hostOnly ? withoutWork(*trace, !options.light) : trace,
                       .elapsed = 2s};
        run.output.add("sum 42\n");
        if (spoil)
            spoil(options.swaps, run);
        return run;
    }

    Tryout tried(const TryPlan& plan = {}, bool hasCheck = false)
    {
        const auto makeRun = [this](const RunOrder& order, const std::stop_token&) { return play(order); };
        return tryOut(plan,
                      {makeRun, [this](const TryProgress& news) { progress.push_back(news); }, hasCheck});
    }

    std::string swapsRun() const
    {
        std::string labels;
        for (const RunOrder& order : orders)
            labels += order.options.swaps.empty() ? "- " : order.options.swaps.text() + ' ';
        return labels;
    }

    static std::string textOf(const Tryout& tryout)
    {
        return tryoutText(tryout, {.program = {"./solve", "--key", "a b"}});
    }
    static double gainOf(const Tryout& tryout, std::size_t index)
    {
        return tryout.trials.at(index).gain.value().share;
    }

    std::int64_t recorderCost = 0;
    bool frees = true;
    bool waitsEachStep = true;
    bool marksSteps = false;
    std::function<void(SwapSet, ProgramRun&)> spoil;
    std::vector<RunOrder> orders;
    std::vector<TryProgress> progress;
};

TEST_F(Trying, RunsWhatKeepsEveryOrderingInTurnsAndListsTheRest)
{
    const Tryout tryout = tried();
    EXPECT_EQ(swapsRun(), "- cache - cache cache - - cache ");
    EXPECT_EQ(progress.front().runs, TryPlan{}.mostRuns());
    EXPECT_EQ(progress[1].runs, orders.size());
    EXPECT_THAT(tryout.written().time(), Optional(isNear(4ms)));
    EXPECT_NEAR(gainOf(tryout, 1), 0.5, 0.01);
    EXPECT_THAT(tryout.trials[1].predictedGain, Optional(DoubleNear(0.5, 0.02)));
    EXPECT_EQ(tryout.written().peakMemory, mebibyte);
    EXPECT_EQ(tryout.trials[1].peakMemory, mebibyte * 3);
    EXPECT_THAT(tryout.untried,
                ElementsAre(testing::FieldsAre(SwapSet{Swap::NoWait}, DoubleNear(0.75, 0.02))));
    EXPECT_THAT(textOf(tryout),
                AllOf(HasSubstr("streamscope try --swap no-wait -- ./solve --key 'a b'"),
                      HasSubstr("cache gains 50%"), HasSubstr("In solve(), solver.cu:88. Allocate once")));
}

TEST_F(Trying, TheGainIsTheProgramsAndNotTheRecorders)
{
    recorderCost = 1000;
    for (const bool marks : {false, true}) {
        marksSteps = marks;
        const Tryout tryout = tried();
        EXPECT_EQ(tryout.unit, Yardstick::Unit::Step);
        EXPECT_THAT(tryout.written().time(), Optional(isNear(4ms)));
        EXPECT_NEAR(gainOf(tryout, 1), 0.5, 0.01);
        EXPECT_EQ(orders.back().options.light, marks);
    }
    const Tryout ofRange = tried({.range = "solve"});
    EXPECT_THAT(ofRange.written().time(), Optional(isNear(160ms)));
    EXPECT_NEAR(gainOf(ofRange, 1), 0.5, 0.01);
    EXPECT_THAT([this] { tried({.range = "solv"}); }, refusedWith("did you mean 'solve'"));
}

TEST_F(Trying, AHostThatRunsAheadOfTheGpuGainsNothingByThat)
{
    waitsEachStep = false;
    const Tryout tryout = tried({.settings = {{Swap::NoWait}}});
    EXPECT_TRUE(tryout.trials[1].isTimedByRecorder);
    EXPECT_NEAR(gainOf(tryout, 1), 0.75, 0.01);
    EXPECT_THAT(textOf(tryout), HasSubstr("drops an ordering"));
}

TEST_F(Trying, ASwapWithNothingToActOnHasNoGainAndIsNotRunAgain)
{
    const Tryout tryout = tried({.settings = {{Swap::KeepPool}}});
    EXPECT_EQ(swapsRun(), "- keep-pool ");
    EXPECT_FALSE(tryout.trials[1].gain);
    EXPECT_THAT(textOf(tryout), HasSubstr("keep-pool found nothing to act on"));
    EXPECT_THAT(tryoutJson(tryout, {}), Not(HasSubstr(R"("gain": 0)")));
}

TEST_F(Trying, AGainWithinTheNoiseIsCalledThatAndNotAdvised)
{
    const Tryout tryout = tried({.settings = {{Swap::Queues}}});
    EXPECT_THAT(gainText(tryout.trials[1]), HasSubstr("(noise)"));
    EXPECT_FALSE(tryout.best);
}

TEST_F(Trying, AProgramThatNoSwapSuitsIsRunOnce)
{
    frees = false;
    EXPECT_THAT(textOf(tried()), HasSubstr("no swap was tried"));
    EXPECT_EQ(swapsRun(), "- ");
}

TEST_F(Trying, TheBestSwapIsOneThatLeavesTheResultsAlone)
{
    const TryPlan both{.settings = {{Swap::Cache}, {Swap::NoWait}}};
    EXPECT_EQ(tried(both).best, 2U);
    const auto under = [this](const std::function<void(ProgramRun&)>& change) {
        orders.clear();
        // Like a race, it does not show in the first run.
        spoil = [this, change](SwapSet swaps, ProgramRun& run) {
            if (swaps.has(Swap::NoWait) && orders.size() > 3)
                change(run);
        };
    };
    under([](ProgramRun& run) { run.errors.add("wrong at 7\n"); });
    const Tryout differing = tried(both);
    EXPECT_EQ(differing.best, 1U);
    EXPECT_THAT(textOf(differing), HasSubstr(R"(printed "wrong at 7" in place of nothing)"));
    EXPECT_EQ(tried(both, true).best, 2U);

    under([](ProgramRun& run) { run.exitStatus = 139; });
    const Tryout crashing = tried(both);
    EXPECT_EQ(crashing.best, 1U);
    EXPECT_EQ(crashing.trials[2].exitStatus, 139);
    EXPECT_FALSE(crashing.trials[2].gain);
    EXPECT_EQ(orders.size(), both.mostRuns() - 2);

    under([](ProgramRun& run) { run.checkFailure = "exited with status 1"; });
    EXPECT_EQ(tried(both, true).best, 1U);

    under([](ProgramRun& run) { run.reachedLimit = true; });
    EXPECT_EQ(tried(both).trials[2].end, TrialEnd::Hung);
    EXPECT_EQ(orders.front().limit, std::nullopt);
    EXPECT_EQ(orders.back().limit, 20s);
}

TEST_F(Trying, NothingIsComparedWithAProgramThatFailsAsWritten)
{
    spoil = [](SwapSet, ProgramRun& run) { run.exitStatus = 134; };
    EXPECT_THAT([this] { tried(); }, refusedWith("crashes", "134", "sum 42"));
    spoil = [](SwapSet, ProgramRun& run) { run.checkFailure = "exited with status 1"; };
    EXPECT_THAT([this] { tried(); }, refusedWith("check fails"));
    spoil = [](SwapSet, ProgramRun& run) { run.trace = withoutWork(*run.trace, true); };
    EXPECT_THAT([this] { tried(); }, refusedWith("no GPU work"));
    EXPECT_EQ(orders.size(), 3U);

    spoil = [this](SwapSet, ProgramRun& run) { run.exitStatus = orders.size() > 4 + 2 ? 1 : 0; };
    const Tryout secondTime = tried();
    EXPECT_FALSE(secondTime.best);
}

TEST_F(Trying, StoppedItGivesWhatItHas)
{
    spoil = [this](SwapSet, ProgramRun&) {
        if (orders.size() == 5)
            throw Cancelled{};
    };
    const Tryout tryout = tried();
    EXPECT_NEAR(gainOf(tryout, 1), 0.5, 0.01);
    EXPECT_FALSE(tryout.trials[1].gain.value().noise);
    EXPECT_THAT(textOf(tryout), HasSubstr("Stopped after 4 runs"));
}

TEST_F(Trying, FilesHoldNeitherArgumentsNorOutput)
{
    spoil = [](SwapSet swaps, ProgramRun& run) { run.output.add(swaps.empty() ? "sesame 1" : "sesame 2"); };
    const Tryout tryout = tried();
    const TryCommand command{{"--env", "KEY=sesame"}, {"./<b>solve", "sesame"}};
    EXPECT_THAT(tryoutText(tryout, command), HasSubstr("sesame 2"));
    EXPECT_THAT(tryoutJson(tryout, command),
                AllOf(HasSubstr(R"("output": "differs")"), Not(HasSubstr("sesame"))));
    EXPECT_THAT(tryoutHtml(tryout, command, {}),
                AllOf(HasSubstr("&lt;b&gt;solve"), Not(HasSubstr("sesame"))));
}

} // namespace
} // namespace streamscope::test
