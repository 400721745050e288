#pragma once

#include "document/insight.h"
#include "timeline/chart.h"
#include "timeline/viewport.h"

// How a chart is set to show something.
namespace streamscope {

/// A stretch with a few of the finding's waits, where a step or a pass has too many to make one out.
std::optional<Viewport> closeUpOf(const Insight& insight, const Finding& finding);

/// Slow.
CauseColours causeColoursOf(const Insight& insight);

/// A callback's lane does not say whose it is, so a lesson with callbacks is coloured by stream.
ColourBy usualColoursOf(const Run& run);

} // namespace streamscope
