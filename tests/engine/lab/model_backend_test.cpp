#include "lab/blocking_lab.h"
#include "trace/statistics.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

RunRequest onModel(std::string_view lesson, const std::vector<std::string>& settings = {})
{
    return {withSettings(resolveWorkload(lesson), settings), Backend::Model};
}

class ModelBackend : public testing::Test {
protected:
    /// Waits for what the Lab's thread is to report. The limit only keeps a fault from hanging the test.
    bool eventually(const std::function<bool()>& holds)
    {
        std::unique_lock lock{m_mutex};
        return m_reported.wait_for(lock, 60s, holds);
    }

    std::size_t countOf(Ending ending) const
    {
        return std::ranges::count(traces, ending,
                                  [](const TracePtr& trace) { return trace->outcome().ending; });
    }

    std::vector<TracePtr> traces;
    std::vector<RunEnd> ends;

private:
    void report(auto& list, const auto& item)
    {
        const std::scoped_lock lock{m_mutex};
        list.push_back(item);
        m_reported.notify_all();
    }

    std::mutex m_mutex;
    std::condition_variable m_reported;

protected:
    Lab lab{{[this](const TracePtr& trace) { report(traces, trace); },
             [this](const RunEnd& end) { report(ends, end); }}};
};

TEST_F(ModelBackend, AWatchedPassGrowsIntoTheSameTraceAsAnUnwatchedOne)
{
    RunRequest request = onModel("malloc-free:late-malloc");
    const TracePtr whole = BlockingLab{}.measure(request);
    request.watched = true;
    const RequestId id = lab.start(request);
    ASSERT_TRUE(eventually([&] { return !ends.empty(); }));
    ASSERT_GT(countOf(Ending::Running), 0U);
    const Trace& growing = *traces[traces.size() / 2];
    EXPECT_TRUE(std::ranges::any_of(
        growing.spanIds(), [&](SpanId span) { return growing.certainty(span) == Certainty::Running; }));
    const Trace& last = *traces.back();
    EXPECT_EQ(last.info().request, id);
    EXPECT_EQ(last.info().source, Source::Model);
    ASSERT_EQ(last.spanCount(), whole->spanCount());
    for (const SpanId span : last.spanIds())
        EXPECT_EQ(last.span(span), whole->span(span));
}

TEST_F(ModelBackend, LiveRepeatsUntilAnotherRequestReplacesIt)
{
    RunRequest request = onModel("sandbox");
    request.watched = request.repeat = true;
    const RequestId first = lab.start(request);
    ASSERT_TRUE(eventually([&] { return countOf(Ending::Complete) >= 3; }));
    const RequestId second = lab.start(onModel("sandbox", {"streams=2"}));
    ASSERT_TRUE(eventually([&] { return ends.size() == 2; }));
    EXPECT_THAT(ends, testing::ElementsAre(testing::Field(&RunEnd::request, first),
                                           testing::Field(&RunEnd::request, second)));
    EXPECT_GE(traces[traces.size() - 2]->info().pass, 2U);
    EXPECT_EQ(statisticsOf(*traces.back()).streams.size(), 2U);
}

TEST_F(ModelBackend, ARunWithoutEndStopsWithNothingLeftRunning)
{
    RunRequest request = onModel("host-sync:at-the-end", {"iterations=until-stopped"});
    request.watched = true;
    lab.start(request);
    ASSERT_TRUE(eventually([&] { return !traces.empty() && traces.back()->extent().length() > 50ms; }));
    lab.stop();
    ASSERT_TRUE(eventually([&] { return !ends.empty(); }));
    const Trace& last = *traces.back();
    EXPECT_EQ(ends.front().failure, "");
    EXPECT_EQ(last.outcome().ending, Ending::Stopped);
    EXPECT_EQ(last.extent(), last.wall());
    EXPECT_NEAR(statisticsOf(last).kernelOverlap, 4, 0.1);
    for (const SpanId span : last.spanIds())
        ASSERT_EQ(last.certainty(span), Certainty::Exact);
}

TEST_F(ModelBackend, ABadProfileOrWorkloadCostsOnlyItsRequest)
{
    BlockingLab blocking;
    RunRequest request = onModel("sandbox");
    request.profile = "no-such-gpu";
    EXPECT_THAT([&] { blocking.measure(request); },
                testing::ThrowsMessage<InputError>(HasSubstr("unknown profile")));
    EXPECT_THAT(
        [&] { blocking.measure(onModel("sandbox:malloc", {"iterations=1000000", "buffer_size=4MiB"})); },
        testing::ThrowsMessage<InputError>(HasSubstr("device memory")));
    EXPECT_EQ(statisticsOf(*blocking.measure(onModel("sandbox"))).kernels, 32U);
}

/// A request whose worker can find no GPU, on any machine.
RunRequest withoutGpu(Backend backend)
{
    return {.workload = resolveWorkload("sandbox"),
            .backend = backend,
            .launcher = {.environment = {{"CUDA_VISIBLE_DEVICES", "-1"}}}};
}

TEST(Backends, AutoTakesTheModelWhereThereIsNoGpuAndSaysSoOnce)
{
    std::vector<std::string> said;
    BlockingLab lab{[&](std::string_view text) { said.emplace_back(text); }};
    for (int run = 0; run < 2; ++run)
        EXPECT_EQ(lab.measure(withoutGpu(Backend::Auto))->info().source, Source::Model);
    EXPECT_THAT(said, testing::ElementsAre(HasSubstr("the model predicts")));
}

TEST(Backends, GpuNeverFallsBackAndNorDoesANamedGpuOrMachine)
{
    BlockingLab lab;
    lab.measure(withoutGpu(Backend::Auto));
    std::array requests{withoutGpu(Backend::Gpu), withoutGpu(Backend::Auto), withoutGpu(Backend::Auto)};
    requests[1].workload.knobs.gpu = 3;
    requests[2].launcher.command = "false";
    for (const RunRequest& request : requests) {
        const auto [trace, end] = lab.run(request);
        EXPECT_EQ(trace, nullptr);
        EXPECT_TRUE(end.gpuUnavailable) << end.failure;
    }
}

} // namespace
} // namespace streamscope::test
