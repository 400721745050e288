#pragma once

#include "protocol/launcher.h"
#include "trace/trace_info.h"

#include <stop_token>

namespace streamscope {

/// One thing that running on a GPU needs.
struct Check {
    std::string subject; ///< "worker", "driver", "gpu", "cupti" or "record".
    bool ok = false;
    std::string finding;
    std::string remedy; ///< Empty when it is ok.
};

struct Diagnosis {
    std::vector<Check> checks;
    std::vector<DeviceInfo> devices;
    std::string driverVersion;
    std::string toolkitVersion;

    bool canRunOnGpu() const;
    bool hasCupti() const;
    /// Why nothing can run on a GPU here and what to do about it, in a sentence or two. Empty if it can.
    std::string obstacle() const;
};

/// Asks a worker what works on its machine. Takes up to a few seconds; never throws for what it finds.
/// Asked to stop, it returns soon, with a failed check.
Diagnosis diagnose(const Launcher& launcher = {}, const std::stop_token& stop = {});

/// A worker reports its diagnosis as the info of an empty trace.
TraceInfo packDiagnosis(const Diagnosis& diagnosis);

} // namespace streamscope
