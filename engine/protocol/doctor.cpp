#include "protocol/doctor.h"

#include "formats/native/record_reader.h"
#include "protocol/link.h"
#include "protocol/worker_protocol.h"

#include <fmt/format.h>

#include <algorithm>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Starting CUDA on a server with eight cold GPUs takes a good part of this.
constexpr Duration patience = 60s;
constexpr std::string_view remedyKey = "remedy";

const Check* firstObstacle(const std::vector<Check>& checks)
{
    const auto found = std::ranges::find_if(
        checks, [](const Check& c) { return !c.ok && c.subject != "cupti" && c.subject != "record"; });
    return found == checks.end() ? nullptr : &*found;
}

Diagnosis unpack(const TraceInfo& info)
{
    Diagnosis diagnosis{{}, info.devices, info.driverVersion, info.toolkitVersion};
    for (const Setting& entry : info.settings) {
        if (entry.key != remedyKey) {
            diagnosis.checks.push_back({entry.key, true, entry.value});
        } else if (!diagnosis.checks.empty()) {
            diagnosis.checks.back().ok = false;
            diagnosis.checks.back().remedy = entry.value;
        }
    }
    return diagnosis;
}

Diagnosis askWorker(const Launcher& launcher, const std::stop_token& stop)
{
    TracePtr answer;
    RecordReader reader{[&](TracePtr trace) { answer = std::move(trace); }};
    Link link{launcher, workerProgram, {std::string{probeArgument}}, {[&](std::string_view bytes) {
                  reader.feed(bytes);
              }}};
    while (link.pump(100ms) && !answer) {
        if (stop.stop_requested())
            throw Cancelled{};
        if ((link.hasAnswered() || !launcher.isRemote()) && link.silence() > patience)
            throw GpuError(fmt::format("{} hung while starting CUDA", workerProgram));
    }
    if (!answer)
        throw GpuError(link.whyClosed());
    return unpack(answer->info());
}

} // namespace

bool Diagnosis::canRunOnGpu() const
{
    return !devices.empty() && firstObstacle(checks) == nullptr;
}

bool Diagnosis::hasCupti() const
{
    return std::ranges::any_of(checks,
                               [](const Check& check) { return check.ok && check.subject == "cupti"; });
}

std::string Diagnosis::obstacle() const
{
    const Check* check = firstObstacle(checks);
    return check == nullptr ? "" : std::string{trimmed(check->finding + " " + check->remedy)};
}

Diagnosis diagnose(const Launcher& launcher, const std::stop_token& stop)
{
    try {
        return askWorker(launcher, stop);
    } catch (const Error& error) {
        std::string finding = error.what();
        if (!finding.ends_with('.'))
            finding += '.';
        return {.checks = {{"worker", false, finding,
                            launcher.isRemote()
                                ? "Check that the launcher can run a plain `sh` there."
                                : "Until then, the bundled recordings and saved traces still open."}}};
    }
}

TraceInfo packDiagnosis(const Diagnosis& diagnosis)
{
    TraceInfo info{.devices = diagnosis.devices,
                   .driverVersion = diagnosis.driverVersion,
                   .toolkitVersion = diagnosis.toolkitVersion};
    for (const Check& check : diagnosis.checks) {
        info.settings.push_back({check.subject, check.finding});
        if (!check.ok)
            info.settings.push_back({std::string{remedyKey}, check.remedy});
    }
    return info;
}

} // namespace streamscope
