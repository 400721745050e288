#include "schedule/ordering.h"

#include <utility>

namespace streamscope {

Ordering::Ordering(const Program& program)
    : m_program(program),
      m_streams(program.streams.size()),
      m_gpus(program.gpus.size()),
      m_events(program.eventCount),
      m_lastInQueue(program.queueCount, noIndex),
      m_issueOrder(program.work.size())
{
}

void Ordering::join(Frontier& into, Frontier from, LinkKind link, CommandIndex via)
{
    if (from.work != noIndex || from.join != noIndex)
        m_joins.push_back(
            {from, std::exchange(into.join, static_cast<std::uint32_t>(m_joins.size())), via, link});
}

void Ordering::addToResult(Dependency dependency)
{
    if (dependency.work == noIndex)
        return;
    const StreamSlot stream = m_program.work[dependency.work].stream;
    std::size_t& at = m_streams[stream].listedAt;
    if (at >= m_result.size() || m_program.work[m_result[at].work].stream != stream) {
        at = m_result.size();
        m_result.push_back(dependency);
    } else if (m_issueOrder[m_result[at].work] < m_issueOrder[dependency.work]) {
        m_result[at] = dependency;
    }
}

void Ordering::list(Frontier frontier, std::size_t waiter)
{
    // Listing a few joins again costs less than remembering them.
    constexpr std::size_t fewJoins = 16;
    m_result.clear();
    addToResult({frontier.work});
    if (frontier.join == noIndex)
        return;
    ++m_listings;
    m_listed.clear();
    const auto takeChain = [&](std::uint32_t index) {
        for (; index != noIndex; index = m_joins[index].earlier) {
            Join& join = m_joins[index];
            if (std::exchange(join.lastListing, m_listings) == m_listings ||
                (join.isRemembered && m_awaited.contains({index, waiter})))
                break;
            m_listed.push_back(index);
        }
    };
    takeChain(frontier.join);
    // The stream's own joins, the earliest first, lend their link to all that lies behind them.
    for (std::size_t own = m_listed.size(); own-- > 0;) {
        const Join& outer = m_joins[m_listed[own]];
        std::size_t next = m_listed.size();
        for (const Join* join = &outer; join != nullptr;
             join = next < m_listed.size() ? &m_joins[m_listed[next++]] : nullptr) {
            addToResult({join->added.work, outer.link, outer.via});
            takeChain(join->added.join);
        }
    }
    if (m_listed.size() <= fewJoins)
        return;
    for (const std::uint32_t index : m_listed) {
        m_joins[index].isRemembered = true;
        m_awaited.emplace(index, waiter);
    }
}

Ordering::Frontier& Ordering::enter(StreamSlot slot)
{
    const StreamSpec& spec = m_program.streams[slot];
    StreamState& stream = m_streams[slot];
    GpuState& gpu = m_gpus[spec.gpu];
    if (spec.flavour == StreamFlavour::LegacyDefault) {
        for (const StreamSlot other : gpu.unfenced) {
            join(stream.frontier, m_streams[other].frontier, LinkKind::Fence);
            m_streams[other].unfenced = false;
        }
        gpu.unfenced.clear();
        gpu.legacy = slot;
        ++gpu.fence;
    } else if (spec.flavour == StreamFlavour::Blocking || spec.flavour == StreamFlavour::PerThread) {
        if (std::exchange(stream.fenceSeen, gpu.fence) != gpu.fence)
            join(stream.frontier, m_streams[gpu.legacy].frontier, LinkKind::Fence);
        if (!std::exchange(stream.unfenced, true))
            gpu.unfenced.push_back(slot);
    }
    return stream.frontier;
}

std::span<const Dependency> Ordering::issue(WorkIndex index)
{
    const Work& work = m_program.work[index];
    StreamState& stream = m_streams[work.stream];
    GpuState& gpu = m_gpus[m_program.gpuOf(index)];
    list(enter(work.stream), work.stream);
    stream.frontier = {index};

    if (work.after != noIndex && m_issueOrder[work.after] != 0)
        m_result.push_back({work.after, LinkKind::Unrecorded});
    if (work.loadsCode) {
        for (const StreamSlot other : gpu.streams) {
            if (other != work.stream)
                m_result.push_back({m_streams[other].last, LinkKind::Loading});
        }
    }

    m_issueOrder[index] = ++m_issued;
    if (std::exchange(stream.last, index) == noIndex)
        gpu.streams.push_back(work.stream);
    m_aheadInQueue = work.queue == noIndex ? noIndex : std::exchange(m_lastInQueue[work.queue], index);
    if (m_aheadInQueue != noIndex && m_program.work[m_aheadInQueue].stream == work.stream)
        m_aheadInQueue = noIndex;
    if (stream.loggedAt <= gpu.logRead) {
        gpu.log.push_back(work.stream);
        stream.loggedAt = gpu.log.size();
    }
    return m_result;
}

void Ordering::recordEvent(const HostCommand& command)
{
    m_events[command.event] = enter(command.stream);
}

void Ordering::waitForEvent(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    join(enter(command.stream), m_events[command.event], LinkKind::Event, index);
}

std::span<const Dependency> Ordering::awaitedBy(const HostCommand& command)
{
    const std::size_t waiter = m_streams.size() + command.thread;
    m_result.clear();
    switch (command.await) {
    case Await::Nothing: break;
    case Await::Work:
        if (m_issueOrder[command.target] != 0)
            m_result.push_back({command.target});
        break;
    case Await::Event: list(m_events[command.event], waiter); break;
    case Await::Stream:
        if (m_program.streams[command.stream].flavour == StreamFlavour::LegacyDefault)
            enter(command.stream);
        list(m_streams[command.stream].frontier, waiter);
        break;
    case Await::Device: {
        GpuState& gpu = m_gpus[m_program.streams[command.stream].gpu];
        gpu.logReadBy.resize(m_program.threadCount);
        const auto unread = std::span{gpu.log}.subspan(gpu.logReadBy[command.thread]);
        for (const StreamSlot stream : unread.size() <= gpu.streams.size() ? unread : gpu.streams)
            m_result.push_back({m_streams[stream].last});
        gpu.logRead = gpu.logReadBy[command.thread] = gpu.log.size();
        break;
    }
    }
    return m_result;
}

} // namespace streamscope
