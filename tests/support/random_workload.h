#pragma once

#include "workload/workload.h"

namespace streamscope::test {

/// A valid workload drawn from every kind of step and nearly every knob, which takes at most about 150 ms
/// even with nothing overlapping. A seed gives the same one everywhere.
Workload randomWorkload(std::uint64_t seed);

} // namespace streamscope::test
