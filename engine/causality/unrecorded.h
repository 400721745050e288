#pragma once

#include "causality/graph.h"
#include "trace/recorder_costs.h"

namespace streamscope {

/// Shortens the calls, pauses and work of `program`, a graph's own with or without fixes, by what recording
/// added to each.
void takeOutRecorder(Program& program, const Graph& graph, const RecorderCosts& costs,
                     const std::stop_token& stop);

} // namespace streamscope
