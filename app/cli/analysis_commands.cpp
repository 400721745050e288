#include "base/files.h"
#include "base/quantities.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "compare/gates.h"
#include "explain/analysis.h"
#include "explain/report.h"
#include "formats/output_rule.h"
#include "formats/trace_file.h"
#include "lab/blocking_lab.h"
#include "lab/calibration.h"
#include "ranks/process_ranks.h"
#include "steps/settings.h"
#include "trace/statistics.h"
#include "workload/knobs.h"

#include <fmt/format.h>

#include <charconv>

#include <set>

namespace streamscope::cli {
namespace {

constexpr std::int64_t mostRepeats = 10'000;
constexpr int calibrationRounds = 3;

struct Side {
    std::vector<RunSummary> runs;
    /// Gives each again, for a picture. Files are not all held at once.
    std::vector<std::function<Pictured()>> sources;
};
using Sides = std::array<Side, 2>;

double parsePercent(std::string_view typed)
{
    std::string_view text = trimmed(typed);
    if (text.ends_with('%'))
        text = trimmed(text.substr(0, text.size() - 1));
    if (text.starts_with('+'))
        text.remove_prefix(1);
    double percent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
    if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(percent) || percent < 0)
        throw InputError(
            fmt::format("--fail-slower takes a percentage from 0 up, such as 5 or 2.5, not '{}'", typed));
    return percent;
}

Gates gatesOf(const CompareArguments& arguments)
{
    Gates gates{.forbidsNewSites = arguments.failOnNew};
    if (arguments.failSlower)
        gates.slowerByPercent = parsePercent(*arguments.failSlower);
    for (const std::string& list : arguments.failOn) {
        for (const std::string_view name : split(list, ','))
            gates.causes.insert(parseEnum<Cause>(name, "cause"));
    }
    if (gates.slowerByPercent && !arguments.part.to.empty())
        throw InputError(
            "--to sets the wall time that --fail-slower would judge; choose a part with --range");
    gates.needsMeasurement =
        arguments.repeat && parseEnum<Backend>(arguments.run.backend, "backend") != Backend::Model;
    return gates;
}

bool holdsDifferentRanks(const std::string& folder)
{
    std::set<Rank> first;
    for (const auto& file : withFoldersListed(std::array{std::filesystem::path{folder}})) {
        if (!is_regular_file(file))
            return false;
        const TracePtr trace = openTrace(file);
        std::set<Rank> ranks;
        for (const ProcessInfo& process : trace->info().processes)
            ranks.insert(rankOf(process));
        ranks.erase(Rank::None);
        if (ranks.empty() && trace->spanCount() > 0)
            return false;
        if (!first.empty() && !ranks.empty() && ranks != first)
            return true;
        first.merge(ranks);
    }
    return false;
}

/// A folder's files are repeats of one run, unless they are a job's ranks.
std::vector<std::string> tracesIn(const std::string& argument)
{
    std::error_code error;
    if (!std::filesystem::is_directory(argument, error) || holdsDifferentRanks(argument))
        return {argument};
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator{argument}) {
        // A link that leads nowhere is a repeat that is missing.
        if ((entry.is_regular_file() || !entry.exists()) &&
            !entry.path().filename().string().starts_with('.'))
            files.push_back(entry.path().string());
    }
    if (files.empty())
        throw InputError(fmt::format("{}: the folder holds no traces", argument));
    std::ranges::sort(files);
    return files;
}

Sides openSides(const CompareArguments& arguments)
{
    Sides sides;
    for (const std::size_t side : {0U, 1U}) {
        for (const std::string& file : tracesIn(side == 0 ? arguments.before : arguments.after)) {
            TraceArguments one = arguments.part;
            one.traces = {file};
            const TracePtr trace = one.open();
            for (const std::string& caveat : caveatsOf(*trace))
                printWarning(fmt::format("{}: {}", file, caveat));
            const StepsPtr steps = parseOption(file, [&] { return one.stepsOf(*trace); });
            sides[side].runs.push_back(summarize(trace, steps));
            // A pipe can be read only once.
            const bool isKept = !arguments.output.empty() && !is_regular_file(one.paths().front());
            sides[side].sources.emplace_back([one, steps, kept = isKept ? trace : nullptr] {
                return Pictured{kept ? kept : one.open(), steps};
            });
        }
    }
    return sides;
}

Sides runSides(const CompareArguments& arguments)
{
    const std::int64_t repeats =
        parseOption("--repeat", [&] { return parseInteger(*arguments.repeat, 1, mostRepeats); });
    std::array<RunRequest, 2> requests;
    for (const std::size_t side : {0U, 1U}) {
        RunArguments one = arguments.run;
        one.workload = side == 0 ? arguments.before : arguments.after;
        requests[side] = one.request();
        if (!requests[side].workload.knobs.iterations)
            throw InputError(fmt::format("{} runs until stopped; give iterations a number", one.workload));
    }
    // In turn, so that whatever drifts on the machine falls on both.
    BlockingLab lab{printChatter};
    Sides sides;
    for (std::int64_t round = 0; round < repeats; ++round) {
        for (const std::size_t side : {0U, 1U}) {
            const TracePtr trace = lab.measure(requests[side]);
            sides[side].runs.push_back(summarize(trace));
            if (!arguments.output.empty())
                sides[side].sources.emplace_back([trace] { return Pictured{trace, StepsPtr{}}; });
        }
    }
    return sides;
}

void checkComparisonOutput(const CompareArguments& arguments)
{
    const std::filesystem::path output = arguments.output;
    const std::string extension = lowercase(output.extension().string());
    const bool isReport = extension == ".html" || extension == ".htm";
    if (!isReport && extension != ".md" && !isPicturePath(output))
        throw InputError(fmt::format(
            "cannot tell the format of {}: its name must end in one of .png, .svg, .pdf, .html, .md",
            arguments.output));
    // No input is of these kinds, so the kind alone protects them.
    checkOutput(output, isReport             ? OutputKind::Report
                        : extension == ".md" ? OutputKind::Comparison
                                             : OutputKind::Picture);
}

void share(const Comparison& comparison, const Sides& sides, const std::string& output,
           const PictureOptions& options)
{
    std::array runs{sides[0].sources.at(comparison.before.typicalRun)(),
                    sides[1].sources.at(comparison.after.typicalRun)()};
    if (!comparison.isPerStep)
        runs[0].steps = runs[1].steps = StepsPtr{};
    exportComparison(comparison, runs, output, options);
}

} // namespace

int calibrate(const CalibrateArguments& arguments)
{
    checkOutput(arguments.output, OutputKind::Profile);
    RunRequest request{.backend = Backend::Gpu, .launcher = arguments.launcher.parsed()};
    std::vector<Workload> workloads = calibrationWorkloads();
    for (Workload& workload : workloads)
        setKnob(workload.knobs, "gpu", arguments.gpu);
    const std::filesystem::path kept = arguments.keep;
    if (std::error_code error; !kept.empty() && !std::filesystem::create_directories(kept, error) && error)
        throw InputError(fmt::format("cannot make the folder {}: {}", arguments.keep, error.message()));
    const auto keptAs = [&kept](const Workload& workload, int round) {
        return (kept / workload.origin).replace_extension(fmt::format("{}.sscope", round));
    };
    for (int round = 1; round <= calibrationRounds && !kept.empty(); ++round) {
        for (const Workload& workload : workloads)
            checkOutput(keptAs(workload, round), OutputKind::Recording);
    }

    BlockingLab lab{printChatter};
    std::vector<TracePtr> traces;
    for (int round = 1; round <= calibrationRounds; ++round) {
        for (const Workload& workload : workloads) {
            request.workload = workload;
            const Trace& trace = *traces.emplace_back(lab.measure(request));
            if (trace.info().timing != Timing::Cupti)
                throw GpuError("calibration needs CUPTI, which did not start; streamscope doctor says why");
            if (!kept.empty())
                saveTrace(trace, keptAs(workload, round));
        }
        printMessage(fmt::format("round {} of {} done", round, calibrationRounds));
    }
    const DeviceProfile profile = fitProfile(traces);
    writeFile(arguments.output, toToml(profile));
    const auto speed = [&](Cost cost) {
        return static_cast<double>(gibibyte.count()) /
               static_cast<double>(profile.cost(cost, gibibyte).count());
    };
    printResult(
        terminalSafe(fmt::format("MEASURED on {}: a launch takes {}, and pinned copies run at {:.0f} GB/s in "
                                 "and {:.0f} GB/s out. Use it with --profile {}",
                                 profile.device.name, formatDuration(profile.cost(Cost::Launch, 1)),
                                 speed(Cost::CopyToDevice), speed(Cost::CopyToHost), arguments.output)) +
        "\n");
    return exit_status::done;
}

int explainTrace(const TraceArguments& trace, bool json, bool details)
{
    TracePtr opened = trace.open();
    const StepsPtr steps = trace.stepsOf(*opened);
    if (const auto settings = settingsOf(*opened);
        settings.size() > 1 && !steps && !trace.whole && !opened->outcome().window) {
        printWarning(fmt::format(
            "The swaps were changed in this run. This is of '{}', and --under chooses another setting.",
            settings.back().label()));
        opened = partUnder(*opened, settings.back(), nullptr);
    }
    const Explanation explanation = explain(opened, steps);
    const Explanation startUp =
        json || details ? explainStartUp(*opened, explanation.overview.steps) : Explanation{};
    for (const std::string& warning : explanation.warnings)
        printWarning(warning);
    printResult(json
                    ? explanationJson(*opened, explanation, startUp)
                    : explanationText(*opened, explanation, details ? Detail::Full : Detail::Brief, startUp));
    return exit_status::done;
}

int compareRuns(const CompareArguments& arguments, bool json)
{
    const Gates gates = gatesOf(arguments);
    const PictureOptions picture = arguments.picture.parsed();
    if (!arguments.output.empty())
        checkComparisonOutput(arguments);
    const Sides sides = arguments.repeat ? runSides(arguments) : openSides(arguments);
    const Comparison comparison = compare(sides[0].runs, sides[1].runs);
    const std::vector<std::string> failures = failedGates(comparison, gates);
    for (const std::string& warning : comparison.warnings)
        printWarning(warning);
    printResult(json ? comparisonJson(comparison, failures) : comparisonText(comparison));
    for (const std::string& failure : failures)
        printMessage("gate failed: " + failure);
    if (!arguments.output.empty())
        share(comparison, sides, arguments.output, picture);
    return failures.empty() ? exit_status::done : exit_status::gateFailed;
}

} // namespace streamscope::cli
