#pragma once

#include "base/setting.h"
#include "trace/records.h"

#include <optional>
#include <string>
#include <vector>

namespace streamscope {

enum class Source : std::uint8_t { Gpu, Model, Imported };
constexpr auto namesOf(Source)
{
    return nameList("gpu", "model", "imported");
}

/// What timed the GPU's work. Events include queueing, so overlap measured by them is an upper bound.
enum class Timing : std::uint8_t {
    Cupti,
    Events,
    Predicted,
    Off, ///< Nothing did, so that the wall time is free of the cost of recording.
};
constexpr auto namesOf(Timing)
{
    return nameList("cupti", "events", "predicted", "off");
}

enum class Ending : std::uint8_t {
    Complete,
    Running, ///< More is to come.
    Stopped, ///< The user ended it early.
    Failed,  ///< A CUDA error or a wrong result.
    Cut,     ///< The records end without notice: a killed program or a truncated file.
};
constexpr auto namesOf(Ending)
{
    return nameList("complete", "running", "stopped", "failed", "cut");
}

/// The tool whose file a trace was imported from.
enum class Profiler : std::uint8_t { Streamscope, PyTorch, Xla, NsightSystems, Nvprof, Other };
constexpr auto namesOf(Profiler)
{
    return nameList("streamscope", "pytorch", "xla", "nsight-systems", "nvprof", "other");
}

/// A process's number within a job of several.
enum class Rank : std::uint32_t { None = noIndex };

struct ProcessInfo {
    ProcessId id = ProcessId::Unknown;
    std::string name; ///< Such as "rank 3: python".
    Rank rank = Rank::None;
    std::uint32_t rankCount = 0; ///< Of its job. 0: unknown.
    std::string job;             ///< The same for all ranks of one job. Empty: unknown.
    Duration clockShift{};       ///< By how much its times were moved, to agree with the other ranks'.

    friend bool operator==(const ProcessInfo&, const ProcessInfo&) = default;
};

enum class Milliwatts : std::uint32_t {};

/// All zero where unknown.
struct PowerDraw {
    Milliwatts limit{};
    Milliwatts idle{};
    Milliwatts busy{}; ///< While a kernel of the trace runs. With pauses between them it can pass the limit.

    friend bool operator==(const PowerDraw&, const PowerDraw&) = default;
};

/// A GPU and its limits. A figure that the source does not give is 0.
struct DeviceInfo {
    DeviceId id = DeviceId::First;
    std::string name;
    std::uint32_t computeMajor = 0;
    std::uint32_t computeMinor = 0;
    std::uint32_t smCount = 0;
    std::uint32_t threadsPerSm = 0;
    std::uint32_t blocksPerSm = 0;
    std::uint32_t registersPerSm = 0;
    Bytes sharedMemoryPerSm;
    Bytes sharedMemoryReservedPerBlock;
    std::uint32_t copyEngines = 0;
    Bytes memory;
    PowerDraw power;
    std::string busId; ///< Only on the way from a recorded process to its collector.

    friend bool operator==(const DeviceInfo&, const DeviceInfo&) = default;
};

/// How much longer one kind of call or work takes while it is recorded: see trace/recorder_costs.h.
struct RecorderCost {
    std::string kind;
    Duration added{};

    friend bool operator==(const RecorderCost&, const RecorderCost&) = default;
};

/// A swap that was in force for some of a recording.
struct SwapUse {
    std::string name;
    std::uint64_t acted = 0;         ///< Calls that it changed.
    std::uint64_t passedThrough = 0; ///< Calls that it could not change safely.

    friend bool operator==(const SwapUse&, const SwapUse&) = default;
};

/// Where a trace came from.
struct TraceInfo {
    Source source = Source::Gpu;
    Timing timing = Timing::Cupti;
    std::string title;
    std::vector<DeviceInfo> devices;
    std::string driverVersion;        ///< The newest CUDA that the driver supports, such as "13.0".
    std::string toolkitVersion;       ///< The CUDA runtime's.
    std::vector<Setting> environment; ///< Only the CUDA_* variables that change scheduling.
    std::chrono::sys_seconds recordedAt{};

    // The lab's runs only. For people and for running it again: analysis never reads these.
    std::string origin;            ///< "lesson:variant", or a workload file's name.
    std::vector<Setting> settings; ///< The knobs that bear on this workload.
    std::string workload;          ///< A workload file that repeats the run.
    std::uint32_t request = 0;     ///< Which of a worker's requests this answers.
    std::uint32_t pass = 0;        ///< Counts from 0 while a request repeats.

    /// What monotonicNow() read on the recording machine at this trace's time 0. For an imported trace, what
    /// its profiler's clock read: the time since 1970, where the file says.
    Time clockOrigin;

    Profiler profiler = Profiler::Streamscope;
    std::vector<ProcessInfo> processes; ///< Those that have a name: see processLabel().

    std::string driverRelease; ///< Such as "580.95.05", where known.

    std::vector<RecorderCost> recorderCosts; ///< Empty: unknown.
    std::vector<SwapUse> swaps;

    /// Imported, and not from our own export: it holds only what that profiler chose to record.
    bool isFromOtherProfiler() const
    {
        return source == Source::Imported && profiler != Profiler::Streamscope;
    }
    const DeviceInfo* device(DeviceId id) const;
    std::optional<std::string> environmentValue(std::string_view name) const;
    friend bool operator==(const TraceInfo&, const TraceInfo&) = default;
};

/// How a trace ended.
struct Outcome {
    Ending ending = Ending::Complete;
    /// The time under study: the lab's timed pass, or the range that a trace was cut down to.
    std::optional<Interval> window;

    friend bool operator==(const Outcome&, const Outcome&) = default;
};

/// Records that the trace should have and does not.
struct Loss {
    std::string reason;
    std::uint64_t count = 0;

    friend bool operator==(const Loss&, const Loss&) = default;
};

} // namespace streamscope
