#pragma once

#include "record/cupti/cupti_library.h"

namespace streamscope {

/// Runs `giveWay` before each call by which a profiler in the program, such as torch.profiler, would take
/// this copy of CUPTI for itself. The call then goes on as it was made. At most once in a process.
void watchForClaims(const CuptiLibrary& cupti, void (*giveWay)());

} // namespace streamscope
