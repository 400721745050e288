#pragma once

#include "workload/plan.h"
#include "workload/source/statements.h"

namespace streamscope::source {

/// The function `issue`, which makes one host thread's calls in the Plan's order. Where an iteration is a
/// graph, `makeGraph` comes before it.
void writeIssue(Listing& out, const Plan& plan, const Statements& statements);

/// The head of a loop over the calling thread's streams, as `s`.
std::string ownStreamsLoop(const Knobs& knobs);

} // namespace streamscope::source
