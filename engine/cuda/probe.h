#pragma once

#include "protocol/doctor.h"

// What works on this machine, and how to mend what doesn't.
namespace streamscope {

/// Does not start CUDA.
Check checkDriver();
/// Starts CUDA, but makes no context.
Check checkGpus();

/// Tries everything, a kernel and CUPTI included. Once in a process.
Diagnosis probeMachine();

} // namespace streamscope
