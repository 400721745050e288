#include "trace/memory_use.h"

#include "trace/statistics.h"
#include "trace/stream_ordered_memory.h"
#include "trace/swap_periods.h"

#include <algorithm>

namespace streamscope {
namespace {

/// Tells the blocks of cudaMalloc from those of a pool or a framework. A change is known by its call's end
/// and its size.
class PlainBlocks {
public:
    explicit PlainBlocks(const Trace& trace)
    {
        for (const SpanId id : trace.spanIds()) {
            if (const CallRole role = trace.role(id); role == CallRole::Malloc || role == CallRole::Free)
                m_calls.emplace_back(trace.end(id),
                                     trace.detail(id).bytes * (role == CallRole::Free ? -1 : 1));
        }
        std::ranges::sort(m_calls);
    }

    bool include(const MemoryChange& entry) const
    {
        return std::ranges::binary_search(m_calls, std::pair{entry.time, entry.change});
    }

private:
    std::vector<std::pair<Time, Bytes>> m_calls;
};

/// What one GPU's allocators have handed out, and what they hold.
class Ledger {
public:
    void count(Bytes change, bool isPlain, bool isCached)
    {
        m_inUse += change;
        if (!isPlain)
            return;
        m_plain = std::max(m_plain + change, Bytes{});
        m_fromCache = isCached ? std::max(m_fromCache + change, Bytes{})
                               : std::min(m_fromCache, reservedBy(MemoryHolder::Cache));
    }
    void note(const PoolState& state) { m_reserved[indexOf(state.holder)] = state.reserved; }

    Bytes held() const
    {
        const Bytes pooled =
            reservedBy(MemoryHolder::StreamOrderedPool) + reservedBy(MemoryHolder::Framework);
        return m_plain + std::max(pooled, m_inUse - m_plain) +
               std::max(reservedBy(MemoryHolder::Cache) - m_fromCache, Bytes{});
    }

private:
    Bytes reservedBy(MemoryHolder holder) const { return m_reserved[indexOf(holder)]; }

    Bytes m_inUse;
    Bytes m_plain;
    Bytes m_fromCache; ///< Of the plain blocks.
    std::array<Bytes, enumNames<MemoryHolder>.size()> m_reserved{};
};

void addHeld(const Trace& trace, std::map<DeviceId, MemoryLevels>& gpus)
{
    const PlainBlocks plain{trace};
    const std::vector<SwapPeriod> periods = swapPeriodsOf(trace);
    // Without swaps, a cache is the program's own, and all its blocks come from there.
    auto isCachedAt = [&, period = periods.begin()](Time time) mutable {
        while (period + 1 != periods.end() && (period + 1)->time.start <= time)
            ++period;
        return trace.info().swaps.empty() || period->swaps.has(Swap::Cache) ||
               period->swaps.has(Swap::NoWait);
    };
    std::map<DeviceId, Ledger> ledgers;
    const auto mark = [&](DeviceId gpu, Time time) {
        std::vector<Level>& levels = gpus[gpu].held;
        const Level level{time, ledgers[gpu].held().count()};
        if (!levels.empty() && levels.back().time == time)
            levels.back() = level;
        else if (levels.empty() || levels.back().value != level.value)
            levels.push_back(level);
    };
    std::span states = trace.poolStates();
    const auto noteUntil = [&](Time time) {
        for (; !states.empty() && states.front().time <= time; states = states.subspan(1)) {
            ledgers[states.front().device].note(states.front());
            mark(states.front().device, states.front().time);
        }
    };
    for (const MemoryChange& entry : memoryChangesInStreamOrder(trace)) {
        noteUntil(entry.time);
        ledgers[entry.device].count(entry.change, plain.include(entry), isCachedAt(entry.time));
        mark(entry.device, entry.time);
    }
    noteUntil(Time::max());
}

std::vector<MemoryOwner> ownersAt(const Trace& trace, DeviceId gpu, Level peak)
{
    std::map<StringId, Bytes> sizes;
    for (const MemoryChange& entry : memoryChangesInStreamOrder(trace)) {
        if (entry.device == gpu && entry.time <= peak.time && entry.site != StringId::Empty)
            sizes[entry.site] += entry.change;
    }
    std::vector<MemoryOwner> owners;
    Bytes rest{peak.value};
    for (const auto& [site, size] : sizes) {
        if (size > Bytes{}) {
            owners.push_back({std::string{trace.catalog().string(site)}, size});
            rest = rest - size;
        }
    }
    if (!owners.empty() && rest > Bytes{})
        owners.push_back({"", rest});
    std::ranges::stable_sort(owners, std::greater{}, &MemoryOwner::size);
    return owners;
}

bool canShowAllocations(const Trace& trace)
{
    const auto isCall = [](const SpanDetail& detail) { return detail.kind == SpanKind::Call; };
    return trace.info().timing != Timing::Off &&
           (!trace.memoryChanges().empty() || (trace.info().profiler == Profiler::Streamscope &&
                                               std::ranges::any_of(trace.catalog().details(), isCall)));
}

} // namespace

std::map<DeviceId, MemoryLevels> memoryLevelsOf(const Trace& trace)
{
    std::map<DeviceId, MemoryLevels> gpus;
    for (auto& [device, levels] : memoryInUse(trace))
        gpus[device].inUse = std::move(levels);
    if (!trace.poolStates().empty())
        addHeld(trace, gpus);
    return gpus;
}

std::optional<MemoryPeak> memoryPeakOf(const Trace& trace)
{
    if (!canShowAllocations(trace))
        return std::nullopt;
    MemoryPeak peak;
    std::optional<std::pair<DeviceId, Level>> fullest;
    for (const auto& [device, levels] : memoryLevelsOf(trace)) {
        const auto most = std::ranges::max_element(levels.inUse, {}, &Level::value);
        if (most != levels.inUse.end() && Bytes{most->value} > peak.inUse) {
            fullest = {device, *most};
            peak.inUse = Bytes{most->value};
        }
        peak.held = std::max(peak.held, peak.inUse);
        for (const Level& level : levels.held)
            peak.held = std::max(peak.held, Bytes{level.value});
    }
    if (fullest) {
        const DeviceInfo* device = trace.info().device(fullest->first);
        peak.capacity = device != nullptr ? device->memory : Bytes{};
        peak.owners = ownersAt(trace, fullest->first, fullest->second);
    }
    return peak;
}

} // namespace streamscope
