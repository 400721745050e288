#pragma once

#include "trace/tolerances.h"

// The figures by which ranks are set against each other, each with its reason.
namespace streamscope::tolerance {

/// A collective's kernels end this near each other, so clocks that agree as well are left alone.
inline constexpr Duration collectiveEnds = 50us;
/// Aligned clocks are still off by so much, and drift apart by this share of the time.
inline constexpr Duration alignedClocks = 100us;
inline constexpr double clockDrift = 50e-6;
/// NCCL's buffers take a smaller message before its receiver has come.
inline constexpr Bytes bufferedMessage = mebibyte * 8;
/// A send or receive that lasts this long, and much longer than its partner, has waited for it.
inline constexpr Duration waitForPeer = 1000us;
/// Without the name of their group, two ranks' kernels are one group's if this share of them meet.
inline constexpr double leastMet = 0.9;
/// One rank is to blame where it alone accounts for this share of what lateness costs, and no other is late
/// by this share of its lead.
inline constexpr double mostlyOneRank = 0.6;
/// Where no one rank is, less lateness than this share of the time is the ranks' ordinary unevenness.
inline constexpr double notableLateness = 0.1;
/// GPUs of one model differ by a few percent. A rank that takes this many times the usual time is slow.
inline constexpr double slowRank = 1.05;
/// A collective of less, or one that moves its data sooner, is mostly latency.
inline constexpr Bytes smallMessage = mebibyte;
inline constexpr Duration briefCollective = 100us;
/// A smaller type gains nothing below this, and a bandwidth means nothing.
inline constexpr Bytes tinyMessage = kibibyte * 4;
/// Fewer in a step are not worth combining.
inline constexpr std::size_t manyCollectives = 16;

} // namespace streamscope::tolerance
