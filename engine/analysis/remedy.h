#pragma once

#include "analysis/cause.h"
#include "workload/workload.h"

namespace streamscope {

/// A finding's fix as a change to a lab workload, for trying it out.
struct Remedy {
    Workload workload;          ///< Changed, and valid.
    std::vector<Setting> knobs; ///< The knobs that changed, as setKnob() takes them.
    bool changesSteps = false;  ///< Steps changed too, so setting `knobs` is not enough.
    std::string description;    ///< "allocation = pool", "without the wait-event step".
};

/// None where nothing in the workload stands for these causes' fixes.
std::optional<Remedy> remedyFor(const Workload& workload, CauseSet causes);

} // namespace streamscope
