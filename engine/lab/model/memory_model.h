#pragma once

#include "lab/model/program_writer.h"

namespace streamscope {

/// The calls that the lab's allocators make, and what the driver's pools do about them.
class MemoryModel {
public:
    /// Throws InputError, like take(), where the GPU's memory would run out.
    MemoryModel(const Workload& workload, const DeviceProfile& profile, ProgramWriter& writer);

    /// Device memory that exists before the pass.
    Bytes standing() const { return m_standing; }

    void take(Allocation mode, StreamSlot slot, Bytes size);
    void giveBack(Allocation mode, StreamSlot slot, Bytes size);
    void pin(Bytes size);
    void unpin(Bytes size);
    /// How long the default pool takes to give back what this stream has freed, or every stream for noIndex.
    Duration releasePool(StreamSlot slot);

private:
    void hold(Bytes change);
    Bytes poolNeeds() const;

    const DeviceProfile& m_profile;
    ProgramWriter& m_writer;
    Bytes m_standing;
    Bytes m_held;
    Bytes m_poolReserved;
    Bytes m_poolInUse;
    /// What each stream has freed to the default pool. Until a synchronize, only that stream can reuse it.
    std::map<StreamSlot, Bytes> m_poolFreed;
};

} // namespace streamscope
