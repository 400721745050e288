#pragma once

#include "workload/workload.h"

namespace streamscope {

/// A stand-alone CUDA program that makes the workload's calls and prints its wall time. It holds only what
/// this workload needs, so that a changed knob changes few lines.
std::string cudaSource(const Workload& workload);

} // namespace streamscope
