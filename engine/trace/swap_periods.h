#pragma once

#include "trace/swaps.h"
#include "trace/trace.h"
#include "trace/trace_sink.h"

// Which swaps a trace was made under. Where they could change while the program ran, each process has a lane
// with one span for each setting. They are the profiler's own spans, which steps, tables and the graph leave
// out.
namespace streamscope {

struct SwapPeriod {
    Interval time;
    SwapSet swaps;

    friend bool operator==(const SwapPeriod&, const SwapPeriod&) = default;
};

/// In order, each ending where the next begins, and no two neighbours alike. Never empty: a trace whose swaps
/// could not change has one, for its whole extent. A bounded live view may have let the earliest go.
std::vector<SwapPeriod> swapPeriodsOf(const Trace& trace);

/// A Running period lasts until the process's next one is added, which replaces it.
void addSwapPeriod(TraceSink& sink, ProcessId process, const SwapPeriod& period,
                   Certainty certainty = Certainty::Exact);
bool isSwapPeriod(const Trace& trace, SpanId id);
/// For a part of a trace: gives it the periods inside `window`, and returns the swaps that were in force
/// there. Their counts stay those of the whole.
std::vector<SwapUse> copySwapsDuring(const Trace& trace, Interval window, TraceSink& part);

/// Null if that swap was never in force.
const SwapUse* useOf(const TraceInfo& info, Swap swap);
/// For one that did not act: "the program made no blocking stream".
std::string whyIdle(Swap swap, const SwapUse& use);

/// All that were ever in force: "cache, keep-pool". Empty if there were none.
std::string swapNamesOf(const TraceInfo& info);
/// "changed 1200 calls and passed 3 through", or "found nothing to act on".
std::string doingsOf(const SwapUse& use);

} // namespace streamscope
