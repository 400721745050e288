#pragma once

#include "formats/json_writer.h"
#include "steps/span_table.h"
#include "steps/steps.h"

// What `streamscope stats --by` adds. With `steps` a table covers the steady steps, and without them all.
namespace streamscope {

/// For people: a line that says what it covers, the largest rows, and how many more there are.
std::string tableText(const Trace& trace, const StepsPtr& steps, Grouping grouping);

/// For programs: an object with every row.
void writeTable(JsonWriter& json, const Trace& trace, const StepsPtr& steps, Grouping grouping);

} // namespace streamscope
