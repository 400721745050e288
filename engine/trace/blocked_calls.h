#pragma once

#include "trace/trace.h"

namespace streamscope {

/// For each span, whether it is a call that waited for the GPU: stream work ended during it, and it either
/// is a call that waits by design or lasted long and returned right after that work.
std::vector<bool> findBlockedCalls(const Trace& trace);

} // namespace streamscope
