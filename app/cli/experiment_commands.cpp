#include "base/files.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "experiments/experiment_pictures.h"
#include "formats/output_rule.h"
#include "formats/trace_file.h"
#include "lab/blocking_lab.h"
#include "lab/blocking_survey.h"
#include "lab/sm_load.h"
#include "protocol/doctor.h"
#include "workload/cuda_source.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <utility>

namespace streamscope::cli {
namespace {

int deliver(std::string_view text, const std::string& output)
{
    if (output.empty())
        printResult(text);
    else
        writeFile(output, text);
    return exit_status::done;
}

void checkPicture(const RunArguments& arguments)
{
    if (!isPicturePath(arguments.output))
        throw InputError(arguments.output + ": the name must end in .png, .svg or .pdf");
    checkOutput(arguments.output, OutputKind::Picture, arguments.inputs());
}

} // namespace

int writeSource(const RunArguments& arguments)
{
    const Workload workload = withSettings(resolveWorkload(arguments.workload), arguments.settings);
    if (!arguments.output.empty())
        checkOutput(arguments.output, OutputKind::Source, arguments.inputs());
    return deliver(cudaSource(workload), arguments.output);
}

int whatBlocks(const RunArguments& arguments, bool json)
{
    const Knobs knobs = withSettings({.steps = {Step{}}}, arguments.settings).knobs;
    if (knobs != surveyedKnobs(knobs))
        throw InputError(
            "what-blocks takes only stream_kind, gpu, max_connections, launch_blocking and module_loading");
    const Launcher launcher = arguments.launcher.parsed();
    if (!arguments.output.empty())
        checkOutput(arguments.output, OutputKind::Survey);
    BlockingLab lab{printChatter};
    const BlockingSurvey survey = surveyBlocking(
        [&](const Workload& workload) {
            return lab.measure({.workload = workload, .backend = Backend::Gpu, .launcher = launcher});
        },
        knobs,
        [announced = false](double /*fraction*/) mutable {
            if (!std::exchange(announced, true))
                printMessage("measuring; this takes about a quarter of a minute");
        });
    return deliver(json ? surveyJson(survey) : surveyMarkdown(survey), arguments.output);
}

int rankAllocations(const RunArguments& arguments, const PictureArguments& picture)
{
    const RunRequest request = arguments.request();
    const PictureOptions options = picture.parsed();
    requireEnd(request.workload);
    checkPicture(arguments);
    BlockingLab lab{printChatter};
    printResult(exportAllocationModes([&lab](RunRequest one) { return lab.measure(std::move(one)); }, request,
                                      arguments.output, options));
    return exit_status::done;
}

int smView(const RunArguments& arguments, const std::string& theme)
{
    RunRequest request = arguments.request();
    request.backend = Backend::Gpu;
    request.mapsBlocks = true;
    const auto colours = parseEnum<ThemeName>(theme, "theme");
    requireOwnKernels(request.workload);
    requireEnd(request.workload);
    const bool savesMap = arguments.output.ends_with(".sscope");
    savesMap ? checkOutput(arguments.output, OutputKind::Recording, arguments.inputs())
             : checkPicture(arguments);

    TracePtr recorded;
    if (arguments.settings.empty() && !request.launcher.isRemote() &&
        !diagnose(request.launcher).canRunOnGpu())
        recorded = recordedBlocksOf(request.workload.origin);
    if (recorded)
        printMessage("no GPU was found, so this is the lesson's recording");
    const TracePtr blocks = recorded ? recorded : BlockingLab{printChatter}.measure(request);
    if (savesMap) {
        checkRecordingGivesWay(arguments.output, *blocks);
        saveTrace(*blocks, arguments.output);
    } else {
        exportSmView(*blocks, recorded != nullptr, arguments.output, colours);
    }
    return exit_status::done;
}

} // namespace streamscope::cli
