#include "base/quantities.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "export/picture.h"
#include "formats/statistics_report.h"
#include "formats/trace_file.h"
#include "trace/slicing.h"
#include "workload/lessons.h"

#include <fmt/format.h>

namespace streamscope::cli {
namespace {

/// As on the chart's axis.
Time timeFromStart(const Trace& trace, std::string_view option, std::string_view text)
{
    try {
        return trace.extent().start + parseDuration(text);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", option, error.what()));
    }
}

} // namespace

TracePtr TraceArguments::open() const
{
    std::vector<std::filesystem::path> paths;
    paths.reserve(traces.size());
    for (const std::string& argument : traces)
        paths.push_back(resolveTracePath(argument));
    TracePtr trace = openTraces(paths);
    if (!range.empty())
        return launchedIn(*trace, trace->time(findRange(*trace, range)));
    if (from.empty() && to.empty())
        return trace;

    const Interval extent = trace->extent();
    const Interval window{from.empty() ? extent.start : timeFromStart(*trace, "--from", from),
                          to.empty() ? extent.end : std::min(extent.end, timeFromStart(*trace, "--to", to))};
    if (window.start >= window.end) {
        throw InputError(fmt::format("--from and --to leave nothing: the trace runs from 0 to {}",
                                     formatDuration(extent.length())));
    }
    return launchedIn(*trace, window);
}

int stats(const TraceArguments& trace, bool json)
{
    const TracePtr opened = trace.open();
    if (json)
        printCaveats(*opened);
    printResult(json ? statisticsJson(*opened) : statisticsText(*opened));
    return Done;
}

int exportAs(const ExportArguments& arguments)
{
    PictureOptions options{.theme = parseEnum<ThemeName>(arguments.theme, "theme"), .title = arguments.title};
    options.width = arguments.width.value_or(options.width);
    options.scale = arguments.scale.value_or(options.scale);
    const TracePtr trace = arguments.trace.open();
    printCaveats(*trace);
    exportPicture(trace, arguments.output, options);
    return Done;
}

} // namespace streamscope::cli
