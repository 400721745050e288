#include "trace/slicing.h"

#include "trace/memory_folding.h"
#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {
namespace {

SpanId lastRangeNamed(const Trace& trace, std::string_view name)
{
    SpanId last = SpanId::None;
    for (const SpanId id : trace.spanIds()) {
        const bool isMark = trace.start(id) == trace.end(id);
        if (trace.kind(id) == SpanKind::Range && !isMark && trace.name(id) == name &&
            (last == SpanId::None || trace.start(id) > trace.start(last)))
            last = id;
    }
    return last;
}

bool belongs(const Trace& trace, SpanId id, Interval window)
{
    const SpanId call = trace.callOf(id);
    return window.contains(trace.start(call == SpanId::None ? id : call));
}

/// The records inside `window`, after one for what held when it began.
template <typename Record>
void addDuring(Interval window, std::span<const Record> all, TraceSink& slice)
{
    std::vector<Record> records{all.begin(), std::ranges::lower_bound(all, window.end, {}, &Record::time)};
    foldBefore(records, window.start);
    for (const Record& record : records)
        slice.add(record);
}

} // namespace

SpanId findRange(const Trace& trace, std::string_view name)
{
    std::set<std::string_view> names;
    for (const SpanDetail& detail : trace.catalog().details()) {
        if (detail.kind == SpanKind::Range)
            names.insert(trace.catalog().string(detail.name));
    }
    const auto alike = std::ranges::find_if(names, [name](auto known) { return sameName(known, name); });
    const SpanId range = lastRangeNamed(trace, names.contains(name) || alike == names.end() ? name : *alike);
    if (range != SpanId::None)
        return range;
    if (alike != names.end())
        throw InputError(fmt::format("'{}' is a mark, which holds no time", name));

    constexpr std::size_t mostListed = 12;
    const std::vector<std::string_view> candidates{names.begin(), names.end()};
    if (candidates.size() > mostListed && !nearestName(name, candidates))
        throw InputError(fmt::format("none of the trace's {} range names is '{}'", candidates.size(), name));
    throw InputError(unknownName("range", name, candidates));
}

std::vector<SpanId> spansLaunchedIn(const Trace& trace, Interval window)
{
    std::vector<SpanId> spans;
    for (const SpanId id : trace.spanIds()) {
        if (belongs(trace, id, window))
            spans.push_back(id);
    }
    return spans;
}

TracePtr launchedIn(const Trace& trace, Interval window)
{
    TraceBuilder slice;
    slice.setInfo(trace.info());
    copyRemarks(trace, slice);
    SpanCopier copier{trace.catalog(), slice.catalog()};
    Interval wall = window;
    for (const SpanId id : spansLaunchedIn(trace, window)) {
        slice.add(copier.translated(trace.span(id)));
        if (isStreamWork(trace.kind(id)))
            wall.end = std::max(wall.end, trace.end(id));
    }
    addDuring(window, trace.memoryChanges(), slice);
    addDuring(window, trace.poolStates(), slice);
    slice.end({trace.outcome().ending, wall});
    return std::move(slice).finish();
}

} // namespace streamscope
