#include "trace/swap_periods.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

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
        if (trace.catalog().lane(LaneId{lane}).number != laneNumber)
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
    return trace.kind(id) == SpanKind::Overhead && trace.lane(id).number == laneNumber;
}

std::vector<SwapUse> copySwapsDuring(const Trace& trace, Interval window, TraceSink& part)
{
    const auto lanes = trace.catalog().lanes();
    const auto lane = std::ranges::find(lanes, laneNumber, &Lane::number);
    if (lane == lanes.end() || periodsOfAllProcesses(trace).empty())
        return trace.info().swaps;
    std::set<std::string_view> names;
    for (SwapPeriod period : swapPeriodsOf(trace)) {
        if (!period.time.overlaps(window))
            continue;
        period.time = {std::max(period.time.start, window.start), std::min(period.time.end, window.end)};
        addSwapPeriod(part, lane->process, period);
        std::ranges::transform(period.swaps.list(), std::inserter(names, names.end()), nameOf<Swap>);
    }
    std::vector<SwapUse> uses = trace.info().swaps;
    std::erase_if(uses, [&names](const SwapUse& use) { return !names.contains(use.name); });
    return uses;
}

const SwapUse* useOf(const TraceInfo& info, Swap swap)
{
    const auto found = std::ranges::find(info.swaps, nameOf(swap), &SwapUse::name);
    return found == info.swaps.end() ? nullptr : &*found;
}

std::string whyIdle(Swap swap, const SwapUse& use)
{
    if (swap == Swap::Queues)
        return "CUDA_DEVICE_MAX_CONNECTIONS was already set";
    if (use.passedThrough > 0)
        return fmt::format("{} passed through unchanged", counted(use.passedThrough, "call"));
    return fmt::format("the program made no {}", wordsOf(swap).actsOn);
}

std::string swapNamesOf(const TraceInfo& info)
{
    return fmt::to_string(fmt::join(info.swaps | std::views::transform(&SwapUse::name), ", "));
}

std::string doingsOf(const SwapUse& use)
{
    const std::string acted =
        use.acted == 0 ? "found nothing to act on" : "changed " + counted(use.acted, "call");
    return use.passedThrough == 0 ? acted
                                  : fmt::format("{}, and passed {} through", acted, use.passedThrough);
}

} // namespace streamscope
