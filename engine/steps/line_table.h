#pragma once

#include "steps/span_table.h"

namespace streamscope {

/// Gives the rows of `table` the calls and samples that its `rowOfDetail` puts in them, and what of `work`
/// those calls launched. `isCovered` is for each span. Throws Cancelled.
void addLines(const Trace& trace, const std::vector<bool>& isCovered, std::span<const SpanId> work,
              SpanTable& table, const std::stop_token& stop);

} // namespace streamscope
