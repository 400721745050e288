#pragma once

#include "experiments/experiment_page.h"

namespace streamscope {

/// Ticks the swaps against these causes that keep every ordering. `page` is one of makeTryPage().
void aimTryPage(ExperimentPage& page, CauseSet causes);

/// What the page would try on this run's program, in a few words. Empty where it has nothing to try.
QString describeTry(const RunEntry& entry, CauseSet causes);

} // namespace streamscope
