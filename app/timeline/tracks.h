#pragma once

#include "timeline/chart.h"

// The chart from top to bottom.
namespace streamscope {

enum class TrackKind : std::uint8_t { Caption, Group, Lane, KernelsRunning, Memory };

struct Track {
    static constexpr double padding = 2; ///< Above and below a lane's rows.

    TrackKind kind = TrackKind::Lane;
    std::size_t section = 0;
    QString key;   ///< What LaneArrangement knows it by.
    QString group; ///< Its group's key.
    QString label;
    QString note;               ///< At the right of the label.
    LaneId lane = LaneId::None; ///< None also for a lane that only the afterglow has.
    LaneId afterglowLane = LaneId::None;
    DeviceId device = DeviceId::First;
    bool isOnGpu = false; ///< A stream's lane, or the heading of such lanes.
    int rows = 1;         ///< As drawn. Any deeper rows lie on top of the last.
    bool canCollapse = false;
    bool collapsed = false;
    double top = 0;
    double height = 0;

    double bottom() const { return top + height; }
    double rowHeight() const { return (height - 2 * padding) / rows; }
};

/// Lanes grouped by process, host and GPU, with rows as tall as fit in `height` within readable limits.
/// The tracks may need more than that.
std::vector<Track> layOutTracks(const Chart& chart, double height);

/// Moves a lane to the place of another in the same group. False if they are not such lanes.
bool moveLane(LaneArrangement& arrangement, std::span<const Track> tracks, const Track& lane,
              const Track& target);

} // namespace streamscope
