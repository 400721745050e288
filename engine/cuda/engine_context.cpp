#include "cuda/engine_context.h"

#include "cuda/management_library.h"
#include "cuda/probe.h"
#include "cuda/work_timer.h"
#include "record/cupti/cupti_recorder.h"
#include "record/cupti/driver_library.h"
#include "workload/workload_file.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// The driver maps memory in these. Room left in one of ours would make the workload's small allocations
/// cheaper than they are in a program of its own.
constexpr Bytes driverPage = mebibyte * 2;

} // namespace

EngineContext::EngineContext(const WorkerSetup& setup) : m_gpu(setup.gpu), m_timing(setup.timing)
{
    if (const Check driver = checkDriver(); !driver.ok)
        throw GpuError(driver.finding + " " + driver.remedy);
    try {
        if (m_timing == Timing::Cupti)
            m_cupti = &CuptiRecorder::start({});
    } catch (const CuptiError& error) {
        m_warnings.push_back(fmt::format("Timed by CUDA events instead of CUPTI. {}", error.what()));
        m_timing = Timing::Events;
    }
    if (m_timing == Timing::Events)
        logOwnCalls();

    const MutedScope muted;
    if (const Check gpus = checkGpus(); !gpus.ok)
        throw GpuError(gpus.finding + " " + gpus.remedy);
    const DriverLibrary& driver = *DriverLibrary::find();
    if (const int count = driver.deviceCount(); m_gpu >= count)
        throw GpuError(fmt::format("There is no GPU {}: this machine has {}, counted from 0.", m_gpu, count));
    check(cudaSetDevice(m_gpu), "cudaSetDevice");
    m_device = driver.describe(static_cast<DeviceId>(m_gpu));
    m_hostStop = Block::pinned(driverPage);
    m_stamps = Block::pinned(bytesOf(sizeof(Stamp) * WorkTimer::stampsNeeded * mostStreams));
    m_counters = Block::device(std::max(driverPage, bytesOf(sizeof(Counters))));
    setStop(false);
    m_driverRelease = driverRelease();
}

TraceInfo EngineContext::describe(const Workload& workload) const
{
    TraceInfo info = describeRun(workload);
    info.timing = m_timing;
    info.devices = {m_device};
    info.driverVersion = cudaVersionText(DriverLibrary::find()->version());
    info.driverRelease = m_driverRelease;
    info.toolkitVersion = cudaVersionText(CUDART_VERSION);
    info.environment = schedulingEnvironment();
    return info;
}

unsigned EngineContext::otherProcesses() const
{
    if (monotonicNow() >= m_nextCount) {
        m_otherProcesses = otherProcessesOn(m_gpu);
        m_nextCount = monotonicNow() + std::chrono::seconds{1};
    }
    return m_otherProcesses;
}

StreamView EngineContext::identify(cudaStream_t stream, std::uint32_t ownId) const
{
    if (m_cupti == nullptr)
        return {stream, {ownId, m_device.id}};
    const std::optional<StreamRef> known = m_cupti->identify(stream);
    if (!known)
        throw GpuError("CUPTI does not know the lab's streams. Run with --timing events.");
    return {stream, *known};
}

KernelArguments EngineContext::argumentsFor(StreamIndex stream) const
{
    auto* counters = m_counters.data<Counters>();
    return {.stop = {m_hostStop.data<int>(), &counters->stop}, .tally = &counters->tallies[stream]};
}

std::span<Stamp> EngineContext::stampsFor(StreamIndex stream) const
{
    return {m_stamps.data<Stamp>() + WorkTimer::stampsNeeded * stream, WorkTimer::stampsNeeded};
}

void EngineContext::clearCounters() const
{
    check(cudaMemset(m_counters.data(), 0, sizeof(Counters)), "cudaMemset");
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

} // namespace streamscope
