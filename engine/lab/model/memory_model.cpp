#include "lab/model/memory_model.h"

#include "base/quantities.h"
#include "workload/plan.h"

#include <fmt/format.h>

#include <utility>

namespace streamscope {
namespace {

Bytes roundUp(Bytes size, Bytes unit)
{
    return unit * ((size.count() + unit.count() - 1) / unit.count());
}

/// The driver packs small blocks into pages that it already has, and maps whole pages for any other.
Bytes mapped(Bytes size)
{
    return size <= mebibyte ? size : roundUp(size, mebibyte * 2);
}

} // namespace

MemoryModel::MemoryModel(const Workload& workload, const DeviceProfile& profile, ProgramWriter& writer)
    : m_profile(profile), m_writer(writer)
{
    const Knobs& knobs = workload.knobs;
    const bool keepsBuffers =
        knobs.allocation == Allocation::Preallocated || knobs.allocation == Allocation::Caching;
    for (StreamIndex stream = 0; stream < knobs.streams; ++stream) {
        const bool hasBuffer = (keepsBuffers && workload.loopsOn(stream)) ||
                               runsOutsideAllocation(workload, stream, usesDeviceBuffer);
        const bool hasSpare = std::ranges::any_of(workload.steps, [stream](const Step& step) {
            return step.appliesTo(stream) && usesSpareBuffer(step.kind);
        });
        m_standing += knobs.bufferSize(stream) * ((hasBuffer ? 1 : 0) + (hasSpare ? 1 : 0));
    }
    hold(m_standing);
}

void MemoryModel::hold(Bytes change)
{
    m_held += change;
    if (m_held > m_profile.device.memory) {
        throw InputError(fmt::format("the workload needs {} of device memory, and the modelled {} has {}; "
                                     "lower buffer_size, streams or iterations",
                                     formatBytes(m_held), m_profile.device.name,
                                     formatBytes(m_profile.device.memory)));
    }
}

Bytes MemoryModel::poolNeeds() const
{
    Bytes needed = m_poolInUse;
    for (const auto& [slot, freed] : m_poolFreed)
        needed += freed;
    return roundUp(needed, poolChunk);
}

void MemoryModel::take(Allocation mode, StreamSlot slot, Bytes size)
{
    Duration cost = m_profile.cost(Cost::PoolMalloc);
    switch (mode) {
    case Allocation::Preallocated:
    case Allocation::Caching: return;
    case Allocation::Malloc:
    case Allocation::MallocFree:
        cost = m_profile.cost(mode == Allocation::Malloc ? Cost::FreshMalloc : Cost::Malloc, mapped(size));
        m_writer.call("cudaMalloc", {.cost = cost}, size);
        break;
    case Allocation::Async:
        m_poolInUse += size;
        m_poolFreed[slot] = std::max(m_poolFreed[slot] - size, Bytes{});
        if (const Bytes needed = poolNeeds(); needed > m_poolReserved)
            cost += m_profile.cost(Cost::PoolGrowth, needed - std::exchange(m_poolReserved, needed));
        m_writer.call("cudaMallocAsync", {.cost = cost, .stream = slot}, size);
        m_writer.notePool({.reserved = m_poolReserved});
        break;
    case Allocation::Pool:
        m_writer.call("cudaMallocFromPoolAsync", {.cost = cost, .stream = slot}, size);
        break;
    }
    hold(size);
    m_writer.noteMemory(size);
}

void MemoryModel::giveBack(Allocation mode, StreamSlot slot, Bytes size)
{
    if (mode == Allocation::MallocFree) {
        m_writer.call(
            "cudaFree",
            {.tail = m_profile.cost(Cost::Free, mapped(size)), .stream = slot, .await = Await::Device}, size);
    } else if (mode == Allocation::Async || mode == Allocation::Pool) {
        m_writer.call("cudaFreeAsync", {.cost = m_profile.cost(Cost::PoolFree), .stream = slot}, size);
    } else {
        return;
    }
    if (mode == Allocation::Async) {
        m_poolInUse += -size;
        m_poolFreed[slot] += size;
    }
    hold(-size);
    m_writer.noteMemory(-size);
}

void MemoryModel::pin(Bytes size)
{
    m_writer.call("cudaMallocHost", {.cost = m_profile.cost(Cost::HostAlloc, mapped(size))}, size);
}

void MemoryModel::unpin(Bytes size)
{
    m_writer.call("cudaFreeHost", {.tail = m_profile.cost(Cost::HostFree, mapped(size)),
                                   .stream = ProgramWriter::defaultStream,
                                   .await = Await::Device});
}

Duration MemoryModel::releasePool(StreamSlot slot)
{
    if (slot == noIndex)
        m_poolFreed.clear();
    m_poolFreed.erase(slot);
    const Bytes needed = poolNeeds();
    if (needed >= m_poolReserved)
        return {};
    return m_profile.cost(Cost::PoolRelease, std::exchange(m_poolReserved, needed) - needed);
}

} // namespace streamscope
