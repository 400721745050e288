#include "trace/blocked_calls.h"

#include "trace/tolerances.h"

#include <algorithm>

namespace streamscope {
namespace {

bool waitsByDesign(CallRole role)
{
    return isSynchronize(role) || role == CallRole::Free || role == CallRole::HostFree ||
           role == CallRole::Copy || role == CallRole::CopyAsync;
}

bool waited(const Trace& trace, SpanId call, std::span<const Time> workEnds)
{
    const Interval time = trace.time(call);
    const CallRole role = trace.role(call);
    if (time.length() < tolerance::quickCall && !isSynchronize(role))
        return false;
    if (trace.certainty(call) == Certainty::Running)
        return waitsByDesign(role);
    const auto after = std::ranges::upper_bound(workEnds, time.end);
    if (after == workEnds.begin() || *(after - 1) <= time.start)
        return false;
    if (waitsByDesign(role))
        return true;
    const Time lastEnd = *(after - 1);
    const auto ownWork = trace.workOf(call);
    if (!ownWork.empty() && trace.end(ownWork.back()) <= time.end)
        return true;
    // Allocating is slow by itself, and beside short kernels some kernel has always just ended.
    const bool allocates =
        role == CallRole::Malloc || role == CallRole::HostAlloc || role == CallRole::MallocAsync;
    const bool amidShortWork = after != workEnds.end() && *after - lastEnd < time.length();
    if (allocates && amidShortWork)
        return false;
    return time.length() >= tolerance::longBlockedCall &&
           time.end - lastEnd <= std::max(tolerance::wakeUp, shareOf(time.length(), tolerance::wakeUpShare));
}

} // namespace

std::vector<bool> findBlockedCalls(const Trace& trace)
{
    // A call waits only for the work of its own process.
    std::map<ProcessId, std::vector<Time>> workEnds;
    std::vector<std::vector<Time>*> workEndsOfLane;
    for (const Lane& lane : trace.catalog().lanes())
        workEndsOfLane.push_back(&workEnds[lane.process]);
    for (const SpanId id : trace.spanIds()) {
        if (isStreamWork(trace.kind(id)) && trace.certainty(id) != Certainty::Running)
            workEndsOfLane[indexOf(trace.laneId(id))]->push_back(trace.end(id));
    }
    for (auto& [process, ends] : workEnds)
        std::ranges::sort(ends);
    std::vector<bool> blocked(trace.spanCount());
    for (const SpanId id : trace.spanIds()) {
        if (trace.kind(id) == SpanKind::Call && waited(trace, id, *workEndsOfLane[indexOf(trace.laneId(id))]))
            blocked[indexOf(id)] = true;
    }
    return blocked;
}

FinalWaits::FinalWaits(const Trace& trace) : m_trace(&trace)
{
    for (const SpanId id : trace.spanIds()) {
        if (const SpanId call = trace.callOf(id); call != SpanId::None)
            m_lastIssue = std::max(m_lastIssue, trace.start(call));
    }
}

} // namespace streamscope
