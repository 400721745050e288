#pragma once

#include "document/insight.h"
#include "timeline/chart.h"
#include "timeline/viewport.h"

// How a chart is set to show something.
namespace streamscope {

/// A stretch with a few of the finding's waits, where a step or a pass has too many to make one out.
std::optional<Viewport> closeUpOf(const Insight& insight, const Finding& finding);

/// The step that a wait holds up. That is towards its end, since the GPU may have had work at first.
std::size_t stepHeldBy(Interval wait, const Steps& steps);

/// The step that shows a finding best: an ordinary one with one of its longest waits, unless it belongs to
/// the slow steps. None without steps, and where only an unusual step has those waits.
std::optional<std::size_t> stepShowing(const Insight& insight, const Finding& finding);

/// Slow.
CauseColours causeColoursOf(const Insight& insight);

/// A callback's lane does not say whose it is, so a lesson with callbacks is coloured by stream.
ColourBy usualColoursOf(const Run& run);

} // namespace streamscope
