#pragma once

#include "steps/steps.h"

#include <stop_token>

namespace streamscope {

/// Explains the steps, or without those the whole trace, which is slow, and returns one HTML page with `svg`,
/// the figures and the findings. An empty `title` means the trace's own. Throws Cancelled.
std::string reportOf(const TracePtr& trace, StepsPtr steps, std::string svg, const std::stop_token& stop = {},
                     std::string title = {});

} // namespace streamscope
