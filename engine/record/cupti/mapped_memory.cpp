#include "record/cupti/mapped_memory.h"

#include <utility>

namespace streamscope {

bool MappedMemory::isConcerned(CUpti_CallbackId driverFunction)
{
    return driverFunction == CUPTI_DRIVER_TRACE_CBID_cuMemCreate ||
           driverFunction == CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle ||
           driverFunction == CUPTI_DRIVER_TRACE_CBID_cuMemRelease ||
           driverFunction == CUPTI_DRIVER_TRACE_CBID_cuMemMap ||
           driverFunction == CUPTI_DRIVER_TRACE_CBID_cuMemUnmap;
}

void MappedMemory::follow(CUpti_CallbackId driverFunction, const void* parameters)
{
    const std::scoped_lock lock{m_mutex};
    switch (driverFunction) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemCreate:
        create(*static_cast<const cuMemCreate_params*>(parameters));
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle:
        retain(*static_cast<const cuMemRetainAllocationHandle_params*>(parameters)->handle);
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemRelease:
        release(static_cast<const cuMemRelease_params*>(parameters)->handle);
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap:
        if (const auto& call = *static_cast<const cuMemMap_params*>(parameters); retain(call.handle))
            m_mappings[call.ptr] = call.handle;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemUnmap: unmap(*static_cast<const cuMemUnmap_params*>(parameters)); break;
    default: break;
    }
}

std::vector<MemoryChange> MappedMemory::takeChanges()
{
    const std::scoped_lock lock{m_mutex};
    return std::exchange(m_changes, {});
}

void MappedMemory::create(const cuMemCreate_params& call)
{
    if (call.prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return;
    const Block block{static_cast<DeviceId>(call.prop->location.id), bytesOf(call.size)};
    m_blocks.insert_or_assign(*call.handle, block);
    m_changes.push_back({monotonicNow(), block.device, block.size});
}

/// One call may undo many mappings.
void MappedMemory::unmap(const cuMemUnmap_params& call)
{
    const auto end = m_mappings.lower_bound(call.ptr + call.size);
    for (auto mapping = m_mappings.lower_bound(call.ptr); mapping != end; mapping = m_mappings.erase(mapping))
        release(mapping->second);
}

/// False for memory that is the host's, or another process's.
bool MappedMemory::retain(Handle handle)
{
    const auto block = m_blocks.find(handle);
    if (block != m_blocks.end())
        ++block->second.uses;
    return block != m_blocks.end();
}

void MappedMemory::release(Handle handle)
{
    const auto block = m_blocks.find(handle);
    if (block == m_blocks.end() || --block->second.uses > 0)
        return;
    m_changes.push_back({monotonicNow(), block->second.device, -block->second.size});
    m_blocks.erase(block);
}

} // namespace streamscope
