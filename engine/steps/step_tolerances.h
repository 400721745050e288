#pragma once

#include "trace/tolerances.h"

namespace streamscope::tolerance {

// Steps.

/// Rounds of a loop differ by up to this share of their operations where shapes vary, and by that one where
/// only a library's choice of kernel does.
inline constexpr double similarRound = 0.25;
inline constexpr double sameRound = 0.05;
/// In a loop at least this share of the rounds are alike.
inline constexpr double leastTypicalRounds = 0.6;
/// So many rounds of about one length are no accident. An inner loop of fewer is a part of the step.
inline constexpr std::size_t manyRounds = 8;
/// Hardly any model has more layers, so a loop of more rounds is one of steps.
inline constexpr std::size_t mostLayers = 96;
/// A loop of one operation that is shorter than this is a few launches in a row.
inline constexpr std::size_t fewestSingleRounds = 20;
/// Start-up has loops of its own, so an earlier loop must take this many times as long as a later one to be
/// the main one.
inline constexpr int earlierLoopsHandicap = 3;
/// Ranges mark steps where they hold this share of the launches between the first and the last.
inline constexpr double leastLaunchesInRanges = 0.8;
/// A step is slow from this many times the median.
inline constexpr double slowStep = 1.5;
/// A first step that takes this many times as long as nearly all the others is still warming up.
inline constexpr double warmingUp = 1.2;

} // namespace streamscope::tolerance
