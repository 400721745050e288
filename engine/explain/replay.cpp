#include "explain/replay.h"

#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

Time wallEnd(const Recording& recording, const Schedule& times, CauseSet fixes)
{
    if (recording.endsWithWork)
        return times.lastWorkEnd + recording.closing;
    const bool dropsClosing = fixes.contains(Cause::HostBusy) && recording.closing >= recording.ownCodeGap();
    return times.end + (dropsClosing ? recording.typical.gap : recording.closing);
}

/// Writes a replay's spans, as the recorded ones with new times and whatever else the fixes changed.
class ReplayWriter {
public:
    ReplayWriter(const Recording& recording, const Program& program, CauseSet fixes, TraceSink& sink)
        : m_recording(recording),
          m_trace(*recording.trace),
          m_program(program),
          m_fixes(fixes),
          m_sink(sink),
          m_copier(m_trace.catalog(), sink.catalog())
    {
        // Added streams are numbered on from the others. The modulus keeps a file's largest number in range.
        std::int64_t number = 0;
        for (const LaneId lane : recording.streamLanes) {
            m_lanes.push_back(m_copier.translated(lane));
            number = std::max(number, m_trace.catalog().lane(lane).number % 1'000'000);
        }
        for (StreamSlot slot = 0; slot < program.streams.size(); ++slot) {
            const bool isNew = slot >= recording.streamLanes.size();
            const auto sibling =
                std::ranges::find(program.streams, program.streams[slot].gpu, &StreamSpec::gpu);
            Lane lane = sink.catalog().lane(m_lanes[isNew ? sibling - program.streams.begin() : slot]);
            if (isNew) {
                lane.number = ++number;
                lane.name = fmt::format("added stream {}", slot - recording.streamLanes.size() + 1);
            }
            if (isNew || lane.flavour != StreamFlavour::LegacyDefault)
                lane.flavour = program.streams[slot].flavour;
            m_lanes.resize(std::max<std::size_t>(m_lanes.size(), slot + 1));
            m_lanes[slot] = sink.catalog().describe(lane);
        }
    }

    void write(const Schedule& times)
    {
        for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
            const HostCommand& command = m_program.commands[index];
            const bool issues = command.action == Action::Issue;
            const RecordedCall& call =
                m_recording.calls[issues ? m_recording.work[command.firstWork].command : index];
            const bool isGone =
                command.action == Action::None && times.commands[index].length() == Duration{};
            if (call.span != SpanId::None && !isGone)
                writeCall(call, command, times.commands[index]);
            for (std::uint32_t offset = 0; issues && offset < command.workCount; ++offset)
                writeWork(command.firstWork + offset, call, times.work[command.firstWork + offset]);
        }
    }

private:
    bool isFixed(const RecordedCall& call) const { return call.blame && m_fixes.contains(*call.blame); }

    void writeCall(const RecordedCall& call, const HostCommand& command, Interval time)
    {
        Span span = m_copier.translated(m_trace.span(call.span));
        span.time = time;
        span.certainty = Certainty::Exact;
        SpanDetail detail = m_sink.catalog().detail(span.detail);
        const SpanDetail recorded = detail;
        if (detail.stream != LaneId::None && command.workCount == 1)
            detail.stream = m_lanes[m_program.work[command.firstWork].stream];
        if (isFixed(call) &&
            (call.role == CallRole::Malloc || call.role == CallRole::Free || call.role == CallRole::Copy)) {
            detail.name = m_sink.catalog().intern(call.role == CallRole::Malloc ? "cudaMallocAsync"
                                                  : call.role == CallRole::Free ? "cudaFreeAsync"
                                                                                : "cudaMemcpyAsync");
        }
        if (detail != recorded)
            span.detail = m_sink.catalog().intern(detail);
        m_sink.add(span);
    }

    void writeWork(WorkIndex index, const RecordedCall& call, Interval time)
    {
        Span span = m_copier.translated(m_trace.span(m_recording.work[index].span));
        span.time = time;
        span.certainty = Certainty::Exact;
        if (isGpuWork(m_program.work[index].kind))
            span.lane = m_lanes[m_program.work[index].stream];
        if (isFixed(call) && m_recording.isPageableCopy(index)) {
            SpanDetail detail = m_sink.catalog().detail(span.detail);
            for (MemoryKind* kind : {&detail.source, &detail.destination})
                *kind = *kind == MemoryKind::Pageable ? MemoryKind::Pinned : *kind;
            span.detail = m_sink.catalog().intern(detail);
        }
        m_sink.add(span);
    }

    const Recording& m_recording;
    const Trace& m_trace;
    const Program& m_program;
    CauseSet m_fixes;
    TraceSink& m_sink;
    SpanCopier m_copier;
    std::vector<LaneId> m_lanes; ///< For each of the program's streams.
};

} // namespace

Duration replayWall(const Recording& recording, CauseSet fixes, ReplayMemory& memory)
{
    const Time start = recording.wall.start;
    if (!fixes.empty())
        applyFixes(recording, fixes, memory.program);
    memory.times =
        schedule(fixes.empty() ? recording.program : memory.program, start, std::move(memory.times));
    return wallEnd(recording, memory.times, fixes) - start;
}

TracePtr replayTrace(const Recording& recording, CauseSet fixes)
{
    Program program;
    applyFixes(recording, fixes, program);
    const Schedule times = schedule(program, recording.wall.start);

    TraceInfo info = recording.trace->info();
    info.source = Source::Model;
    info.timing = Timing::Predicted;
    info.workload.clear();
    std::vector<std::string_view> names;
    for (const Cause cause : fixes.list())
        names.push_back(nameOf(cause));
    info.title += info.title.empty() ? "" : ", ";
    info.title += names.empty() ? "replayed" : fmt::format("with {} fixed", fmt::join(names, " and "));

    TraceBuilder builder;
    builder.setInfo(info);
    ReplayWriter{recording, program, fixes, builder}.write(times);
    builder.end({.window = Interval{recording.wall.start,
                                    std::max(wallEnd(recording, times, fixes), recording.wall.start)}});
    return std::move(builder).finish();
}

} // namespace streamscope
