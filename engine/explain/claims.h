#pragma once

#include "causality/graph.h"
#include "explain/cause.h"

namespace streamscope {

struct Wait {
    Node node;
    Duration length{}; ///< None for a wait that another cause hides.
    Basis basis = Basis::Recorded;
};

struct WaitTally {
    std::size_t count = 0;
    std::size_t hidden = 0;
    Duration total{};
    Basis weakest = Basis::Guaranteed;
    std::vector<Wait> longest;               ///< Longest first, once it is closed.
    Duration shortestKept = Duration::min(); ///< A wait must be longer to be among those.

    void add(Wait wait);
    /// Time that the fix would also gain, in something that is no wait of its own.
    void addTime(Duration time);
    void close();
};

/// The waits that one finding is about.
struct Waits {
    WaitTally tally;
    std::vector<CommandIndex> calls; ///< Those that its fix changes.
    std::size_t notable = 0;         ///< How many are worth counting.
};

/// Which cause each of a graph's waits belongs to. The graph itself stays as it is.
class Claims {
public:
    Claims(const Graph& graph, const std::stop_token& stop);

    const Graph& graph() const { return m_graph; }
    /// All calls but the launches and events that returned at once.
    std::span<const CommandIndex> notableCalls() const { return m_notableCalls; }
    /// Those of them that no cause owns yet, and that can have held work up.
    auto openCalls() const
    {
        return m_notableCalls | std::views::filter([this](CommandIndex index) {
                   return !m_calls[index].owner && m_graph.canHoldUpWork(index);
               });
    }
    /// The work that no cause owns yet, and that waited for more than its launch or its stream's GPU work.
    auto openWork() const
    {
        return m_heldWork | std::views::filter([this](WorkIndex index) { return !m_work[index]; });
    }
    auto callsBlamedOn(Cause cause) const
    {
        return m_notableCalls | std::views::filter([this, cause](CommandIndex index) {
                   return m_calls[index].blame == cause;
               });
    }
    /// Runs of two or more blocking calls back to back, which are one wait.
    std::span<const std::vector<CommandIndex>> joinedCalls() const { return m_joined; }

    std::optional<Cause> ownerOfCall(CommandIndex index) const { return m_calls[index].owner; }
    /// The cause whose fix does away with a call's wait: its owner, or that of a call which it goes with.
    std::optional<Cause> blameOf(CommandIndex index) const { return m_calls[index].blame; }
    /// The call whose place in the program a call goes by: itself, or the one that it goes with.
    CommandIndex leaderOf(CommandIndex index) const { return m_calls[index].leader; }
    bool isPauseOwned(CommandIndex index) const { return m_calls[index].isPauseOwned; }
    /// The pauses that a fix would shorten, each by the length of its wait.
    std::span<const std::pair<Cause, Wait>> pauses() const { return m_pauses; }
    std::optional<Cause> ownerOfWork(WorkIndex index) const { return m_work[index]; }
    /// For each of the program's GPUs, the waits of its work that a cause has counted. Empty if none are.
    std::span<const Duration> workWaitsOf(Cause cause) const { return m_workWaits[indexOf(cause)]; }
    const WaitTally& tallyOf(Cause cause) const { return m_tallies[indexOf(cause)]; }

    /// An owned call is counted when the claims are closed. Work and pauses are counted by their cause.
    void ownCall(Cause cause, CommandIndex index)
    {
        m_calls[index].owner = cause;
        blame(cause, index, index);
    }
    void blame(Cause cause, CommandIndex index, CommandIndex leader)
    {
        m_calls[index].blame = cause;
        m_calls[index].leader = leader;
    }
    void ownWork(Cause cause, WorkIndex index) { m_work[index] = cause; }
    /// So much of the pause before a call.
    void ownPause(Cause cause, CommandIndex index, Duration length, Basis basis = Basis::Recorded)
    {
        m_calls[index].isPauseOwned = true;
        m_pauses.emplace_back(cause, Wait{{NodeKind::Pause, index}, length, basis});
    }
    WaitTally& tallyOf(Cause cause) { return m_tallies[indexOf(cause)]; }
    void count(Cause cause, Wait wait);

    /// Removing one of several blocking calls in a row would only move the wait to the next. So where these
    /// causes own such calls, the longest is blamed for all.
    void joinCalls(CauseSet causes);

private:
    struct CallClaim {
        std::optional<Cause> owner;
        std::optional<Cause> blame;
        bool isPauseOwned = false;
        CommandIndex leader = noIndex;
    };

    const Graph& m_graph;
    std::vector<CommandIndex> m_notableCalls;
    std::vector<WorkIndex> m_heldWork;
    std::vector<CallClaim> m_calls;
    std::vector<std::optional<Cause>> m_work;
    std::vector<std::vector<CommandIndex>> m_joined;
    std::array<WaitTally, causeCount> m_tallies;
    std::array<std::vector<Duration>, causeCount> m_workWaits;
    std::vector<std::pair<Cause, Wait>> m_pauses;
};

} // namespace streamscope
