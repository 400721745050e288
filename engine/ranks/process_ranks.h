#pragma once

#include "trace/trace_info.h"

#include <span>

namespace streamscope {

/// Files from before ranks were stored, and our own JSON, have it in the name alone: "rank 3: python".
Rank rankOf(const ProcessInfo& process);
Rank rankOf(const TraceInfo& info, ProcessId process);

/// "rank 2", "ranks 2 and 5" or "ranks 0 to 3, 7 and 9". A long list ends in a count.
std::string ranksText(std::vector<Rank> ranks);

} // namespace streamscope
