#pragma once

#include "explain/cause.h"
#include "trace/trace.h"

#include <map>

namespace streamscope {

/// What a trace can vouch for. Having no finding means nothing where the trace could not have shown it.
struct Evidence {
    /// The calls behind its work are there, so what the host did is known.
    bool hasCalls = true;
    /// Its launches' kernels are there, so its wall time covers what was launched.
    bool hasKernels = true;
    /// The causes that it cannot rule out. Each text completes "it ...", and says what to do.
    std::map<Cause, std::string_view> blindSpots;
};

Evidence evidenceIn(const Trace& trace);

} // namespace streamscope
