#pragma once

#include "formats/import/database.h"

namespace streamscope {

/// Nsight's records give a GPU the number that their process knew it by, so under CUDA_VISIBLE_DEVICES every
/// rank has a device 0. This turns those into the numbers of TARGET_INFO_GPU.
class NsightGpus {
public:
    /// Renumbers the streams of `draft`, which must hold all the work and the list of GPUs.
    NsightGpus(const Database& database, TraceDraft& draft);

    DeviceId gpuOf(ProcessId process, DeviceId device) const;

private:
    void separateWithoutTable(TraceDraft& draft);

    std::map<std::pair<ProcessId, DeviceId>, DeviceId> m_gpus;
    /// For a process that is not listed: the GPU that a number means to all that are, if they agree.
    std::map<DeviceId, std::optional<DeviceId>> m_agreed;
};

} // namespace streamscope
