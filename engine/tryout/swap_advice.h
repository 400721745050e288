#pragma once

#include "explain/attribution.h"
#include "trace/swaps.h"

namespace streamscope {

/// The swaps that act on any of these causes.
std::vector<Swap> swapsAgainst(CauseSet causes);

/// What to change in the program, so that it needs the swap no more.
struct SourceChange {
    Swap swap = Swap::Cache;
    std::string site; ///< May be empty.
    std::vector<SourceFrame> stack;
    std::string advice;
    std::string code;     ///< May be empty, like the next.
    std::string ordering; ///< What the change must keep.
};

/// What a recording of the unchanged program says of the swaps. All here is slow, and throws Cancelled.
class SwapAdvice {
public:
    SwapAdvice(TracePtr trace, StepsPtr steps, std::stop_token stop = {});

    const Explanation& explanation() const { return m_explanation; }
    /// Those that have something to act on, and that a finding or a replay speaks for.
    std::vector<Swap> suggested() const;
    /// The share of the time that a replay saves.
    double predictedGain(SwapSet swaps) const;
    /// The largest first.
    std::vector<SourceChange> changesFor(SwapSet swaps) const;

private:
    bool actsOn(Swap swap, CommandIndex call) const;
    bool hasUseFor(Swap swap) const;
    SourceChange changeAtCostliestCall(Swap swap) const;

    std::stop_token m_stop;
    Attribution m_attribution;
    Explanation m_explanation;
    std::vector<bool> m_isCacheable; ///< For each call.
};

} // namespace streamscope
