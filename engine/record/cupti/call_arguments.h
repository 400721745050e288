#pragma once

#include "trace/records.h"

#include <cuda.h>

#include <optional>

namespace streamscope {

/// What a call's parameters say of the things that order work.
struct CallArguments {
    std::optional<CUstream> stream;
    Bytes bytes;
    EventId event = EventId::None;
    bool isExternal = false;    ///< A capture takes this use of an event as a node, and not as an edge.
    std::uintptr_t address = 0; ///< Of the device memory that was allocated or freed.
};

/// Reads CUPTI's `functionParams` once the call has succeeded, and adds to what is known.
using ArgumentReader = void (*)(const void* parameters, CallArguments& arguments);

/// For a runtime or driver function, by CUPTI's name for it. Null where it has no argument that matters.
ArgumentReader argumentReaderFor(std::string_view function);

} // namespace streamscope
