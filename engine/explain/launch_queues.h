#pragma once

#include "explain/recording.h"

// The queues between a launch and its work, which a trace shows only by their effects.
namespace streamscope {

/// No driver's launch queue is known to fill with fewer launches.
inline constexpr std::uint32_t shallowestQueue = 256;

/// Counts of unfinished launches.
struct QueueLengths {
    std::vector<std::uint32_t> atCall;  ///< For each command, in its stream as it began.
    std::vector<std::uint32_t> longest; ///< For each stream.
};

/// Also sets the typical launch's cost, whether launches block, and the launch queue's depth.
QueueLengths surveyLaunches(Recording& recording);

/// Sets the number of hardware queues, and each kernel's where the trace does not name it.
void findHardwareQueues(Recording& recording);

} // namespace streamscope
