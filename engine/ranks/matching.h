#pragma once

#include "ranks/job.h"

namespace streamscope {

/// Gives a job whose clocks agree its collectives, their parts and its warnings. Kernels are matched by group
/// and order, and their times tell where a rank lacks one. Throws Cancelled.
void matchCollectives(Job& job, const std::stop_token& stop);

/// How the collectives of a member differ from those of its named groups, as a clause, if most of them do.
/// Throws Cancelled.
std::string mostlyMismatched(std::span<const Participant> members, const std::stop_token& stop);

} // namespace streamscope
