#pragma once

#include "document/run.h"

// A run in a few words and numbers, the same above the chart and in a picture.
namespace streamscope {

struct Figure {
    QString name;
    QString value;
    QString change; ///< Against a baseline: "+79%". May be empty.
    int trend = 0;  ///< Whether that change is for the better (1) or the worse (-1).
    QString help;
};

/// The time of a step or of a whole run, and the same of a baseline.
struct TimeChange {
    Duration before{};
    Duration now{};
};

/// The step time or else the wall time, overlap, host blocked, and then what else the run has to say. Here
/// and below, `pace` may be of an earlier pass of `run`, and is null until it has been found.
std::vector<Figure> figuresOf(const Run& run, const Pace* pace, std::optional<TimeChange> change = {});

/// "1.04×", or "≤ 1.75×" where it is an upper bound.
QString overlapText(const Statistics& statistics);

/// "+79%", "−12%" or "same".
QString changeText(Duration now, Duration before);

/// "wall 89.4 ms · overlap 1.04× · host blocked 87 ms", or "step 51.6 ms · …".
QString figuresLine(const Run& run, const Pace* pace);

/// "A step takes 51.6 ms (62 steady steps, 50.9 ms to 53 ms). Start-up, 900 ms, is left out." `pace` has
/// steps.
QString stepLine(const Run& run, const Pace& pace);

/// "streams = 4  ·  buffer_size = 4 MiB", or the CUDA_* variables of a run that has no knobs.
QString settingsLine(const Run& run);

/// "NVIDIA H100 · CUDA 13.0 · timed by CUPTI".
QString machineLine(const Run& run);
/// The variant or the swaps, and then figuresLine().
QString briefLine(const Run& run, const Pace* pace);

/// A program in which nothing could overlap, so that figures of overlap say nothing. In the lab they stay,
/// since a knob may change that.
bool hasOneStream(const Run& run);

} // namespace streamscope
