#include "base/quantities.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "formats/json_writer.h"
#include "formats/output_rule.h"
#include "formats/statistics_report.h"
#include "formats/trace_file.h"
#include "lab/blocking_lab.h"
#include "protocol/doctor.h"
#include "schedule/profile.h"
#include "trace/statistics.h"
#include "window/launch.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <fmt/format.h>

namespace streamscope::cli {
namespace {

std::string diagnosisJson(const Diagnosis& diagnosis)
{
    JsonWriter json;
    json.object([&] {
        json.key("gpu").value(diagnosis.canRunOnGpu());
        json.key("cupti").value(diagnosis.hasCupti());
        json.key("driver_version").value(diagnosis.driverVersion);
        json.key("toolkit_version").value(diagnosis.toolkitVersion);
        json.key("devices").objects(diagnosis.devices, [&](const DeviceInfo& device) {
            json.key("id").value(indexOf(device.id));
            json.key("name").value(device.name);
            json.key("compute_capability")
                .value(fmt::format("{}.{}", device.computeMajor, device.computeMinor));
            json.key("sm_count").value(device.smCount);
            json.key("memory_bytes").value(device.memory);
        });
        json.key("checks").objects(diagnosis.checks, [&](const Check& check) {
            json.key("subject").value(check.subject);
            json.key("ok").value(check.ok);
            json.key("finding").value(check.finding);
            json.key("remedy").value(check.remedy);
        });
    });
    return json.text();
}

std::string diagnosisText(const Diagnosis& diagnosis)
{
    std::string text;
    for (const Check& check : diagnosis.checks) {
        text +=
            fmt::format("{:<4}{:<8}{}\n", check.ok ? "ok" : "NO", check.subject, terminalSafe(check.finding));
        if (!check.ok)
            text += fmt::format("{:12}{}\n", "", terminalSafe(check.remedy));
    }
    if (!diagnosis.canRunOnGpu())
        return text +
               "\nNothing can run on a GPU. Recordings and traces open, and the lab runs on its model.\n";
    return text + (std::ranges::all_of(diagnosis.checks, &Check::ok) ? "\nEverything works.\n"
                   : diagnosis.hasCupti() ? "\nThe lab runs on the GPU.\n"
                                          : "\nThe lab runs on the GPU, timed by CUDA events.\n");
}

std::string summaryOf(const Trace& trace)
{
    const Statistics statistics = statisticsOf(trace);
    if (trace.info().timing == Timing::Off)
        return fmt::format("{}: wall {}", provenanceOf(trace.info()), formatDuration(statistics.wall));
    return fmt::format("{}: wall {}, overlap {}{:.2f}x, host blocked {}", provenanceOf(trace.info()),
                       formatDuration(statistics.wall), statistics.overlapIsUpperBound ? "at most " : "",
                       statistics.kernelOverlap, formatDuration(statistics.hostBlocked));
}

} // namespace

Launcher LauncherArguments::parsed() const
{
    Launcher launcher{command, bundle, folder};
    splitCommand(command);
    if (!bundle.empty() && !launcher.isRemote())
        throw InputError("--bundle is a folder on the far side, and needs --launcher");
    for (const std::string& assignment : environment)
        launcher.environment.push_back(parseVariable(assignment));
    return launcher;
}

RunRequest RunArguments::request() const
{
    const auto source = parseEnum<Timing>(timing, "timing source");
    if (source == Timing::Predicted)
        throw InputError("--timing is cupti, events or off; for a prediction use --backend model");
    // Now, or a sweep would take a misspelt profile for a failure of each point.
    if (!profile.empty())
        loadProfile(profile);
    return {.workload = withSettings(resolveWorkload(workload), settings),
            .backend = parseEnum<Backend>(backend, "backend"),
            .timing = source,
            .watched = live,
            .launcher = launcher.parsed(),
            .profile = profile};
}

std::vector<std::filesystem::path> RunArguments::inputs() const
{
    return {workloadPath(workload), profile};
}

int doctor(const LauncherArguments& launcher, bool json)
{
    const Diagnosis diagnosis = diagnose(launcher.parsed());
    printResult(json ? diagnosisJson(diagnosis) : diagnosisText(diagnosis));
    // A laptop without a GPU is a finding. A launcher that does not lead to one has failed at its only job.
    return launcher.command.empty() || diagnosis.canRunOnGpu() ? exit_status::done : exit_status::gpuFailed;
}

int listLessons(bool json)
{
    if (json) {
        JsonWriter writer;
        writer.objects(lessons(), [&](const WorkloadFile& lesson) {
            writer.key("id").value(lesson.id);
            writer.key("title").value(lesson.title);
            writer.key("variants").array(lesson.variants, [&](const Variant& variant) {
                writer.value(variant.name);
            });
            if (lesson.cause.empty())
                return;
            writer.key("cause").value(lesson.cause);
            writer.key("slow").value(lesson.variant(lesson.slow).name);
            writer.key("cure").value(lesson.cure.empty() ? std::nullopt : std::optional{lesson.cure});
        });
        printResult(writer.text());
        return exit_status::done;
    }
    std::string text;
    for (const WorkloadFile& lesson : lessons()) {
        text += fmt::format("{}{:<24}{}\n", text.empty() ? "" : "\n", lesson.id, lesson.title);
        for (const Variant& variant : lesson.variants)
            text += fmt::format("  :{:<21}{}\n", variant.name, variant.summary);
    }
    printResult(text);
    return exit_status::done;
}

int run(const RunArguments& arguments)
{
    const RunRequest request = arguments.request();
    if (arguments.output.empty() && !arguments.live)
        throw InputError("give a file for the trace, as in -o run.sscope");
    if (!arguments.output.empty())
        checkOutput(arguments.output, OutputKind::Recording, arguments.inputs());
    if (arguments.live)
        return runWindow({.run = request, .output = arguments.output});

    if (!request.workload.knobs.iterations)
        printMessage("running until stopped; press Ctrl-C");
    catchInterrupts();
    const auto [trace, end] = BlockingLab{printChatter}.run(request, interrupted);
    // A failed run is kept only where it replaces nothing.
    std::error_code ignored;
    if (trace && (end.failure.empty() || !std::filesystem::exists(arguments.output, ignored))) {
        checkRecordingGivesWay(arguments.output, *trace);
        saveTrace(*trace, arguments.output);
        if (!end.failure.empty())
            printMessage("what had been recorded is in " + arguments.output);
    }
    if (end.badInput)
        throw InputError(end.failure);
    if (!end.failure.empty())
        throw GpuError(end.failure);
    if (!trace)
        throw GpuError("stopped before the pass began, so nothing was written");
    printCaveats(*trace);
    printResult(summaryOf(*trace) + "\n");
    return exit_status::done;
}

} // namespace streamscope::cli
