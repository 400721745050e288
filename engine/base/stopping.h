#pragma once

#include "base/errors.h"

#include <stop_token>

namespace streamscope {

/// For a long job to call as it goes. It is cheap enough to call for each span.
inline void throwIfStopped(const std::stop_token& stop)
{
    if (stop.stop_requested())
        throw Cancelled{};
}

} // namespace streamscope
