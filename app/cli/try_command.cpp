#include "cli/try_command.h"

#include "base/quantities.h"
#include "base/terminal.h"
#include "cli/console.h"
#include "export/picture.h"
#include "export/tryout_picture.h"
#include "formats/output_rule.h"
#include "protocol/program_title.h"

#include <fmt/format.h>

#include <future>

namespace streamscope::cli {
namespace {

TryPlan planOf(const TryArguments& arguments)
{
    TryPlan plan{.range = arguments.range, .cupti = arguments.cupti};
    for (const std::string& names : arguments.swaps) {
        const SwapSet swaps = parseOption("--swap", [&] { return SwapSet::fromText(names); });
        if (swaps.empty())
            throw InputError(unknownName("swap", names, enumNames<Swap>));
        if (std::ranges::count(plan.settings, swaps) == 0)
            plan.settings.push_back(swaps);
    }
    if (arguments.repeat)
        plan.repeats =
            parseOption("--repeat", [&] { return parseInteger(*arguments.repeat, 1, TryPlan::mostRepeats); });
    if (!arguments.duration.empty())
        plan.duration = parseOption("--duration", [&] { return parseTimeOption(arguments.duration); });
    return plan;
}

TryCommand commandOf(const TryArguments& arguments)
{
    TryCommand command{.program = arguments.words};
    const auto add = [&command](const char* option, const std::string& value) {
        if (!value.empty())
            command.options.insert(command.options.end(), {option, value});
    };
    add("--repeat", arguments.repeat.value_or(""));
    add("--range", arguments.range);
    add("--duration", arguments.duration);
    add("--check", arguments.check);
    add("--cupti", arguments.cupti);
    add("--launcher", arguments.launcher.command);
    add("--bundle", arguments.launcher.bundle);
    add("--cwd", arguments.launcher.folder);
    for (const std::string& variable : arguments.launcher.environment)
        add("--env", variable);
    return command;
}

void checkDestination(const std::filesystem::path& output, const RecordRequest& program)
{
    const std::string extension = lowercase(output.extension().string());
    if (!isPicturePath(output) && extension != ".html" && extension != ".htm")
        throw InputError(
            fmt::format("cannot tell the format of {}: its name must end in one of .png, .svg, .pdf, .html",
                        output.string()));
    checkOutput(output, isPicturePath(output) ? OutputKind::Picture : OutputKind::Report,
                filesNamedIn(program));
}

/// The program has a process group of its own, so a Ctrl-C reaches it only through this.
Tryout tryUntilInterrupted(const TryPlan& plan, ProgramRunner::Setup setup)
{
    const bool hasCheck = !setup.check.empty();
    ProgramRunner runner{std::move(setup)};
    const TryTools tools{
        .makeRun = std::bind_front(&ProgramRunner::run, &runner),
        .onProgress = [](const TryProgress& progress) { printMessage(progressText(progress)); },
        .hasCheck = hasCheck};
    std::stop_source stop;
    std::future<Tryout> result =
        std::async(std::launch::async, [&] { return tryOut(plan, tools, stop.get_token()); });
    while (result.wait_for(std::chrono::milliseconds{20}) != std::future_status::ready) {
        if (interrupted())
            stop.request_stop();
    }
    return result.get();
}

} // namespace

int trySwaps(const TryArguments& arguments, bool json)
{
    if (arguments.words.empty())
        throw InputError("give a program, as in: try -- ./my_program");
    const TryPlan plan = planOf(arguments);
    const RecordRequest program{.words = arguments.words, .launcher = arguments.launcher.parsed()};
    if (!arguments.output.empty())
        checkDestination(arguments.output, program);
    printMessage(announcementOf(plan, titleOf(program.words, program.launcher.folder)));

    const DeferredInterrupts deferred;
    const Tryout tryout = tryUntilInterrupted(plan, {.program = program,
                                                     .check = arguments.check,
                                                     .input = redirectedInput(),
                                                     .onChatter = printChatter});
    std::ranges::for_each(tryout.warnings, printWarning);
    const TryCommand command = commandOf(arguments);
    printResult(json ? tryoutJson(tryout, command) : tryoutText(tryout, command));
    if (!arguments.output.empty() && !tryout.wasStopped) {
        checkDestination(arguments.output, program); // The program may have written it meanwhile.
        exportTryout(tryout, command, arguments.output);
    }
    const bool failsCheck = std::ranges::any_of(
        tryout.trials, [](const SwapTrial& trial) { return trial.checkFailure.has_value(); });
    return failsCheck ? exit_status::gateFailed : exit_status::done;
}

} // namespace streamscope::cli
