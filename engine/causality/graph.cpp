#include "causality/graph.h"

namespace streamscope {

Pause Graph::pauseBefore(CommandIndex index) const
{
    const CallNode& call = calls[index];
    const Duration length = std::max(command(index).gap, command(index).handOff);
    return {{call.time.start - length, call.time.start},
            command(index).handedBy,
            call.loadsCode || call.followsProfiler ? Duration{} : ownCodeIn(length)};
}

Duration Graph::ownCodeIn(Duration pause) const
{
    const Duration dispatch =
        framework == Framework::None ? tolerance::dispatch : tolerance::frameworkDispatch;
    return pause >= 3 * dispatch ? pause : std::max((pause - dispatch) * 3 / 2, Duration{});
}

Time Graph::launchOf(WorkIndex index) const
{
    const HostCommand& issuer = command(work[index].call);
    const Interval call = calls[work[index].call].time;
    const bool wentOn = issuer.await != Await::Nothing || work[issuer.firstWork].time.start < call.end;
    return wentOn ? call.start : call.end;
}

Duration Graph::delayOf(WorkIndex index) const
{
    const WorkNode& node = work[index];
    Time natural = calls[node.call].time.start + command(node.call).cost;
    if (node.previous != noIndex)
        natural = std::max(natural, work[node.previous].time.end);
    const Duration unheld = node.edge.kind == LinkKind::Room ? Duration{} : program.work[index].delay;
    return std::max(node.ready - natural, Duration{}) + unheld;
}

Duration Graph::unexplainedLead(CommandIndex index) const
{
    const HostCommand& issuer = command(index);
    if (issuer.workCount != 1 || program.work[issuer.firstWork].kind != SpanKind::Copy ||
        calls[index].loadsCode)
        return {};
    const std::chrono::duration<double> staging{
        static_cast<double>(detailOf(issuer.firstWork).bytes.count()) /
        tolerance::slowestStagingBytesPerSecond};
    const bool waitedForOthers =
        calls[index].edge.from < issuer.firstWork || work[issuer.firstWork].edge.from != noIndex;
    if (waitedForOthers || issuer.cost - tolerance::slowestStagingStart <= staging)
        return {};
    return issuer.cost - std::chrono::round<Duration>(staging);
}

bool Graph::startsCuda(CommandIndex index) const
{
    const CallNode& call = calls[index];
    if (call.time.length() < tolerance::libraryStartUp || call.edge.kind != Hold::None ||
        call.span == SpanId::None)
        return false;
    if (call.role == CallRole::HostAlloc) {
        const Bytes bytes = trace->detail(call.span).bytes;
        const std::chrono::duration<double> pinning{static_cast<double>(bytes.count()) /
                                                    tolerance::slowestPinningBytesPerSecond};
        if (bytes == Bytes{} || call.time.length() - tolerance::libraryStartUp < pinning)
            return false;
    } else if (call.role != CallRole::Other && call.role != CallRole::Malloc &&
               call.role != CallRole::MallocAsync) {
        return false;
    }
    return std::ranges::none_of(std::views::iota(CommandIndex{}, index), [&](CommandIndex earlier) {
        const CallRole role = calls[earlier].role;
        return (command(earlier).workCount > 0 || role == CallRole::Malloc || role == CallRole::HostAlloc) &&
               processOf(earlier) == processOf(index);
    });
}

bool Graph::isPageableCopy(WorkIndex index) const
{
    if (program.work[index].kind != SpanKind::Copy)
        return false;
    const SpanDetail& detail = detailOf(index);
    return detail.source == MemoryKind::Pageable || detail.destination == MemoryKind::Pageable;
}

std::uint32_t Graph::busEngineFor(WorkIndex index) const
{
    // The program's first servers are each GPU's bus.
    switch (detailOf(index).direction) {
    case CopyDirection::HostToDevice: return 2 * program.gpuOf(index);
    case CopyDirection::DeviceToHost:
        return 2 * program.gpuOf(index) + (devices[program.gpuOf(index)].copyEngines == 1 ? 0 : 1);
    default: return noIndex;
    }
}

const TransferNode* Graph::transferOf(WorkIndex index) const
{
    const auto found = std::ranges::lower_bound(transfers, index, {}, &TransferNode::work);
    return found == transfers.end() || found->work != index ? nullptr : &*found;
}

bool Graph::handsDataOn(WorkIndex from, WorkIndex to) const
{
    const bool fromCopyIn = detailOf(from).direction == CopyDirection::HostToDevice;
    const bool toCopyOut = detailOf(to).direction == CopyDirection::DeviceToHost;
    return (fromCopyIn && program.work[to].kind == SpanKind::Kernel) ||
           (toCopyOut && program.work[from].kind == SpanKind::Kernel) || isCollective(from) ||
           isCollective(to);
}

} // namespace streamscope
