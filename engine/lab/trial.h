#pragma once

#include "compare/comparison.h"
#include "lab/lab.h"

namespace streamscope {

/// Makes one whole pass. Throws GpuError or Cancelled.
using Measure = std::function<TracePtr(RunRequest)>;

/// Several passes of one workload.
struct Trial {
    TracePtr typical; ///< The pass with the middle wall time.
    int passes = 0;
    Spread<Duration> wall;
    Spread<double> overlap;
    Spread<Duration> hostBlocked;
    Bytes peakMemory;
    bool overlapIsUpperBound = false;
};

Trial runTrial(const Measure& measure, const RunRequest& request, int passes);

/// Throws InputError for a workload whose pass has no end.
void requireEnd(const Workload& workload);

/// "streams = 4 · buffer_size = 4 MiB", without the knobs that an experiment varies.
std::string fixedSettings(const Workload& workload, std::span<const std::string_view> varied);

} // namespace streamscope
