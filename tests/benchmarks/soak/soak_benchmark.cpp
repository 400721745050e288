// Live in the real window for minutes, with seeded random toggles, stops, freezes and killed workers. It
// watches the window's memory, and how long its thread goes without answering.
// Usage: bench-soak [gpu|model] [SECONDS] [roam]. With roam the knobs seldom come back to a setting, so the
// kept runs fill their budget. Exit status 1 where a figure is over its own.
#include "app_support/test_application.h"
#include "app_support/window_driver.h"
#include "base/installation.h"
#include "base/quantities.h"
#include "document/qt_text.h"

#include <csignal>
#include <fstream>
#include <random>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

constexpr int reports = 10;
/// Each setting of the knobs keeps its latest passes, so memory rises until all have been visited or
/// the runs have filled their budget.
constexpr int reportsToSettle = 4;
constexpr Bytes mostGrowth = mebibyte * 8;
constexpr Duration longestStall = 250ms;

Bytes residentMemory()
{
    std::int64_t size = 0;
    std::int64_t resident = 0;
    std::ifstream{"/proc/self/statm"} >> size >> resident;
    return Bytes{resident * sysconf(_SC_PAGESIZE)};
}

Duration threadCpuTime()
{
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

/// This process starts nothing but workers.
int killChildren()
{
    int killed = 0;
    for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
        std::ifstream children{task.path() / "children"};
        for (pid_t child = 0; children >> child;)
            killed += static_cast<int>(kill(child, SIGKILL) == 0);
    }
    return killed;
}

/// The gaps between the ticks of a quick timer, by the clock and by this thread's own CPU time.
class StallWatch final : public QObject {
public:
    StallWatch() { startTimer(5ms, Qt::PreciseTimer); }

    Duration longest{};
    Duration longestAtWork{};

protected:
    void timerEvent(QTimerEvent* /*event*/) override
    {
        const Time now = monotonicNow();
        const Duration cpu = threadCpuTime();
        longest = std::max(longest, now - std::exchange(m_last, now));
        longestAtWork = std::max(longestAtWork, cpu - std::exchange(m_lastCpu, cpu));
    }

private:
    Time m_last = monotonicNow();
    Duration m_lastCpu = threadCpuTime();
};

class Soak : private WindowDriver {
public:
    Soak(const QString& backend, bool roams) : m_isOfModel(backend == "model"), m_roams(roams)
    {
        useBackend(backend);
        trigger("live");
        awaitPass("allocation", "preallocated");
    }

    bool run(Duration length)
    {
        fmt::print("{:>8}{:>12}{:>9}{:>7}{:>7}{:>7}{:>15}{:>12}\n", "time", "resident", "actions", "stops",
                   "kills", "runs", "longest stall", "at work");
        const Time start = monotonicNow();
        Bytes settled;
        Duration worst{};
        for (int report = 1; report <= reports; ++report) {
            const StallWatch stalls;
            while (monotonicNow() - start < length * report / reports)
                act();
            settled = report <= reportsToSettle ? std::max(settled, residentMemory()) : settled;
            worst = std::max(worst, stalls.longestAtWork);
            fmt::print("{:>8}{:>12}{:>9}{:>7}{:>7}{:>7}{:>15}{:>12}\n",
                       formatDuration(monotonicNow() - start), formatBytes(residentMemory()), m_actions,
                       m_stops, m_kills, window.session().entries().size(), formatDuration(stalls.longest),
                       formatDuration(stalls.longestAtWork));
            std::fflush(stdout);
        }
        const Bytes growth = residentMemory() - settled;
        fmt::print("{} on {}. Growth over the last {}%: {} KiB (budget {}). Longest stall at work: {} "
                   "(budget {}). Slowest stop: {} (budget 1 s).\n",
                   nameOf(current().run->provenance()), current().run->gpuName().toStdString(),
                   100 - 100 * reportsToSettle / reports, growth.count() / 1024, formatBytes(mostGrowth),
                   formatDuration(worst), formatDuration(longestStall), formatDuration(m_slowestStop));
        return growth <= mostGrowth && worst <= longestStall && m_slowestStop <= 1s;
    }

private:
    std::size_t below(std::size_t bound) { return m_random() % bound; }

    void act()
    {
        ++m_actions;
        const std::size_t draw = below(100);
        if (draw < 40)
            click("allocation:" + toQt(enumNames<Allocation>.at(below(enumNames<Allocation>.size()))));
        else if (m_roams && draw < 90)
            roam();
        else if (draw < 55)
            type("streams", std::array{"2", "4", "8"}.at(below(3)));
        else if (draw < 70)
            type("buffer_size", std::array{"1 MiB", "16 MiB"}.at(below(2)));
        else if (draw < 90)
            trigger(
                std::array{"freeze", "scroll", "criticalPath", "colour:cause", "colour:kind"}.at(below(5)));
        else if (draw < 96)
            stop();
        else
            killWorker();
        pass(std::chrono::milliseconds{below(300)});
        if (!window.lab().isLive())
            trigger("live");
        // However it was treated, it must come back with the knobs as they now are.
        if (draw >= 90)
            awaitFreshPass();
    }

    void roam()
    {
        if (below(2) == 0)
            type("streams", QString::number(1 + below(32)));
        else
            type("iterations", QString::number(1 + below(200)));
    }

    void stop()
    {
        ++m_stops;
        const Time start = monotonicNow();
        trigger("stop");
        awaitIdle();
        m_slowestStop = std::max(m_slowestStop, monotonicNow() - start);
    }

    /// The model has no process to kill, so for that moment the recordings' player takes its place.
    void killWorker()
    {
        if (m_isOfModel) {
            type("streams", "4");
            type("iterations", "8");
            type("buffer_size", "4 MiB");
            trigger("backend:gpu");
            awaitFreshPass();
        }
        m_kills += killChildren();
        awaitNotice("killed");
        if (m_isOfModel)
            trigger("backend:model");
    }

    void awaitFreshPass()
    {
        window.session().setFrozen(false);
        const RunPtr before = current().run;
        await("a pass after a stop or a kill", [&] {
            const RunEntry& entry = current();
            return entry.run != before && !entry.run->isRunning() && entry.isLive &&
                   !window.lab().isStarting() && entry.workload == window.draft().workload();
        });
    }

    bool m_isOfModel;
    bool m_roams;
    std::mt19937 m_random{1};
    int m_actions = 0;
    int m_stops = 0;
    int m_kills = 0;
    Duration m_slowestStop{};
};

} // namespace
} // namespace streamscope::test

int main(int count, char** arguments)
{
    using namespace streamscope;
    try {
        const test::TestApplication application;
        const std::chrono::seconds length{count > 2 ? parseInteger(arguments[2], 1, 86'400) : 600};
        const QString backend = count > 1 ? arguments[1] : "model";
        if (backend == "model")
            qputenv("STREAMSCOPE_ENGINE", (programDirectory() / "replay-worker").c_str());
        return test::Soak{backend, count > 3}.run(length) ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "bench-soak: %s\n", error.what());
        return 3;
    }
}
