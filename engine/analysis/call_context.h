#pragma once

#include "analysis/recording.h"

namespace streamscope {

/// What the program was doing when it made a call, from the ranges around it.
struct CallContext {
    std::string operation; ///< "aten::item", "thrust::sort", or the innermost of the program's own ranges.
    std::string site;
};

CallContext contextOf(const Recording& recording, CommandIndex index);

} // namespace streamscope
