#pragma once

#include "model/program.h"
#include "workload/workload.h"

#include <filesystem>
#include <map>

namespace streamscope {

/// What a profile measures. Each depends on a size in bytes unless it says otherwise.
enum class Cost : std::uint8_t {
    Opening, ///< From the start of a pass to a thread's first call, by the number of threads.
    Closing, ///< From the last call's return to the end of the pass.
    BetweenCalls,
    Launch,      ///< By the number of threads.
    GraphLaunch, ///< By the number of nodes.
    CopyCall,
    MemsetCall,
    CallbackCall,
    EventRecord,
    EventWait,
    IdleSynchronize,
    WakeUp,
    Loading,
    KernelOverhead, ///< By the number of waves.
    Malloc,         ///< After a cudaFree.
    FreshMalloc,    ///< With nothing freed before it.
    Free,
    PoolMalloc,
    PoolFree,
    PoolGrowth,
    PoolRelease,
    HostAlloc,
    HostFree,
    CopyToDevice,
    CopyToHost,
    CopyOnDevice,
    Memset,
    PageableToDevice,
    PageableToDeviceLead, ///< From the call to the copy's start.
    PageableToDeviceTail, ///< From the copy's end to the call's return. May be negative.
    PageableToHost,
    PageableToHostLead,
    PageableToHostTail,
    RewriteNarrow, ///< A memory kernel of calibrationNarrowBlocks blocks of 256 threads.
    RewriteWide,   ///< One that fills the GPU.
    FillNarrow,
    FillWide,
};
constexpr auto namesOf(Cost)
{
    return nameList("opening", "closing", "between_calls", "launch", "graph_launch", "copy_call",
                    "memset_call", "callback_call", "event_record", "event_wait", "idle_synchronize",
                    "wake_up", "loading", "kernel_overhead", "malloc", "fresh_malloc", "free", "pool_malloc",
                    "pool_free", "pool_growth", "pool_release", "host_alloc", "host_free", "copy_to_device",
                    "copy_to_host", "copy_on_device", "memset", "pageable_to_device",
                    "pageable_to_device_lead", "pageable_to_device_tail", "pageable_to_host",
                    "pageable_to_host_lead", "pageable_to_host_tail", "rewrite_narrow", "rewrite_wide",
                    "fill_narrow", "fill_wide");
}

inline constexpr int calibrationNarrowBlocks = 4;

/// Times measured at a few sizes. It is linear between them, flat below the first, and above the last it
/// goes on as it was going, unless that is downwards.
struct Curve {
    std::map<std::int64_t, Duration> points;

    Duration at(std::int64_t size) const;
    friend bool operator==(const Curve&, const Curve&) = default;
};

/// What a Thrust algorithm did with a buffer of one size.
struct AlgorithmRun {
    int launches = 1;
    Duration hostTime{}; ///< To issue them.
    Duration gpuTime{};  ///< Summed over them.
    LaunchShape shape;   ///< Of the longest.

    friend bool operator==(const AlgorithmRun&, const AlgorithmRun&) = default;
};

/// One GPU in one machine, as `streamscope calibrate` measured it.
struct DeviceProfile {
    DeviceInfo device;
    std::string driverVersion;
    std::string toolkitVersion;
    std::string measuredOn; ///< The date.
    std::uint32_t launchQueueDepth = 0;
    std::array<std::uint32_t, 3> kernelRegisters{}; ///< For each of the lab's own kinds of kernel.
    Latencies latencies;
    std::array<Curve, enumNames<Cost>.size()> costs;
    std::map<StepKind, std::map<Bytes, AlgorithmRun>> algorithms;

    Duration cost(Cost which, std::int64_t amount = 0) const { return costs[indexOf(which)].at(amount); }
    Duration cost(Cost which, Bytes size) const { return cost(which, size.count()); }
    /// Between the sizes that were measured. Its shape is the nearest one's, with the grid scaled.
    AlgorithmRun algorithm(StepKind kind, Bytes size) const;

    friend bool operator==(const DeviceProfile&, const DeviceProfile&) = default;
};

std::string toToml(const DeviceProfile& profile);

/// Throws InputError as "FILE:LINE: KEY: what is wrong".
DeviceProfile parseProfile(std::string_view text, const std::filesystem::path& name);

/// A profile file, or the name of a bundled profile. An empty name means what STREAMSCOPE_PROFILE names, or
/// else the first bundled one. Throws InputError.
DeviceProfile loadProfile(std::string_view name = {});

} // namespace streamscope
