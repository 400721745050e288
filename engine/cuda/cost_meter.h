#pragma once

#include "trace/trace_info.h"

namespace streamscope {

/// Times each kind of call and work alone, and again under the recorder, as it is set up for a user's
/// program. It must be the process's first use of CUDA, and its last. Throws GpuError.
std::vector<RecorderCost> measureRecorderCosts(int gpu);

} // namespace streamscope
