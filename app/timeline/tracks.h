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
    bool isOnGpu = false;       ///< A stream's lane, or the heading of such lanes.
    int rows = 1;               ///< As drawn. A caption's are its lines.
    int outerRows = 0;          ///< Left out above those: ranges around all that is of interest.
    bool hasDeeperRows = false; ///< They lie on top of the last.
    std::optional<int>
        leastRows; ///< To leave room for the streams. None for a lane that the user has opened.
    bool canCollapse = false;
    bool collapsed = false;
    double top = 0;
    double height = 0;

    double bottom() const { return top + height; }
    double rowHeight() const { return (height - 2 * padding) / rows; }
};

struct TrackRoom {
    double height = 0;
    /// Of a page that shows only this stretch, and spends no room on a program's lanes and rows that are idle
    /// in it.
    std::optional<Viewport> shown;
    bool isWithinSteps = false; ///< The view is, so it needs nothing that is idle in them.
    int captionLines = 1;
};

/// Lanes grouped by process, host and GPU, with rows as tall as fit in the room within readable limits.
/// The tracks may need more than that.
std::vector<Track> layOutTracks(const Chart& chart, const TrackRoom& room);

/// Moves a lane to the place of another in the same group. False if they are not such lanes.
bool moveLane(LaneArrangement& arrangement, std::span<const Track> tracks, const Track& lane,
              const Track& target);

} // namespace streamscope
