// Opens and explains generated jobs of 20,000 kernels a rank, in groups of eight, with one rank late and each
// machine's clock off. usage: bench-ranks FOLDER [RANKS]...      It needs 6 MB in FOLDER for each rank.
#include "base/quantities.h"
#include "explain/analysis.h"
#include "formats/trace_file.h"
#include "support/generated_job.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using namespace streamscope;

double secondsOf(timeval time)
{
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

void measure(int ranks, const std::filesystem::path& folder)
{
    constexpr int late = 5;
    constexpr double delay = 30'000;
    const Duration step =
        test::writeJob({.ranks = ranks,
                        .steps = 20,
                        .tensorRanks = 8,
                        .layers = 40,
                        .kernelsInLayer = 24,
                        .kernel = 100,
                        .delay = [ranks](int rank, int) { return rank == ranks - late ? delay : 0; },
                        .clockError = [](int rank) { return rank / 8 * 7919 % 50'000; }},
                       folder);
    rusage before{};
    getrusage(RUSAGE_SELF, &before);
    const Time began = monotonicNow();
    const TracePtr trace = openTraces({&folder, 1});
    const Time opened = monotonicNow();
    const Explanation explanation = explain(trace, findSteps(*trace));
    rusage after{};
    getrusage(RUSAGE_SELF, &after);
    const Finding& first = explanation.findings.at(0);
    fmt::print("{} ranks: open {}, explain {}, CPU {:.1f} s, peak {}. Rank {} gains {:.1f}% (planted: rank "
               "{}, {:.1f}%)\n",
               ranks, formatDuration(opened - began), formatDuration(monotonicNow() - opened),
               secondsOf(after.ru_utime) + secondsOf(after.ru_stime) - secondsOf(before.ru_utime) -
                   secondsOf(before.ru_stime),
               formatBytes(kibibyte * after.ru_maxrss), indexOf(first.ranks.at(0)),
               100 * ratio(first.lost, explanation.ownWall()), ranks - late,
               100 * delay * 1000 / static_cast<double>(step.count()));
    std::filesystem::remove_all(folder);
}

} // namespace

int main(int count, char** values)
try {
    if (count < 2)
        throw InputError("usage: bench-ranks FOLDER [RANKS]...");
    std::vector<std::string> sizes{values + 2, values + count};
    for (const std::string& size : sizes.empty() ? std::vector<std::string>{"32", "128", "512"} : sizes) {
        const auto ranks = static_cast<int>(parseInteger(size, 16, 1000)) / 8 * 8;
        // A process for each, so that each has a peak of its own.
        if (fork() == 0) {
            measure(ranks, std::filesystem::path{values[1]} / fmt::format("bench-ranks-{}", getpid()));
            return 0;
        }
        if (int status = 0; wait(&status) < 0 || status != 0)
            return 1;
    }
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "bench-ranks: {}\n", error.what());
    return 2;
}
