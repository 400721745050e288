#pragma once

#include "ranks/transfers.h"

namespace streamscope {

/// Two runs of a program name their groups differently. This says, as a clause, how `members` fall into sets
/// with no group in common although a group needs ranks of another set. Empty where they do not, or where
/// groups or ranks lack names. `rankCount` is the job's, or 0.
std::string separateGroupsAmong(std::span<const Participant> members, std::uint32_t rankCount);

} // namespace streamscope
