#pragma once

#include "ranks/job.h"

namespace streamscope {

inline constexpr Interval allTime{Time::min(), Time::max()};

/// For each member, the time that its file speaks for. That is allTime, unless its partners run collectives
/// that need it before its first work or after its last: a rank may also just have nothing to do.
std::vector<Interval> recordedTimesOf(const Trace& trace, const Job& job);

} // namespace streamscope
