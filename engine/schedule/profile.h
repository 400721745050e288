#pragma once

#include "schedule/program.h"
#include "workload/workload.h"

#include <filesystem>
#include <map>

namespace streamscope {

inline constexpr int profileFormatVersion = 1;

/// What a profile measures. docs/model.md says what each depends on.
enum class Cost : std::uint8_t {
    Opening, ///< From the start of a pass to its first call.
    Closing, ///< From the last call's return to the end of the pass.
    BetweenCalls,
    Launch,      ///< By the number of threads.
    AfterWait,   ///< What the first launch after a wait takes besides.
    GraphLaunch, ///< By the number of nodes.
    CopyCall,
    MemsetCall,
    CallbackCall,
    CallbackWakeUp, ///< By the nanoseconds of work since the stream's last callback.
    EventRecord,
    EventWait,
    IdleSynchronize,
    WakeUp,
    Loading,
    KernelOverhead, ///< By the number of waves.
    Malloc,         ///< After a cudaFree. From here to FillWide, by size in bytes.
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
    RewriteNarrow, ///< A memory kernel of `narrowGridBlocks` blocks of `narrowGridBlock` threads.
    RewriteOneSm,  ///< One of a single, largest block.
    RewriteWide,   ///< One that fills the GPU.
    FillNarrow,
    FillOneSm,
    FillWide,
    CaptureBegin,
    CapturedCall,
    CaptureEnd,
    GraphInstantiate, ///< This and the two below are by the number of nodes.
    GraphDestroy,
    GraphExecDestroy,
};
constexpr auto namesOf(Cost)
{
    return nameList("opening", "closing", "between_calls", "launch", "after_wait", "graph_launch",
                    "copy_call", "memset_call", "callback_call", "callback_wake_up", "event_record",
                    "event_wait", "idle_synchronize", "wake_up", "loading", "kernel_overhead", "malloc",
                    "fresh_malloc", "free", "pool_malloc", "pool_free", "pool_growth", "pool_release",
                    "host_alloc", "host_free", "copy_to_device", "copy_to_host", "copy_on_device", "memset",
                    "pageable_to_device", "pageable_to_device_lead", "pageable_to_device_tail",
                    "pageable_to_host", "pageable_to_host_lead", "pageable_to_host_tail", "rewrite_narrow",
                    "rewrite_one_sm", "rewrite_wide", "fill_narrow", "fill_one_sm", "fill_wide",
                    "capture_begin", "captured_call", "capture_end", "graph_instantiate", "graph_destroy",
                    "graph_exec_destroy");
}

/// A profile may lack these, and then serves every workload that makes no graph within its pass.
constexpr bool isGraphSetup(Cost cost)
{
    return cost >= Cost::CaptureBegin && cost <= Cost::GraphExecDestroy;
}

constexpr bool mayBeNegative(Cost cost)
{
    return cost == Cost::PageableToDeviceTail || cost == Cost::PageableToHostTail;
}

inline constexpr int narrowGridBlocks = 4;
inline constexpr int narrowGridBlock = 256;
/// A stream-ordered pool takes memory from the device in these.
inline constexpr Bytes poolChunk = mebibyte * 32;
/// Nothing in a profile takes longer, which keeps the model's sums in range.
inline constexpr Duration longestCost = std::chrono::minutes{10};

/// Times measured at a few sizes. It is linear between them, flat below the first, and above the last it
/// goes on as it was going, unless that is downwards.
struct Curve {
    std::map<std::int64_t, Duration> points;

    Duration at(std::int64_t size) const;
    friend bool operator==(const Curve&, const Curve&) = default;
};

/// A kernel, memset or copy on the device that a Thrust algorithm issued.
struct AlgorithmPart {
    SpanKind kind = SpanKind::Kernel;
    Duration duration{};
    LaunchShape shape;

    friend bool operator==(const AlgorithmPart&, const AlgorithmPart&) = default;
};
using AlgorithmRun = std::vector<AlgorithmPart>;

/// One GPU in one machine, as `streamscope calibrate` measured it.
struct DeviceProfile {
    DeviceInfo device;
    std::string driverVersion;
    std::string toolkitVersion;
    std::string measuredOn; ///< The date.
    std::uint32_t launchQueueDepth = 0;
    std::array<std::uint32_t, 3> kernelRegisters{}; ///< For each of the lab's own kinds of kernel.
    /// How long copies to the device and to the host take while the bus runs both ways, in percent.
    std::array<std::uint32_t, 2> duplexPercent{100, 100};
    Latencies latencies;
    std::array<Curve, enumNames<Cost>.size()> costs;
    std::map<StepKind, std::map<Bytes, AlgorithmRun>> algorithms;

    Duration cost(Cost which, std::int64_t amount = 0) const { return costs[indexOf(which)].at(amount); }
    Duration cost(Cost which, Bytes size) const { return cost(which, size.count()); }
    /// What was measured at the next size up, with times and grids brought to this one.
    AlgorithmRun algorithm(StepKind kind, Bytes size) const;

    friend bool operator==(const DeviceProfile&, const DeviceProfile&) = default;
};

std::string toToml(const DeviceProfile& profile);

/// Throws InputError as "FILE:LINE: KEY: what is wrong".
DeviceProfile parseProfile(std::string_view text, const std::filesystem::path& name);

/// The names of the profiles that come with Streamscope, the usual one first.
std::vector<std::string> bundledProfiles();

/// A profile file, or the name of a bundled profile. An empty name means what STREAMSCOPE_PROFILE names, or
/// else the first bundled one. Throws InputError.
DeviceProfile loadProfile(std::string_view name = {});

} // namespace streamscope
