#include "explain/findings.h"

namespace streamscope {
namespace {

Node lastToEnd(const Recording& recording)
{
    Node last;
    Time end = Time::min();
    for (WorkIndex index = 0; index < recording.work.size(); ++index) {
        if (recording.work[index].time.end >= end) {
            last = {index, true};
            end = recording.work[index].time.end;
        }
    }
    for (CommandIndex index = 0; !recording.endsWithWork && index < recording.calls.size(); ++index) {
        if (recording.calls[index].time.end >= end) {
            last = {index};
            end = recording.calls[index].time.end;
        }
    }
    return last;
}

} // namespace

std::vector<Node> criticalPathOf(const Recording& recording)
{
    std::vector<Node> path;
    // Waits for room and engines follow start order, not issue order, so bad times could close a loop.
    std::vector<bool> visited(recording.work.size());
    bool cameFromItsWork = false;
    for (Node node = lastToEnd(recording); node.index != noIndex;) {
        if (node.isWork) {
            if (visited[node.index])
                break;
            visited[node.index] = true;
            path.push_back(node);
            const RecordedWork& work = recording.work[node.index];
            cameFromItsWork = work.heldBy == noIndex;
            node = cameFromItsWork ? Node{work.command} : Node{work.heldBy, true};
            continue;
        }
        const RecordedCall& call = recording.calls[node.index];
        const HostCommand& command = recording.program.commands[node.index];
        // A call that waits for its own work is met twice, with only that work between.
        const bool isListed =
            path.size() >= 2 && !path[path.size() - 2].isWork && path[path.size() - 2].index == node.index;
        if (call.span != SpanId::None && !isListed)
            path.push_back(node);
        if (call.awaited != noIndex && !std::exchange(cameFromItsWork, false))
            node = {call.awaited, true};
        else
            node = {call.span == SpanId::None     ? command.follows
                    : command.handedBy != noIndex ? command.handedBy
                                                  : call.previous};
        cameFromItsWork = false;
    }
    std::ranges::reverse(path);
    return path;
}

} // namespace streamscope
