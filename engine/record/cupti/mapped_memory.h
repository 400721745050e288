#pragma once

#include "trace/records.h"

#include <cupti.h>

#include <map>
#include <mutex>
#include <vector>

namespace streamscope {

/// Device memory from cuMemCreate, as PyTorch's expandable segments take it. It is held until its last handle
/// is released and its last mapping is gone, in either order. Any thread may call it.
class MappedMemory {
public:
    static bool isConcerned(CUpti_CallbackId driverFunction);
    /// For each such call that succeeded.
    void follow(CUpti_CallbackId driverFunction, const void* parameters);
    /// What has changed since the last time, by the machine's clock.
    std::vector<MemoryChange> takeChanges();

private:
    struct Block {
        DeviceId device;
        Bytes size;
        int uses = 1;
    };
    using Handle = CUmemGenericAllocationHandle;

    void create(const cuMemCreate_params& call);
    void unmap(const cuMemUnmap_params& call);
    bool retain(Handle handle);
    void release(Handle handle);

    std::mutex m_mutex;
    std::map<Handle, Block> m_blocks;
    std::map<CUdeviceptr, Handle> m_mappings;
    std::vector<MemoryChange> m_changes;
};

} // namespace streamscope
