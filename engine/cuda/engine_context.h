#pragma once

#include "cuda/block.h"
#include "cuda/kernel_arguments.h"
#include "protocol/worker_protocol.h"

namespace streamscope {

class CuptiRecorder;

/// CUDA, started on one GPU, and the few blocks that every request needs.
class EngineContext {
public:
    /// Falls back from CUPTI to events, with a warning. Throws GpuError.
    explicit EngineContext(const WorkerSetup& setup);

    int gpu() const { return m_gpu; }
    Timing timing() const { return m_timing; }
    /// Null unless CUPTI does the timing.
    CuptiRecorder* cupti() const { return m_cupti; }
    const std::vector<std::string>& warnings() const { return m_warnings; }
    TraceInfo describe(const Workload& workload) const;
    /// That compute on this GPU, as of the last second.
    unsigned otherProcesses() const;

    /// Under CUPTI its id. Otherwise `ownId` serves.
    StreamView identify(cudaStream_t stream, std::uint32_t ownId) const;

    /// With the stop flags and that stream's tally.
    KernelArguments argumentsFor(StreamIndex stream) const;
    std::span<Stamp> stampsFor(StreamIndex stream) const;
    /// Clears the tallies and the device's stop flag.
    void clearCounters() const;
    void setStop(bool asked) const { *m_hostStop.data<volatile int>() = asked ? 1 : 0; }

private:
    struct Counters {
        std::array<Tally, mostStreams> tallies;
        int stop = 0;
    };

    int m_gpu;
    Timing m_timing;
    CuptiRecorder* m_cupti = nullptr;
    std::vector<std::string> m_warnings;
    DeviceInfo m_device;
    std::string m_driverRelease;
    mutable unsigned m_otherProcesses = 0;
    mutable Time m_nextCount;
    Block m_hostStop;
    Block m_stamps;
    Block m_counters;
};

} // namespace streamscope
