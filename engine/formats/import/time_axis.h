#pragma once

#include "trace/trace.h"

#include <stop_token>

namespace streamscope {

/// What a trace's times count from.
enum class Clock : std::uint8_t { Calendar, Relative, Own };
Clock clockOf(const Trace& trace);

/// Where each of a job's files lies on the time axis of the whole.
struct TimeAxis {
    Time origin;                       ///< As TraceInfo::clockOrigin.
    std::vector<Duration> shifts;      ///< To add to each file's times.
    std::vector<Duration> corrections; ///< The part of that which goes against the file's own clock.
    std::vector<std::string> warnings; ///< Where the shifts are a guess.
};

/// By the files' clocks, and then by the collectives that their ranks share. Throws InputError where neither
/// lets them be one job's, and Cancelled.
TimeAxis timeAxisOf(std::span<const TracePtr> parts, const std::stop_token& stop);

} // namespace streamscope
