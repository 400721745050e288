#pragma once

#include "trace/trace.h"

#include <map>
#include <stop_token>

namespace streamscope {

/// For each of the user's Python frames that a profiler recorded, the time outside CUDA calls in which it was
/// the innermost of those. It counts the threads that make calls, from their first span that `isCovered` to
/// their last. Throws Cancelled.
std::map<DetailId, Duration> pausesInFrames(const Trace& trace, const std::vector<bool>& isCovered,
                                            const std::stop_token& stop);

} // namespace streamscope
