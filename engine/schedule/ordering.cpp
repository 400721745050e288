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

void Ordering::merge(Frontier& into, const Frontier& from, LinkKind link, CommandIndex via) const
{
    for (const Dependency& added : from) {
        const StreamSlot stream = m_program.work[added.work].stream;
        const auto known = std::ranges::find_if(
            into, [&](const Dependency& entry) { return m_program.work[entry.work].stream == stream; });
        if (known == into.end())
            into.push_back({added.work, link, via});
        else if (m_issueOrder[known->work] < m_issueOrder[added.work])
            *known = {added.work, link, via};
    }
}

Ordering::Frontier& Ordering::enter(StreamSlot slot)
{
    const StreamSpec& spec = m_program.streams[slot];
    StreamState& stream = m_streams[slot];
    GpuState& gpu = m_gpus[spec.gpu];
    if (spec.flavour == StreamFlavour::LegacyDefault) {
        for (const StreamSlot other : gpu.unfenced) {
            merge(stream.frontier, m_streams[other].frontier, LinkKind::Fence);
            m_streams[other].unfenced = false;
        }
        gpu.unfenced.clear();
        gpu.legacy = slot;
        ++gpu.fence;
    } else if (spec.flavour == StreamFlavour::Blocking || spec.flavour == StreamFlavour::PerThread) {
        if (std::exchange(stream.fenceSeen, gpu.fence) != gpu.fence)
            merge(stream.frontier, m_streams[gpu.legacy].frontier, LinkKind::Fence);
        if (!std::exchange(stream.unfenced, true))
            gpu.unfenced.push_back(slot);
    }
    return stream.frontier;
}

std::span<const Dependency> Ordering::issue(WorkIndex index)
{
    const Work& work = m_program.work[index];
    StreamState& stream = m_streams[work.stream];
    const std::uint32_t gpuIndex = m_program.gpuOf(index);
    m_result.swap(enter(work.stream));
    stream.frontier.assign(1, {index, LinkKind::Stream});

    if (work.after != noIndex && m_issueOrder[work.after] != 0)
        m_result.push_back({work.after, LinkKind::Unrecorded});
    if (work.loadsCode) {
        for (StreamSlot other = 0; other < m_streams.size(); ++other) {
            if (other != work.stream && m_streams[other].last != noIndex &&
                m_program.streams[other].gpu == gpuIndex)
                m_result.push_back({m_streams[other].last, LinkKind::Loading});
        }
    }

    m_issueOrder[index] = ++m_issued;
    stream.last = index;
    m_aheadInQueue = work.queue == noIndex ? noIndex : std::exchange(m_lastInQueue[work.queue], index);
    if (m_aheadInQueue != noIndex && m_program.work[m_aheadInQueue].stream == work.stream)
        m_aheadInQueue = noIndex;
    GpuState& gpu = m_gpus[gpuIndex];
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

std::span<const Dependency> Ordering::waitForEvent(CommandIndex index)
{
    const HostCommand& command = m_program.commands[index];
    merge(enter(command.stream), m_events[command.event], LinkKind::Event, index);
    return m_events[command.event];
}

std::span<const Dependency> Ordering::awaitedBy(const HostCommand& command)
{
    m_result.clear();
    switch (command.await) {
    case Await::Nothing: break;
    case Await::Work:
        if (m_issueOrder[command.target] != 0)
            m_result.push_back({command.target});
        break;
    case Await::Event: return m_events[command.event];
    case Await::Stream:
        if (m_program.streams[command.stream].flavour == StreamFlavour::LegacyDefault)
            return enter(command.stream);
        return m_streams[command.stream].frontier;
    case Await::Device: {
        GpuState& gpu = m_gpus[m_program.streams[command.stream].gpu];
        gpu.logReadBy.resize(m_program.threadCount);
        for (std::size_t at = gpu.logReadBy[command.thread]; at < gpu.log.size(); ++at)
            m_result.push_back({m_streams[gpu.log[at]].last});
        gpu.logRead = gpu.logReadBy[command.thread] = gpu.log.size();
        break;
    }
    }
    return m_result;
}

} // namespace streamscope
