#pragma once

#include "trace/trace.h"

#include <stop_token>

namespace streamscope {

/// Several traces on one time axis, in order of rank. Processes and GPUs keep their numbers unless an earlier
/// trace has taken them. Each part is released as soon as it is copied. Throws like timeAxisOf().
TracePtr mergeTraces(std::vector<TracePtr> parts, const std::stop_token& stop);

} // namespace streamscope
