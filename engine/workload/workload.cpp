#include "workload/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

namespace streamscope {
namespace {

/// Graphs are built in memory.
constexpr std::int64_t mostGraphNodes = 1'000'000;

[[noreturn]] void refuse(const Workload& workload, const Step& step, std::string_view why)
{
    const auto index = static_cast<std::size_t>(&step - workload.steps.data());
    throw StepError(index, fmt::format("step {} ({}) {}", index + 1, nameOf(step.kind), why));
}

void validateStep(const Workload& workload, const Step& step)
{
    const Knobs& knobs = workload.knobs;
    for (const StreamIndex stream : step.streams) {
        if (stream >= knobs.streams)
            refuse(workload, step,
                   fmt::format("is for stream {}, but streams is {}", stream + 1, knobs.streams));
    }
    if (step.when == Phase::After && !knobs.iterations)
        refuse(workload, step, "comes after a loop that never ends; give iterations a number");
    if (usesDeviceBuffer(step.kind) && step.onDefaultStream && knobs.streamKind == StreamKind::NonBlocking)
        refuse(workload, step,
               fmt::format("is a plain {}, which would race with non-blocking streams",
                           isCopy(step.kind) ? "cudaMemcpy" : "cudaMemset"));
}

void validateEvents(const Workload& workload)
{
    std::set<std::string_view> recorded;
    for (const Step& step : workload.steps) {
        if (step.kind == StepKind::RecordEvent)
            recorded.insert(step.event);
    }
    for (const Step& step : workload.steps) {
        if (step.kind == StepKind::WaitEvent && !recorded.contains(step.event))
            refuse(workload, step,
                   fmt::format("waits for the event '{}', which no step records", step.event));
    }
}

void validateAllocateAndRelease(const Workload& workload)
{
    const Step* earlier = nullptr;
    for (const Step& step : workload.steps) {
        if (step.kind != StepKind::Allocate && step.kind != StepKind::Release)
            continue;
        if (step.when != Phase::Each || step.repeat != 1)
            refuse(workload, step, "must run once in each iteration");
        if (earlier != nullptr && (earlier->kind == StepKind::Release || step.kind == StepKind::Allocate))
            refuse(workload, step, "is out of place: an iteration has one allocate, then one release");
        if (earlier != nullptr && earlier->streams != step.streams)
            refuse(workload, step, "must be for the same streams as the allocate before it");
        earlier = &step;
    }
}

void validateKernels(const Workload& workload)
{
    std::set<std::string> names;
    int firstUses = 0;
    for (const Step& step : workload.steps) {
        if (isOwnKernel(step.kind) && names.insert(displayName(step)).second &&
            std::ssize(names) > mostKernelNames)
            refuse(workload, step,
                   fmt::format("has one name too many: kernels can have {}", mostKernelNames));
        if (step.firstUse && ++firstUses > 1)
            refuse(workload, step, "is the second with first_use; a workload can have one");
    }
}

bool canBeCaptured(const Step& step)
{
    return (isOwnKernel(step.kind) || isCopy(step.kind) || step.kind == StepKind::Memset) &&
           !step.onDefaultStream && !step.firstUse;
}

void validateGraphLaunch(const Workload& workload)
{
    const Knobs& knobs = workload.knobs;
    const auto require = [&](bool holds, std::string_view what) {
        if (!holds)
            throw InputError(fmt::format("launch = {} needs {}", nameOf(knobs.launch), what));
    };
    const bool holdsPass = knobs.launch == LaunchMode::Graph;
    require(!holdsPass || knobs.iterations.has_value(), "a number of iterations");
    require(knobs.allocation == Allocation::Preallocated, "allocation = preallocated");
    require(!holdsPass || knobs.synchronize == HostSync::End, "synchronize = end");
    require(knobs.launch != LaunchMode::GraphEachTime || knobs.threadCount() == 1 ||
                (knobs.synchronize != HostSync::Device && knobs.synchronize != HostSync::Round),
            "one host thread to synchronize the device, which CUDA refuses while another thread captures");
    require(knobs.streamKind == StreamKind::Blocking || knobs.streamKind == StreamKind::NonBlocking,
            "stream_kind = blocking or non-blocking");
    require(knobs.hostMemory == HostMemory::Pinned || !workload.has(usesHostBuffer), "host_memory = pinned");
    std::int64_t nodes = 0;
    for (const Step& step : workload.steps) {
        if (!canBeCaptured(step))
            refuse(workload, step,
                   fmt::format("cannot go into a graph: launch = {} takes kernels, copies and memsets",
                               nameOf(knobs.launch)));
        const auto streams = step.streams.empty() ? knobs.streams : std::ssize(step.streams);
        const std::int64_t rounds =
            holdsPass && step.when == Phase::Each ? std::min(*knobs.iterations, mostGraphNodes + 1) : 1;
        if (holdsPass || step.when == Phase::Each)
            nodes += streams * step.repeat * rounds;
    }
    require(nodes <= mostGraphNodes, fmt::format("at most {} operations in {}", mostGraphNodes,
                                                 holdsPass ? "all" : "one iteration of all streams"));
}

} // namespace

std::vector<Setting> Knobs::environment() const
{
    return {{"CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(maxConnections)},
            {"CUDA_LAUNCH_BLOCKING", launchBlocking ? "1" : "0"},
            {"CUDA_MODULE_LOADING", moduleLoading == ModuleLoading::Eager ? "EAGER" : "LAZY"}};
}

int GridSize::blocks(int blocksThatFit) const
{
    if (!isPercentOfGpu)
        return amount;
    const std::int64_t share = std::int64_t{blocksThatFit} * amount / 100;
    return static_cast<int>(std::clamp<std::int64_t>(share, 1, std::numeric_limits<int>::max()));
}

bool Step::appliesTo(StreamIndex stream) const
{
    return streams.empty() || std::ranges::find(streams, stream) != streams.end();
}

std::string displayName(const Step& step)
{
    switch (step.kind) {
    case StepKind::ThrustFill: return "thrust::fill";
    case StepKind::ThrustTransform: return "thrust::transform";
    case StepKind::ThrustSort: return "thrust::sort";
    case StepKind::ThrustReduce: return "thrust::reduce";
    case StepKind::ThrustScan: return "thrust::inclusive_scan";
    case StepKind::DeviceVector: return "thrust::device_vector";
    default: return step.name.empty() ? std::string{nameOf(step.kind)} : step.name;
    }
}

bool Workload::has(StepKind kind) const
{
    return std::ranges::find(steps, kind, &Step::kind) != steps.end();
}

bool Workload::has(bool (*test)(StepKind)) const
{
    return std::ranges::any_of(steps, test, &Step::kind);
}

bool Workload::loopsOn(StreamIndex stream) const
{
    return std::ranges::any_of(
        steps, [&](const Step& step) { return step.when == Phase::Each && step.appliesTo(stream); });
}

void validate(const Workload& workload)
{
    const Knobs& knobs = workload.knobs;
    if (workload.steps.empty())
        throw InputError("the workload has no steps; add one under [[steps]], such as do = \"kernel\"");
    for (const Step& step : workload.steps)
        validateStep(workload, step);
    validateEvents(workload);
    validateAllocateAndRelease(workload);
    validateKernels(workload);
    if (knobs.launch != LaunchMode::Direct)
        validateGraphLaunch(workload);
    if (!knobs.iterations && knobs.allocation == Allocation::Malloc) {
        throw InputError(
            "allocation = malloc frees nothing until the pass ends, so it cannot run until stopped; "
            "give iterations a number and use Live to repeat the pass");
    }
}

} // namespace streamscope
