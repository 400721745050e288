#pragma once

#include "formats/import/trace_draft.h"

namespace streamscope::chrome {

/// An event of PyTorch's allocator, or a counter of our own export.
struct MemoryEvent {
    Time time;
    LaneId thread = LaneId::None;
    DeviceId device = DeviceId::First;
    Bytes change;
    std::optional<Bytes> total; ///< In use after it, which also counts what came before the trace.
    std::optional<Bytes> reserved;
    std::int64_t address = 0;
};

/// Adds memory changes and the allocator's states. A block's site is the user's innermost frame around its
/// allocation, or else the outermost operator.
void addAllocations(std::vector<MemoryEvent> allocations, TraceDraft& draft);

} // namespace streamscope::chrome
