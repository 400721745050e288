#include "formats/import/run_grouping.h"

#include "base/quantities.h"
#include "formats/import/time_axis.h"
#include "ranks/process_ranks.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace streamscope {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// What a file says of the run that it is from.
struct Identity {
    fs::path path;
    bool isFromLab = false;
    bool isEmpty = false;
    bool hasClock = false; ///< One that other files may share.
    /// By the calendar where `isDated`.
    Interval time;
    bool isDated = false;
    /// Our own recordings are dated to the second, but those of one machine share its monotonic clock.
    std::optional<Duration> bootTime;
    std::set<Rank> ranks;
    std::uint32_t rankCount = 0;
    std::string job;
    std::set<ProcessId> processes;
};

/// Keeps what a crafted file says within the range in which sums are safe.
Duration bounded(Duration duration)
{
    constexpr Duration century = std::chrono::years{100};
    return std::clamp(duration, Duration{}, century);
}

Identity identityOf(const TraceFile& file)
{
    const TraceInfo& info = file.trace->info();
    Identity identity{.path = fs::absolute(file.path).lexically_normal(),
                      .isFromLab =
                          info.source == Source::Model || !info.origin.empty() || !info.workload.empty(),
                      .isEmpty = file.trace->spanCount() == 0};
    const Clock clock = clockOf(*file.trace);
    const Interval extent = file.trace->extent();
    Duration origin = bounded(info.clockOrigin.time_since_epoch());
    Duration start = bounded(extent.start.time_since_epoch());
    identity.isDated = clock == Clock::Calendar;
    if (const auto date = info.recordedAt.time_since_epoch();
        clock == Clock::Own && date > 0s && date < std::chrono::years{100}) {
        identity.isDated = true;
        identity.bootTime = date - origin;
        origin = date;
        // Processes of one job start CUDA at about one time. Runs that queue for a GPU only start together.
        start = std::max<Duration>(start - 1s, {});
    }
    // XLA counts from when it started.
    identity.hasClock = identity.isDated || (clock == Clock::Relative && info.profiler != Profiler::Xla);
    identity.time = {Time{origin + start}, Time{origin + bounded(extent.end.time_since_epoch())}};
    for (const ProcessInfo& process : info.processes) {
        if (const Rank rank = rankOf(process); rank != Rank::None) {
            identity.ranks.insert(rank);
            identity.rankCount = std::max(identity.rankCount, process.rankCount);
            identity.job = std::max(identity.job, process.job);
        }
    }
    for (const Lane& lane : file.trace->catalog().lanes()) {
        if (lane.isStream() && lane.process != ProcessId::Unknown)
            identity.processes.insert(lane.process);
    }
    return identity;
}

template <typename Item>
bool share(const std::set<Item>& a, const std::set<Item>& b)
{
    return std::ranges::any_of(a, [&b](const Item& item) { return b.contains(item); });
}

/// From the end of the earlier to the start of the later. Nothing where their clocks cannot be compared.
std::optional<Duration> gapBetween(const Identity& a, const Identity& b)
{
    if (a.isDated != b.isDated || !a.hasClock || !b.hasClock)
        return std::nullopt;
    constexpr Duration rounding = 1s;
    const bool isOneMachine = a.bootTime && b.bootTime && *a.bootTime < *b.bootTime + rounding &&
                              *b.bootTime < *a.bootTime + rounding;
    const Duration shift = isOneMachine ? *a.bootTime - *b.bootTime : Duration{};
    const Duration gap = std::max(b.time.start + shift - a.time.end, a.time.start - b.time.end - shift);
    return !isOneMachine && (a.bootTime || b.bootTime) && gap > Duration{} && gap < rounding ? Duration{}
                                                                                             : gap;
}

/// With a mark in place of each number, but for one that counts runs: "run2/rank13.json" is
/// "run2/rank#.json".
std::string patternOf(const fs::path& path)
{
    constexpr auto counters = nameList("run", "try", "step", "version", "/v", "_v", "-v");
    const std::string text = lowercase(path.string());
    std::string pattern;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
        if (end == at) {
            pattern += text[at++];
            continue;
        }
        const std::string_view word =
            std::string_view{pattern}.substr(0, pattern.find_last_not_of("-_ ") + 1);
        const bool countsRuns =
            std::ranges::any_of(counters, [word](auto known) { return word.ends_with(known); });
        pattern += countsRuns ? text.substr(at, end - at) : "#";
        at = end;
    }
    return pattern;
}

bool areNamedAsRanks(const fs::path& a, const fs::path& b)
{
    // JAX and TensorFlow write plugins/profile/DATE/HOST.trace.json.gz, and each host has its own date.
    const fs::path log = a.parent_path().parent_path();
    if (log.filename() == "profile" && log.parent_path().filename() == "plugins")
        return log == b.parent_path().parent_path() && a.filename() != b.filename();
    return patternOf(a) == patternOf(b);
}

enum class Bond : std::uint8_t {
    Together,
    OtherRanks, ///< But not at one time, by their clocks.
    None,       ///< A third file may join them.
    Apart,
};

struct Verdict {
    Bond bond;
    std::string reason; ///< Why they are not together.
};

std::string givenTwice(const Identity& a, const Identity& b)
{
    std::vector<Rank> both;
    std::ranges::set_intersection(a.ranks, b.ranks, std::back_inserter(both));
    return fmt::format("they have the same rank, so {} {} given twice", ranksText(both),
                       both.size() == 1 ? "is" : "are");
}

Verdict judge(const Identity& a, const Identity& b)
{
    if (a.isFromLab || b.isFromLab)
        return {Bond::Apart, "a lesson or workload is a run by itself"};
    if (a.path == b.path)
        return {a.ranks.empty() ? Bond::Together : Bond::Apart, givenTwice(a, b)};
    if (!a.job.empty() && !b.job.empty() && a.job != b.job)
        return {Bond::Apart, fmt::format("one is of the job {}, and the other of {}", a.job, b.job)};
    if (a.rankCount > 0 && b.rankCount > 0 && a.rankCount != b.rankCount)
        return {Bond::Apart, fmt::format("one's job has {}, and the other's {}", counted(a.rankCount, "rank"),
                                         b.rankCount)};
    // A rank that never used CUDA leaves a file that knows neither its rank nor its time.
    if (a.isEmpty != b.isEmpty && (a.isEmpty ? b : a).rankCount > 1 && (a.isEmpty ? a : b).ranks.empty())
        return {Bond::Together, "other files contradict it"};
    const std::optional<Duration> gap = gapBetween(a, b);
    const bool sameRank = share(a.ranks, b.ranks);
    const bool sameProcess = share(a.processes, b.processes);
    if (!sameRank && !a.ranks.empty() && !b.ranks.empty())
        return {gap > Duration{} ? Bond::OtherRanks : Bond::Together, "other files repeat their ranks"};
    if (gap > Duration{})
        return {sameRank || sameProcess ? Bond::Apart : Bond::None,
                fmt::format("one begins {} after the other ends{}", formatDuration(*gap),
                            sameRank ? ", and " + givenTwice(a, b) : "")};
    if (sameRank && (sameProcess || a.rankCount > 1))
        return {Bond::Apart, givenTwice(a, b)};
    // Containers give the ranks of different machines one pid, and a job's replicas each have a rank 0.
    if ((gap && a.isDated && !sameRank && !sameProcess) || areNamedAsRanks(a.path, b.path))
        return {Bond::Together, "other files contradict it"};
    if (sameRank)
        return {Bond::Apart, givenTwice(a, b)};
    return {
        Bond::None,
        fmt::format("they have no ranks and {} (if they are ranks, number their names alike: rank0, rank1)",
                    gap && a.isDated ? "the same process" : "no common calendar time")};
}

} // namespace

std::vector<std::vector<TraceFile>> groupIntoRuns(std::vector<TraceFile> files)
{
    const std::size_t count = files.size();
    std::vector<Identity> identities;
    std::ranges::transform(files, std::back_inserter(identities), identityOf);
    std::vector<std::vector<Bond>> bonds(count, std::vector<Bond>(count));
    for (std::size_t a = 0; a < count; ++a) {
        for (std::size_t b = 0; b < a; ++b)
            bonds[a][b] = bonds[b][a] = judge(identities[a], identities[b]).bond;
    }

    // A run goes by its first file. A join is refused if it would bring together two that are apart.
    std::vector<std::size_t> runOf(count);
    std::iota(runOf.begin(), runOf.end(), 0);
    std::vector<std::vector<Bond>> runBonds = bonds;
    const auto join = [&](std::size_t first, std::size_t second) {
        if (first == second || runBonds[first][second] == Bond::Apart)
            return;
        std::ranges::replace(runOf, second, first);
        for (std::size_t other = 0; other < count; ++other) {
            if (runBonds[second][other] == Bond::Apart)
                runBonds[first][other] = runBonds[other][first] = Bond::Apart;
        }
    };
    for (const Bond wanted : {Bond::Together, Bond::OtherRanks}) {
        for (std::size_t a = 0; a < count; ++a) {
            for (std::size_t b = 0; b < a; ++b) {
                if (bonds[a][b] == wanted)
                    join(std::min(runOf[a], runOf[b]), std::max(runOf[a], runOf[b]));
            }
        }
    }
    std::vector<std::vector<TraceFile>> runs(count);
    for (std::size_t index = 0; index < count; ++index)
        runs[runOf[index]].push_back(std::move(files[index]));
    std::erase_if(runs, [](const std::vector<TraceFile>& run) { return run.empty(); });
    return runs;
}

Separation separationOf(std::span<const TraceFile> first, std::span<const TraceFile> second)
{
    std::vector<Identity> others;
    std::ranges::transform(second, std::back_inserter(others), identityOf);
    for (const TraceFile& file : first) {
        const Identity identity = identityOf(file);
        for (std::size_t other = 0; other < second.size(); ++other) {
            if (Verdict verdict = judge(identity, others[other]); verdict.bond == Bond::Apart)
                return {file.path, second[other].path, std::move(verdict.reason)};
        }
    }
    return {first.front().path, second.front().path, judge(identityOf(first.front()), others.front()).reason};
}

} // namespace streamscope
