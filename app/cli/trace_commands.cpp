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

enum class Format : std::uint8_t { Png, Svg, Pdf, Gif, Json, Csv, Html, Native };
constexpr auto namesOf(Format)
{
    return nameList(".png", ".svg", ".pdf", ".gif", ".json", ".csv", ".html", ".sscope");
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
    case Format::Pdf:
    case Format::Gif: return OutputKind::Picture;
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

/// A lesson that opens on a variant with no stall answers only half of its question. Its slide or figure then
/// has the slow variant above that one.
void completeLesson(std::vector<TraceArguments>& sources, PictureOptions& options)
{
    const TraceArguments first = sources.front();
    const auto lesson = std::ranges::find(lessons(), first.traces.front(), &WorkloadFile::id);
    if (options.preset.value_or(Preset::Screen) == Preset::Screen || sources.size() > 1 ||
        options.hasPreview || lesson == lessons().end() || first.traces.size() > 1 || lesson->slow.empty() ||
        first.paths().front() != lessonTracePath(lesson->id, lesson->variants.front().name) ||
        !explain(first.open()).findings.empty())
        return;
    sources.insert(sources.begin(), first)->traces = {lesson->id + ':' + lesson->slow};
    if (options.names.empty())
        options.names = {lesson->variants.front().summary};
    if (options.names.size() == 1)
        options.names.insert(options.names.begin(), lesson->variant(lesson->slow).summary);
}

} // namespace

std::vector<std::filesystem::path> TraceArguments::paths() const
{
    std::vector<std::filesystem::path> paths;
    paths.reserve(traces.size());
    for (const std::string& argument : traces) {
        paths.push_back(resolveTracePath(argument));
        if (const std::array<std::filesystem::path, 1> named{argument};
            paths.back() != named.front() && withFoldersListed(named).front() != named.front())
            throw InputError(fmt::format("'{0}' is both a lesson and a folder of traces: write ./{0} for the "
                                         "folder, or {0}:{1} for the lesson",
                                         argument, paths.back().stem().string()));
    }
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

PictureOptions PictureArguments::parsed() const
{
    PictureOptions options{
        .theme = parseEnum<ThemeName>(theme, "theme"), .title = title, .names = names, .notes = notes};
    const auto lengthOf = [](std::string_view option, const std::optional<std::string>& text, Length unit) {
        return text ? std::optional{parseOption(option, [&] { return Length::fromText(*text, unit); })}
                    : std::nullopt;
    };
    options.width = lengthOf("--width", width, {1});
    options.height = lengthOf("--height", height, {1});
    options.typeSize = lengthOf("--type-size", typeSize, Length::ofPoints(1));
    if (preset)
        options.preset = parseEnum<Preset>(*preset, "preset");
    if (scale)
        options.scale = parseOption("--scale", [&] { return parseNumber(*scale); });
    for (const std::string& list : lanes) {
        for (const std::string_view name : split(list, ','))
            options.lanes.emplace_back(name);
    }
    return options;
}

int exportAs(const ExportArguments& arguments)
{
    const std::filesystem::path output = arguments.output;
    const Format format = formatOf(output);
    const bool isData = format == Format::Json || format == Format::Csv || format == Format::Native;
    if (isData && !arguments.beside.empty())
        throw InputError("--beside is for a picture or a report");
    PictureOptions options = arguments.picture.parsed();
    options.colourBy = arguments.colourBy;
    options.hasCallout = !arguments.hasNoCallout && format != Format::Html;
    options.hasPreview = arguments.hasPreview;
    std::vector sources{arguments.trace};
    for (const std::string& other : arguments.beside)
        sources.emplace_back(arguments.trace).traces = {other};
    if (isPicturePath(output))
        completeLesson(sources, options);
    for (const TraceArguments& source : sources)
        checkOutput(output, kindOf(format), source.paths());

    std::vector<Pictured> runs;
    for (const TraceArguments& source : sources) {
        const TracePtr opened = source.open();
        printCaveats(*opened);
        runs.push_back({opened, isData ? nullptr : source.stepsOf(*opened)});
    }
    const TracePtr trace = runs.front().trace;
    if (isData)
        catchInterrupts();
    ProgressLine line{"writing"};
    switch (format) {
    case Format::Png:
    case Format::Svg:
    case Format::Pdf:
    case Format::Gif: exportPicture(runs, output, options); break;
    case Format::Json: saveChromeTrace(*trace, output, shownOn(line)); break;
    case Format::Csv: saveCsv(*trace, output, shownOn(line)); break;
    case Format::Html:
        writeFile(output, reportOf(trace, runs.front().steps.value_or(nullptr), pictureSvg(runs, options), {},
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
