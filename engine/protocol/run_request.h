#pragma once

#include "protocol/launcher.h"
#include "workload/workload.h"

namespace streamscope {

enum class Backend : std::uint8_t { Auto, Gpu, Model };
constexpr auto namesOf(Backend)
{
    return nameList("auto", "gpu", "model");
}

struct RunRequest {
    Workload workload;
    Backend backend = Backend::Auto;
    Timing timing = Timing::Cupti; ///< CUPTI falls back to events, with a warning in the trace.
    bool watched = false;          ///< Someone is looking: report a pass while it runs, not only at its end.
    bool repeat = false;           ///< Live: pass after pass, until stopped.
    Launcher launcher;
    std::string profile; ///< For the model: a file, or a bundled profile. Empty for the usual one.
    /// On a GPU: each pass is followed by a trace for blockMapOf().
    bool mapsBlocks = false;
};

/// Counts from 1, and comes back in TraceInfo::request.
using RequestId = std::uint32_t;

} // namespace streamscope
