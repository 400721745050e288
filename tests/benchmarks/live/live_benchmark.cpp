// How long the real window takes to show what the GPU has done: from a kernel's end, and from a click on a
// knob, to the end of the first frame that has it. The worker and the window read one monotonic clock.
// Usage: bench-live, or bench-live --record PROGRAM [ARG]...
// Exit status 1 where a figure is over its budget.
#include "app_support/test_application.h"
#include "app_support/window_driver.h"
#include "document/qt_text.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view besideLongKernel = R"(
version = 1
knobs = { streams = 2, iterations = 350 }
steps = [{ do = "kernel", name = "slow", when = "before", streams = [1], duration = "1.5 s" },
         { do = "kernel", name = "fast", streams = [2], duration = "4 ms" }])";

constexpr std::string_view blockedInFree = R"(
version = 1
knobs = { streams = 3, iterations = 1, allocation = "malloc-free" }
steps = [{ do = "kernel", name = "slow", when = "before", streams = [1], duration = "1.5 s" },
         { do = "kernel", name = "fast", when = "before", streams = [2], duration = "4 ms", repeat = 350 },
         { do = "kernel", name = "last", streams = [3], duration = "1 ms" }])";

/// Notes when each kernel of each pass is first on screen as one that has ended.
class KernelWatch final : public QObject {
public:
    explicit KernelWatch(const TimelineView& view)
    {
        connect(&view, &TimelineView::painted, this, [this, &view] {
            const Time now = monotonicNow();
            for (const Section& section : view.chart().sections) {
                for (const RunPtr& run : {section.run, section.afterglow}) {
                    if (run && run->provenance() != Provenance::RecordedEarlier)
                        note(run->sharedTrace(), now);
                }
            }
        });
    }

    std::size_t completePasses() const
    {
        return std::ranges::count_if(m_passes,
                                     [](const auto& entry) { return isComplete(*entry.second.trace); });
    }

    /// By the final times of each complete pass. With `call`, only for the kernels that ended during one.
    std::vector<Duration> delays(std::string_view call = {}) const
    {
        std::vector<Duration> result;
        for (const auto& [key, watched] : m_passes) {
            const Trace& trace = *watched.trace;
            std::vector<Interval> calls;
            for (const SpanId span : trace.spanIds()) {
                if (trace.kind(span) == SpanKind::Call && trace.name(span) == call)
                    calls.push_back(trace.time(span));
            }
            for (const auto& [span, seen] : watched.seen) {
                const Time end = trace.end(span);
                const bool counts = call.empty() || std::ranges::any_of(calls, [end](Interval time) {
                                        return time.contains(end);
                                    });
                if (counts && isComplete(trace))
                    result.push_back(seen - trace.info().clockOrigin - end.time_since_epoch());
            }
        }
        return result;
    }

private:
    struct WatchedPass {
        TracePtr trace;
        std::map<SpanId, Time> seen;
    };

    static bool isComplete(const Trace& trace) { return trace.outcome().ending == Ending::Complete; }

    void note(const TracePtr& trace, Time now)
    {
        WatchedPass& watched = m_passes[{trace->info().request, trace->info().pass}];
        if (std::exchange(watched.trace, trace) == trace)
            return;
        for (const SpanId span : trace->spanIds()) {
            if (trace->kind(span) == SpanKind::Kernel && trace->certainty(span) != Certainty::Running)
                watched.seen.try_emplace(span, now);
        }
    }

    std::map<std::pair<RequestId, std::uint32_t>, WatchedPass> m_passes;
};

/// How long after its end each call, and each piece of work, of a recorded program is first on screen.
class ProgramWatch final : public QObject {
public:
    explicit ProgramWatch(const TimelineView& view)
    {
        connect(&view, &TimelineView::painted, this, [this, &view] {
            if (!view.chart().sections.empty())
                note(*view.chart().sections.front().run, monotonicNow());
        });
    }

    std::vector<Duration> calls;
    std::vector<Duration> work;
    std::size_t framesWithIssuedWork = 0;

private:
    void note(const Run& run, Time now)
    {
        const Trace& trace = run.trace();
        const std::uint64_t gone = trace.evictedSpans();
        framesWithIssuedWork += run.issued().empty() ? 0 : 1;
        std::vector<std::uint64_t> unseen = std::exchange(m_running, {});
        for (; m_next < gone + trace.spanCount(); ++m_next)
            unseen.push_back(m_next);
        for (const std::uint64_t serial : unseen) {
            // One that was let go before any frame had it counts as late as the oldest that is kept.
            const auto span = static_cast<SpanId>(serial - std::min(serial, gone));
            const Duration delay = now - trace.info().clockOrigin - trace.end(span).time_since_epoch();
            if (trace.certainty(span) == Certainty::Running)
                m_running.push_back(serial);
            else if (trace.kind(span) == SpanKind::Call)
                calls.push_back(delay);
            else if (isGpuWork(trace.kind(span)))
                work.push_back(delay);
        }
    }

    std::uint64_t m_next = 0;
    std::vector<std::uint64_t> m_running;
};

class LiveBenchmark : private WindowDriver {
public:
    explicit LiveBenchmark(const WindowStart& start) : WindowDriver(start)
    {
        window.resize(1920, 1080);
        fmt::print("{:<52}{:>8}{:>10}{:>10}{:>10}{:>10}\n", "", "samples", "median", "p99", "worst",
                   "budget");
    }

    bool watchProgram()
    {
        const ProgramWatch watch{window.page().timeline()};
        while (window.isBusy())
            pass(100ms);
        pass(100ms);
        fmt::print(stderr, "{}\n", window.notices().text().toStdString());
        report("Call's end to screen", watch.calls, 100ms);
        report("Work's end to screen (CUPTI may hold it back)", watch.work, {});
        fmt::print("{} frames drew work as issued\n", watch.framesWithIssuedWork);
        return m_isWithinBudget;
    }

    bool runLab()
    {
        useBackend("gpu");
        report("Kernel end to screen: sandbox, the passes drawn", kernelDelays("sandbox", 150), 100ms);
        report("Kernel end to screen: beside a 1.5 s kernel", kernelDelays(fileOf(besideLongKernel), 3),
               100ms);
        report("Kernel end to screen: engine blocked in cudaFree",
               kernelDelays(fileOf(blockedInFree), 3, "cudaFree"), 100ms);

        trigger("timing:events");
        report("Kernel end to screen: the same, timed by events",
               kernelDelays(fileOf(blockedInFree), 3, "cudaFree"), 100ms);
        trigger("timing:cupti");

        window.opener().open({"sandbox"});
        trigger("live");
        awaitPass("allocation", "preallocated");
        std::vector<Duration> toggles;
        for (std::size_t index = 1; index <= 60; ++index)
            toggles.push_back(
                toggleDelay("allocation", enumNames<Allocation>.at(index % enumNames<Allocation>.size())));
        report("Toggle to first span: allocation", toggles, 250ms);
        toggles.clear();
        for (int index = 0; index < 20; ++index) {
            toggles.push_back(toggleDelay("streams", std::to_string(2 + index % 7)));
            toggles.push_back(toggleDelay("buffer_size", index % 2 == 0 ? "16 MiB" : "1 MiB"));
        }
        report("Toggle to first span: streams and buffer size", toggles, 250ms);
        report("Toggle to first span: a knob that restarts CUDA",
               {toggleDelay("max_connections", "4"), toggleDelay("max_connections", "8")}, {});
        fmt::print("{} on {}, window {} x {}, offscreen\n", nameOf(current().run->provenance()),
                   current().run->gpuName().toStdString(), window.width(), window.height());
        return m_isWithinBudget;
    }

private:
    QString fileOf(std::string_view workload)
    {
        return QString::fromStdString(m_folder.write(fmt::format("workload-{}.toml", ++m_files), workload));
    }

    std::vector<Duration> kernelDelays(const QString& workload, std::size_t passes,
                                       std::string_view call = {})
    {
        window.opener().open({workload});
        pass(100ms);
        const KernelWatch watch{window.page().timeline()};
        trigger("live");
        await("the passes", [&] { return watch.completePasses() >= passes; });
        trigger("stop");
        awaitIdle();
        return watch.delays(call);
    }

    Duration toggleDelay(const std::string& knob, std::string_view value)
    {
        const TimelineView& view = window.page().timeline();
        const RequestId before = current().run->info().request;
        std::optional<Time> shown;
        const QObject watcher;
        QObject::connect(&view, &TimelineView::painted, &watcher, [&] {
            const Run& drawn = *view.chart().sections.at(0).run;
            if (!shown && drawn.info().request > before && drawn.trace().spanCount() > 0)
                shown = monotonicNow();
        });
        const Time start = monotonicNow();
        if (knob == "allocation")
            click(QString::fromStdString(fmt::format("{}:{}", knob, value)));
        else
            type(QString::fromStdString(knob), toQt(value));
        await("the first span", [&] { return shown.has_value(); });
        await("a whole pass",
              [&] { return current().run->info().request > before && !current().run->isRunning(); });
        pass(80ms);
        return *shown - start;
    }

    void report(std::string_view name, std::vector<Duration> delays, std::optional<Duration> budget)
    {
        if (delays.empty())
            throw Error(fmt::format("no samples for '{}'", name));
        std::ranges::sort(delays);
        const Duration p99 = delays[(delays.size() * 99 + 99) / 100 - 1];
        const bool isOver = budget && p99 > *budget;
        m_isWithinBudget = m_isWithinBudget && !isOver;
        fmt::print("{:<52}{:>8}{:>10}{:>10}{:>10}{:>10}{}\n", name, delays.size(),
                   formatDuration(delays[delays.size() / 2]), formatDuration(p99),
                   formatDuration(delays.back()), budget ? formatDuration(*budget) : "none",
                   isOver ? "  OVER" : "");
        std::fflush(stdout);
    }

    ScratchFolder m_folder;
    int m_files = 0;
    bool m_isWithinBudget = true;
};

} // namespace
} // namespace streamscope::test

int main(int count, char** arguments)
{
    try {
        const streamscope::test::TestApplication application;
        if (count > 2 && std::string_view{arguments[1]} == "--record") {
            const streamscope::RecordRequest request{.words = {arguments + 2, arguments + count}};
            return streamscope::test::LiveBenchmark{{.record = request}}.watchProgram() ? 0 : 1;
        }
        return streamscope::test::LiveBenchmark{{.arguments = {"sandbox"}}}.runLab() ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "bench-live: %s\n", error.what());
        return 3;
    }
}
