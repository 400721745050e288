#pragma once

#include "formats/import/trace_draft.h"

namespace streamscope {

/// Drops the records whose times came from another clock, and counts them as lost. Distance alone condemns no
/// call, since a program may pause for a day: the rest of the trace must contradict it. A GPU that is
/// wholly on another clock is moved to its calls instead. Streams must know their processes.
/// Returns whether it changed anything.
bool mendStrayTimes(TraceDraft& draft, bool hasCalendar);

} // namespace streamscope
