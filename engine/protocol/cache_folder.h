#pragma once

#include "base/installation.h"

namespace streamscope {

/// It may not exist yet.
inline std::filesystem::path cacheFolder()
{
    const std::filesystem::path cache =
        environmentVariable("XDG_CACHE_HOME").value_or(environmentVariable("HOME").value_or(".") + "/.cache");
    return cache / "streamscope";
}

} // namespace streamscope
