#pragma once

#include "steps/steps.h"
#include "trace/swaps.h"

// A trace in which the swaps were changed has several settings. Its steps are always those of one.
namespace streamscope {

/// Each once, in order of first use.
std::vector<SwapSet> settingsOf(const Trace& trace);

/// Those of the setting's stretch that has the most. Null where none has any. With `range`, as
/// stepsOfRange(). findSteps() gives those of the last setting that has steps.
StepsPtr stepsUnder(const Trace& trace, SwapSet swaps, std::string_view range = {},
                    const std::stop_token& stop = {});

/// The setting that these steps of the trace ran under.
SwapSet settingOf(const Trace& trace, const Steps& steps);

/// What was launched in `steps`, or without those in the setting's longest stretch, as a trace that has ended
/// and that names that setting alone. Its times are the same, so the steps fit it too. Throws InputError if
/// the trace has no such setting.
TracePtr partUnder(const Trace& trace, SwapSet swaps, const StepsPtr& steps);

} // namespace streamscope
