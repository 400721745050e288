#include "record/collector/machine_costs.h"

#include "base/child_process.h"
#include "base/files.h"
#include "base/installation.h"
#include "protocol/cache_folder.h"
#include "protocol/helper_programs.h"
#include "protocol/worker_protocol.h"

#include <fmt/format.h>
#include <sys/utsname.h>

namespace streamscope {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto lifetime = std::chrono::days{7};
/// Most of it is for CUDA to start, which takes seconds on a machine with many GPUs.
constexpr Duration timeToMeasure = 20s;

fs::path fileFor(const MeterSetup& setup, const TraceInfo& process)
{
    utsname machine{};
    uname(&machine);
    std::string key = fmt::format("{} {} {} {}", productVersion(), machine.nodename, machine.release,
                                  process.driverVersion);
    for (const DeviceInfo& device : process.devices)
        key += device.name;
    const auto cupti = std::ranges::find(setup.environment, "STREAMSCOPE_CUPTI", &Setting::key);
    key += cupti == setup.environment.end() ? "" : cupti->value;
    return cacheFolder() / fmt::format("recorder-costs-{:016x}.txt", std::hash<std::string>{}(key));
}

} // namespace

MachineCosts::MachineCosts(MeterSetup setup, const TraceInfo& process)
    : m_setup(std::move(setup)), m_file(fileFor(m_setup, process))
{
    m_setup.environment.push_back({"CUDA_LAUNCH_BLOCKING", "0"});
    m_setup.environment.push_back({"CUDA_INJECTION64_PATH", ""});
}

std::vector<RecorderCost> MachineCosts::kept() const
try {
    if (fs::file_time_type::clock::now() - fs::last_write_time(m_file) > lifetime)
        return {};
    return costsFromText(readFile(m_file, kibibyte * 64));
} catch (const std::runtime_error&) {
    return {};
}

std::vector<RecorderCost> MachineCosts::measure() const
{
    std::vector<RecorderCost> costs;
    try {
        Channel output = makePipe();
        const Channel unread = makePipe();
        ChildProcess meter{
            {.words = {helperPath(workerProgram).string(), protocolArgument(), std::string{meterArgument},
                       std::to_string(m_setup.gpu)},
             .environment = m_setup.environment,
             .streams = {unread.reading.number(), output.writing.number(), unread.writing.number()}}};
        output.writing.close();
        const std::optional<ExitStatus> status = meter.waitFor(timeToMeasure);
        if (!status || status->shellStatus() != 0)
            return {};
        const std::string text = output.reading.read();
        costs = costsFromText(text);
        fs::create_directories(m_file.parent_path());
        writeFile(m_file, text);
    } catch (const std::runtime_error&) {
        return costs; // Without a cache, the next recording measures again.
    }
    return costs;
}

} // namespace streamscope
