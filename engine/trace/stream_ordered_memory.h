#pragma once

#include "trace/trace.h"

namespace streamscope {

/// A trace's memory changes at the times when they take effect, in that order.
///
/// Sources report a change as its call returns. But cudaMallocAsync and cudaFreeAsync take effect only once
/// their stream has finished what was issued to it before, and has seen the events that it was told to wait
/// for. A change stays at its call where the trace does not give the call's stream and size.
std::vector<MemoryChange> memoryChangesInStreamOrder(const Trace& trace);

} // namespace streamscope
