#include "workload/knobs.h"
#include "workload/step_keys.h"
#include "workload/toml_text.h"
#include "workload/workload_file.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

std::string assignment(std::string_view key, std::string_view value)
{
    constexpr std::size_t longestBareNumber = 18;
    const bool isNumber = !value.empty() && value.size() <= longestBareNumber && !value.starts_with('0') &&
                          value.find_first_not_of("0123456789") == std::string_view::npos;
    const bool isBare = isNumber || value == "0" || value == "true" || value == "false";
    return fmt::format("{} = {}\n", key, isBare ? std::string{value} : tomlString(value));
}

} // namespace

std::string toToml(const Workload& workload)
{
    std::string text = fmt::format("version = {}\ntitle = {}\n\n[knobs]\n", workloadFormatVersion,
                                   tomlString(workload.title));
    for (const Knob& knob : allKnobs())
        text += assignment(knob.key, knob.get(workload.knobs));
    for (const Step& step : workload.steps) {
        text += "\n[[steps]]\n" + assignment("do", nameOf(step.kind));
        for (const StepKey& key : stepKeys()) {
            if (key.appliesTo(step.kind) && key.get(step) != key.get(defaultStep(step.kind)))
                text += assignment(key.key, key.get(step));
        }
    }
    return text;
}

TraceInfo describeRun(const Workload& workload)
{
    return {.title = workload.title,
            .environment = workload.knobs.environment(),
            .recordedAt = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
            .origin = workload.origin,
            .settings = notableSettings(workload),
            .workload = toToml(workload)};
}

} // namespace streamscope
