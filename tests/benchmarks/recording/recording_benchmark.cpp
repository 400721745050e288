// What recording costs a program, beside the program alone and beside Nsight Systems. Needs a GPU.
// usage: bench-recording [all|launch|slowdown|long|kill] [PATH_OF_NSYS]
#include "base/installation.h"
#include "base/quantities.h"
#include "formats/trace_file.h"
#include "record/client/program_recording.h"
#include "trace/statistics.h"

#include "support/files.h"
#include "support/program_output.h"

#include <fmt/format.h>

#include <future>
#include <sstream>

namespace streamscope {
namespace {

constexpr int rounds = 7;
/// Nsight's own cost moves by a third from round to round.
constexpr int launchRounds = 11;

using Words = std::vector<std::string>;

/// The numbers on sample-program's line of results.
std::vector<std::int64_t> resultIn(const std::string& output)
{
    const std::size_t at = output.find("result ");
    if (at == std::string::npos)
        throw Error("the program gave no result: " + output);
    std::istringstream line{output.substr(at + 7)};
    return {std::istream_iterator<std::int64_t>{line}, {}};
}

Words sample(const std::string& name, std::int64_t count)
{
    return {programDirectory() / "sample-program", name, std::to_string(count)};
}

/// As the window does it, with snapshots for a viewer.
std::string runRecorded(const Words& words, const std::filesystem::path& trace, bool light = false)
{
    std::string output;
    std::promise<RecordEnd> ended;
    const ProgramRecording recording{
        {.words = words, .options = {.light = light}, .output = trace, .watched = true},
        {[](const TracePtr&) {}, [&](const RecordEnd& end) { ended.set_value(end); },
         [&](std::string_view text, bool) { output += text; }}};
    if (const RecordEnd end = ended.get_future().get(); !end.failure.empty())
        throw Error(end.failure);
    return output;
}

/// The median time of each way, which take turns.
std::vector<double> interleaved(int turns, const std::vector<std::function<std::string()>>& ways)
{
    std::vector<std::vector<std::int64_t>> times(ways.size());
    for (int round = 0; round < turns; ++round) {
        fmt::print("  round {}:", round + 1);
        for (std::size_t way = 0; way < ways.size(); ++way) {
            times[way].push_back(resultIn(ways[way]()).at(0));
            fmt::print(" {:.2f} ms", static_cast<double>(times[way].back()) / 1e6);
        }
        fmt::print("\n");
    }
    std::vector<double> medians;
    for (auto& each : times) {
        std::ranges::sort(each);
        medians.push_back(static_cast<double>(each[turns / 2]));
    }
    return medians;
}

void measureLaunchCost(const test::ScratchFolder& folder, const std::string& nsys)
{
    constexpr std::int64_t launches = 200'000;
    const Words storm = sample("storm", launches);
    Words underNsight{nsys, "profile", "-t", "cuda",         "-s", "none", "--cpuctxsw=none",
                      "-f", "true",    "-o", folder / "peer"};
    underNsight.insert(underNsight.end(), storm.begin(), storm.end());
    std::vector<std::function<std::string()>> ways{[&] { return test::outputOf(storm); },
                                                   [&] { return runRecorded(storm, folder / "t"); },
                                                   [&] { return runRecorded(storm, folder / "t", true); }};
    if (!nsys.empty())
        ways.emplace_back([&] { return test::outputOf(underNsight); });
    const std::vector<double> times = interleaved(launchRounds, ways);
    const auto added = [&](std::size_t way) { return (times[way] - times[0]) / launches / 1000; };
    fmt::print("{} empty launches, medians of {} interleaved rounds: {:.2f} µs each alone\n", launches,
               launchRounds, times[0] / launches / 1000);
    const auto names = nameList("", "record, live", "record --light, live", "Nsight Systems");
    for (std::size_t way = 1; way < ways.size(); ++way)
        fmt::print("  {:22} adds {:.2f} µs{}\n", names[way], added(way),
                   nsys.empty() ? "" : fmt::format(", {:.2f} times Nsight's", added(way) / added(3)));
}

void measureSlowdown(const test::ScratchFolder& folder)
{
    for (const auto& [name, manner] :
         {std::pair{"queued-milliseconds", "queued"}, {"milliseconds", "each waited for"}}) {
        const Words program = sample(name, 300);
        const std::vector<double> times =
            interleaved(rounds, {[&] { return test::outputOf(program); },
                                 [&] { return runRecorded(program, folder / "t"); },
                                 [&] { return runRecorded(program, folder / "t", true); }});
        fmt::print("300 kernels of 1 ms, {}: {:.1f} ms alone, {:+.2f}% recorded, {:+.2f}% with --light\n",
                   manner, times[0] / 1e6, (times[1] / times[0] - 1) * 100, (times[2] / times[0] - 1) * 100);
    }
}

void measureLongRun(const test::ScratchFolder& folder)
{
    constexpr std::int64_t timed = 4'600'000;
    constexpr std::int64_t launches = timed + timed / 10;
    const auto result = resultIn(runRecorded(sample("storm", timed), folder / "t"));
    const TracePtr trace = openTrace(folder / "t");
    const Statistics statistics = statisticsOf(*trace);
    const auto calls =
        std::ranges::count(trace->spanIds(), CallRole::Launch, [&](SpanId id) { return trace->role(id); });
    fmt::print("{} launches on {}: {} calls and {} kernels recorded, {} dropped, {:.1f} bytes a launch\n"
               "  the program's peak memory: {} after a tenth of them, {} at the end\n",
               launches, trace->info().devices.at(0).name, calls, statistics.kernels, statistics.dropped,
               static_cast<double>(std::filesystem::file_size(folder / "t")) / launches,
               formatBytes(kibibyte * result.at(1)), formatBytes(kibibyte * result.at(2)));
}

void measureKill(const test::ScratchFolder& folder)
{
    Duration longest{};
    for (int round = 0; round < rounds; ++round) {
        const Time killed =
            timeAt(resultIn(runRecorded(sample("killed", 200 + 3 * round), folder / "t")).at(0));
        const TracePtr trace = openTrace(folder / "t");
        Time last;
        for (const SpanId id : trace->spanIds())
            last = trace->kind(id) == SpanKind::Kernel ? std::max(last, trace->end(id)) : last;
        longest = std::max(longest, killed - trace->info().clockOrigin - last.time_since_epoch());
    }
    fmt::print("SIGKILL: the last recorded kernel ended at most {} before it, in {} runs\n",
               formatDuration(longest), rounds);
}

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    using namespace streamscope;
    // A run that meets its time limit keeps what it has measured.
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    const std::string_view part = count > 1 ? values[1] : "all";
    constexpr auto parts = nameList("all", "launch", "slowdown", "long", "kill");
    if (std::ranges::count(parts, part) == 0)
        throw InputError(unknownName("part", part, parts));
    const test::ScratchFolder folder;
    if (part == "all" || part == "launch")
        measureLaunchCost(folder, count > 2 ? values[2] : "");
    if (part == "all" || part == "slowdown")
        measureSlowdown(folder);
    if (part == "all" || part == "long")
        measureLongRun(folder);
    if (part == "all" || part == "kill")
        measureKill(folder);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench-recording: %s\n", error.what());
    return 1;
}
