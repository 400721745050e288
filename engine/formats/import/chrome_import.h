#pragma once

#include "formats/import/trace_input.h"

namespace streamscope {

/// Reads Chrome-trace JSON from PyTorch, JAX, TensorFlow or our own export. Other tools' spans become ranges.
/// `title` is for a file that has none. Throws InputError where nothing can be saved.
TracePtr importChromeTrace(TraceInput& input, std::string_view title);

} // namespace streamscope
