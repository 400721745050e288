#include "causality/building/call_order.h"

#include <map>
#include <unordered_map>

namespace streamscope {
namespace {

Framework frameworkOf(const Trace& trace)
{
    const auto isXlas = [](std::string_view name) { return name.starts_with("XlaModule:"); };
    if (trace.info().profiler == Profiler::Xla || std::ranges::any_of(trace.catalog().strings(), isXlas))
        return Framework::Xla;
    const auto isPyTorchs = [](std::string_view name) {
        return name.starts_with("aten::") || contains(name, "at::native::") || contains(name, "at::cuda::");
    };
    return trace.info().profiler == Profiler::PyTorch ||
                   std::ranges::any_of(trace.catalog().strings(), isPyTorchs)
               ? Framework::PyTorch
               : Framework::None;
}

class NodeWriter {
public:
    explicit NodeWriter(Draft& draft)
        : m_draft(draft),
          m_graph(draft.graph),
          m_trace(*m_graph.trace),
          m_program(m_graph.program),
          m_order(draft)
    {
    }

    void run()
    {
        m_graph.framework = frameworkOf(m_trace);
        emitStreams();
        emitCommands();
        markOverheads();
        measureClosing();
    }

private:
    void emitStreams();
    void emitCommands();
    void emitWork(SpanId span);
    void readArguments(const CallOrder::Entry& entry, HostCommand& command);
    void markOverheads();
    void measureClosing();

    std::uint32_t footprintFor(SpanId span, std::uint32_t gpu);

    Draft& m_draft;
    Graph& m_graph;
    const Trace& m_trace;
    Program& m_program;
    CallOrder m_order;
    std::map<std::pair<ProcessId, EventId>, std::uint32_t> m_events;
    std::map<std::pair<std::uint32_t, ChannelId>, std::uint32_t> m_queues;
    std::unordered_map<std::uint64_t, std::uint32_t> m_footprints;
};

void NodeWriter::emitStreams()
{
    const Lane* previous = nullptr;
    for (const LaneId id : m_graph.streamLanes) {
        const Lane& lane = m_trace.catalog().lane(id);
        if (previous == nullptr || previous->process != lane.process || previous->device != lane.device) {
            const DeviceInfo* device = m_trace.info().device(lane.device);
            m_graph.devices.push_back(device != nullptr ? withArchitectureLimits(*device) : DeviceInfo{});
            m_program.gpus.push_back(capacityOf(m_graph.devices.back()));
        }
        previous = &lane;
        m_program.streams.push_back(
            {static_cast<std::uint32_t>(m_program.gpus.size() - 1), lane.flavour, lane.priority});
    }
}

void NodeWriter::emitCommands()
{
    m_program.threadCount = std::max(1U, static_cast<std::uint32_t>(m_graph.threadLanes.size()));
    reserveLarge(m_program.commands, m_order.entries().size());
    reserveLarge(m_graph.calls, m_order.entries().size());
    reserveLarge(m_program.work, m_order.workCount());
    reserveLarge(m_graph.work, m_order.workCount());
    std::vector<CommandIndex> lastOnThread(m_program.threadCount, noIndex);
    std::map<ProcessId, CommandIndex> lastRealCall;
    std::map<ProcessId, CommandIndex> lastIssues;
    for (const CallOrder::Entry& entry : m_order.entries()) {
        throwIfStopped(m_draft.stop);
        const auto index = static_cast<CommandIndex>(m_program.commands.size());
        const ProcessId process = m_graph.threadProcesses[entry.thread];
        HostCommand command{.firstWork = static_cast<WorkIndex>(m_program.work.size()),
                            .thread = entry.thread};
        CallNode node{.time = entry.time,
                      .span = entry.span,
                      .previous = std::exchange(lastOnThread[entry.thread], index),
                      .role = entry.role};
        if (entry.span == SpanId::None) {
            const auto real = lastRealCall.find(process);
            command.follows = real == lastRealCall.end() ? noIndex : real->second;
            const Time acted =
                command.follows == noIndex ? m_graph.wall.start : m_order.entries()[command.follows].key;
            node.time = {acted, acted};
            emitWork(entry.issuer);
        } else {
            lastRealCall[process] = index;
            for (const SpanId work : m_order.workOf(entry)) {
                if (m_order.isUsable(work))
                    emitWork(work);
            }
            readArguments(entry, command);
        }
        command.workCount = static_cast<std::uint32_t>(m_program.work.size()) - command.firstWork;
        if (command.workCount > 0) {
            command.action = Action::Issue;
            lastIssues[process] = index;
        }
        m_program.commands.push_back(command);
        m_graph.calls.push_back(node);
    }
    for (const ProcessId process : m_graph.threadProcesses)
        m_graph.lastIssues.push_back(lastIssues.try_emplace(process, noIndex).first->second);
    m_program.eventCount = static_cast<std::uint32_t>(m_events.size());
    m_program.queueCount = static_cast<std::uint32_t>(m_queues.size());
}

void NodeWriter::readArguments(const CallOrder::Entry& entry, HostCommand& command)
{
    const SpanDetail& detail = m_trace.detail(entry.span);
    command.stream = m_order.slotOf(detail.stream);
    if (detail.event == EventId::None)
        return;
    const std::pair key{m_graph.threadProcesses[entry.thread], detail.event};
    if (entry.role == CallRole::EventRecord && command.stream != noIndex) {
        command.action = Action::RecordEvent;
        command.event = m_events.try_emplace(key, m_events.size()).first->second;
    } else if (entry.role == CallRole::StreamWaitEvent && command.stream != noIndex) {
        command.action = Action::WaitForEvent;
        command.event = m_events.try_emplace(key, m_events.size()).first->second;
    } else if (const auto known = m_events.find(key); known != m_events.end()) {
        command.event = known->second;
    }
}

void NodeWriter::emitWork(SpanId span)
{
    const SpanDetail& detail = m_trace.detail(span);
    Work work{
        .stream = m_order.slotOf(m_trace.streamOf(span)), .kind = detail.kind, .inGraph = detail.graph != 0};
    const std::uint32_t gpu = m_program.streams[work.stream].gpu;
    work.footprint = footprintFor(span, gpu);
    if (work.footprint != noIndex) {
        const std::uint64_t blocks = detail.kind == SpanKind::Memset
                                         ? m_program.footprints[work.footprint].blocksThatFit
                                         : detail.shape.grid.count();
        work.blocks = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(blocks, 1, noIndex));
    }
    // A pageable copy enters its queue once it is staged, which may be long after its call began, and a
    // graph's branches share one without holding each other up.
    if (detail.channel != ChannelId::Unknown && !work.inGraph && detail.source != MemoryKind::Pageable &&
        detail.destination != MemoryKind::Pageable)
        work.queue = m_queues.try_emplace({gpu, detail.channel}, m_queues.size()).first->second;
    m_program.work.push_back(work);
    m_graph.work.push_back({.time = m_order.onHostClock(span),
                            .span = span,
                            .call = static_cast<CommandIndex>(m_program.commands.size())});
}

std::uint32_t NodeWriter::footprintFor(SpanId span, std::uint32_t gpu)
{
    const SpanDetail& detail = m_trace.detail(span);
    const bool fillsGpu = detail.kind == SpanKind::Memset && detail.bytes >= tolerance::largeMemset;
    if (!fillsGpu && (detail.kind != SpanKind::Kernel || detail.shape.grid.count() == 0))
        return noIndex;
    const auto [known, isNew] =
        m_footprints.try_emplace(std::uint64_t{gpu} << 32U | indexOf(m_trace.detailId(span)), noIndex);
    // A collective's time is set by the other ranks, not by the room that it gets.
    if (isNew && !m_graph.isCollective(span)) {
        const LaunchShape shape = fillsGpu ? LaunchShape{.block = {256, 1, 1}} : detail.shape;
        if (const auto footprint = footprintOf(shape, m_graph.devices[gpu])) {
            known->second = static_cast<std::uint32_t>(m_program.footprints.size());
            m_program.footprints.push_back(*footprint);
        }
    }
    return known->second;
}

void NodeWriter::markOverheads()
{
    m_draft.queueWasFull.resize(m_graph.calls.size());
    std::vector<std::vector<CommandIndex>> byLane;
    for (const SpanId id : m_trace.spanIds()) {
        if (m_trace.kind(id) != SpanKind::Overhead || !m_order.isInWall(id))
            continue;
        if (byLane.empty()) {
            byLane.resize(m_trace.catalog().lanes().size());
            for (const CommandIndex index : m_graph.callIndices()) {
                if (m_graph.calls[index].span != SpanId::None)
                    byLane[indexOf(m_trace.laneId(m_graph.calls[index].span))].push_back(index);
            }
        }
        const std::vector<CommandIndex>& calls = byLane[indexOf(m_trace.laneId(id))];
        const Time middle = m_trace.start(id) + m_trace.time(id).length() / 2;
        const auto around = std::ranges::lower_bound(
            calls, middle, {}, [this](CommandIndex call) { return m_graph.calls[call].time.end; });
        if (around == calls.end())
            continue;
        CallNode& call = m_graph.calls[*around];
        const std::string_view name = m_trace.name(id);
        const Time paused =
            call.previous == noIndex ? m_graph.wall.start : m_graph.calls[call.previous].time.end;
        if (name == OverheadNames::functionLoading || name == OverheadNames::moduleLoading)
            call.loadsCode = true;
        else if (name == OverheadNames::commandBufferFull)
            m_draft.queueWasFull[*around] = true;
        else if (middle < call.time.start && m_trace.time(id).length() * 2 >= call.time.start - paused)
            call.followsProfiler = true;
    }
}

void NodeWriter::measureClosing()
{
    m_graph.endsWithWork = !m_trace.outcome().window && !m_graph.work.empty() && !m_graph.steps;
    Time last = m_graph.wall.start;
    for (const WorkNode& work : m_graph.work)
        last = std::max(last, work.time.end);
    if (!m_graph.endsWithWork) {
        for (CallNode& call : m_graph.calls) {
            call.time.end = std::max(call.time.start, std::min(call.time.end, m_graph.wall.end));
            last = std::max(last, call.time.end);
        }
    }
    m_graph.closing = m_graph.wall.end - last;
    if (const StepsPtr& steps = m_graph.steps) {
        Time returned = m_graph.wall.start;
        for (const CommandIndex index : m_graph.callIndices()) {
            if (m_graph.calls[index].span != SpanId::None && m_graph.processOf(index) == steps->process)
                returned = std::max(returned, m_graph.calls[index].time.end);
        }
        const bool hasCalls = returned > m_graph.wall.start;
        m_graph.closing =
            hasCalls ? std::max(steps->steady.back().issued.end - returned, Duration{}) : Duration{};
    }
}

} // namespace

void addNodes(Draft& draft)
{
    NodeWriter{draft}.run();
}

} // namespace streamscope
