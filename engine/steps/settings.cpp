#include "steps/settings.h"

#include "trace/slicing.h"
#include "trace/swap_periods.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/ranges.h>

namespace streamscope {
namespace {

Interval longestStretch(const Trace& trace, SwapSet swaps, Interval within)
{
    std::optional<Interval> longest;
    for (const SwapPeriod& period : swapPeriodsOf(trace)) {
        const Interval time{std::max(period.time.start, within.start), std::min(period.time.end, within.end)};
        if (period.swaps == swaps && (!longest || time.length() > longest->length()))
            longest = time;
    }
    if (longest)
        return *longest;
    std::vector<std::string> labels;
    std::ranges::transform(settingsOf(trace), std::back_inserter(labels), &SwapSet::label);
    throw InputError(
        fmt::format("the trace has no setting '{}', only '{}'", swaps.label(), fmt::join(labels, "', '")));
}

} // namespace

std::vector<SwapSet> settingsOf(const Trace& trace)
{
    std::vector<SwapSet> settings;
    for (const SwapPeriod& period : swapPeriodsOf(trace)) {
        if (std::ranges::count(settings, period.swaps) == 0)
            settings.push_back(period.swaps);
    }
    return settings;
}

SwapSet settingOf(const Trace& trace, const Steps& steps)
{
    const Interval issued = steps.steady[steps.steady.size() / 2].issued;
    const std::vector<SwapPeriod> periods = swapPeriodsOf(trace);
    const auto found = std::ranges::upper_bound(periods, issued.start + issued.length() / 2, {},
                                                [](const SwapPeriod& period) { return period.time.end; });
    return found == periods.end() ? periods.back().swaps : found->swaps;
}

TracePtr partUnder(const Trace& trace, SwapSet swaps, const StepsPtr& steps)
{
    const Interval issued = steps ? steps->issuedBy(steps->process) : trace.extent();
    const TracePtr slice = launchedIn(trace, longestStretch(trace, swaps, issued));
    TraceBuilder part;
    part.setInfo(slice->info());
    copyRecords(*slice, part);
    part.end({.window = slice->outcome().window});
    return std::move(part).finish();
}

} // namespace streamscope
