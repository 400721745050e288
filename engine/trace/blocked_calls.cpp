#include "trace/blocked_calls.h"

#include "base/quantile.h"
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

/// A launch into a full queue waits only for the next kernel to end, which may be too short a time to stand
/// out by itself. `work` is a stream's, each with a call, in order of their ends.
void markFullQueue(const Trace& trace, std::span<const SpanId> work, std::vector<bool>& blocked)
{
    const auto callTime = [&trace](SpanId piece) { return trace.time(trace.callOf(piece)); };
    const auto endOf = [&trace](SpanId piece) { return trace.end(piece); };
    std::vector<Duration> unhindered;
    for (const SpanId piece : work.first(tolerance::shallowestQueue))
        unhindered.push_back(callTime(piece).length());
    const Duration slow = quantileOf(unhindered, 0.5) * 2 + tolerance::clock;
    std::size_t longest = 0;
    std::vector<std::pair<SpanId, std::size_t>> slowLaunches;
    for (std::size_t index = tolerance::shallowestQueue; index < work.size(); ++index) {
        const Interval call = callTime(work[index]);
        if (endOf(work[index - tolerance::shallowestQueue]) <= call.start)
            continue;
        const std::span<const SpanId> earlier = work.first(index);
        const auto oldest = std::ranges::upper_bound(earlier, call.start, {}, endOf);
        const auto queued = static_cast<std::size_t>(earlier.end() - oldest);
        longest = std::max(longest, queued);
        if (call.length() >= slow && endOf(*oldest) <= call.end)
            slowLaunches.emplace_back(trace.callOf(work[index]), queued);
    }
    for (const auto& [launch, queued] : slowLaunches) {
        if (tolerance::isAtQueueLimit(queued, longest))
            blocked[indexOf(launch)] = true;
    }
}

void markFullQueues(const Trace& trace, std::vector<bool>& blocked)
{
    std::vector<std::size_t> counts(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds())
        ++counts[indexOf(trace.laneId(id))];
    std::vector<std::vector<SpanId>> streams(counts.size());
    for (const SpanId id : trace.spanIds()) {
        const std::size_t lane = indexOf(trace.laneId(id));
        if (counts[lane] > tolerance::shallowestQueue && trace.kind(id) == SpanKind::Kernel &&
            trace.callOf(id) != SpanId::None && trace.role(trace.callOf(id)) == CallRole::Launch)
            streams[lane].push_back(id);
    }
    const auto endOf = [&trace](SpanId piece) { return trace.end(piece); };
    for (std::vector<SpanId>& work : streams) {
        if (work.size() <= tolerance::shallowestQueue)
            continue;
        if (!std::ranges::is_sorted(work, {}, endOf))
            std::ranges::stable_sort(work, {}, endOf);
        markFullQueue(trace, work, blocked);
    }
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
    markFullQueues(trace, blocked);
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
