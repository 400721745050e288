#pragma once

#include "record/cupti/host_log.h"

#include <cupti.h>

// CUPTI has no record of a host function's run. The driver reads a call's parameters after the enter
// callback, so the function can be replaced there by a wrapper that logs `callback` around it. This is
// undocumented. A driver that reads them earlier runs the program's function as it is, and only the timing is
// lost.
namespace streamscope {

void timeHostFunction(cuLaunchHostFunc_params& parameters, const HostEvent& callback);
void timeHostFunction(cuStreamAddCallback_params& parameters, const HostEvent& callback);

} // namespace streamscope
