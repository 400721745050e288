#include "app_support/window_driver.h"
#include "base/installation.h"
#include "base/quantile.h"
#include "document/qt_text.h"
#include "support/files.h"
#include "trace/swap_periods.h"

#include <gmock/gmock.h>

// With OUT set to a folder, the recordings and a picture of the window are kept there. SAMPLE names another
// looping program, which takes its number of steps.
namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

class TogglingOnGpu : public testing::Test {
protected:
    void SetUp() override
    {
        if (qEnvironmentVariableIsEmpty("SAMPLE")) {
            WindowDriver lab;
            lab.await("the search for a GPU", [&] { return lab.window.lab().diagnosis().has_value(); });
            if (!lab.window.lab().diagnosis()->canRunOnGpu())
                GTEST_SKIP() << lab.window.lab().diagnosis()->obstacle();
        }
    }
    void TearDown() override
    {
        if (!driver)
            return;
        RecordControl& recorder = driver->window.recorder();
        EXPECT_TRUE(recorder.isActive())
            << "the program ended: " << driver->window.notices().text().toStdString();
        recorder.stop();
        driver->awaitIdle();
        recorder.endProgram();
        driver->await("the program's end", [&] { return !recorder.hasProgram(); });
    }

    void record(std::string_view name)
    {
        const std::string sample =
            environmentVariable("SAMPLE").value_or(programDirectory() / "streamscope-sample");
        driver.emplace(WindowStart{.record = RecordRequest{.words = {sample, "1000000"},
                                                           .options = {.swapsMayChange = true},
                                                           .output = keptIn / name}});
        driver->window.resize(1440, 860);
        driver->await("the first frame", [this] { return driver->window.session().current() != nullptr; });
    }

    Duration stepUnder(SwapSet swaps)
    {
        const auto row = [&] {
            return rowOfSetting(driver->window.session(), driver->current().number, swaps);
        };
        driver->await("the row of " + swaps.label(),
                      [&] { return row() != nullptr && row()->run->steps()->steady.size() >= 20; });
        return row()->run->pace()->time();
    }

    /// To the end of the first frame that has GPU work which was launched under the new setting.
    Duration delayOf(SwapSet swaps)
    {
        const TimelineView& view = driver->window.page().timeline();
        std::optional<Time> shown;
        const QObject watcher;
        QObject::connect(&view, &TimelineView::painted, &watcher, [&] {
            const Time now = monotonicNow();
            const Trace& trace = view.chart().sections.at(0).run->trace();
            const SwapPeriod last = swapPeriodsOf(trace).back();
            const auto isNewWork = [&](SpanId id) {
                return isGpuWork(trace.kind(id)) && trace.callOf(id) != SpanId::None &&
                       trace.start(trace.callOf(id)) > last.time.start;
            };
            if (!shown && last.swaps == swaps &&
                std::ranges::any_of(trace.spanIds() | std::views::reverse, isNewWork))
                shown = now;
        });
        const Time start = monotonicNow();
        driver->click("swap:" + (swaps.empty() ? "none" : toQt(swaps.text())));
        driver->await("the new setting on the chart", [&] { return shown.has_value(); });
        return shown.value_or(Time::max()) - start;
    }

    ScratchFolder folder;
    const std::filesystem::path keptIn = environmentVariable("OUT").value_or(folder.path());
    std::optional<WindowDriver> driver;
};

TEST_F(TogglingOnGpu, TheCacheShortensTheSamplesStep)
{
    record("toggled.sscope");
    const Duration written = stepUnder({});
    pass(1s);
    driver->window.grab().save(fromPath(keptIn / "toggling-before.png"));
    driver->click("swap:cache");
    const Duration cached = stepUnder({Swap::Cache});
    for (const char* name : {"toggling-1.png", "toggling-2.png", "toggling-3.png"}) {
        driver->window.grab().save(fromPath(keptIn / name));
        pass(200ms);
    }
    fmt::print("A step takes {} as written and {} under cache.\n", formatDuration(written),
               formatDuration(cached));
    EXPECT_LT(ratio(cached, written), 0.9);
}

TEST_F(TogglingOnGpu, AClickShowsOnTheChartWithin200Milliseconds)
{
    record("toggled-often.sscope");
    ASSERT_LT(stepUnder({}), 20ms);
    pass(1s); // Until the view is full, and a frame costs what it will.
    std::vector<Duration> delays;
    for (int click = 0; click < 100; ++click) {
        delays.push_back(delayOf(click % 2 == 0 ? SwapSet{Swap::Cache} : SwapSet{}));
        pass(1ms * (click % 17)); // Out of step with every timer on the way.
    }
    fmt::print("Click to chart, {} times: median {}, p99 {}, worst {}.\n", delays.size(),
               formatDuration(quantileOf(delays, 0.5)), formatDuration(quantileOf(delays, 0.99)),
               formatDuration(quantileOf(delays, 1)));
    EXPECT_LT(quantileOf(delays, 0.99), 200ms);
}

} // namespace
} // namespace streamscope::test
