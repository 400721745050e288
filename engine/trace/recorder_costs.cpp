#include "trace/recorder_costs.h"

#include <algorithm>

namespace streamscope {
namespace {

/// Far above any that was measured. It keeps a damaged file's figures from overflowing.
constexpr Duration largestCost = std::chrono::milliseconds{10};

CostKind costKindOfOther(std::string_view name)
{
    using enum CostKind;
    if (contains(name, "GraphInstantiate"))
        return Instantiation;
    if (name.ends_with("GraphExecDestroy"))
        return ExecutableDestruction;
    if (name.ends_with("GraphDestroy"))
        return GraphDestruction;
    if (contains(name, "ModuleLoad") || contains(name, "LibraryLoad"))
        return ModuleLoad;
    return name.ends_with("ModuleUnload") || name.ends_with("LibraryUnload") ? ModuleUnload : Call;
}

} // namespace

CostKind costKindOf(std::string_view callName)
{
    if (callName.starts_with(capturedPrefix))
        return CostKind::CapturedCall;
    switch (callRoleOf(callName)) {
    case CallRole::Launch: return CostKind::Launch;
    case CallRole::GraphLaunch: return CostKind::GraphLaunch;
    case CallRole::Copy:
    case CallRole::CopyAsync: return CostKind::Copy;
    case CallRole::Memset: return CostKind::Memset;
    case CallRole::Malloc:
    case CallRole::Free:
    case CallRole::HostAlloc:
    case CallRole::HostFree: return CostKind::Allocation;
    case CallRole::MallocAsync:
    case CallRole::FreeAsync: return CostKind::PoolAllocation;
    case CallRole::StreamSync:
    case CallRole::EventSync:
    case CallRole::DeviceSync: return CostKind::Wait;
    case CallRole::EventRecord:
    case CallRole::StreamWaitEvent: return CostKind::Event;
    default: return costKindOfOther(callName);
    }
}

CostKind siteCostKindOf(CallRole role)
{
    if (isSynchronize(role))
        return CostKind::WaitSite;
    using enum CallRole;
    // A graph's launch waits where it copies to pageable memory.
    const bool onlyQueues = role == Launch || role == Memset || role == HostFunction || role == EventRecord ||
                            role == StreamWaitEvent;
    return onlyQueues ? CostKind::QueueingSite : CostKind::OtherSite;
}

std::optional<RecorderCosts> RecorderCosts::of(const TraceInfo& info)
{
    const std::vector<RecorderCost>& stored = info.recorderCosts;
    if (std::ranges::count(stored, nameOf(CostKind::Launch), &RecorderCost::kind) == 0)
        return std::nullopt;
    RecorderCosts costs;
    for (std::size_t kind = 0; kind < costs.m_added.size(); ++kind) {
        const auto found = std::ranges::find(stored, enumNames<CostKind>[kind], &RecorderCost::kind);
        if (found != stored.end())
            costs.m_added[kind] = std::clamp(found->added, Duration{}, largestCost);
    }
    return costs;
}

void update(std::vector<RecorderCost>& costs, std::span<const RecorderCost> news)
{
    for (const RecorderCost& cost : news) {
        const auto known = std::ranges::find(costs, cost.kind, &RecorderCost::kind);
        if (known == costs.end())
            costs.push_back(cost);
        else
            *known = cost;
    }
}

} // namespace streamscope
