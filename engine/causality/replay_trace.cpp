#include "causality/replay.h"

#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// Writes a replay's spans, as the recorded ones with new times and whatever else the fixes changed.
class ReplayWriter {
public:
    ReplayWriter(const Graph& graph, const Program& program, const std::vector<bool>& unblocked,
                 TraceSink& sink)
        : m_graph(graph),
          m_trace(*graph.trace),
          m_program(program),
          m_unblocked(unblocked),
          m_sink(sink),
          m_copier(m_trace.catalog(), sink.catalog())
    {
        // Added streams are numbered on from the others. The modulus keeps a file's largest number in range.
        std::int64_t number = 0;
        for (const LaneId lane : graph.streamLanes) {
            m_lanes.push_back(m_copier.translated(lane));
            number = std::max(number, m_trace.catalog().lane(lane).number % 1'000'000);
        }
        for (StreamSlot slot = 0; slot < program.streams.size(); ++slot) {
            const bool isNew = slot >= graph.streamLanes.size();
            const auto sibling =
                std::ranges::find(program.streams, program.streams[slot].gpu, &StreamSpec::gpu);
            Lane lane = sink.catalog().lane(m_lanes[isNew ? sibling - program.streams.begin() : slot]);
            if (isNew) {
                lane.number = ++number;
                lane.name = fmt::format("added stream {}", slot - graph.streamLanes.size() + 1);
            }
            if (isNew || lane.flavour != StreamFlavour::LegacyDefault)
                lane.flavour = program.streams[slot].flavour;
            m_lanes.resize(std::max<std::size_t>(m_lanes.size(), slot + 1));
            m_lanes[slot] = sink.catalog().describe(lane);
        }
    }

    void write(const Schedule& times)
    {
        findStreamsOfAllocations();
        writeMemory(times);
        for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
            const HostCommand& command = m_program.commands[index];
            const bool issues = command.action == Action::Issue;
            const CommandIndex original = issues ? m_graph.work[command.firstWork].call : index;
            const bool isGone =
                command.action == Action::None && times.commands[index].length() == Duration{};
            if (m_graph.calls[original].span != SpanId::None && !isGone)
                writeCall(original, command, times.commands[index]);
            for (std::uint32_t offset = 0; issues && offset < command.workCount; ++offset)
                writeWork(command.firstWork + offset, times.work[command.firstWork + offset]);
        }
    }

private:
    /// An allocation that a fix has made stream-ordered goes into the stream of the next work, and a free
    /// into that of the last. Its block is then in use for as long as that stream takes to get there.
    void findStreamsOfAllocations()
    {
        const auto pass = [this](auto indices, CallRole role) {
            std::vector<LaneId> nearest(m_program.threadCount, LaneId::None);
            for (const CommandIndex index : indices) {
                const HostCommand& command = m_program.commands[index];
                if (command.workCount > 0)
                    nearest[command.thread] = m_lanes[m_program.work[command.firstWork].stream];
                else if (m_unblocked[index] && m_graph.calls[index].role == role)
                    m_allocationStreams[index] = nearest[command.thread];
            }
        };
        pass(m_graph.callIndices(), CallRole::Free);
        pass(m_graph.callIndices() | std::views::reverse, CallRole::Malloc);
    }

    /// Each record moves with the call that returned last before it.
    void writeMemory(const Schedule& times)
    {
        if (m_trace.memoryChanges().empty())
            return;
        std::vector<std::pair<Time, Time>> returns{{Time::min(), m_graph.wall.start}};
        for (const CommandIndex index : m_graph.callIndices()) {
            if (const SpanId call = m_graph.calls[index].span; call != SpanId::None)
                returns.emplace_back(m_trace.end(call), times.commands[index].end);
        }
        std::ranges::sort(returns);
        const auto moved = [&]<typename Record>(std::span<const Record> all) {
            std::vector<Record> records{all.begin(),
                                        std::ranges::upper_bound(all, m_graph.wall.end, {}, &Record::time)};
            for (Record& record : records)
                record.time =
                    (std::ranges::upper_bound(returns, std::pair{record.time, Time::max()}) - 1)->second;
            return records;
        };
        for (MemoryChange& change : moved(m_trace.memoryChanges())) {
            change.site = m_sink.catalog().intern(m_trace.catalog().string(change.site));
            m_sink.add(change);
        }
        for (const PoolState& state : moved(m_trace.poolStates()))
            m_sink.add(state);
    }

    void writeCall(CommandIndex index, const HostCommand& command, Interval time)
    {
        const CallNode& call = m_graph.calls[index];
        Span span = m_copier.translated(m_trace.span(call.span));
        span.time = time;
        span.certainty = Certainty::Exact;
        SpanDetail detail = m_sink.catalog().detail(span.detail);
        const SpanDetail recorded = detail;
        if (detail.stream != LaneId::None && command.workCount == 1)
            detail.stream = m_lanes[m_program.work[command.firstWork].stream];
        if (const auto stream = m_allocationStreams.find(index); stream != m_allocationStreams.end())
            detail.stream = stream->second;
        if (m_unblocked[index] &&
            (call.role == CallRole::Malloc || call.role == CallRole::Free || call.role == CallRole::Copy)) {
            detail.name = m_sink.catalog().intern(call.role == CallRole::Malloc ? "cudaMallocAsync"
                                                  : call.role == CallRole::Free ? "cudaFreeAsync"
                                                                                : "cudaMemcpyAsync");
        }
        if (detail != recorded)
            span.detail = m_sink.catalog().intern(detail);
        m_sink.add(span);
        if (call.loadsCode && !m_unblocked[index]) {
            const StringId name = m_sink.catalog().intern(OverheadNames::functionLoading);
            m_sink.add(
                {.time = time,
                 .lane = span.lane,
                 .detail = m_sink.catalog().intern(SpanDetail{.kind = SpanKind::Overhead, .name = name})});
        }
    }

    void writeWork(WorkIndex index, Interval time)
    {
        Span span = m_copier.translated(m_trace.span(m_graph.work[index].span));
        span.time = time;
        span.certainty = Certainty::Exact;
        if (isGpuWork(m_program.work[index].kind))
            span.lane = m_lanes[m_program.work[index].stream];
        if (m_unblocked[m_graph.work[index].call] && m_graph.isPageableCopy(index)) {
            SpanDetail detail = m_sink.catalog().detail(span.detail);
            for (MemoryKind* kind : {&detail.source, &detail.destination})
                *kind = *kind == MemoryKind::Pageable ? MemoryKind::Pinned : *kind;
            span.detail = m_sink.catalog().intern(detail);
        }
        m_sink.add(span);
    }

    const Graph& m_graph;
    const Trace& m_trace;
    const Program& m_program;
    const std::vector<bool>& m_unblocked;
    TraceSink& m_sink;
    SpanCopier m_copier;
    std::vector<LaneId> m_lanes; ///< For each of the program's streams.
    std::map<CommandIndex, LaneId> m_allocationStreams;
};

} // namespace

TracePtr Replay::trace(std::string title) const
{
    TraceInfo info = m_graph.trace->info();
    info.source = Source::Model;
    info.timing = Timing::Predicted;
    info.workload.clear();
    info.title = std::move(title);
    TraceBuilder builder;
    builder.setInfo(info);
    ReplayWriter{m_graph, m_program, m_unblocked, builder}.write(m_times);
    builder.end({.window = Interval{m_graph.wall.start, std::max(m_end, m_graph.wall.start)}});
    return std::move(builder).finish();
}

} // namespace streamscope
