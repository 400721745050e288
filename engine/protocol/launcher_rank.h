#pragma once

#include "trace/trace_info.h"

namespace streamscope {

/// A process's place in a job.
struct JobPlace {
    Rank rank = Rank::None;
    std::uint32_t rankCount = 0; ///< 0: unknown.
    std::string job;             ///< Such as "Slurm 4242.0". Empty: unknown.

    friend bool operator==(const JobPlace&, const JobPlace&) = default;
};

/// What torchrun, MPI or Slurm has told this process. The launcher that stands nearest to a program comes
/// first.
JobPlace placeFromLauncher();

} // namespace streamscope
