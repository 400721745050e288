#pragma once

#include "formats/json_writer.h"

namespace streamscope {

/// A member for each argument in the text of a SpanDetail. Whole numbers, and lists of those and of words,
/// are numbers and arrays as in the profiler's own file. All else is a string.
void writeArguments(JsonWriter& json, std::string_view arguments);

} // namespace streamscope
