#include "base/files.h"
#include "base/quantities.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "experiments/sweep_picture.h"
#include "formats/output_rule.h"
#include "formats/statistics_report.h"
#include "lab/blocking_lab.h"

#include <fmt/format.h>

namespace streamscope::cli {
namespace {

TracePtr measureUnlessInterrupted(BlockingLab& lab, RunRequest request)
{
    const auto [trace, end] = lab.run(std::move(request), interrupted);
    if (interrupted())
        throw Cancelled{};
    if (!end.failure.empty() || !trace)
        throw GpuError(end.failure.empty() ? "the worker ended without a pass" : end.failure);
    return trace;
}

std::string summaryOf(const Sweep& done)
{
    std::string text = fmt::format("{}, {} for each point\n", provenanceOf(done.sample()->info()),
                                   counted(done.passes(), "pass", "passes"));
    std::size_t width = 0;
    for (std::size_t index = 0; index < done.points().size(); ++index)
        width = std::max(width, done.nameOf(index).size());
    for (std::size_t index = 0; index < done.points().size(); ++index) {
        if (const std::optional<Trial>& trial = done.points()[index].trial) {
            text += fmt::format("{:<{}}  wall {:>8}", done.nameOf(index), width,
                                formatDuration(trial->wall.median));
            if (trial->typical->info().timing != Timing::Off)
                text += fmt::format("  overlap {}{:.2f}x", trial->overlapIsUpperBound ? "at most " : "",
                                    trial->overlap.median);
            text += '\n';
        }
    }
    return text;
}

} // namespace

int sweep(const SweepArguments& arguments)
{
    const std::filesystem::path output = arguments.run.output;
    const bool isTable = lowercase(output.extension().string()) == ".csv";
    if (!isTable && !isPicturePath(output))
        throw InputError(output.string() + ": the name must end in .csv, .png, .svg or .pdf");
    const SweepView view{parseEnum<SweepMetric>(arguments.metric, "metric"),
                         parseEnum<SweepForm>(arguments.chart, "chart")};
    const auto theme = parseEnum<ThemeName>(arguments.theme, "theme");
    std::vector<SweepAxis> axes;
    std::ranges::transform(arguments.over, std::back_inserter(axes), SweepAxis::parse);
    const std::int64_t passes =
        parseOption("--repeat", [&] { return parseInteger(arguments.repeat, 1, Sweep::mostPasses); });
    Sweep points{arguments.run.request(), std::move(axes), static_cast<int>(passes)};
    if (points.isOfWallAlone() && view.metric != SweepMetric::Wall)
        throw InputError(fmt::format("--timing off measures only wall time, so --metric cannot be {}",
                                     nameOf(view.metric)));
    checkOutput(output, isTable ? OutputKind::Table : OutputKind::Picture, arguments.run.inputs());

    int status = exit_status::done;
    catchInterrupts();
    try {
        BlockingLab lab{printChatter};
        points.run([&lab](RunRequest request) { return measureUnlessInterrupted(lab, std::move(request)); },
                   [&](std::size_t index, const SweepPoint& point, double fraction) {
                       printMessage(fmt::format("{:3.0f}% {}{}", fraction * 100, points.nameOf(index),
                                                point.trial ? "" : " failed: " + point.failure));
                       status = point.trial ? status : exit_status::gpuFailed;
                   });
    } catch (const Cancelled&) {
        if (!points.sample())
            throw GpuError("stopped before the first point, so nothing was written");
        printMessage("stopped; writing the points so far");
    }
    if (isTable)
        writeFile(output, points.csv());
    else
        exportSweep(points, view, output, theme);
    printResult(summaryOf(points));
    return status;
}

} // namespace streamscope::cli
