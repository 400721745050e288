#pragma once

#include "steps/rank_times.h"

// A finding may be one rank's alone, so it has gone only if that rank is still seen.
namespace streamscope {

/// The ranks of its job that a run shows.
struct RankPresence {
    std::vector<Rank> ranks; ///< In order: those that have GPU work, and whose files cover most of the time.
    std::uint32_t rankCount = 0; ///< With the others. 0: unknown.
};

/// `times` may be null.
RankPresence rankPresenceIn(const Trace& trace, const RankTimes* times);

/// The ranks of its own job that `run` lacks, and that `other` shows or would show. Two runs that lack the
/// same ranks are alike, as one rank's file is with that rank's.
std::vector<Rank> ranksLackedBy(const RankPresence& run, const RankPresence& other);

} // namespace streamscope
