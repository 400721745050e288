#pragma once

#include "trace/trace.h"

namespace streamscope {

/// What a trace's times count from.
enum class Clock : std::uint8_t { Calendar, Relative, Own };
Clock clockOf(const Trace& trace);

/// Several traces on one time axis, by their profilers' clocks where they have them. Processes and GPUs keep
/// their numbers unless an earlier trace has taken them. Each part is released as soon as it is copied.
TracePtr mergeTraces(std::vector<TracePtr> parts);

} // namespace streamscope
