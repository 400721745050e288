#include "causality/graph.h"

namespace streamscope {
namespace {

Node lastToEnd(const Graph& graph)
{
    Node last;
    Time end = Time::min();
    for (const WorkIndex index : graph.workIndices()) {
        if (graph.work[index].time.end >= end) {
            last = {NodeKind::Work, index};
            end = graph.work[index].time.end;
        }
    }
    for (CommandIndex index = 0; !graph.endsWithWork && index < graph.calls.size(); ++index) {
        if (graph.calls[index].time.end >= end) {
            last = {NodeKind::Call, index};
            end = graph.calls[index].time.end;
        }
    }
    return last;
}

} // namespace

std::vector<Node> criticalPathOf(const Graph& graph)
{
    std::vector<Node> path;
    // Waits for room and engines follow start order, not issue order, so bad times could close a loop.
    std::vector<bool> visited(graph.work.size());
    bool cameFromItsWork = false;
    for (Node node = lastToEnd(graph); node.index != noIndex;) {
        if (node.isWork()) {
            if (visited[node.index])
                break;
            visited[node.index] = true;
            path.push_back(node);
            if (const TransferNode* transfer = graph.transferOf(node.index);
                transfer != nullptr && transfer->last != noIndex && !visited[transfer->last]) {
                node.index = transfer->last;
                continue;
            }
            const WorkNode& work = graph.work[node.index];
            cameFromItsWork = work.edge.from == noIndex;
            node = cameFromItsWork ? Node{NodeKind::Call, work.call} : Node{NodeKind::Work, work.edge.from};
            continue;
        }
        const CallNode& call = graph.calls[node.index];
        const HostCommand& command = graph.program.commands[node.index];
        // A call that waits for its own work is met twice, with only that work between.
        const bool isListed = path.size() >= 2 && path[path.size() - 2] == node;
        if (call.span != SpanId::None && !isListed)
            path.push_back(node);
        if (call.edge.from != noIndex && !std::exchange(cameFromItsWork, false))
            node = {NodeKind::Work, call.edge.from};
        else
            node = {NodeKind::Call, call.span == SpanId::None     ? command.follows
                                    : command.handedBy != noIndex ? command.handedBy
                                                                  : call.previous};
        cameFromItsWork = false;
    }
    std::ranges::reverse(path);
    return path;
}

} // namespace streamscope
