#pragma once

#include "trace/trace.h"

namespace streamscope::test {

/// A trace with every kind of record and detail, in no order, on two processes and two GPUs. Its times are
/// whole microseconds below `length`, so spans often touch, coincide or have no length.
TracePtr randomTrace(unsigned seed, int spans, Duration length = std::chrono::microseconds{200});

/// A line for each span with all that is known of it, free of ids and counted from the trace's start.
std::vector<std::string> spanLines(const Trace& trace);

} // namespace streamscope::test
