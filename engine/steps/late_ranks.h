#pragma once

#include "steps/rank_times.h"

namespace streamscope {

/// Fills in who is late and by how much, once all else is measured. `exposed` has each member's communication
/// with no compute beside it, in each of the `steps`. Throws Cancelled.
void findLateRanks(RankTimes& times, std::span<const Interval> steps,
                   std::vector<std::vector<Duration>> exposed, const std::stop_token& stop);

} // namespace streamscope
