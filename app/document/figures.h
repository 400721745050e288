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

/// Wall time, overlap, host blocked, and then what else the run has to say.
std::vector<Figure> figuresOf(const Run& run, const Run* baseline = nullptr);

/// "1.04×", or "≤ 1.75×" where it is an upper bound.
QString overlapText(const Statistics& statistics);

/// "+79%", "−12%" or "same".
QString changeText(Duration now, Duration before);

/// "wall 89.4 ms · overlap 1.04× · host blocked 87 ms".
QString figuresLine(const Run& run);

/// "streams = 4  ·  buffer_size = 4 MiB", or the CUDA_* variables of a run that has no knobs.
QString settingsLine(const Run& run);

/// "NVIDIA H100 · CUDA 13.0 · timed by CUPTI".
QString machineLine(const Run& run);

} // namespace streamscope
