#include "tryout/swap_advice.h"

#include <set>

namespace streamscope {
namespace {

constexpr std::size_t mostChangesEach = 3;

CauseSet causesOf(Swap swap)
{
    switch (swap) {
    case Swap::Cache:
    case Swap::NoWait: return {Cause::DeviceFree, Cause::HostAlloc};
    case Swap::KeepPool: return {Cause::PoolRelease};
    case Swap::Queues: return {Cause::HardwareQueue};
    case Swap::NonBlocking: return {Cause::DefaultStream};
    }
    return {};
}

bool isCache(Swap swap)
{
    return swap == Swap::Cache || swap == Swap::NoWait;
}

std::string_view generalAdviceOn(Swap swap)
{
    switch (swap) {
    case Swap::Cache:
    case Swap::NoWait: return "Allocate once, before the loop, and reuse the buffer.";
    case Swap::KeepPool:
        return "Before the first allocation, raise the pool's cudaMemPoolAttrReleaseThreshold with "
               "cudaMemPoolSetAttribute.";
    case Swap::Queues: return "Set CUDA_DEVICE_MAX_CONNECTIONS=32 before CUDA starts.";
    case Swap::NonBlocking:
        return "Make the streams with cudaStreamCreateWithFlags and cudaStreamNonBlocking.";
    }
    return {};
}

bool speaksFor(const Finding& finding, Swap swap)
{
    return !((finding.fixes.causes() | CauseSet{finding.cause}) & causesOf(swap)).empty();
}

/// A cache serves plain allocations of a size that is freed too. The trace has no size for a pinned free.
std::vector<bool> cacheableCalls(const Graph& graph)
{
    constexpr auto plain =
        nameList("cudaMalloc", "cuMemAlloc", "cudaFree", "cuMemFree", "cudaMallocHost", "cudaHostAlloc",
                 "cuMemAllocHost", "cuMemHostAlloc", "cudaFreeHost", "cuMemFreeHost");
    using Kind = std::optional<Bytes>; // None for pinned memory.
    const auto forEachPlainCall = [&](auto visit) {
        for (const CommandIndex index : graph.callIndices()) {
            const CallNode& call = graph.calls[index];
            const bool isPinned = call.role == CallRole::HostAlloc || call.role == CallRole::HostFree;
            const bool frees = call.role == CallRole::Free || call.role == CallRole::HostFree;
            if ((isPinned || frees || call.role == CallRole::Malloc) &&
                std::ranges::count(plain, graph.trace->name(call.span)) > 0)
                visit(index, isPinned ? Kind{} : Kind{graph.trace->detail(call.span).bytes}, frees);
        }
    };
    std::set<Kind> allocated;
    std::set<Kind> freed;
    forEachPlainCall([&](CommandIndex, Kind kind, bool frees) { (frees ? freed : allocated).insert(kind); });
    std::vector<bool> cacheable(graph.calls.size());
    forEachPlainCall([&](CommandIndex index, Kind kind, bool) {
        cacheable[index] = allocated.contains(kind) && freed.contains(kind);
    });
    return cacheable;
}

} // namespace

std::vector<Swap> swapsAgainst(CauseSet causes)
{
    std::vector<Swap> swaps;
    std::ranges::copy_if(allSwaps, std::back_inserter(swaps),
                         [causes](Swap swap) { return !(causesOf(swap) & causes).empty(); });
    return swaps;
}

SwapAdvice::SwapAdvice(TracePtr trace, StepsPtr steps, std::stop_token stop)
    : m_stop(std::move(stop)),
      m_attribution(std::move(trace), std::move(steps), m_stop),
      m_explanation(rankFindings(m_attribution, m_stop)),
      m_isCacheable(cacheableCalls(m_attribution.graph()))
{
}

bool SwapAdvice::actsOn(Swap swap, CommandIndex call) const
{
    return isCache(swap)
               ? m_isCacheable[call]
               : swap == Swap::KeepPool && m_attribution.graph().calls[call].role == CallRole::MallocAsync;
}

bool SwapAdvice::hasUseFor(Swap swap) const
{
    const Trace& trace = *m_attribution.graph().trace;
    if (swap == Swap::Queues)
        return !trace.info().environmentValue("CUDA_DEVICE_MAX_CONNECTIONS");
    return swap != Swap::NonBlocking ||
           std::ranges::count(trace.catalog().lanes(), StreamFlavour::Blocking, &Lane::flavour) > 0;
}

std::vector<Swap> SwapAdvice::suggested() const
{
    std::vector<Swap> swaps;
    std::ranges::copy_if(allSwaps, std::back_inserter(swaps), [this](Swap swap) {
        const auto isReason = [swap](const Finding& finding) { return speaksFor(finding, swap); };
        return hasUseFor(swap) && (std::ranges::any_of(m_explanation.findings, isReason) ||
                                   predictedGain({swap}) >= m_explanation.leastLoss);
    });
    return swaps;
}

double SwapAdvice::predictedGain(SwapSet swaps) const
{
    const Graph& graph = m_attribution.graph();
    CauseSet fixed;
    for (const Swap swap : swaps.list()) {
        // A cause's fix removes the waits beside its own too, which no cache does.
        if (!isCache(swap) && hasUseFor(swap))
            fixed = fixed | causesOf(swap);
    }
    Replay replay{graph};
    m_attribution.applyFixes(fixed, replay, m_stop);
    for (const CommandIndex index : graph.callIndices()) {
        if (!m_isCacheable[index] || !(swaps.has(Swap::Cache) || swaps.has(Swap::NoWait)))
            continue;
        HostCommand& call = replay.command(index);
        const CallRole role = graph.calls[index].role;
        if (swaps.has(Swap::NoWait) || role == CallRole::Malloc || role == CallRole::HostAlloc) {
            replay.unblock(index);
        } else {
            call.cost = std::min(call.cost, graph.typical.launch);
            call.tail = std::min(call.tail, graph.typical.wakeUp);
        }
    }
    replay.leaveOutRecorder(m_stop);
    const Duration predicted = replay.run(m_stop) + unseenWaits(m_explanation.wall, m_explanation.replayWall);
    return std::max(1 - ratio(predicted, m_explanation.ownWall()), 0.0);
}

SourceChange SwapAdvice::changeAtCostliestCall(Swap swap) const
{
    const Graph& graph = m_attribution.graph();
    const Catalog& catalog = graph.trace->catalog();
    std::map<StringId, std::pair<Duration, SpanId>> sites;
    for (const CommandIndex index : graph.callIndices()) {
        if (const CallNode& call = graph.calls[index]; actsOn(swap, index)) {
            auto& [time, span] = sites[graph.trace->detail(call.span).site];
            time += call.time.length();
            span = call.span;
        }
    }
    SourceChange change{.swap = swap, .advice = std::string{generalAdviceOn(swap)}};
    if (!sites.empty()) {
        const SpanDetail& call = graph.trace->detail(std::ranges::max(sites | std::views::values).second);
        change.site = catalog.string(call.site);
        change.stack = stackOf(catalog, call).frames;
    }
    return change;
}

std::vector<SourceChange> SwapAdvice::changesFor(SwapSet swaps) const
{
    std::vector<SourceChange> changes;
    for (const Swap swap : swaps.list()) {
        std::size_t count = 0;
        for (const Finding& finding : m_explanation.findings) {
            if (speaksFor(finding, swap) && count++ < mostChangesEach)
                changes.push_back(
                    {swap, finding.site, finding.stack, finding.advice, finding.fix, finding.ordering});
        }
        if (count == 0)
            changes.push_back(changeAtCostliestCall(swap));
    }
    return changes;
}

} // namespace streamscope
