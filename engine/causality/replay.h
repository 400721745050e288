#pragma once

#include "causality/graph.h"
#include "schedule/scheduler.h"

namespace streamscope {

/// A graph's program, for fixes to change and the scheduler to run. Commands and work keep their places.
class Replay {
public:
    explicit Replay(const Graph& graph) : m_graph(graph) {}

    /// Undoes every change, in the same memory. It comes before the first.
    void reset(const std::stop_token& stop);

    Program& program() { return m_program; }
    HostCommand& command(CommandIndex index) { return m_program.commands[index]; }
    Work& work(WorkIndex index) { return m_program.work[index]; }
    Duration& closing() { return m_closing; }
    bool isUnblocked(CommandIndex index) const { return m_unblocked[index]; }

    void remove(CommandIndex index);
    /// The call goes, or becomes its asynchronous counterpart.
    void unblock(CommandIndex index);
    /// The pause before a call loses up to so much, and stays no shorter than is typical.
    void shortenPause(CommandIndex index, Duration by);
    /// Work no longer waits for what its timing showed. What CUDA's rules make it wait for stays.
    void release(WorkIndex index);
    /// A plain cudaMemcpy has no stream to name. These get that of the work which they read back or feed.
    void moveAllPlainCopies() { m_movesAllCopies = true; }
    /// Each unbroken run of launches is dealt out stream by stream: every stream's first, then every second.
    void issueInTurn() { m_issuesInTurn = true; }

    /// After the fixes: the program is to run as it does alone. False where the trace does not know what
    /// recording cost.
    bool leaveOutRecorder(const std::stop_token& stop);

    /// Runs it, and returns the wall time. For steps, that is their time amid others like them. Throws
    /// Cancelled if asked to stop.
    Duration run(const std::stop_token& stop);
    /// How many times as long run() took kernels to be, to keep a GPU to its power limit.
    double powerStretch() const { return m_powerStretch; }
    /// What is left of Graph::idle after run().
    Duration idle(const std::stop_token& stop) const;
    /// What run() found, as a Source::Model trace with the graph's lanes and start of wall time.
    TracePtr trace(std::string title) const;

private:
    Duration runOnce(const std::stop_token& stop);
    Time endOfSteps() const;
    Duration firstStepsHandicap() const;
    void movePlainCopies();
    void dealOutLaunches();

    const Graph& m_graph;
    Program m_program;
    Duration m_closing{};
    std::vector<bool> m_unblocked;
    bool m_movesCopies = false;
    bool m_movesAllCopies = false;
    bool m_issuesInTurn = false;
    double m_powerStretch = 1;
    Schedule m_times;
    Time m_end;
};

} // namespace streamscope
