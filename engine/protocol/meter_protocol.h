#pragma once

#include "trace/trace_info.h"

// The meter is the worker, started to measure what the recorder costs on this machine. Its last two arguments
// are meterArgument and the GPU, and it prints costsText().
namespace streamscope {

inline constexpr std::string_view meterArgument = "--meter";

/// How a recorded process reaches its GPU, so that the meter uses the same one, through the same CUPTI. The
/// recorder sends it to the collector as the text of a NoticeKind::Ready.
struct MeterSetup {
    int gpu = 0;
    std::vector<Setting> environment;

    /// Throws InputError.
    static MeterSetup fromText(std::string_view text);
    std::string text() const;
};

/// A line for each: its kind, and its nanoseconds.
std::string costsText(std::span<const RecorderCost> costs);
/// Throws InputError.
std::vector<RecorderCost> costsFromText(std::string_view text);

} // namespace streamscope
