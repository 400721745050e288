#include "analysis/clock_margins.h"
#include "analysis/recording.h"
#include "base/quantities.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

// Nothing here may depend on the order of the trace's records: ties are broken by content.
namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// This many queries in a row are a loop that waits.
constexpr std::size_t pollingLoop = 8;
/// A smaller memset leaves most of the GPU to others.
constexpr Bytes largeMemset = mebibyte * 4;

/// A call, or a piece of work that lacks one, on its way to becoming a command.
struct Entry {
    Time key; ///< When it acted.
    Interval time;
    SpanId span = SpanId::None;
    SpanId issuer = SpanId::None; ///< The call that its work is linked to: `span`, or one nested in it.
    std::uint32_t thread = 0;
    CallRole role = CallRole::Other;
};

class Transcriber {
public:
    explicit Transcriber(TracePtr trace)
        : m_trace(*trace), m_out{.trace = std::move(trace)}, m_program(m_out.program)
    {
    }

    Recording run() &&
    {
        m_out.wall = m_trace.wall();
        m_out.framework = frameworkOf(m_trace);
        numberStreams();
        collectCalls();
        alignClocks();
        orderCalls();
        placeWorkWithoutCalls();
        emitCommands();
        markOverheads();
        measureClosing();
        return std::move(m_out);
    }

private:
    void numberStreams();
    void collectCalls();
    void addThread(LaneId lane, std::vector<SpanId>& calls);
    void alignClocks();
    void orderCalls();
    void placeWorkWithoutCalls();
    void emitCommands();
    void emitWork(SpanId span);
    void readArguments(const Entry& entry, HostCommand& command);
    void markOverheads();
    void measureClosing();

    std::vector<LaneId> lanesInOrder(bool streams) const;
    std::uint32_t footprintFor(SpanId span, std::uint32_t gpu);

    StreamSlot slotOf(LaneId lane) const { return lane == LaneId::None ? noIndex : m_slots[indexOf(lane)]; }
    bool isInWall(SpanId id) const
    {
        return m_trace.end(id) >= m_out.wall.start && m_trace.start(id) <= m_out.wall.end;
    }
    bool isUsable(SpanId work) const { return slotOf(m_trace.streamOf(work)) != noIndex && isInWall(work); }
    std::span<const SpanId> workOf(const Entry& entry) const
    {
        return entry.issuer == SpanId::None ? std::span<const SpanId>{} : m_trace.workOf(entry.issuer);
    }
    Interval onHostClock(SpanId work) const;

    const Trace& m_trace;
    Recording m_out;
    Program& m_program;
    std::vector<StreamSlot> m_slots;
    std::vector<Entry> m_entries;
    std::vector<bool> m_hasEntry; ///< For each span: a call whose work an entry issues.
    std::map<ProcessId, Duration> m_shifts;
    std::map<std::pair<ProcessId, EventId>, std::uint32_t> m_events;
    std::map<std::pair<std::uint32_t, ChannelId>, std::uint32_t> m_queues;
    std::unordered_map<std::uint64_t, std::uint32_t> m_footprints;
};

Interval Transcriber::onHostClock(SpanId work) const
{
    const Interval time = m_trace.time(work);
    if (const SpanId call = m_trace.callOf(work);
        m_trace.certainty(work) == Certainty::Approximate && call != SpanId::None) {
        // A start event fires when the stream is ready, which can be long before a blocked launch lets go.
        const bool wasHeld = m_trace.role(call) == CallRole::Launch && m_trace.end(call) < time.end;
        return {std::clamp(wasHeld ? m_trace.end(call) : m_trace.start(call), time.start, time.end),
                time.end};
    }
    const auto shift = m_shifts.find(m_trace.lane(work).process);
    if (shift == m_shifts.end() || m_trace.kind(work) == SpanKind::Callback)
        return time;
    return {time.start + shift->second, time.end + shift->second};
}

std::vector<LaneId> Transcriber::lanesInOrder(bool streams) const
{
    std::vector<LaneId> lanes;
    for (std::uint32_t index = 0; index < m_trace.catalog().lanes().size(); ++index) {
        if (m_trace.catalog().lane(LaneId{index}).isStream() == streams)
            lanes.push_back(LaneId{index});
    }
    std::ranges::sort(lanes, {}, [this](LaneId id) {
        const Lane& lane = m_trace.catalog().lane(id);
        return std::tuple{lane.process, lane.device, lane.number};
    });
    return lanes;
}

void Transcriber::numberStreams()
{
    m_slots.assign(m_trace.catalog().lanes().size(), noIndex);
    m_out.streamLanes = lanesInOrder(true);
    const Lane* previous = nullptr;
    for (const LaneId id : m_out.streamLanes) {
        const Lane& lane = m_trace.catalog().lane(id);
        if (previous == nullptr || previous->process != lane.process || previous->device != lane.device) {
            const DeviceInfo* device = m_trace.info().device(lane.device);
            m_out.devices.push_back(device != nullptr ? withArchitectureLimits(*device) : DeviceInfo{});
            m_program.gpus.push_back(capacityOf(m_out.devices.back()));
        }
        previous = &lane;
        m_slots[indexOf(id)] = static_cast<StreamSlot>(m_program.streams.size());
        m_program.streams.push_back(
            {static_cast<std::uint32_t>(m_program.gpus.size() - 1), lane.flavour, lane.priority});
    }
}

void Transcriber::collectCalls()
{
    std::vector<std::vector<SpanId>> byLane(m_trace.catalog().lanes().size());
    std::size_t total = 0;
    for (const SpanId id : m_trace.spanIds()) {
        if (m_trace.kind(id) == SpanKind::Call && isInWall(id)) {
            byLane[indexOf(m_trace.laneId(id))].push_back(id);
            ++total;
        }
    }
    m_entries.reserve(total);
    m_hasEntry.resize(m_trace.spanCount());
    for (const LaneId lane : lanesInOrder(false)) {
        // A thread that only polls, like NCCL's watchdog, holds nothing up.
        const auto matters = [this](SpanId call) {
            const CallRole role = m_trace.role(call);
            return (role != CallRole::Other && role != CallRole::Query) || !m_trace.workOf(call).empty();
        };
        if (std::ranges::any_of(byLane[indexOf(lane)], matters))
            addThread(lane, byLane[indexOf(lane)]);
    }
}

void Transcriber::addThread(LaneId lane, std::vector<SpanId>& calls)
{
    const auto before = [this](SpanId a, SpanId b) {
        if (m_trace.start(a) != m_trace.start(b))
            return m_trace.start(a) < m_trace.start(b);
        return std::tuple{m_trace.end(b), m_trace.correlation(a), m_trace.name(a)} <
               std::tuple{m_trace.end(a), m_trace.correlation(b), m_trace.name(b)};
    };
    if (!std::ranges::is_sorted(calls, before))
        std::ranges::sort(calls, before);

    const auto thread = static_cast<std::uint32_t>(m_out.threadLanes.size());
    m_out.threadLanes.push_back(lane);
    m_out.threadProcesses.push_back(m_trace.catalog().lane(lane).process);
    const std::size_t first = m_entries.size();
    std::size_t queries = 0;
    for (const SpanId call : calls) {
        Entry entry{.time = {std::max(m_trace.start(call), m_out.wall.start), m_trace.end(call)},
                    .span = call,
                    .issuer = m_trace.workOf(call).empty() ? SpanId::None : call,
                    .thread = thread,
                    .role = m_trace.role(call)};
        if (m_entries.size() > first && entry.time.start < m_entries.back().time.end) {
            Entry& outer = m_entries.back();
            const bool nested = entry.time.end <= outer.time.end;
            if (nested && outer.role == CallRole::Other && outer.issuer == SpanId::None) {
                m_entries.pop_back(); // A library's call: the calls inside it say more.
            } else if (nested && (outer.issuer == SpanId::None || entry.issuer == SpanId::None)) {
                outer.issuer = std::min(outer.issuer, entry.issuer); // The driver's call in the runtime's.
                continue;
            } else {
                entry.time = {outer.time.end, std::max(outer.time.end, entry.time.end)};
            }
        }
        queries = entry.role == CallRole::Query ? queries + 1 : 0;
        if (queries >= pollingLoop) {
            const std::size_t merged =
                std::min(queries == pollingLoop ? pollingLoop - 1 : 1, m_entries.size() - first);
            entry.time.start = m_entries[m_entries.size() - merged].time.start;
            m_entries.resize(m_entries.size() - merged);
        }
        m_entries.push_back(entry);
    }
    for (const Entry& entry : std::span{m_entries}.subspan(first)) {
        if (entry.issuer != SpanId::None)
            m_hasEntry[indexOf(entry.issuer)] = true;
    }
}

void Transcriber::alignClocks()
{
    std::map<ProcessId, ClockMargins> processes;
    SpanId latest = SpanId::None;
    for (std::size_t index = 0; index < m_entries.size(); ++index) {
        const Entry& entry = m_entries[index];
        if (index > 0 && m_entries[index - 1].thread != entry.thread)
            latest = SpanId::None;
        ClockMargins& margins = processes[m_out.threadProcesses[entry.thread]];
        if (const auto work = workOf(entry); !work.empty() && isGpuWork(m_trace.kind(work.front()))) {
            latest = m_trace.certainty(work.front()) == Certainty::Exact ? work.back() : SpanId::None;
            if (latest != SpanId::None)
                margins.noteStart(m_trace.start(work.front()) - m_trace.start(entry.span));
        } else if (latest != SpanId::None && (entry.role == CallRole::DeviceSync ||
                                              (entry.role == CallRole::StreamSync &&
                                               m_trace.streamOf(entry.span) == m_trace.laneId(latest)))) {
            margins.noteEnd(entry.time.end - m_trace.end(latest));
        }
    }
    for (auto& [process, margins] : processes) {
        const Duration shift = margins.correction();
        if (shift == Duration{})
            continue;
        m_shifts[process] = shift;
        m_out.warnings.push_back(
            fmt::format("The GPU's clock is {} {} the host's. Analysis allowed for that.",
                        formatDuration(std::chrono::abs(shift)), shift > Duration{} ? "behind" : "ahead of"));
    }
}

void Transcriber::orderCalls()
{
    for (Entry& entry : m_entries) {
        const auto work = workOf(entry);
        // A wait covers what other threads issue while it is getting under way.
        const bool waits =
            isSynchronize(entry.role) || entry.role == CallRole::Free || entry.role == CallRole::HostFree;
        entry.key = work.empty()
                        ? entry.time.start + (waits ? std::min(entry.time.length(), coincidence) : 0ns)
                        : std::clamp(onHostClock(work.front()).start, entry.time.start, entry.time.end);
    }
    if (m_out.threadLanes.size() < 2)
        return;
    // Two threads' calls on one stream can overlap. The order in which their work ran tells which won.
    std::vector<std::vector<std::pair<Time, Entry*>>> byStream(m_program.streams.size());
    for (Entry& entry : m_entries) {
        if (const auto work = workOf(entry); !work.empty() && isUsable(work.front()))
            byStream[slotOf(m_trace.streamOf(work.front()))].emplace_back(onHostClock(work.front()).start,
                                                                          &entry);
    }
    for (auto& issued : byStream) {
        if (!std::ranges::is_sorted(issued))
            std::ranges::sort(issued);
        for (std::size_t index = issued.size(); index-- > 1;) {
            Entry& earlier = *issued[index - 1].second;
            earlier.key = std::clamp(issued[index].second->key - 1ns, earlier.time.start, earlier.key);
        }
    }
    std::ranges::stable_sort(m_entries, {}, &Entry::key);
}

/// Such work is taken to be issued as late as its start and its stream's next launch allow.
void Transcriber::placeWorkWithoutCalls()
{
    std::vector<SpanId> strays;
    std::size_t total = 0;
    for (const SpanId id : m_trace.spanIds()) {
        if (!isStreamWork(m_trace.kind(id)) || !isUsable(id))
            continue;
        ++total;
        if (const SpanId call = m_trace.callOf(id); call == SpanId::None || !m_hasEntry[indexOf(call)])
            strays.push_back(id);
    }
    m_out.work.reserve(total);
    m_program.work.reserve(total);
    if (strays.empty())
        return;
    m_out.warnings.push_back(
        fmt::format("The trace lacks the calls that issued {} of {}. The replay keeps the "
                    "pauses before those, and no cause can be found for them.",
                    strays.size(), counted(total, "GPU operation")));

    std::vector<std::vector<std::pair<Time, Time>>> issued(m_program.streams.size()); // Start, and key.
    for (const Entry& entry : m_entries) {
        for (const SpanId work : workOf(entry)) {
            if (isUsable(work))
                issued[slotOf(m_trace.streamOf(work))].emplace_back(onHostClock(work).start, entry.key);
        }
    }
    std::ranges::for_each(issued, std::ranges::sort);
    std::ranges::sort(strays, {}, [this](SpanId id) {
        return std::tuple{m_trace.start(id), slotOf(m_trace.streamOf(id)), m_trace.end(id), m_trace.name(id)};
    });

    const auto callCount = std::ssize(m_entries);
    std::map<ProcessId, std::uint32_t> standIns;
    std::vector<Time> lastKeys(m_program.streams.size(), Time::min());
    for (const SpanId stray : strays) {
        const Interval time = onHostClock(stray);
        const StreamSlot slot = slotOf(m_trace.streamOf(stray));
        const auto next =
            std::ranges::upper_bound(issued[slot], time.start, {}, &std::pair<Time, Time>::first);
        Time key = next == issued[slot].end() ? time.start : std::min(time.start, next->second - 1ns);
        const auto after =
            std::ranges::upper_bound(m_entries.begin(), m_entries.begin() + callCount, key, {}, &Entry::key);
        if (after != m_entries.begin() && (after - 1)->time.end >= time.end)
            key = (after - 1)->key - 1ns; // That call may be waiting for it.
        if (next != issued[slot].begin())
            key = std::max(key, (next - 1)->second);
        key = lastKeys[slot] = std::max(key, lastKeys[slot]);

        const ProcessId process = m_trace.lane(stray).process;
        const auto [standIn, isNew] = standIns.try_emplace(process, m_out.threadLanes.size());
        if (isNew) {
            m_out.threadLanes.push_back(LaneId::None);
            m_out.threadProcesses.push_back(process);
        }
        m_entries.push_back({.key = key, .issuer = stray, .thread = standIn->second});
    }
    std::ranges::stable_sort(m_entries, {}, &Entry::key);
}

void Transcriber::emitCommands()
{
    m_program.threadCount = std::max(1U, static_cast<std::uint32_t>(m_out.threadLanes.size()));
    m_program.commands.reserve(m_entries.size());
    m_out.calls.reserve(m_entries.size());
    std::vector<CommandIndex> lastOnThread(m_program.threadCount, noIndex);
    std::map<ProcessId, CommandIndex> lastRealCall;
    for (const Entry& entry : m_entries) {
        const auto index = static_cast<CommandIndex>(m_program.commands.size());
        const ProcessId process = m_out.threadProcesses[entry.thread];
        HostCommand command{.firstWork = static_cast<WorkIndex>(m_program.work.size()),
                            .thread = entry.thread};
        RecordedCall record{.time = entry.time,
                            .span = entry.span,
                            .previous = std::exchange(lastOnThread[entry.thread], index),
                            .role = entry.role};
        if (entry.span == SpanId::None) {
            const auto real = lastRealCall.find(process);
            command.follows = real == lastRealCall.end() ? noIndex : real->second;
            const Time acted = command.follows == noIndex ? m_out.wall.start : m_entries[command.follows].key;
            record.time = {acted, acted};
            emitWork(entry.issuer);
        } else {
            lastRealCall[process] = index;
            for (const SpanId work : workOf(entry)) {
                if (isUsable(work))
                    emitWork(work);
            }
            readArguments(entry, command);
        }
        command.workCount = static_cast<std::uint32_t>(m_program.work.size()) - command.firstWork;
        if (command.workCount > 0)
            command.action = Action::Issue;
        m_program.commands.push_back(command);
        m_out.calls.push_back(record);
    }
    m_program.eventCount = static_cast<std::uint32_t>(m_events.size());
    m_program.queueCount = static_cast<std::uint32_t>(m_queues.size());
}

void Transcriber::readArguments(const Entry& entry, HostCommand& command)
{
    const SpanDetail& detail = m_trace.detail(entry.span);
    command.stream = slotOf(detail.stream);
    if (detail.event == EventId::None)
        return;
    const std::pair key{m_out.threadProcesses[entry.thread], detail.event};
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

void Transcriber::emitWork(SpanId span)
{
    const SpanDetail& detail = m_trace.detail(span);
    Work work{.stream = slotOf(m_trace.streamOf(span)), .kind = detail.kind, .inGraph = detail.graph != 0};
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
    m_out.work.push_back({.time = onHostClock(span),
                          .span = span,
                          .command = static_cast<CommandIndex>(m_program.commands.size())});
}

std::uint32_t Transcriber::footprintFor(SpanId span, std::uint32_t gpu)
{
    const SpanDetail& detail = m_trace.detail(span);
    const bool fillsGpu = detail.kind == SpanKind::Memset && detail.bytes >= largeMemset;
    if (!fillsGpu && (detail.kind != SpanKind::Kernel || detail.shape.grid.count() == 0))
        return noIndex;
    const auto [known, isNew] =
        m_footprints.try_emplace(std::uint64_t{gpu} << 32U | indexOf(m_trace.detailId(span)), noIndex);
    if (isNew) {
        const LaunchShape shape = fillsGpu ? LaunchShape{.block = {256, 1, 1}} : detail.shape;
        if (const auto footprint = footprintOf(shape, m_out.devices[gpu])) {
            known->second = static_cast<std::uint32_t>(m_program.footprints.size());
            m_program.footprints.push_back(*footprint);
        }
    }
    return known->second;
}

void Transcriber::markOverheads()
{
    std::vector<std::vector<CommandIndex>> byLane;
    for (const SpanId id : m_trace.spanIds()) {
        if (m_trace.kind(id) != SpanKind::Overhead || !isInWall(id))
            continue;
        const std::string_view name = m_trace.name(id);
        const bool loading = name == OverheadNames::functionLoading || name == OverheadNames::moduleLoading;
        if (!loading && name != OverheadNames::commandBufferFull)
            continue;
        if (byLane.empty()) {
            byLane.resize(m_trace.catalog().lanes().size());
            for (CommandIndex index = 0; index < m_out.calls.size(); ++index) {
                if (m_out.calls[index].span != SpanId::None)
                    byLane[indexOf(m_trace.laneId(m_out.calls[index].span))].push_back(index);
            }
        }
        const std::vector<CommandIndex>& calls = byLane[indexOf(m_trace.laneId(id))];
        const Time middle = m_trace.start(id) + m_trace.time(id).length() / 2;
        const auto around = std::ranges::lower_bound(
            calls, middle, {}, [this](CommandIndex call) { return m_out.calls[call].time.end; });
        if (around != calls.end())
            (loading ? m_out.calls[*around].loadsCode : m_out.calls[*around].queueWasFull) = true;
    }
}

void Transcriber::measureClosing()
{
    m_out.endsWithWork = !m_trace.outcome().window && !m_out.work.empty();
    Time last = m_out.wall.start;
    for (const RecordedWork& work : m_out.work)
        last = std::max(last, work.time.end);
    if (!m_out.endsWithWork) {
        for (RecordedCall& call : m_out.calls) {
            call.time.end = std::max(call.time.start, std::min(call.time.end, m_out.wall.end));
            last = std::max(last, call.time.end);
        }
    }
    m_out.closing = m_out.wall.end - last;
}

} // namespace

Recording transcribe(TracePtr trace)
{
    return Transcriber{std::move(trace)}.run();
}

} // namespace streamscope
