#pragma once

#include "steps/operations.h"
#include "steps/steps.h"

namespace streamscope {

/// Makes steady steps of one process's rounds, which are the host's time in each, in order. The time between
/// two rounds goes to one of them, and those that are still warming up are left out. None if no round
/// launches anything.
std::optional<Steps> timeSteps(const Operations& operations, StepSource source,
                               std::span<const Interval> rounds);

/// Fills in the median and the other figures from `steady`.
void measureSteps(Steps& steps);

} // namespace streamscope
