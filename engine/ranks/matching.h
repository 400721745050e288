#pragma once

#include "ranks/job.h"

namespace streamscope {

/// Gives a job whose clocks agree its collectives, their parts and its warnings. Kernels are matched by group
/// and order, and their times tell where a rank lacks one. Throws Cancelled.
void matchCollectives(Job& job, const std::stop_token& stop);

} // namespace streamscope
