#pragma once

#include "explain/recording.h"
#include "schedule/scheduler.h"

namespace streamscope {

/// The recorded program as it would be with these causes fixed. Commands and work keep their places, though
/// a command may come to issue another's work.
/// It is written over `program`, whose memory is used again.
void applyFixes(const Recording& recording, CauseSet fixes, Program& program);

/// Saves a series of replays from allocating hundreds of megabytes each.
struct ReplayMemory {
    Program program;
    Schedule times;
};

Duration replayWall(const Recording& recording, CauseSet fixes, ReplayMemory& memory);
TracePtr replayTrace(const Recording& recording, CauseSet fixes);

} // namespace streamscope
