#pragma once

#include "explain/explanation.h"
#include "trace/trace.h"

namespace streamscope {

/// What `explain` prints, without the warnings.
std::string explanationText(const Trace& trace, const Explanation& explanation);

/// What `explain --json` prints.
std::string explanationJson(const Trace& trace, const Explanation& explanation);

} // namespace streamscope
