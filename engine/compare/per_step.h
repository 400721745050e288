#pragma once

#include "compare/comparison.h"

namespace streamscope {

/// Runs in the form in which they are compared.
struct ComparableRuns {
    std::array<std::vector<RunSummary>, 2> sides; ///< Before, and after.
    bool arePerStep = false;                      ///< Their figures are then those of one step.
    std::vector<std::string> unlikeness;          ///< Why their steps may not be the same thing.
    std::vector<std::string> remarks;
};

/// How many steps `other` has, counted in steps of the size that `model` has.
double stepsWorth(const RunSummary::Steady& model, const RunSummary::Steady& other);

/// A step of each, if every run has steps, and otherwise the runs whole.
ComparableRuns perStep(std::span<const RunSummary> before, std::span<const RunSummary> after);

} // namespace streamscope
