#pragma once

#include "explain/recording.h"

namespace streamscope {

/// What the program was doing when it made a call, from the ranges around it.
struct CallContext {
    std::string operation;   ///< "aten::item", "thrust::sort", or the innermost of the program's own ranges.
    std::string site;        ///< "solve(), solver.cu:88".
    bool readsValue = false; ///< It copies a number or two to the host, or waits for such a copy.

    /// "cudaStreamSynchronize in aten::item, called from step(), train.py:40".
    std::string placeOf(std::string_view call) const;
};

CallContext contextOf(const Recording& recording, CommandIndex index);

} // namespace streamscope
