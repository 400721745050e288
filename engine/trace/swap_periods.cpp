#include "trace/swap_periods.h"

#include <algorithm>

namespace streamscope {
namespace {

constexpr std::string_view laneName = "swaps";
/// No thread has it, and so no thread's samples either.
constexpr std::int64_t laneNumber = std::numeric_limits<std::int32_t>::min();
/// Beyond those of a process's calls.
constexpr Correlation periodCorrelation{noIndex};

/// Names from a later release are passed over.
SwapSet setLabelled(std::string_view label)
{
    SwapSet set;
    for (const std::string_view name : split(label, '+')) {
        for (const Swap swap : allSwaps)
            set = nameOf(swap) == trimmed(name) ? set.with(swap) : set;
    }
    return set;
}

std::vector<SwapPeriod> periodsOfAllProcesses(const Trace& trace)
{
    std::vector<SwapPeriod> periods;
    for (std::uint32_t lane = 0; lane < trace.catalog().lanes().size(); ++lane) {
        if (trace.catalog().lane(LaneId{lane}).name != laneName)
            continue;
        for (const SpanId id : trace.rows(LaneId{lane}) | std::views::join) {
            if (isSwapPeriod(trace, id))
                periods.push_back({trace.time(id), setLabelled(trace.name(id))});
        }
    }
    std::ranges::stable_sort(periods, {}, [](const SwapPeriod& period) { return period.time.start; });
    return periods;
}

} // namespace

std::vector<SwapPeriod> swapPeriodsOf(const Trace& trace)
{
    std::vector<SwapPeriod> periods;
    for (const SwapPeriod& next : periodsOfAllProcesses(trace)) {
        if (!periods.empty() && periods.back().swaps == next.swaps) {
            periods.back().time = periods.back().time.hull(next.time);
            continue;
        }
        if (!periods.empty())
            periods.back().time.end = next.time.start;
        periods.push_back(next);
    }
    if (!periods.empty())
        return periods;
    SwapSet swaps;
    for (const Swap swap : allSwaps)
        swaps = useOf(trace.info(), swap) != nullptr ? swaps.with(swap) : swaps;
    return {{trace.extent(), swaps}};
}

void addSwapPeriod(TraceSink& sink, ProcessId process, const SwapPeriod& period, Certainty certainty)
{
    CatalogBuilder& catalog = sink.catalog();
    const LaneId lane =
        catalog.describe({.process = process, .number = laneNumber, .name = std::string{laneName}});
    const SpanDetail detail{.kind = SpanKind::Overhead, .name = catalog.intern(period.swaps.label())};
    sink.add(Span{period.time, lane, catalog.intern(detail), periodCorrelation, certainty});
}

bool isSwapPeriod(const Trace& trace, SpanId id)
{
    return trace.kind(id) == SpanKind::Overhead && trace.lane(id).name == laneName &&
           trace.correlation(id) == periodCorrelation;
}

const SwapUse* useOf(const TraceInfo& info, Swap swap)
{
    const auto found = std::ranges::find(info.swaps, nameOf(swap), &SwapUse::name);
    return found == info.swaps.end() ? nullptr : &*found;
}

} // namespace streamscope
