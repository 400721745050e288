#include "base/files.h"
#include "base/quantities.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "explain/analysis.h"
#include "export/picture.h"
#include "export/report.h"
#include "formats/export/chrome_trace.h"
#include "formats/export/csv_table.h"
#include "formats/output_rule.h"
#include "formats/statistics_report.h"
#include "formats/trace_file.h"
#include "steps/settings.h"
#include "trace/slicing.h"
#include "workload/lessons.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope::cli {
namespace {

/// As on the chart's axis. A time beyond the trace means its end.
Time timeFromStart(Interval extent, std::string_view option, std::string_view text)
{
    return extent.start +
           std::min(parseOption(option, [text] { return parseTimeOption(text); }), extent.length());
}

std::optional<SwapSet> settingIn(const std::string& text)
{
    if (text.empty())
        return std::nullopt;
    return sameName(text, SwapSet{}.label())
               ? SwapSet{}
               : parseOption("--under", [&] { return SwapSet::fromText(text); });
}

enum class Format : std::uint8_t { Png, Svg, Pdf, Json, Csv, Html, Native };
constexpr auto namesOf(Format)
{
    return nameList(".png", ".svg", ".pdf", ".json", ".csv", ".html", ".sscope");
}

Format formatOf(const std::filesystem::path& output)
{
    const std::string extension = lowercase(output.extension().string());
    const auto* const known = std::ranges::find(enumNames<Format>, extension == ".htm" ? ".html" : extension);
    if (known == enumNames<Format>.end())
        throw InputError(fmt::format("cannot tell the format of {}: its name must end in one of {}",
                                     output.string(), fmt::join(enumNames<Format>, ", ")));
    return static_cast<Format>(known - enumNames<Format>.begin());
}

OutputKind kindOf(Format format)
{
    switch (format) {
    case Format::Png:
    case Format::Svg:
    case Format::Pdf: return OutputKind::Picture;
    case Format::Json: return OutputKind::ChromeTrace;
    case Format::Csv: return OutputKind::Table;
    case Format::Html: return OutputKind::Report;
    case Format::Native: break;
    }
    return OutputKind::Recording;
}

/// A caught Ctrl-C ends the work with an exception, so that unfinished files are removed.
LoadControl shownOn(ProgressLine& line)
{
    return {.progress = [&line](double fraction) {
        if (interrupted())
            throw Cancelled{};
        line.show(fraction);
    }};
}

void saveUnlessInterrupted(const Trace& trace, const std::filesystem::path& path)
{
    OutputFile file{path};
    writeTrace(trace, [&file](std::string_view bytes) {
        if (interrupted())
            throw Cancelled{};
        file.write(bytes);
    });
    file.commit();
}

TracePtr openWithProgress(std::span<const std::filesystem::path> paths)
{
    // Reading may fill a temporary folder. Only a pipe can block, and there a signal must act at once.
    std::optional<DeferredInterrupts> deferred;
    if (std::error_code ignored;
        std::ranges::all_of(paths, [&](const auto& path) { return is_regular_file(path, ignored); }))
        deferred.emplace();
    ProgressLine line{"reading"};
    return openTraces(paths, shownOn(line));
}

} // namespace

std::vector<std::filesystem::path> TraceArguments::paths() const
{
    std::vector<std::filesystem::path> paths;
    paths.reserve(traces.size());
    for (const std::string& argument : traces)
        paths.push_back(resolveTracePath(argument));
    return withFoldersListed(paths);
}

TracePtr TraceArguments::open() const
{
    TracePtr trace = openWithProgress(paths());
    if (!range.empty())
        return launchedInRange(*trace, range);
    // Steps keep to one setting by themselves.
    if (const auto swaps = settingIn(under); swaps && !stepsUnder(*trace, *swaps, stepRange))
        return parseOption("--under", [&] { return partUnder(*trace, *swaps, nullptr); });
    if (from.empty() && to.empty())
        return trace;

    const Interval extent = trace->extent();
    const Interval window{from.empty() ? extent.start : timeFromStart(extent, "--from", from),
                          to.empty() ? extent.end : timeFromStart(extent, "--to", to)};
    if (window.start >= window.end) {
        throw InputError(fmt::format("--from and --to leave nothing: the trace runs from 0 to {}",
                                     formatDuration(extent.length())));
    }
    return launchedIn(*trace, window);
}

StepsPtr TraceArguments::stepsOf(const Trace& trace) const
{
    if (const auto swaps = settingIn(under))
        return trace.outcome().window ? nullptr : stepsUnder(trace, *swaps, stepRange);
    if (!stepRange.empty())
        return parseOption("--steps", [&] { return stepsOfRange(trace, stepRange); });
    return whole ? nullptr : findSteps(trace);
}

int stats(const TraceArguments& trace, const std::optional<std::string>& by, bool json)
{
    const auto table = by ? std::optional{parseEnum<Grouping>(*by, "table")} : std::nullopt;
    const TracePtr opened = trace.open();
    if (json)
        printCaveats(*opened);
    const StepsPtr steps = trace.stepsOf(*opened);
    printResult(
        (json ? statisticsJson : statisticsText)(*opened, steps, table, unrecordedWallOf(opened, steps)));
    return exit_status::done;
}

int exportAs(const ExportArguments& arguments)
{
    PictureOptions options{.theme = parseEnum<ThemeName>(arguments.theme, "theme"), .title = arguments.title};
    if (arguments.width) {
        options.width = static_cast<int>(parseOption("--width", [&] {
            return parseInteger(*arguments.width, PictureOptions::leastWidth, PictureOptions::mostWidth);
        }));
    }
    if (arguments.scale)
        options.scale = parseOption("--scale", [&] { return parseNumber(*arguments.scale); });
    const std::filesystem::path output = arguments.output;
    const Format format = formatOf(output);
    checkOutput(output, kindOf(format), arguments.trace.paths());

    const TracePtr trace = arguments.trace.open();
    printCaveats(*trace);
    if (format == Format::Json || format == Format::Csv || format == Format::Native)
        catchInterrupts();
    else
        options.steps = arguments.trace.stepsOf(*trace);
    ProgressLine line{"writing"};
    switch (format) {
    case Format::Png:
    case Format::Svg:
    case Format::Pdf: exportPicture(trace, output, options); break;
    case Format::Json: saveChromeTrace(*trace, output, shownOn(line)); break;
    case Format::Csv: saveCsv(*trace, output, shownOn(line)); break;
    case Format::Html:
        writeFile(output, reportOf(trace, options.steps.value_or(nullptr), pictureSvg(trace, options), {},
                                   options.title));
        break;
    case Format::Native:
        checkRecordingGivesWay(output, *trace);
        saveUnlessInterrupted(*trace, output);
        break;
    }
    return exit_status::done;
}

} // namespace streamscope::cli
