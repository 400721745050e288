#include "base/quantities.h"
#include "formats/json_writer.h"
#include "formats/statistics_report.h"
#include "lab/blocking_survey.h"

#include <fmt/format.h>

namespace streamscope {

std::string surveyCaption(const BlockingSurvey& survey)
{
    const TraceInfo& machine = survey.machine;
    std::string caption =
        survey.isBundled ? "RECORDED EARLIER on " + machine.devices.at(0).name : provenanceOf(machine);
    if (!machine.driverVersion.empty())
        caption += fmt::format(", driver {}for CUDA {}",
                               machine.driverRelease.empty() ? "" : machine.driverRelease + " ",
                               machine.driverVersion);
    if (!machine.toolkitVersion.empty())
        caption += ", toolkit " + machine.toolkitVersion;
    return fmt::format("{}, {} streams", terminalSafe(caption), nameOf(survey.streamKind));
}

std::string surveyMarkdown(const BlockingSurvey& survey)
{
    std::size_t width = 0;
    for (const SurveyedCall& row : survey.calls)
        width = std::max(width, row.call.size() + 2);
    const auto line = [width](auto... cells) {
        return fmt::format("| {1:{0}} | {2:15} | {3:23} | {4:16} | {5:>16} |\n", width, cells...);
    };
    const auto word = [](Verdict verdict) {
        return verdict == Verdict::Yes ? std::string{"**yes**"} : std::string{nameOf(verdict)};
    };
    const auto rule = [](std::size_t length) { return std::string(length, '-'); };
    std::string text = fmt::format("## What blocks\n\n{}.\n\n", surveyCaption(survey));
    text += line("Call", "Blocks the host", "Waits for other streams", "Holds up others", "Time in the call");
    text += line(rule(width), rule(15), rule(23), rule(16), "---------------:");
    for (const SurveyedCall& row : survey.calls) {
        const std::size_t nameEnd = std::min(row.call.find_first_of(" ,"), row.call.size());
        text += line(fmt::format("`{}`{}", row.call.substr(0, nameEnd), row.call.substr(nameEnd)),
                     word(row.blocksHost), word(row.waitsForOthers), word(row.holdsUpOthers),
                     formatDuration(row.callTime));
    }
    return text +
           fmt::format(
               "\nEach call was made on {}, {} times for each answer, while a {} kernel ran.\n\n"
               "- **Blocks the host:** with the kernel in its own stream, the call returned only after it.\n"
               "- **Waits for other streams:** with the kernel in another stream, "
               "the next kernel of the call's\n"
               "  stream started only after it. The time in the call is the median of these trials.\n"
               "- **Holds up others:** with the kernel in its own stream, a kernel that another thread then\n"
               "  launched in another stream started only after it.\n{}",
               formatBytes(BlockingSurvey::bufferSize), BlockingSurvey::trials,
               formatDuration(BlockingSurvey::longKernel),
               survey.streamKind == StreamKind::Blocking
                   ? ""
                   : "\n`cudaMemcpy` and `cudaMemset` were tried beside blocking streams.\n");
}

std::string surveyJson(const BlockingSurvey& survey)
{
    JsonWriter json;
    json.object([&] {
        json.key("source").value(nameOf(survey.machine.source));
        json.key("gpu").value(survey.machine.devices.empty() ? "" : survey.machine.devices.front().name);
        json.key("driver_release").value(survey.machine.driverRelease);
        json.key("driver_version").value(survey.machine.driverVersion);
        json.key("toolkit_version").value(survey.machine.toolkitVersion);
        json.key("stream_kind").value(nameOf(survey.streamKind));
        json.key("calls").objects(survey.calls, [&](const SurveyedCall& row) {
            json.key("group").value(row.group);
            json.key("call").value(row.call);
            json.key("blocks_host").value(nameOf(row.blocksHost));
            json.key("waits_for_other_streams").value(nameOf(row.waitsForOthers));
            json.key("holds_up_other_streams").value(nameOf(row.holdsUpOthers));
            json.key("call_ns").value(row.callTime);
        });
    });
    return json.text();
}

} // namespace streamscope
