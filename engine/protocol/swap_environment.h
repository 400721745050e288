#pragma once

#include "base/setting.h"
#include "protocol/record_protocol.h"

namespace streamscope {

/// What a program that this process starts needs in its environment for the swaps of `options`, recorded or
/// not. Throws GpuError if their library is not installed.
std::vector<Setting> swapEnvironment(const RecordOptions& options);

/// In such a program: whether CUDA has its number of hardware queues from the swap, and not from the user.
bool hasSwappedQueues();

} // namespace streamscope
