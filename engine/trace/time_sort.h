#pragma once

#include "base/units.h"

#include <vector>

namespace streamscope {

/// Sorts in linear time: every figure of a large trace starts with this.
void sortTimes(std::vector<Time>& times);

} // namespace streamscope
