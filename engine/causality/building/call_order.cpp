#include "causality/building/call_order.h"

#include "base/quantities.h"
#include "causality/building/clock_margins.h"
#include "trace/page_migrations.h"

#include <fmt/format.h>

namespace streamscope {

using namespace std::chrono_literals;

CallOrder::CallOrder(Draft& draft)
    : m_graph(draft.graph),
      m_stop(draft.stop),
      m_trace(*m_graph.trace),
      m_slots(m_trace.catalog().lanes().size(), noIndex)
{
    m_graph.streamLanes = lanesInOrder(true);
    for (StreamSlot slot = 0; slot < m_graph.streamLanes.size(); ++slot)
        m_slots[indexOf(m_graph.streamLanes[slot])] = slot;
    for (const Lane& lane : m_graph.steps ? m_trace.catalog().lanes() : std::span<const Lane>{})
        m_issued.push_back(m_graph.steps->issuedBy(lane.process));
    collectCalls();
    alignClocks();
    orderCalls();
    placeWorkWithoutCalls();
}

/// Earlier work that runs on into the steps is, and the next step's is not.
bool CallOrder::isOfSteps(SpanId work) const
{
    const SpanId call = m_trace.callOf(work);
    if (call != SpanId::None && m_issued[indexOf(m_trace.laneId(call))].contains(m_trace.start(call)))
        return true;
    return m_trace.time(work).overlaps(m_graph.wall) &&
           (call == SpanId::None || m_trace.start(call) < m_issued[indexOf(m_trace.laneId(call))].start);
}

Interval CallOrder::onHostClock(SpanId work) const
{
    const Interval time = shifted(work);
    const Interval wall = m_graph.wall;
    return m_issued.empty() ? time
                            : Interval{std::clamp(time.start, wall.start, wall.end),
                                       std::clamp(time.end, wall.start, wall.end)};
}

Interval CallOrder::shifted(SpanId work) const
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

std::vector<LaneId> CallOrder::lanesInOrder(bool streams) const
{
    std::vector<LaneId> lanes;
    for (std::uint32_t index = 0; index < m_trace.catalog().lanes().size(); ++index) {
        if (const Lane& lane = m_trace.catalog().lane(LaneId{index});
            lane.isStream() == streams && !std::ranges::binary_search(m_graph.leftOut, lane.process))
            lanes.push_back(LaneId{index});
    }
    std::ranges::sort(lanes, {}, [this](LaneId id) {
        const Lane& lane = m_trace.catalog().lane(id);
        return std::tuple{lane.process, lane.device, lane.number};
    });
    return lanes;
}

void CallOrder::collectCalls()
{
    std::vector<std::vector<SpanId>> byLane(m_trace.catalog().lanes().size());
    // A host that is ahead issues work before the wall time starts. Those calls take none of it.
    Time firstIssue = m_graph.wall.start;
    for (const SpanId id : m_trace.spanIds()) {
        if (m_issued.empty() && m_trace.end(id) < firstIssue &&
            std::ranges::any_of(m_trace.workOf(id), [this](SpanId work) { return isUsable(work); }))
            firstIssue = m_trace.end(id);
    }
    std::size_t total = 0;
    for (const SpanId id : m_trace.spanIds()) {
        throwIfStopped(m_stop);
        if (m_trace.kind(id) == SpanKind::Call && m_trace.start(id) <= m_graph.wall.end &&
            (m_issued.empty() ? m_trace.end(id) >= firstIssue
                              : m_issued[indexOf(m_trace.laneId(id))].contains(m_trace.start(id)))) {
            byLane[indexOf(m_trace.laneId(id))].push_back(id);
            ++total;
        }
    }
    reserveLarge(m_entries, total);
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

void CallOrder::addThread(LaneId lane, std::vector<SpanId>& calls)
{
    const auto before = [this](SpanId a, SpanId b) {
        if (m_trace.start(a) != m_trace.start(b))
            return m_trace.start(a) < m_trace.start(b);
        return std::tuple{m_trace.end(b), m_trace.correlation(a), m_trace.name(a)} <
               std::tuple{m_trace.end(a), m_trace.correlation(b), m_trace.name(b)};
    };
    if (!std::ranges::is_sorted(calls, before))
        std::ranges::sort(calls, before);

    const auto thread = static_cast<std::uint32_t>(m_graph.threadLanes.size());
    m_graph.threadLanes.push_back(lane);
    m_graph.threadProcesses.push_back(m_trace.catalog().lane(lane).process);
    const std::size_t first = m_entries.size();
    std::size_t queries = 0;
    for (const SpanId call : calls) {
        throwIfStopped(m_stop);
        Entry entry{.time = {std::max(m_trace.start(call), m_graph.wall.start),
                             std::max(m_trace.end(call), m_graph.wall.start)},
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
        if (queries >= tolerance::pollingLoop) {
            const std::size_t merged = std::min(
                queries == tolerance::pollingLoop ? tolerance::pollingLoop - 1 : 1, m_entries.size() - first);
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

void CallOrder::alignClocks()
{
    std::map<ProcessId, ClockMargins> processes;
    SpanId latest = SpanId::None;
    for (std::size_t index = 0; index < m_entries.size(); ++index) {
        throwIfStopped(m_stop);
        const Entry& entry = m_entries[index];
        if (index > 0 && m_entries[index - 1].thread != entry.thread)
            latest = SpanId::None;
        ClockMargins& margins = processes[m_graph.threadProcesses[entry.thread]];
        if (const auto work = workOf(entry); !work.empty() && isGpuWork(m_trace.kind(work.front()))) {
            latest = m_trace.certainty(work.front()) == Certainty::Exact ? work.back() : SpanId::None;
            if (latest != SpanId::None)
                margins.noteStart(m_trace.start(work.front()) - m_trace.start(entry.span));
        } else if (latest != SpanId::None && (entry.role == CallRole::DeviceSync ||
                                              (entry.role == CallRole::StreamSync &&
                                               m_trace.streamOf(entry.span) == m_trace.laneId(latest)))) {
            margins.noteEnd(m_trace.end(entry.span) - m_trace.end(latest));
        }
    }
    for (auto& [process, margins] : processes) {
        const Duration shift = margins.correction();
        if (shift == Duration{})
            continue;
        m_shifts[process] = shift;
        m_graph.warnings.push_back(
            fmt::format("The GPU's clock is {} {} the host's. Analysis allowed for that.",
                        formatDuration(std::chrono::abs(shift)), shift > Duration{} ? "behind" : "ahead of"));
    }
}

void CallOrder::orderCalls()
{
    for (Entry& entry : m_entries) {
        throwIfStopped(m_stop);
        const auto work = workOf(entry);
        // A wait covers what other threads issue while it is getting under way.
        const bool waits =
            isSynchronize(entry.role) || entry.role == CallRole::Free || entry.role == CallRole::HostFree;
        entry.key =
            work.empty()
                ? entry.time.start + (waits ? std::min(entry.time.length(), tolerance::coincidence) : 0ns)
                : std::clamp(onHostClock(work.front()).start, entry.time.start, entry.time.end);
    }
    if (m_graph.threadLanes.size() < 2)
        return;
    // Two threads' calls on one stream can overlap. The order in which their work ran tells which won.
    std::vector<std::vector<std::pair<Time, Entry*>>> byStream(m_graph.streamLanes.size());
    for (Entry& entry : m_entries) {
        if (const auto work = workOf(entry); !work.empty() && isUsable(work.front()))
            byStream[slotOf(m_trace.streamOf(work.front()))].emplace_back(onHostClock(work.front()).start,
                                                                          &entry);
    }
    for (auto& issued : byStream) {
        sortBy(issued, std::identity{}, m_stop);
        for (std::size_t index = issued.size(); index-- > 1;) {
            Entry& earlier = *issued[index - 1].second;
            earlier.key = std::clamp(issued[index].second->key - 1ns, earlier.time.start, earlier.key);
        }
    }
    // The calls of a host that is ahead all act as the wall time starts, in the order in which it made them.
    sortBy(
        m_entries,
        [this](const Entry& entry) {
            return std::pair{entry.key, std::min(m_trace.start(entry.span), m_graph.wall.start)};
        },
        m_stop);
}

/// Such work is taken to be issued as late as its start and its stream's next launch allow.
void CallOrder::placeWorkWithoutCalls()
{
    std::vector<SpanId> strays;
    for (const SpanId id : m_trace.spanIds()) {
        throwIfStopped(m_stop);
        if (!isStreamWork(m_trace.kind(id)) || !isUsable(id))
            continue;
        ++m_workCount;
        if (const SpanId call = m_trace.callOf(id); call == SpanId::None || !m_hasEntry[indexOf(call)])
            strays.push_back(id);
    }
    if (strays.empty())
        return;
    const auto lacking = std::ranges::count_if(strays, [this](SpanId id) {
        return m_trace.callOf(id) == SpanId::None && !isPageMigration(m_trace.detail(id), m_trace.name(id));
    });
    if (lacking > 0)
        m_graph.warnings.push_back(
            fmt::format("The trace lacks the calls that issued {} of {}. The replay keeps the "
                        "pauses before those, and no cause can be found for them.",
                        lacking, counted(m_workCount, "GPU operation")));

    std::vector<std::vector<std::pair<Time, Time>>> issued(m_graph.streamLanes.size()); // Start, and key.
    for (const Entry& entry : m_entries) {
        for (const SpanId work : workOf(entry)) {
            if (isUsable(work))
                issued[slotOf(m_trace.streamOf(work))].emplace_back(onHostClock(work).start, entry.key);
        }
    }
    std::ranges::for_each(issued, std::ranges::sort);
    sortBy(
        strays,
        [this](SpanId id) {
            return std::tuple{m_trace.start(id), slotOf(m_trace.streamOf(id)), m_trace.end(id),
                              m_trace.name(id)};
        },
        m_stop);

    const auto callCount = std::ssize(m_entries);
    std::map<ProcessId, std::uint32_t> standIns;
    std::vector<Time> lastKeys(m_graph.streamLanes.size(), Time::min());
    for (const SpanId stray : strays) {
        throwIfStopped(m_stop);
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
        const auto [standIn, isNew] = standIns.try_emplace(process, m_graph.threadLanes.size());
        if (isNew) {
            m_graph.threadLanes.push_back(LaneId::None);
            m_graph.threadProcesses.push_back(process);
        }
        m_entries.push_back({.key = key, .issuer = stray, .thread = standIn->second});
    }
    sortBy(m_entries, std::mem_fn(&Entry::key), m_stop);
}

} // namespace streamscope
