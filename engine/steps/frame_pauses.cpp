#include "steps/frame_pauses.h"

#include "base/sorting.h"
#include "trace/coverage.h"
#include "trace/range_kinds.h"

namespace streamscope {
namespace {

struct FramedThread {
    std::vector<SpanId> frames;
    std::vector<Interval> calls;
    Interval covered{Time::max(), Time::min()};
};

void addPausesOf(FramedThread& thread, const Trace& trace, std::map<DetailId, Duration>& pauses,
                 const std::stop_token& stop)
{
    sortBy(
        thread.frames, [&trace](SpanId id) { return std::pair{trace.start(id), -trace.time(id).length()}; },
        stop);
    const Coverage calls{thread.calls};
    std::vector<SpanId> open;
    Time reached = thread.covered.start;
    std::size_t hint = 0;
    const auto advanceTo = [&](Time time) {
        time = std::min(time, thread.covered.end);
        for (; !open.empty(); open.pop_back()) {
            const Interval own{reached, std::min(trace.end(open.back()), time)};
            if (own.start < own.end) {
                pauses[trace.detailId(open.back())] += own.length() - calls.within(own, hint);
                reached = own.end;
            }
            if (trace.end(open.back()) > time)
                break;
        }
        reached = std::max(reached, time);
    };
    for (const SpanId frame : thread.frames) {
        throwIfStopped(stop);
        advanceTo(trace.start(frame));
        open.push_back(frame);
    }
    advanceTo(thread.covered.end);
}

} // namespace

std::map<DetailId, Duration> pausesInFrames(const Trace& trace, const std::vector<bool>& isCovered,
                                            const std::stop_token& stop)
{
    std::vector<bool> isUsers;
    for (const SpanDetail& detail : trace.catalog().details())
        isUsers.push_back(detail.kind == SpanKind::Range && isUserFrame(trace.catalog().string(detail.name)));
    if (std::ranges::count(isUsers, true) == 0)
        return {};
    std::vector<FramedThread> threads(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        FramedThread& thread = threads[indexOf(trace.laneId(id))];
        if (isUsers[indexOf(trace.detailId(id))])
            thread.frames.push_back(id);
        else if (trace.kind(id) == SpanKind::Call)
            thread.calls.push_back(trace.time(id));
        if (isCovered[indexOf(id)])
            thread.covered = thread.covered.hull(trace.time(id));
    }
    std::map<DetailId, Duration> pauses;
    for (FramedThread& thread : threads) {
        if (!thread.calls.empty() && thread.covered.start < thread.covered.end)
            addPausesOf(thread, trace, pauses, stop);
    }
    return pauses;
}

} // namespace streamscope
