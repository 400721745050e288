#pragma once

#include "base/enum_names.h"
#include "trace/trace_info.h"

#include <optional>
#include <string>
#include <vector>

// A workload is data: knobs and steps. docs/workloads.md describes each.
namespace streamscope {

inline constexpr int mostStreams = 128;
inline constexpr int mostHostThreads = 32;
/// The worker has a copy of each kernel for each name, which is how CUPTI tells them apart.
inline constexpr int mostKernelNames = 32;

enum class Allocation : std::uint8_t { Preallocated, Malloc, MallocFree, Async, Pool, Caching };
constexpr auto namesOf(Allocation)
{
    return nameList("preallocated", "malloc", "malloc-free", "async", "pool", "caching");
}

enum class HostMemory : std::uint8_t { Pageable, Pinned, PinnedEachTime };
constexpr auto namesOf(HostMemory)
{
    return nameList("pageable", "pinned", "pinned-each-time");
}

enum class StreamKind : std::uint8_t { Default, Blocking, NonBlocking, PerThread };
constexpr auto namesOf(StreamKind)
{
    return nameList("default", "blocking", "non-blocking", "per-thread");
}

enum class Priority : std::uint8_t { Normal, High };
constexpr auto namesOf(Priority)
{
    return nameList("normal", "high");
}

enum class IssueOrder : std::uint8_t { RoundRobin, StreamByStream, StepByStep };
constexpr auto namesOf(IssueOrder)
{
    return nameList("round-robin", "stream-by-stream", "step-by-step");
}

enum class ThrustPolicy : std::uint8_t { Par, ParNosync };
constexpr auto namesOf(ThrustPolicy)
{
    return nameList("par", "par_nosync");
}

enum class ThrustScratch : std::uint8_t { Default, Async, Caching };
constexpr auto namesOf(ThrustScratch)
{
    return nameList("default", "async", "caching");
}

/// What the host waits for after each stream's iteration. Round waits once all streams have had theirs.
enum class HostSync : std::uint8_t { End, Stream, Event, Device, Round };
constexpr auto namesOf(HostSync)
{
    return nameList("end", "stream", "event", "device", "round");
}

enum class CallbackWork : std::uint8_t { InCallback, HandedOff };
constexpr auto namesOf(CallbackWork)
{
    return nameList("in-callback", "handed-off");
}

enum class LaunchMode : std::uint8_t {
    Direct,
    Graph,         ///< A stream's whole pass is one graph.
    GraphKept,     ///< A stream's iteration is a graph, made before the pass.
    GraphEachTime, ///< The same graph, made and destroyed in each iteration.
};
constexpr auto namesOf(LaunchMode)
{
    return nameList("direct", "graph", "graph-kept", "graph-each-time");
}

constexpr bool launchesIterationsAsGraphs(LaunchMode mode)
{
    return mode == LaunchMode::GraphKept || mode == LaunchMode::GraphEachTime;
}

enum class ModuleLoading : std::uint8_t { Lazy, Eager };
constexpr auto namesOf(ModuleLoading)
{
    return nameList("lazy", "eager");
}

/// Counts from 0. Files, lanes and messages count from 1.
using StreamIndex = int;

struct Knobs {
    int streams = 4;
    StreamKind streamKind = StreamKind::Blocking;
    std::vector<Priority> priorities{Priority::Normal}; ///< The last entry serves the remaining streams.
    int hostThreads = 1;
    std::optional<std::int64_t> iterations = 8; ///< None: until stopped.
    IssueOrder issueOrder = IssueOrder::RoundRobin;
    std::vector<Bytes> bufferSizes{mebibyte * 4}; ///< The last entry serves the remaining streams.
    Allocation allocation = Allocation::Preallocated;
    HostMemory hostMemory = HostMemory::Pinned;
    ThrustPolicy thrustPolicy = ThrustPolicy::Par;
    ThrustScratch thrustScratch = ThrustScratch::Default;
    HostSync synchronize = HostSync::End;
    CallbackWork callbackWork = CallbackWork::InCallback;
    LaunchMode launch = LaunchMode::Direct;
    // CUDA reads these when it starts, so a change needs a new worker.
    int maxConnections = 8;
    bool launchBlocking = false;
    ModuleLoading moduleLoading = ModuleLoading::Lazy;
    int gpu = 0;

    Bytes bufferSize(StreamIndex stream) const { return entryFor(bufferSizes, stream); }
    Priority priority(StreamIndex stream) const { return entryFor(priorities, stream); }
    /// Streams are dealt to the threads in turn. No thread goes without one.
    int threadCount() const { return std::min(hostThreads, streams); }
    int threadOf(StreamIndex stream) const { return stream % threadCount(); }
    /// The CUDA_* variables that these knobs stand for.
    std::vector<Setting> environment() const;

    friend bool operator==(const Knobs&, const Knobs&) = default;

private:
    template <typename Value>
    static Value entryFor(const std::vector<Value>& list, StreamIndex stream)
    {
        return list[std::min(static_cast<std::size_t>(stream), list.size() - 1)];
    }
};

enum class StepKind : std::uint8_t {
    Kernel,       ///< Each block spins for `duration`.
    MemoryKernel, ///< Writes the buffer and reads it back.
    FillKernel,   ///< What thrust::fill does, with a grid of one's own choosing.
    ThrustFill,
    ThrustTransform, ///< Adds 1 to each element, taking `duration` over it.
    ThrustSort,
    ThrustReduce,
    ThrustScan,
    DeviceVector,
    CopyToDevice,
    CopyToHost,
    CopyOnDevice,
    Memset,
    RecordEvent,
    WaitEvent,
    Sleep,
    Callback,
    Synchronize,
    Allocate, ///< Takes the iteration's buffers, as `allocation` and `host_memory` say.
    Release,
};
constexpr auto namesOf(StepKind)
{
    return nameList("kernel", "memory-kernel", "fill-kernel", "thrust-fill", "thrust-transform",
                    "thrust-sort", "thrust-reduce", "thrust-inclusive-scan", "device-vector",
                    "copy-to-device", "copy-to-host", "copy-on-device", "memset", "record-event",
                    "wait-event", "sleep", "callback", "synchronize", "allocate", "release");
}

enum class Phase : std::uint8_t { Before, Each, After };
constexpr auto namesOf(Phase)
{
    return nameList("before", "each", "after");
}

enum class CallbackApi : std::uint8_t { LaunchHostFunc, StreamAddCallback };
constexpr auto namesOf(CallbackApi)
{
    return nameList("cudaLaunchHostFunc", "cudaStreamAddCallback");
}

enum class SyncScope : std::uint8_t { Stream, Event, Device };
constexpr auto namesOf(SyncScope)
{
    return nameList("stream", "event", "device");
}

/// A number of blocks, or a percentage of the blocks that the GPU can hold at once.
struct GridSize {
    int amount = 1;
    bool isPercentOfGpu = false;

    int blocks(int blocksThatFit) const;
    friend bool operator==(GridSize, GridSize) = default;
};

struct Step {
    StepKind kind = StepKind::Kernel;
    Phase when = Phase::Each;
    std::vector<StreamIndex> streams; ///< Empty: all.
    int repeat = 1;
    std::string name; ///< The lab's own kernels: the name on the chart.
    Duration duration{};
    GridSize grid;
    int block = 128;
    Bytes sharedMemory;
    /// A kernel launched without a stream, or a plain cudaMemcpy or cudaMemset.
    bool onDefaultStream = false;
    bool firstUse = false; ///< Kernel: its code has not been used before the pass.
    std::string event;
    CallbackApi api = CallbackApi::LaunchHostFunc;
    SyncScope scope = SyncScope::Stream;

    bool appliesTo(StreamIndex stream) const;
    friend bool operator==(const Step&, const Step&) = default;
};

constexpr bool givesGpuWork(StepKind kind)
{
    return kind <= StepKind::Memset;
}

constexpr bool isOwnKernel(StepKind kind)
{
    return kind <= StepKind::FillKernel;
}

constexpr bool isThrustAlgorithm(StepKind kind)
{
    return kind >= StepKind::ThrustFill && kind <= StepKind::ThrustScan;
}

constexpr bool isCopy(StepKind kind)
{
    return kind >= StepKind::CopyToDevice && kind <= StepKind::CopyOnDevice;
}

constexpr bool usesHostBuffer(StepKind kind)
{
    return kind == StepKind::CopyToDevice || kind == StepKind::CopyToHost;
}

constexpr bool usesDeviceBuffer(StepKind kind)
{
    return kind >= StepKind::MemoryKernel && kind <= StepKind::Memset && kind != StepKind::DeviceVector;
}

/// Where a scan or a copy on the device puts its result.
constexpr bool usesSpareBuffer(StepKind kind)
{
    return kind == StepKind::ThrustScan || kind == StepKind::CopyOnDevice;
}

constexpr bool usesScratch(StepKind kind)
{
    return kind >= StepKind::ThrustSort && kind <= StepKind::ThrustScan;
}

/// "thrust::fill" for a Thrust step, and a kernel's own name or else its kind's.
std::string displayName(const Step& step);

struct Workload {
    std::string title;
    std::string origin; ///< "lesson:variant", or the file's name.
    Knobs knobs;
    std::vector<Step> steps;

    bool has(StepKind kind) const;
    bool has(bool (*test)(StepKind)) const;
    /// Whether any step of the loop is for this stream. A stream outside the loop allocates nothing.
    bool loopsOn(StreamIndex stream) const;
    friend bool operator==(const Workload&, const Workload&) = default;
};

/// A refusal that one step is to blame for.
class StepError : public InputError {
public:
    StepError(std::size_t step, const std::string& message) : InputError(message), m_step(step) {}

    /// Its place in Workload::steps.
    std::size_t step() const { return m_step; }

private:
    std::size_t m_step;
};

/// Throws InputError where knobs and steps, each valid by itself, cannot run together.
void validate(const Workload& workload);

} // namespace streamscope
