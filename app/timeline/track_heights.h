#pragma once

#include "timeline/tracks.h"

namespace streamscope {

/// The thread that launches the steps starts open, as far as leaves room for the streams.
inline constexpr int mostRowsOfWorkingThread = 12;

/// Takes rows from the tallest threads until the first GPU's lanes, and in a job the next one's, fit in
/// `height`.
void makeRoomForStreams(std::span<Track> tracks, std::size_t gpus, double height);

/// Stacks them, with rows as tall as fit in `height` within readable limits.
void setHeights(std::span<Track> tracks, double height);

} // namespace streamscope
