#pragma once

#include "base/units.h"

#include <cmath>
#include <vector>

namespace streamscope {

/// The value `share` of the way up the samples, which it reorders. `fallback` if there are none.
inline Duration quantileOf(std::vector<Duration>& samples, double share, Duration fallback = {})
{
    if (samples.empty())
        return fallback;
    const auto chosen = samples.begin() + std::lround(share * static_cast<double>(samples.size() - 1));
    std::ranges::nth_element(samples, chosen);
    return *chosen;
}

} // namespace streamscope
