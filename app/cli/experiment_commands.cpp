#include "base/files.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "formats/output_rule.h"
#include "lab/blocking_lab.h"
#include "lab/blocking_survey.h"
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

} // namespace streamscope::cli
