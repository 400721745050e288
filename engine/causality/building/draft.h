#pragma once

#include "base/large_vector.h"
#include "base/quantile.h"
#include "base/sorting.h"
#include "causality/graph.h"

#include <map>

// A graph is built in the order in which its edges can be trusted. A later stage replaces an edge only with
// one from something that happened later.
namespace streamscope {

/// Finds the work that ended just before a moment, which is how a wait that nothing records shows itself.
class WorkEnds {
public:
    WorkEnds() = default;
    WorkEnds(const Graph& graph, const std::stop_token& stop);

    /// The last to end within `time`, both ends included, of the work before `limit` in order of issue.
    WorkIndex latestIn(ProcessId process, Interval time, WorkIndex limit) const;

private:
    const Graph* m_graph = nullptr;
    std::map<ProcessId, std::vector<WorkIndex>> m_ends;
};

/// A graph that is being built, with what only the building needs.
struct Draft {
    Graph& graph;
    std::stop_token stop;
    WorkEnds ends;
    std::vector<bool> queueWasFull; ///< For each call: the driver said so.
    // For each piece of work: since its stream's previous work, the trace shows a call but not what it did.
    std::vector<bool> mayFollowEvent;
    std::vector<bool> mayFollowCallback;
    bool queuesAreGuessed = false;
    std::size_t launchesWithoutWork = 0;

    /// Keeps a command from acting before `earlier` does, if that is another thread's.
    void follow(CommandIndex index, CommandIndex earlier);
};

/// Matches the ranks, and leaves out most of those of a large job that keep nobody waiting.
void chooseRanks(Draft& draft);
/// The nodes: the trace's calls and work in order, on one clock.
void addNodes(Draft& draft);
/// The edges that CUDA's rules guarantee, into work and into the calls that wait for it.
void addOrdering(Draft& draft);
/// The edges that the trace's sizes show: waits for SM room, copy engines and the callback thread. Also each
/// kernel's and copy's time when alone.
void addContention(Draft& draft);
void measureBus(Graph& graph);
/// Fits the trace's latencies, infers the edges that only timing shows, and times each call's parts.
void addTiming(Draft& draft);
/// The inferred edges from one thread's call to another's pause.
void addHandOffs(Draft& draft);
/// The waits of each rank's communication kernels for the others'.
void addCollectives(Draft& draft);

} // namespace streamscope
