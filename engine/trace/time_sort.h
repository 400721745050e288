#pragma once

#include "base/units.h"

#include <stop_token>
#include <vector>

namespace streamscope {

/// Sorts in linear time: every figure of a large trace starts with this. Throws Cancelled.
void sortTimes(std::vector<Time>& times, const std::stop_token& stop = {});

} // namespace streamscope
