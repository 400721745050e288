#pragma once

#include "causality/graph.h"
#include "explain/pause_samples.h"
#include "trace/nesting.h"
#include "trace/stacks.h"

namespace streamscope {

/// Where in the program something happened, as exactly as the trace tells.
struct CodePlace {
    StringId name = StringId::Empty; ///< A line, or else an operator or a range.
    bool isLine = false;
    /// Python's garbage collector, which that line only set off. Its cure leaves the line's own work.
    bool isCollector = false;

    friend auto operator<=>(const CodePlace&, const CodePlace&) = default;
};

/// The places of a graph's calls and pauses.
class Places {
public:
    /// Throws Cancelled.
    Places(const Graph& graph, const std::stop_token& stop);

    CodePlace ofCall(CommandIndex index) const;
    /// Where the host was during the pause before a call, which is seldom where that call is.
    CodePlace ofPause(CommandIndex index) const;
    /// What samples show of the pause before a call. Empty without any.
    SourceStack stackInPause(CommandIndex index) const;
    /// The user's frames from `site` outwards, as a wait for `node` has them. Empty if that is elsewhere.
    std::vector<SourceFrame> framesAt(std::string_view site, Node node) const;
    /// The innermost range that takes up half of the pause before a call.
    SpanId rangeInPause(CommandIndex index) const;
    /// The innermost of `range` and those around it whose name has `part` in it.
    SpanId around(SpanId range, std::string_view part) const;

private:
    CodePlace ofRange(SpanId range, Duration whole) const;

    const Graph& m_graph;
    const Trace& m_trace;
    Nesting m_nesting;
    PauseSamples m_samples;
    std::vector<std::vector<SpanId>> m_ranges; ///< For each lane, by start.
};

} // namespace streamscope
