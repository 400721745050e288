#include "base/quantities.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "protocol/launcher_rank.h"
#include "record/client/program_recording.h"
#include "window/launch.h"

#include <fmt/format.h>

#include <future>
#include <set>

namespace streamscope::cli {
namespace {

/// With this process's rank in place of %r.
std::string withRank(std::string path)
{
    const Rank given = placeFromLauncher().rank;
    const std::string rank = std::to_string(given == Rank::None ? 0 : indexOf(given));
    for (std::size_t at = path.find("%r"); at != std::string::npos; at = path.find("%r", at))
        path.replace(at, 2, rank);
    return path;
}

RecordRequest requestOf(const RecordArguments& arguments)
{
    RecordOptions options{.light = arguments.light,
                          .callbacks = parseEnum<CallbackTiming>(arguments.callbacks, "--callbacks value"),
                          .graphs = parseEnum<GraphDetail>(arguments.graphs, "--graphs value"),
                          .cupti = arguments.cupti,
                          .range = arguments.range};
    for (const std::string& names : arguments.swaps) {
        for (const Swap swap : parseOption("--swap", [&] { return SwapSet::fromText(names); }).list())
            options.swaps = options.swaps.with(swap);
    }
    options.swapsMayChange = arguments.toggle || (arguments.live && !options.swaps.empty());
    if (!arguments.delay.empty())
        options.delay = parseOption("--delay", [&] { return parseTimeOption(arguments.delay); });
    if (!arguments.duration.empty())
        options.duration = parseOption("--duration", [&] { return parseTimeOption(arguments.duration); });
    return {.words = arguments.words,
            .options = options,
            .launcher = arguments.launcher.parsed(),
            .output = withRank(arguments.output),
            .title = arguments.title,
            .watched = arguments.live,
            .passesThrough = true};
}

} // namespace

int record(const RecordArguments& arguments)
{
    const RecordRequest request = requestOf(arguments);
    if (arguments.words.empty() || (arguments.output.empty() && !arguments.live))
        throw InputError(
            "give a file for the trace and a program, as in: record -o run.sscope -- ./my_program");
    checkRequest(request);
    for (const Swap swap : request.options.swaps.list()) {
        if (!keepsOrdering(swap))
            printWarning(fmt::format("{}: {}", nameOf(swap), wordsOf(swap).drops));
    }
    if (arguments.live)
        return runWindow({.record = request});

    std::set<std::string, std::less<>> said;
    const auto remark = [&said](std::string_view text) {
        if (said.emplace(text).second)
            printWarning(text);
    };
    std::promise<RecordEnd> ended;
    std::optional<ProgramRecording> recording{
        std::in_place, request,
        RecordListener{.onEnd = [&](const RecordEnd& end) { ended.set_value(end); },
                       .onChatter = printChatter,
                       .onRemark = remark}};
    const RecordEnd end = ended.get_future().get();
    recording.reset();
    std::ranges::for_each(end.remarks, remark);
    if (end.wroteOutput)
        printMessage(fmt::format("recorded {} in {}", counted(end.gpuOperations, "GPU operation"),
                                 request.output.string()));
    if (!end.fileFault.empty())
        printMessage(end.fileFault);
    if (!end.failure.empty())
        printMessage(end.failure);
    return exit_status::of(end);
}

} // namespace streamscope::cli
