#pragma once

#include "trace/trace.h"

namespace streamscope {

/// For an imported trace, a sentence on each thing that its file lacks for finding causes, with the profiler
/// option that would record it. None for a trace that Streamscope recorded or predicted.
std::vector<std::string> missingEvidence(const Trace& trace);

/// Whether a span is a graph's launch that has no kernel. Older profilers record only a graph's memsets and
/// copies.
bool isGraphWithoutKernels(const Trace& trace, SpanId call);

/// missingEvidence() in one sentence, without the remedies. Empty where nothing that matters is missing.
std::string lacksInBrief(const Trace& trace);

} // namespace streamscope
