#pragma once

#include "explain/cause.h"
#include "workload/workload.h"

namespace streamscope {

/// A finding's fix as a change to a lab workload, for trying it out.
struct Remedy {
    Workload workload;       ///< Changed, and valid.
    std::string description; ///< "allocation = pool", "no wait-event step".
};

/// None where nothing in the workload stands for these causes' fixes.
std::optional<Remedy> remedyFor(const Workload& workload, CauseSet causes);

} // namespace streamscope
