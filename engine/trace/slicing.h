#pragma once

#include "trace/trace.h"

namespace streamscope {

/// The calls made in `window` and the work that they launched, wherever it ran. Work that has no call
/// counts as launched when it started. Spans get new ids. The new trace's wall time is the window, stretched
/// to the end of that work, and without the time that the work spent queued behind what came before it.
TracePtr launchedIn(const Trace& trace, Interval window);

/// The same for the last range of that name in each process, and in each thread that runs beside it or drives
/// another GPU. A process without one keeps what it launched meanwhile. The name
/// is taken to the letter, or else as sameName() reads it. Throws InputError where there is none.
TracePtr launchedInRange(const Trace& trace, std::string_view name);

/// The message for a name that no range has: the nearest one, and those that hold the most time.
std::string unknownRange(const Trace& trace, std::string_view name);

/// The spans that launchedIn() keeps, in the order of their new ids.
std::vector<SpanId> spansLaunchedIn(const Trace& trace, Interval window);

} // namespace streamscope
