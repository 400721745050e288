#pragma once

#include "analysis/recording.h"

namespace streamscope {

/// The recorded program as it would be with these causes fixed. Commands and work keep their places, though
/// a command may come to issue another's work.
Program withFixes(const Recording& recording, CauseSet fixes);

Duration replayWall(const Recording& recording, CauseSet fixes);
TracePtr replayTrace(const Recording& recording, CauseSet fixes);

} // namespace streamscope
