#pragma once

#include "trace/records.h"

#include <vector>

// For a trace that loses its beginning: the records before `time` become one for each GPU, at `time`, so that
// what holds from then on stays right.
namespace streamscope {

void foldBefore(std::vector<MemoryChange>& changes, Time time);
void foldBefore(std::vector<PoolState>& states, Time time);

} // namespace streamscope
