#pragma once

#include "steps/span_table.h"

namespace streamscope {

/// Gives the rows of `table` the count, host time and launched GPU time of the ranges that its `rowOfDetail`
/// puts in them. `isCovered` is for each span. Returns the part of `work` that was launched in none.
///
/// A range holds what its own thread launches. With Grouping::Range, those of a process's leading thread also
/// hold what the others launch meanwhile, as autograd's does during backward(). But a thread that launches in
/// a range of its own while the leading thread launches too is about its own business, as a loader is.
///
/// Throws Cancelled.
std::vector<SpanId> addRanges(const Trace& trace, const std::vector<bool>& isCovered,
                              std::span<const SpanId> work, Grouping grouping, SpanTable& table,
                              const std::stop_token& stop);

} // namespace streamscope
