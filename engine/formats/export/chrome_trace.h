#pragma once

#include "formats/trace_file.h"

namespace streamscope {

/// Writes Chrome-trace JSON in PyTorch's vocabulary. Perfetto opens it, and openTrace() reads it back with
/// the same figures. Throws InputError or Cancelled, and then leaves an earlier file as it was.
void saveChromeTrace(const Trace& trace, const std::filesystem::path& path, const LoadControl& control = {});

} // namespace streamscope
