#pragma once

#include "export/poster.h"

namespace streamscope {

/// Outlines the first of a callout's waits that is in view, and draws a line to it from `calloutBottom`.
void paintLeader(QPainter& canvas, const Geometry& geometry, const Callout& callout, double calloutBottom,
                 const Theme& theme);

} // namespace streamscope
