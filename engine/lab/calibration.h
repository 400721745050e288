#pragma once

#include "schedule/profile.h"
#include "trace/trace.h"
#include "workload/workload.h"

namespace streamscope {

/// Ordinary lab workloads that between them show every cost in a DeviceProfile. Each `origin` is a file name.
std::vector<Workload> calibrationWorkloads();

/// Reads a profile off recordings of those workloads. Repeats make it steadier. Throws InputError where the
/// traces are not from one GPU, not timed by CUPTI, or leave a cost unmeasured.
DeviceProfile fitProfile(std::span<const TracePtr> traces);

} // namespace streamscope
