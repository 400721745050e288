#pragma once

#include "trace/call_roles.h"
#include "trace/trace_info.h"

namespace streamscope {

/// The things that take longer under the recorder.
enum class CostKind : std::uint8_t {
    // On the calling thread, for each call.
    Call, ///< One that does nothing. About half of this lies outside any call's recorded time.
    Launch,
    Copy,
    Memset,
    Event,
    Wait,
    Allocation, ///< Or a free.
    PoolAllocation,
    CapturedCall,
    ModuleLoad,
    ModuleUnload,
    // On the calling thread, for each node of the graph.
    Instantiation,
    FirstGraphLaunch,
    GraphLaunch,
    ExecutableDestruction,
    GraphDestruction,
    // On the GPU.
    Kernel, ///< From one's start to the next one's, in a stream that has both.
    GraphNode,
    ReadBack, ///< A copy to the host that is waited for, beyond the two calls.
    // Finding a call's site, and the calls before it that were not kept. These depend on the program.
    QueueingSite,
    WaitSite,
    OtherSite,
};
constexpr auto namesOf(CostKind)
{
    return nameList("call", "launch", "copy", "memset", "event", "wait", "allocation", "pool-allocation",
                    "captured-call", "module-load", "module-unload", "instantiation", "first-graph-launch",
                    "graph-launch", "executable-destruction", "graph-destruction", "kernel", "graph-node",
                    "read-back", "queueing-site", "wait-site", "other-site");
}

/// What the recorder puts before the name of a call that a stream capture took.
inline constexpr std::string_view capturedPrefix = "captured ";

CostKind costKindOf(std::string_view callName);
CostKind siteCostKindOf(CallRole role);

constexpr bool isForEachNode(CostKind kind)
{
    return kind >= CostKind::Instantiation && kind <= CostKind::GraphDestruction;
}

class RecorderCosts {
public:
    /// None unless the machine's costs were measured. Kinds that this release does not know are passed over.
    static std::optional<RecorderCosts> of(const TraceInfo& info);

    Duration operator[](CostKind kind) const { return m_added[indexOf(kind)]; }

private:
    std::array<Duration, enumNames<CostKind>.size()> m_added{};
};

/// Puts `news` into `costs`, in place of those of the same kinds.
void update(std::vector<RecorderCost>& costs, std::span<const RecorderCost> news);

} // namespace streamscope
