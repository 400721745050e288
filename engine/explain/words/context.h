#pragma once

#include "causality/graph.h"
#include "explain/words/snippet.h"

// What a trace shows of the code behind a wait.
namespace streamscope {

/// What the program was doing when it made a call, from the ranges around it.
struct CallContext {
    std::string operation;   ///< "aten::item", "thrust::sort", or the innermost of the program's own ranges.
    std::string site;        ///< "solve(), solver.cu:88".
    std::string native;      ///< Under a Python line: see SourceStack.
    bool readsValue = false; ///< It copies a number or two to the host, or waits for such a copy.

    /// "cudaStreamSynchronize in aten::item, called from step(), train.py:40".
    std::string placeOf(std::string_view call) const;
};

CallContext contextOf(const Graph& graph, CommandIndex index);
/// What the program is written in. Where it uses two libraries, the one whose work `near` is.
Library libraryOf(const Graph& graph, WorkIndex near);

/// "thrust::sort", if that is whose kernel the thread launched just before this call.
std::string thrustAlgorithmBefore(const Graph& graph, CommandIndex index);
/// Of the work that a call waited for, the longest piece.
WorkIndex longestAwaitedBy(const Graph& graph, CommandIndex index);
/// The range on a call's thread that takes up most of `time`, if one takes half of it. It visits every row.
SpanId namedTimeIn(const Graph& graph, CommandIndex index, Interval time);
/// "work (stream 2)".
std::string workLabel(const Graph& graph, WorkIndex index);

} // namespace streamscope
