#pragma once

#include "compare/comparison.h"

namespace streamscope {

/// What makes a comparison fail in someone's CI.
struct Gates {
    std::optional<double> slowerByPercent; ///< Of the median wall time.
    CauseSet causes;                       ///< Findings that the second side must not have.
    bool forbidsNewSites = false;          ///< Nor any at a site where the first has none.
    /// A GPU was wanted, so the model's stand-in for it shows nothing.
    bool needsMeasurement = false;

    bool empty() const { return !slowerByPercent && causes.empty() && !forbidsNewSites; }
};

/// A sentence or two for each reason to fail. A gate passes only where the runs show that it should.
std::vector<std::string> failedGates(const Comparison& comparison, const Gates& gates);

} // namespace streamscope
