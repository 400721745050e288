#pragma once

#include "causality/building/draft.h"

// The queues between a launch and its work, which a trace shows only by their effects.
namespace streamscope {

/// Counts of unfinished launches.
struct QueueLengths {
    std::vector<std::uint32_t> atCall;     ///< For each command, in its stream as it began.
    std::vector<std::uint32_t> longest;    ///< For each stream.
    std::vector<std::uint32_t> shallowest; ///< For each stream, the fewest with which its queue can be full.
};

/// Also sets the typical launch's cost, whether launches block, and the launch queue's depth.
QueueLengths surveyLaunches(Draft& draft);

/// Sets the number of hardware queues, and each kernel's where the trace does not name it.
void findHardwareQueues(Draft& draft);

} // namespace streamscope
