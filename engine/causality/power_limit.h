#pragma once

#include "causality/graph.h"

namespace streamscope {

/// A GPU that would pass its power limit lowers its clocks. Lengthens the kernels of a program that would
/// take `wall` with the graph's own. Returns the greatest factor, which is 1 where nothing changed.
double keepToPowerLimit(Program& program, const Graph& graph, Duration wall);

} // namespace streamscope
