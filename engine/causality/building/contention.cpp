#include "causality/building/draft.h"
#include "schedule/room.h"

#include <map>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

class ContentionFinder {
public:
    explicit ContentionFinder(Draft& draft)
        : m_draft(draft),
          m_graph(draft.graph),
          m_program(m_graph.program),
          m_fullSince(m_program.gpus.size(), Time::min())
    {
        for (const Resources& capacity : m_program.gpus)
            m_rooms.emplace_back(capacity);
    }

    void run()
    {
        const auto all = m_graph.workIndices();
        std::vector<WorkIndex> byStart{all.begin(), all.end()};
        sortBy(byStart, [this](WorkIndex index) { return m_graph.work[index].time.start; }, m_draft.stop);
        const auto isOnGpu = [this](WorkIndex index) {
            return m_program.work[index].kind != SpanKind::Callback;
        };
        const auto timeOf = [this](WorkIndex index) { return m_graph.work[index].time; };
        m_graph.idle =
            idleTimeOf(byStart | std::views::filter(isOnGpu) | std::views::transform(timeOf), m_graph.wall);
        const std::vector<bool> canFill = gpusThatCanFill(m_program);
        for (const WorkIndex index : byStart) {
            throwIfStopped(m_draft.stop);
            Work& work = m_program.work[index];
            if (work.footprint == noIndex)
                takeServer(index);
            else if (canFill[m_program.gpuOf(index)])
                takeRoom(index);
        }
    }

private:
    struct Server {
        std::uint32_t index = 0;
        WorkIndex last = noIndex;
        Time idleUntil = Time::min(); ///< When it last began work after a pause.
    };

    Time readyOf(WorkIndex index) const
    {
        return std::max(m_graph.work[index].ready, m_graph.launchOf(index));
    }

    void waitFor(WorkIndex index, LinkKind link, WorkIndex holder, Time until)
    {
        WorkNode& node = m_graph.work[index];
        if (link == LinkKind::Room)
            m_graph.roomWaits.push_back({index, holder, {readyOf(index), until}});
        node.edge = {holder, link, Basis::Recorded};
        node.ready = until;
        node.via = noIndex;
    }

    Server& serverFor(WorkIndex index, CopyDirection direction)
    {
        const std::uint32_t owner =
            m_program.work[index].kind == SpanKind::Callback ? noIndex : m_program.gpuOf(index);
        if (m_graph.busEngineFor(index) == 2 * m_program.gpuOf(index))
            direction = CopyDirection::HostToDevice; // Both, where there is only one engine.

        const auto [entry, isNew] =
            m_servers.try_emplace({m_graph.processOf(m_graph.work[index].call), owner, direction});
        if (isNew)
            entry->second.index = m_graph.busEngineFor(index);
        if (entry->second.index == noIndex) {
            entry->second.index = static_cast<std::uint32_t>(m_program.servers.size());
            m_program.servers.emplace_back();
        }
        return entry->second;
    }

    void takeServer(WorkIndex index)
    {
        Work& work = m_program.work[index];
        const CopyDirection direction = m_graph.detailOf(index).direction;
        if (work.kind != SpanKind::Callback && direction == CopyDirection::Unknown)
            return;
        Server& server = serverFor(index, direction);
        if (work.kind == SpanKind::Callback)
            m_graph.callbacksReady[index] = readyOf(index);
        if (server.last != noIndex) {
            const Time freeAt = m_graph.work[server.last].time.end;
            if (freeAt > m_graph.work[index].time.start + tolerance::clock)
                return; // It ran beside the other, so they do not share an engine.
            if (freeAt + tolerance::slowCall < m_graph.work[index].time.start)
                server.idleUntil = m_graph.work[index].time.start;
            const Duration handover =
                work.kind == SpanKind::Callback ? tolerance::slowCall : tolerance::longestLatency;
            if (freeAt > readyOf(index) && m_graph.work[index].time.start - freeAt <= handover) {
                // Some drivers serve copies strictly in order of issue, and leave the engine idle meanwhile.
                if (work.kind == SpanKind::Copy && server.last < index &&
                    server.idleUntil > readyOf(index) + tolerance::slowCall)
                    work.after = server.last;
                waitFor(index, LinkKind::Server, server.last, freeAt);
            }
        }
        work.server = server.index;
        server.last = index;
    }

    /// A kernel's recorded time includes any that it spent with part of the room it could use. Running the
    /// scheduler's own rule for room backwards gives its time when alone.
    void takeRoom(WorkIndex index)
    {
        Work& work = m_program.work[index];
        const Interval time = m_graph.work[index].time;
        const Footprint& footprint = m_program.footprints[work.footprint];
        Room& room = m_rooms[m_program.gpuOf(index)];
        const auto plan = [&](Time from) {
            room.plan(from, work.blocks, footprint, Room::blockTime(work.duration, work.blocks, footprint),
                      m_placement);
        };

        // Work that was ready before the GPU filled up, and did not start, was waiting for something else.
        Time& fullSince = m_fullSince[m_program.gpuOf(index)];
        const Time ready = readyOf(index) + tolerance::coincidence < fullSince
                               ? time.start
                               : std::min(readyOf(index), time.start);
        const Time opens = room.opening(ready, footprint).first;
        Time from = std::max(time.start, opens);
        if (opens > ready + tolerance::shortestWait) {
            plan(ready);
            const WorkIndex holder = m_placement.admittedBy;
            if (opens >= time.end || opens - time.start > std::max(tolerance::usualLaunch,
                                                                   time.length() / tolerance::muchLonger)) {
                // It ran where there should have been no room, by priority or in the gaps between blocks.
                work.footprint = noIndex;
                if (time.start - ready > tolerance::noticeable) {
                    work.delay = time.start - ready;
                    waitFor(index, LinkKind::Room, holder, time.start);
                }
                return;
            }
            if (time.start <= m_graph.work[holder].time.end + tolerance::coincidence) {
                if (time.start > ready + tolerance::shortestWait)
                    waitFor(index, LinkKind::Room, holder, time.start);
                from = opens;
            }
        }
        if (m_graph.work[index].edge.kind != LinkKind::Room)
            fullSince = std::max(fullSince, time.start);
        const Duration taken = std::max(time.end - from, 1ns);
        work.duration = taken;
        plan(from);
        const WorkIndex filler = m_placement.crowdedBy;
        for (int round = 0; round < 8 && m_placement.crowdedBy != noIndex; ++round) {
            const Duration planned = m_placement.time.end - from;
            if (std::chrono::abs(planned - taken) <= taken / 1000)
                break;
            work.duration = std::chrono::round<Duration>(work.duration * ratio(taken, planned));
            plan(from);
        }
        if (taken - work.duration > tolerance::shortestWait)
            m_graph.roomWaits.push_back({index, filler, {from, from + (taken - work.duration)}});
        room.commit(m_placement, footprint, index);
    }

    Draft& m_draft;
    Graph& m_graph;
    Program& m_program;
    std::vector<Room> m_rooms;
    std::vector<Time> m_fullSince; ///< For each GPU, the last start of a kernel that did not wait for room.
    Room::Placement m_placement;
    std::map<std::tuple<ProcessId, std::uint32_t, CopyDirection>, Server> m_servers;
};

} // namespace

void addContention(Draft& draft)
{
    Graph& graph = draft.graph;
    for (std::size_t gpu = 0; gpu < graph.program.gpus.size(); ++gpu)
        graph.program.addBus(1, 1);
    ContentionFinder{draft}.run();
    measureBus(graph);
}

} // namespace streamscope
