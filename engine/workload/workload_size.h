#pragma once

#include "workload/workload.h"

// Each variant of a file and each point of a sweep holds a whole workload, so a small file can ask for many
// times its size.
namespace streamscope {

inline constexpr std::size_t mostVariants = 10'000;
/// For all the workloads of one file or one sweep.
inline constexpr Bytes mostWorkloadMemory = mebibyte * 256;

/// About what one copy takes.
Bytes memoryOf(const Workload& workload);

} // namespace streamscope
