#pragma once

#include "analysis/explanation.h"
#include "trace/trace.h"

namespace streamscope {

class JsonWriter;

/// What `explain` prints, without the warnings.
std::string explanationText(const Trace& trace, const Explanation& explanation);

/// What `explain --json` prints.
std::string explanationJson(const Trace& trace, const Explanation& explanation);

/// One finding's members, for a document that embeds findings.
void writeFinding(JsonWriter& json, const Finding& finding);

} // namespace streamscope
