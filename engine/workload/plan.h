#pragma once

#include "workload/workload.h"

#include <deque>

namespace streamscope {

/// Stream by stream without end would never reach the second stream, so it goes in batches.
inline constexpr std::int64_t endlessBatch = 100;

/// One step, done once on one stream, or the launch of that stream's graph. `step` lives as long as its Plan.
struct Operation {
    const Step* step = nullptr;
    StreamIndex stream = 0;

    bool launchesGraph() const { return step == nullptr; }
};

/// A workload as a sequence of operations for each host thread, produced lazily so that it can run without
/// end. The knobs' effects on order are in it: each iteration has its Allocate and Release, whatever
/// `allocation` makes of them, and the Synchronize that `synchronize` asks for.
///
/// A pass is every thread's operations, then one cudaDeviceSynchronize on the first thread. Under
/// `launch = "graph"` each stream's operations are captured before the pass, which launches one graph a
/// stream. Under "graph-kept" and "graph-each-time" an iteration begins with the launch of its graphNodes().
class Plan {
public:
    /// Walks one thread's operations. It must not outlive its Plan.
    class Cursor {
    public:
        /// None at the end.
        std::optional<Operation> next();

    private:
        friend class Plan;
        Cursor(const Plan& plan, int thread);
        void queue(std::span<const Step> steps, Phase phase, std::span<const StreamIndex> streams);
        void queueNextTurn();

        const Plan* m_plan;
        std::vector<StreamIndex> m_streams;
        std::vector<StreamIndex> m_loopingStreams;
        std::int64_t m_turn = 0;
        bool m_ended = false;
        std::deque<Operation> m_queue;
        int m_repeated = 0;
    };

    explicit Plan(Workload workload);
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    const Workload& workload() const { return m_workload; }
    const Knobs& knobs() const { return m_workload.knobs; }
    /// One stream's steps in one iteration, but for those in its graph.
    std::span<const Step> iteration() const { return m_iteration; }
    /// What the graph of one iteration holds, with a node for each repeat. Empty if it has no graph.
    std::span<const Step* const> graphNodes(StreamIndex stream) const { return m_graphNodes[stream]; }
    Cursor cursor(int thread) const { return {*this, thread}; }

private:
    Workload m_workload;
    std::vector<Step> m_iteration;
    std::vector<std::vector<const Step*>> m_graphNodes;
    Step m_roundEnd;
};

/// Whether a step that `uses` a buffer may run on this stream while its iteration holds none.
bool runsOutsideAllocation(const Workload& workload, StreamIndex stream, bool (*uses)(StepKind));

/// How many threads take the callbacks' work when it is handed off.
int callbackPoolSize(const Workload& workload);

/// A short pass that touches all that the workload will (code, streams, pools), for running before it.
Workload warmUpFor(const Workload& workload);

} // namespace streamscope
