#pragma once

#include "explain/explanation.h"
#include "trace/trace.h"

namespace streamscope {

enum class Detail : std::uint8_t { Brief, Full };

/// What `explain` prints, without the warnings. `startUp` is from explainStartUp(), and shows only in full.
std::string explanationText(const Trace& trace, const Explanation& explanation, Detail detail,
                            const Explanation& startUp = {});

/// What `explain --json` prints.
std::string explanationJson(const Trace& trace, const Explanation& explanation,
                            const Explanation& startUp = {});

} // namespace streamscope
