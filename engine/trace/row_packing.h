#pragma once

#include "trace/trace.h"

namespace streamscope {

/// For each lane, its spans dealt into rows: each takes the first row that is free when it starts.
std::vector<std::vector<Row>> packRows(const Trace& trace);

} // namespace streamscope
