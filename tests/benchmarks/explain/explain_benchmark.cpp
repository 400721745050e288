// Times `explain` on traces that the model writes, beside `stats` on the same trace as a baseline.
// usage: bench-explain [START_OF_A_TRACE_NAME] [OPERATIONS]...
#include "base/quantities.h"
#include "explain/analysis.h"
#include "support/prediction.h"
#include "trace/statistics.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"
#include "workload/workload_file.h"

#include <fmt/format.h>

#include <cctype>
#include <ctime>
#include <future>

namespace streamscope {
namespace {

struct Shape {
    std::string_view name;
    int operationsInIteration;
    std::string_view workload;
};

constexpr auto shapes = std::to_array<Shape>({
    {"launch storm", 4, R"(steps = [{ do = "kernel", duration = "2 us" }])"},
    {"full GPU, 32 streams", 32, R"(knobs = { streams = 32 }
        steps = [{ do = "kernel", duration = "100 us", grid = "60%" }])"},
    {"four threads that synchronize", 8, R"(knobs = { host_threads = 4, synchronize = "stream" }
        steps = [{ do = "kernel", duration = "200 us" }, { do = "copy-to-host" }])"},
    {"six causes at once", 20,
     R"(knobs = { allocation = "malloc-free", host_memory = "pageable", synchronize = "round", buffer_size = "256 KiB" }
        steps = [{ do = "wait-event", event = "e" }, { do = "copy-to-device" }, { do = "kernel", duration = "300 us" },
                 { do = "record-event", event = "e" }, { do = "kernel", duration = "20 us", default_stream = true },
                 { do = "callback", duration = "50 us" }, { do = "copy-to-host" }, { do = "sleep", duration = "150 us" }])"},
});

struct Stopwatch {
    std::chrono::duration<double> elapsed;
    std::chrono::duration<double> processor; ///< Summed over threads. Other programs do not lengthen it.
};

Stopwatch timeOf(const std::function<void()>& action)
{
    const Time start = monotonicNow();
    const std::clock_t ticks = std::clock();
    action();
    return {monotonicNow() - start,
            std::chrono::duration<double>{static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC}};
}

/// The longest that an analysis took to end, when asked to stop at each fifth of its way.
std::chrono::duration<double> slowestStop(const TracePtr& trace, std::chrono::duration<double> whole)
{
    std::chrono::duration<double> slowest{};
    for (const double share : {0.1, 0.3, 0.5, 0.7, 0.9}) {
        std::stop_source source;
        const auto job = std::async(std::launch::async, [&] {
            explain(trace, findSteps(*trace, source.get_token()), source.get_token());
        });
        job.wait_for(whole * share);
        source.request_stop();
        slowest = std::max(slowest, timeOf([&] { job.wait(); }).elapsed);
    }
    return slowest;
}

void run(std::string_view only, std::span<const std::int64_t> sizes)
{
    const DeviceProfile profile = loadProfile();
    fmt::print("{:<28}{:>11}{:>11}{:>10}{:>11}{:>9}{:>11}{:>11}{:>9}\n", "Trace", "Operations", "Spans",
               "Findings", "Elapsed s", "CPU s", "steps CPU", "stats CPU", "Stop s");
    for (const Shape& shape : shapes) {
        if (!shape.name.starts_with(only))
            continue;
        for (const std::int64_t operations : sizes) {
            Workload workload = parseWorkloadFile(shape.workload, shape.name).variants.front().workload;
            workload.knobs.iterations = std::max<std::int64_t>(operations / shape.operationsInIteration, 1);
            const TracePtr trace = predict(workload, profile);
            Statistics counts;
            std::size_t findings = 0;
            const Stopwatch baseline = timeOf([&] { counts = statisticsOf(*trace); });
            const Stopwatch timing = timeOf([&] { findings = explain(trace).findings.size(); });
            // A lab pass is taken whole, so its steps are sought in a copy that has no window.
            TraceBuilder program;
            copyRecords(*trace, program);
            const TracePtr unmarked = std::move(program).finish();
            const Stopwatch finding = timeOf([&] { findSteps(*unmarked); });
            fmt::print("{:<28}{:>11}{:>11}{:>10}{:>11.2f}{:>9.2f}{:>11.2f}{:>11.2f}{:>9.2f}\n", shape.name,
                       counts.kernels + counts.copies + counts.callbacks, trace->spanCount(), findings,
                       timing.elapsed.count(), timing.processor.count(), finding.processor.count(),
                       baseline.processor.count(), slowestStop(trace, timing.elapsed).count());
            std::fflush(stdout);
        }
    }
}

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    std::vector<std::int64_t> sizes;
    std::string_view only;
    for (const char* word : std::span{values, static_cast<std::size_t>(count)}.subspan(1)) {
        if (std::isalpha(static_cast<unsigned char>(*word)) != 0)
            only = word;
        else
            sizes.push_back(streamscope::parseInteger(word, 1, 100'000'000));
    }
    if (sizes.empty())
        sizes = {100'000, 1'000'000};
    streamscope::run(only, sizes);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}
