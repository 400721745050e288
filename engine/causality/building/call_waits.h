#pragma once

#include "causality/building/launch_queues.h"
#include "schedule/ordering.h"

namespace streamscope {

/// Finds the work that each call waited for: by CUDA's rules where they say, and otherwise by its timing.
class CallWaits {
public:
    CallWaits(Draft& draft, Ordering& ordering, QueueLengths queues);

    /// Takes every command in order, once the Ordering has been told of its action. Returns the work behind
    /// which the call's own work was held up with it, if any.
    WorkIndex take(CommandIndex index);

    /// The command that last recorded an event, of those taken.
    CommandIndex recorderOf(std::uint32_t event) const { return m_recordedBy[event]; }
    /// How many synchronizes returned sooner than CUDA's rules allow.
    std::size_t contradictions() const { return m_contradictions; }

private:
    WorkIndex bindWait(CommandIndex index);
    bool bindByRule(CommandIndex index, Await await);
    void bindSynchronize(CommandIndex index);
    bool waitsForOwnWork(CommandIndex index) const;
    bool bindFullQueue(CommandIndex index);
    WorkIndex awaitedByBehaviour(CommandIndex index) const;
    void bindTo(CommandIndex index, Edge<Hold> edge);

    Time endOf(WorkIndex index) const { return m_graph.work[index].time.end; }

    Draft& m_draft;
    Graph& m_graph;
    Program& m_program;
    const WorkEnds& m_ends;
    Ordering& m_ordering;
    QueueLengths m_queues;
    std::vector<StreamSlot> m_lastStreams;            ///< For each thread, the last that it gave work to.
    std::map<ProcessId, StreamSlot> m_processStreams; ///< The same for each process.
    std::vector<Time> m_lastEnds; ///< For each GPU, of the work that earlier calls issued.
    std::vector<CommandIndex> m_recordedBy;
    std::size_t m_contradictions = 0;
};

} // namespace streamscope
