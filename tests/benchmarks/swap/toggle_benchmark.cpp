// The time from a toggle to the first live trace that shows it.
// usage: bench-toggle COUNT PROGRAM [ARGUMENT]...
#include "base/quantities.h"
#include "trace/swap_periods.h"

#include "support/files.h"
#include "support/recording_run.h"

#include <csignal>
#include <random>
#include <thread>

using namespace streamscope;

int main(int count, char** words)
try {
    if (count < 3)
        throw InputError("usage: bench-toggle COUNT PROGRAM [ARGUMENT]...");
    const std::int64_t toggles = parseInteger(words[1], 1, 100'000);
    const test::ScratchFolder folder;
    test::RecordingRun run{{.words = {words + 2, words + count},
                            .options = {.swapsMayChange = true},
                            .output = folder / "t.sscope",
                            .watched = true}};
    run.viewWith(1);
    std::this_thread::sleep_for(std::chrono::seconds{1}); // Past the program's start-up.
    std::mt19937 random{1};
    std::vector<Duration> delays;
    for (std::int64_t toggle = 0; toggle < toggles; ++toggle) {
        std::this_thread::sleep_for(std::chrono::milliseconds{random() % 20});
        const SwapSet swaps = toggle % 2 == 0 ? SwapSet{Swap::Cache} : SwapSet{};
        const Time start = monotonicNow();
        run->setSwaps(swaps);
        run.viewWhere([swaps](const Trace& view) { return swapPeriodsOf(view).back().swaps == swaps; });
        delays.push_back(monotonicNow() - start);
    }
    run->end(SIGTERM);
    run.end();
    std::ranges::sort(delays);
    fmt::print("{} toggles: median {}, p99 {}, longest {}\n", toggles,
               formatDuration(delays[delays.size() / 2]), formatDuration(delays[delays.size() * 99 / 100]),
               formatDuration(delays.back()));
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
