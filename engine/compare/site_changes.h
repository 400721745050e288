#pragma once

#include "compare/comparison.h"

namespace streamscope {

/// What each site did in the steady steps, or without those in the whole trace. Throws Cancelled.
std::vector<ProgramLine> programLines(const Trace& trace, const StepsPtr& steps, const std::stop_token& stop);

/// Gives each of the comparison's findings its sites.
void addSiteChanges(Comparison& comparison, std::span<const RunSummary> before,
                    std::span<const RunSummary> after);

} // namespace streamscope
