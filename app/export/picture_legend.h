#pragma once

#include "timeline/geometry.h"
#include "timeline/span_colours.h"

namespace streamscope {

/// The chart's legend, which also names what takes the most time among the bars that are too narrow for a
/// label: "host blocked: cudaFree". It takes time in proportion to the spans in view.
std::vector<LegendItem> pictureLegendOf(const Geometry& geometry, const Theme& theme);

} // namespace streamscope
