#pragma once

#include "trace/trace.h"

#include <stop_token>

namespace streamscope {

/// Explains the trace, which is slow, and returns one HTML page with `svg`, the figures and the findings.
/// An empty `title` means the trace's own. Throws Cancelled.
std::string reportOf(const TracePtr& trace, std::string svg, const std::stop_token& stop = {},
                     std::string title = {});

} // namespace streamscope
