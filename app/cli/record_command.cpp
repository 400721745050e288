#include "base/quantities.h"
#include "capture/program_recording.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "window/launch.h"

#include <fmt/format.h>

#include <future>

namespace streamscope::cli {
namespace {

/// A bare number is seconds here, as it is for other profilers.
Duration durationOf(std::string_view option, const std::string& text)
{
    const bool isBare = text.find_first_not_of("0123456789. ") == std::string::npos;
    return parseOption(option, [&] { return parseDuration(isBare ? text + "s" : text); });
}

RecordRequest requestOf(const RecordArguments& arguments)
{
    RecordOptions options{.light = arguments.light,
                          .callbacks = parseEnum<CallbackTiming>(arguments.callbacks, "--callbacks value"),
                          .cupti = arguments.cupti,
                          .range = arguments.range};
    if (!arguments.delay.empty())
        options.delay = durationOf("--delay", arguments.delay);
    if (!arguments.duration.empty())
        options.duration = durationOf("--duration", arguments.duration);
    return {.words = arguments.words,
            .options = options,
            .launcher = arguments.launcher.parsed(),
            .output = arguments.output,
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
    if (!arguments.output.empty())
        checkWritable(arguments.output);
    if (arguments.live)
        return runWindow({.record = request});

    std::promise<RecordEnd> ended;
    const ProgramRecording recording{
        request, {.onEnd = [&](const RecordEnd& end) { ended.set_value(end); }, .onChatter = printChatter}};
    const RecordEnd end = ended.get_future().get();
    for (const std::string& remark : end.remarks)
        printWarning(remark);
    if (end.wroteOutput)
        printMessage(
            fmt::format("recorded {} in {}", counted(end.gpuOperations, "GPU operation"), arguments.output));
    if (!end.failure.empty())
        printMessage(end.failure);
    return exit_status::of(end);
}

} // namespace streamscope::cli
