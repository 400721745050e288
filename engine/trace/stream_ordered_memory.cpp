#include "trace/stream_ordered_memory.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace streamscope {
namespace {

bool isStreamOrdered(CallRole role)
{
    return role == CallRole::MallocAsync || role == CallRole::FreeAsync;
}

/// Most traces have none, and are spared a sort of all their calls.
bool hasStreamOrderedCalls(const Catalog& catalog)
{
    for (std::size_t index = 0; index < catalog.details().size(); ++index) {
        if (isStreamOrdered(catalog.role(static_cast<DetailId>(index))))
            return true;
    }
    return false;
}

std::vector<SpanId> callsOnStreamsByStart(const Trace& trace)
{
    std::vector<SpanId> calls;
    for (const SpanId id : trace.spanIds()) {
        if (trace.kind(id) == SpanKind::Call && trace.streamOf(id) != LaneId::None)
            calls.push_back(id);
    }
    std::ranges::stable_sort(calls, {}, [&trace](SpanId id) { return trace.start(id); });
    return calls;
}

/// A change has no correlation, so it is known by its call's end, its GPU and its signed size.
using ChangeKey = std::tuple<Time, DeviceId, Bytes>;

/// When its stream reached each stream-ordered call that it reached only after the call had returned.
std::multimap<ChangeKey, Time> lateArrivals(const Trace& trace)
{
    std::multimap<ChangeKey, Time> arrivals;
    std::vector<Time> busyUntil(trace.catalog().lanes().size(), Time::min());
    std::map<std::pair<ProcessId, EventId>, Time> eventTimes;
    for (const SpanId call : callsOnStreamsByStart(trace)) {
        const SpanDetail& detail = trace.detail(call);
        const CallRole role = trace.role(call);
        const Lane& stream = trace.catalog().lane(trace.streamOf(call));
        Time& reached = busyUntil[indexOf(trace.streamOf(call))];
        for (const SpanId work : trace.workOf(call))
            reached = std::max(reached, trace.end(work));

        const std::pair event{stream.process, detail.event};
        if (role == CallRole::EventRecord && detail.event != EventId::None) {
            eventTimes[event] = reached;
        } else if (role == CallRole::StreamWaitEvent && eventTimes.contains(event)) {
            reached = std::max(reached, eventTimes[event]);
        } else if (isStreamOrdered(role) && reached > trace.end(call)) {
            const Bytes change = role == CallRole::FreeAsync ? -detail.bytes : detail.bytes;
            arrivals.emplace(ChangeKey{trace.end(call), stream.device, change}, reached);
        }
    }
    return arrivals;
}

} // namespace

std::vector<MemoryChange> memoryChangesInStreamOrder(const Trace& trace)
{
    std::vector<MemoryChange> changes{trace.memoryChanges().begin(), trace.memoryChanges().end()};
    if (changes.empty() || !hasStreamOrderedCalls(trace.catalog()))
        return changes;
    std::multimap<ChangeKey, Time> arrivals = lateArrivals(trace);
    for (MemoryChange& entry : changes) {
        if (const auto arrival = arrivals.extract({entry.time, entry.device, entry.change}))
            entry.time = arrival.mapped();
    }
    std::ranges::stable_sort(changes, {}, &MemoryChange::time);
    return changes;
}

} // namespace streamscope
