#pragma once

#include "causality/replay.h"
#include "explain/words/words.h"

namespace streamscope {

/// All that is particular to one cause, for one graph: which waits are its own, how its fix changes a replay,
/// and its words.
class Rule {
public:
    Rule(Cause cause, const Claims& claims) : m_cause(cause), m_claims(claims), m_graph(claims.graph()) {}
    virtual ~Rule() = default;

    /// Whether it keeps streams in turn by itself, so that it can hide another such cause.
    virtual bool serializes() const { return true; }
    /// Whether its calls, back to back with other blocking calls, are one wait.
    virtual bool joinsOtherCalls() const { return false; }

    /// Whether each of its places in the program is changed by itself, and so is a finding of its own.
    virtual bool isFixedSiteBySite() const { return joinsOtherCalls(); }
    /// Whether its fix only moves time to start-up, so that it gains nothing in the long run.
    virtual bool happensOnce() const { return false; }

    /// Takes the open calls and work whose edges show this cause.
    virtual void claim(Claims&) {}
    /// Takes what depends on the others' claims, once all have made theirs.
    virtual void claimRest(Claims&) {}
    /// The wait in a call that it owns.
    virtual Wait waitIn(CommandIndex index) const
    {
        return {{NodeKind::Call, index}, m_graph.calls[index].time.length(), m_graph.calls[index].edge.basis};
    }

    virtual bool hasFix() const { return true; }
    /// Changes a call that it owns, when the cause that is blamed for that call is fixed.
    virtual void fixCall(Replay& replay, CommandIndex index) const { replay.unblock(index); }
    /// The rest of its fix, which goes with its first site. By default the work that it owns is let go.
    virtual void fix(Replay& replay) const;
    /// Called in place of fix(), to put back what another cause's fix took with it.
    virtual void keep(Replay&) const {}
    /// Where it has no fix, or that gains too little: what it costs all the same.
    virtual Duration costWithoutFix() const { return {}; }

    /// How often it happens.
    virtual std::size_t occurrences(const Waits& waits) const { return waits.notable; }
    /// The wait that the words are about, of which there may be none.
    virtual std::optional<Wait> leadingWait(const Waits& waits) const;
    virtual void describe(Words& words) const = 0;

protected:
    /// For waits in allocations and their frees, of which a pair is one occurrence.
    std::size_t pairsIn(const Waits& waits, CallRole free) const;
    /// Owns the open calls for which `isOwn(index)` holds.
    void claimCalls(Claims& claims, auto isOwn) const
    {
        for (const CommandIndex index : claims.openCalls()) {
            if (isOwn(index))
                claims.ownCall(m_cause, index);
        }
    }
    /// Owns the open work whose edge is of this kind and for which `isOwn(index)` holds, and counts its
    /// delay.
    void claimWork(Claims& claims, LinkKind kind, auto isOwn) const
    {
        for (const WorkIndex index : claims.openWork()) {
            const Edge<LinkKind>& edge = m_graph.work[index].edge;
            if (edge.kind == kind && isOwn(index)) {
                claims.ownWork(m_cause, index);
                claims.count(m_cause, {{NodeKind::Work, index}, m_graph.delayOf(index), edge.basis});
            }
        }
    }
    void claimWork(Claims& claims, LinkKind kind) const
    {
        claimWork(claims, kind, [](WorkIndex) { return true; });
    }
    /// A free after the last launch holds nothing up, but the fix that changes its thread's others changes it
    /// too.
    void blameLastFrees(Claims& claims, CallRole role) const;

    const Cause m_cause;
    const Claims& m_claims;
    const Graph& m_graph;
};

#define STREAMSCOPE_MAKER(Name, id) std::unique_ptr<Rule> make##Name(const Claims& claims);
STREAMSCOPE_CAUSES(STREAMSCOPE_MAKER)
#undef STREAMSCOPE_MAKER

/// Ends a cause's file, whose Rule has the cause's name.
#define STREAMSCOPE_RULE(Name)                                                                               \
    std::unique_ptr<Rule> make##Name(const Claims& claims)                                                   \
    {                                                                                                        \
        return std::make_unique<Name>(Cause::Name, claims);                                                  \
    }

/// One for each cause, in their order.
std::vector<std::unique_ptr<Rule>> makeRules(const Claims& claims);

} // namespace streamscope
