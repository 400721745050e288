#include "lab/model/program_writer.h"

#include <fmt/format.h>

#include <utility>

namespace streamscope {
namespace {

constexpr ProcessId process{1};
constexpr std::int32_t highPriority = -5;
constexpr std::int64_t callbackThreadNumber = 100;

enum Server : std::uint32_t { ToDevice, ToHost, CallbackThread };
/// The program's own threads are streams of a device of their own, which no synchronize waits for.
enum Gpu : std::uint32_t { RealGpu, ThreadPool };

std::string threadName(const Knobs& knobs, int thread)
{
    return knobs.threadCount() == 1 ? "host" : fmt::format("host {}", thread + 1);
}

} // namespace

ProgramWriter::ProgramWriter(const Knobs& knobs, const DeviceProfile& profile, CatalogBuilder& catalog)
    : m_knobs(knobs),
      m_profile(profile),
      m_catalog(catalog),
      m_lastOnThread(knobs.threadCount(), noIndex),
      m_hasWaited(knobs.threadCount(), true)
{
    Program& program = m_out.program;
    program.gpus = {capacityOf(profile.device), {}};
    program.threadCount = knobs.threadCount();
    program.queueCount = 3 * knobs.maxConnections;
    program.launchQueueDepth = profile.launchQueueDepth;
    program.latencies = profile.latencies;
    program.addBus(profile.duplexPercent[ToDevice] / 100.0, profile.duplexPercent[ToHost] / 100.0);
    program.servers.emplace_back();

    for (int thread = 0; thread < knobs.threadCount(); ++thread)
        m_out.threadLanes.push_back(
            catalog.describe({.process = process, .number = thread + 1, .name = threadName(knobs, thread)}));
    addStream(StreamFlavour::LegacyDefault, 0, {});
    for (int thread = 0; knobs.streamKind == StreamKind::PerThread && thread < knobs.threadCount(); ++thread)
        addStream(StreamFlavour::PerThread, 0, "stream of " + threadName(knobs, thread));
    const bool blocks = knobs.streamKind == StreamKind::Blocking;
    for (StreamIndex stream = 0;
         (blocks || knobs.streamKind == StreamKind::NonBlocking) && stream < knobs.streams; ++stream) {
        addStream(blocks ? StreamFlavour::Blocking : StreamFlavour::NonBlocking,
                  knobs.priority(stream) == Priority::High ? highPriority : 0,
                  fmt::format("stream {}", stream + 1));
    }
}

void ProgramWriter::addStream(StreamFlavour flavour, std::int32_t priority, std::string name)
{
    const auto number = std::ssize(m_streamLanes);
    m_out.program.streams.push_back({RealGpu, flavour, priority});
    // The default stream gets a lane only if it is used.
    m_streamLanes.push_back(flavour == StreamFlavour::LegacyDefault
                                ? LaneId::None
                                : m_catalog.describe({LaneKind::Stream, process, DeviceId::First, number,
                                                      std::move(name), flavour, priority}));
}

StreamSlot ProgramWriter::slotOf(StreamIndex stream) const
{
    switch (m_knobs.streamKind) {
    case StreamKind::Default: return defaultStream;
    case StreamKind::PerThread: return 1 + m_knobs.threadOf(stream);
    default: return 1 + stream;
    }
}

LaneId ProgramWriter::laneOf(StreamSlot slot)
{
    LaneId& lane = m_streamLanes[slot];
    if (lane == LaneId::None)
        lane = m_catalog.describe(
            {.kind = LaneKind::Stream, .process = process, .flavour = StreamFlavour::LegacyDefault});
    return lane;
}

std::uint32_t ProgramWriter::eventNamed(const std::string& name)
{
    const std::uint32_t event = m_events.try_emplace(name, m_events.size()).first->second;
    m_out.program.eventCount = static_cast<std::uint32_t>(m_events.size());
    return event;
}

CommandIndex ProgramWriter::append(HostCommand command)
{
    command.thread = m_thread;
    if (m_lastOnThread[m_thread] == noIndex)
        command.gap += m_profile.cost(Cost::Opening);
    m_out.program.commands.push_back(command);
    return m_lastOnThread[m_thread] = commandCount() - 1;
}

void ProgramWriter::call(std::string_view name, HostCommand command, Bytes bytes, CommandIndex since)
{
    command.gap += m_profile.cost(Cost::BetweenCalls);
    if (command.workCount > 0 && m_hasWaited[m_thread])
        command.cost += m_profile.cost(Cost::AfterWait);
    if (command.workCount > 0 || command.await != Await::Nothing)
        m_hasWaited[m_thread] = command.await != Await::Nothing;
    const bool namesStream = command.stream != noIndex && command.await != Await::Device;
    const SpanDetail detail{.kind = SpanKind::Call,
                            .name = m_catalog.intern(name),
                            .stream = namesStream ? laneOf(command.stream) : LaneId::None,
                            .bytes = bytes,
                            .event = command.event == noIndex ? EventId::None : EventId{command.event + 1}};
    const CommandIndex index = append(command);
    m_out.hostSpans.push_back({std::min(since, index), index, m_catalog.intern(detail)});
}

void ProgramWriter::range(std::string_view name, CommandIndex since, SpanKind kind)
{
    m_out.hostSpans.push_back({since, commandCount() - 1,
                               m_catalog.intern(SpanDetail{.kind = kind, .name = m_catalog.intern(name)})});
}

std::uint32_t ProgramWriter::footprintFor(DetailId detail, const LaunchShape& shape)
{
    std::vector<Footprint>& footprints = m_out.program.footprints;
    const auto [known, isNew] = m_footprints.try_emplace(detail, footprints.size());
    if (isNew)
        footprints.push_back(footprintOf(shape, m_profile.device).value());
    return known->second;
}

void ProgramWriter::addWork(HostCommand& command, StreamSlot slot, Piece piece)
{
    Work& work = piece.work;
    SpanDetail& detail = piece.detail;
    work.stream = slot;
    work.kind = detail.kind;
    detail.name = m_catalog.intern(piece.name);
    LaneId lane = laneOf(slot);
    if (detail.kind == SpanKind::Callback) {
        work.server = CallbackThread;
        detail.stream = std::exchange(lane, m_catalog.describe({.kind = LaneKind::CallbackThread,
                                                                .process = process,
                                                                .number = callbackThreadNumber}));
    } else {
        // Kernels, copies in and copies out each have queues of their own, dealt to the streams in turn.
        const bool in = detail.direction == CopyDirection::HostToDevice;
        const bool out = detail.direction == CopyDirection::DeviceToHost;
        work.queue = (in ? 1 : out ? 2 : 0) * m_knobs.maxConnections + slot % m_knobs.maxConnections;
        detail.channel = ChannelId{work.queue};
        if (in || out) {
            work.server = out && m_profile.device.copyEngines != 1 ? ToHost : ToDevice;
            work.fillsBus = detail.bytes >= busFillingCopy &&
                            (in ? detail.source : detail.destination) == MemoryKind::Pinned;
        }
    }
    const DetailId id = m_catalog.intern(detail);
    if (detail.kind == SpanKind::Kernel) {
        work.footprint = footprintFor(id, detail.shape);
        work.blocks = static_cast<std::uint32_t>(detail.shape.grid.count());
    }
    if (command.workCount++ == 0)
        command.firstWork = static_cast<WorkIndex>(m_out.program.work.size());
    command.action = Action::Issue;
    command.stream = slot;
    m_out.program.work.push_back(work);
    m_out.workSpans.push_back({lane, id});
}

void ProgramWriter::handOff(Duration duration, int poolThread)
{
    Program& program = m_out.program;
    while (std::ssize(m_poolStreams) <= poolThread) {
        m_poolStreams.push_back(static_cast<StreamSlot>(program.streams.size()));
        program.streams.push_back({ThreadPool});
    }
    const auto index = static_cast<WorkIndex>(program.work.size());
    program.work.push_back({.duration = duration, .stream = m_poolStreams[poolThread], .after = index - 1});
    m_out.workSpans.push_back(
        {m_catalog.describe({.process = process,
                             .number = callbackThreadNumber + 1 + poolThread,
                             .name = fmt::format("pool {}", poolThread + 1)}),
         m_catalog.intern(SpanDetail{.kind = SpanKind::Range, .name = m_catalog.intern("handed-off work")})});
    append({.firstWork = index, .workCount = 1, .action = Action::Issue});
}

void ProgramWriter::joinThreads()
{
    setThread(0);
    for (std::size_t other = 1; other < m_lastOnThread.size(); ++other)
        append({.handedBy = m_lastOnThread[other]});
}

void ProgramWriter::waitForPool()
{
    if (!m_poolStreams.empty())
        range("wait for the pool", append({.stream = m_poolStreams.front(), .await = Await::Device}));
}

LabelledProgram ProgramWriter::take()
{
    LabelledProgram written = std::exchange(m_out, {});
    std::vector<HostCommand> commands = std::exchange(written.program.commands, {});
    std::vector<Work> work = std::exchange(written.program.work, {});
    m_out.program = written.program;
    m_out.threadLanes = written.threadLanes;
    written.program.commands = std::move(commands);
    written.program.work = std::move(work);
    std::ranges::fill(m_lastOnThread, noIndex);
    return written;
}

} // namespace streamscope
