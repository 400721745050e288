#include "timeline/track_heights.h"

namespace streamscope {
namespace {

constexpr double captionMargins = 12;
constexpr double captionLine = 18;
constexpr double groupHeight = 22;
constexpr double leastRowHeight = 13;
constexpr double mostRowHeight = 38;
/// Heights against a stream's row.
constexpr double hostRowWeight = 0.8;
constexpr double levelWeight = 1.35;

double fixedHeight(const Track& track)
{
    if (track.kind == TrackKind::Caption)
        return captionMargins + captionLine * track.rows;
    return track.kind == TrackKind::Group ? groupHeight : 2 * Track::padding;
}

double rowWeight(const Track& track)
{
    if (track.kind == TrackKind::Lane)
        return track.isOnGpu ? 1 : hostRowWeight;
    return track.kind == TrackKind::KernelsRunning || track.kind == TrackKind::Memory ? levelWeight : 0;
}

} // namespace

void makeRoomForStreams(std::span<Track> tracks, std::size_t gpus, double height)
{
    auto wanted = tracks.begin();
    for (; wanted != tracks.end() && (gpus > 0 || wanted->kind != TrackKind::Group); ++wanted)
        gpus -= wanted->kind == TrackKind::Group && wanted->isOnGpu ? 1 : 0;
    const auto fits = [&] {
        double needed = 0;
        for (const Track& track : std::span{tracks.begin(), wanted})
            needed += fixedHeight(track) + (rowWeight(track) > 0 ? leastRowHeight * track.rows : 0);
        return needed <= height;
    };
    for (int most = mostRowsOfWorkingThread - 1; most > 0 && !fits(); --most) {
        for (Track& track : tracks) {
            if (const int rows = std::max(most, track.leastRows.value_or(track.rows)); rows < track.rows) {
                track.rows = rows;
                track.hasDeeperRows = true;
            }
        }
    }
}

void setHeights(std::span<Track> tracks, double height)
{
    double fixed = 0;
    double rows = 0;
    for (const Track& track : tracks) {
        fixed += fixedHeight(track);
        rows += rowWeight(track) * track.rows;
    }
    const double rowHeight =
        std::clamp((height - fixed) / std::max(rows, 1.0), leastRowHeight, mostRowHeight);
    double top = 0;
    for (Track& track : tracks) {
        const double weight = rowWeight(track);
        const double each = weight == 0 ? 0 : std::max(std::floor(rowHeight * weight), leastRowHeight);
        track.top = top;
        track.height = fixedHeight(track) + each * track.rows;
        top = track.bottom();
    }
}

} // namespace streamscope
