#include "explain/rule.h"

#include <set>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet defaultThresholdCode{"default-threshold", {.cuda = R"(
// The process then keeps its peak memory. If it shares the GPU, keep less.
uint64_t keep = UINT64_MAX;
cudaMemPool_t pool;
cudaDeviceGetMemPool(&pool, gpu);  // Or the pool that you made.
cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);)"}};

class PoolRelease final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    /// A pool gives memory back inside a synchronize, and maps it again inside the next allocation.
    void claim(Claims& claims) override
    {
        std::ranges::copy_if(
            m_graph.trace->poolStates(), std::back_inserter(m_states),
            [](const PoolState& state) { return state.holder == MemoryHolder::StreamOrderedPool; });
        const bool isStated = std::ranges::any_of(
            m_states, [](const PoolState& state) { return state.reserved > state.releaseThreshold; });
        if (!m_states.empty() && !isStated)
            return;
        std::set<ProcessId> freed;
        std::set<ProcessId> released;
        for (const CommandIndex index : claims.notableCalls()) {
            const CallNode& call = m_graph.calls[index];
            const ProcessId process = m_graph.processOf(index);
            if (call.role == CallRole::FreeAsync) {
                freed.insert(process);
            } else if (isSynchronize(call.role) && freed.erase(process) > 0) {
                released.insert(process);
                if (releaseIn(index) > tolerance::quickCall) {
                    m_releases.push_back(index);
                    claims.count(m_cause, {{NodeKind::Call, index}});
                    claims.tallyOf(m_cause).addTime(releaseIn(index));
                }
            } else if (call.role == CallRole::MallocAsync && (isStated || released.contains(process)) &&
                       m_graph.canHoldUpWork(index) &&
                       (call.edge.kind != Hold::None || call.time.length() >= tolerance::quickCall)) {
                claims.ownCall(m_cause, index);
            }
        }
    }

    Wait waitIn(CommandIndex index) const override
    {
        return {{NodeKind::Call, index},
                m_graph.calls[index].time.length(),
                m_states.empty() ? Basis::Inferred : Basis::Recorded};
    }

    void fix(Replay& replay) const override
    {
        for (const CommandIndex index : m_releases)
            replay.command(index).tail = replay.isUnblocked(index) ? 0ns : m_graph.typical.wakeUp;
    }

    /// The release would only move to the next synchronize.
    void keep(Replay& replay) const override
    {
        for (const CommandIndex index : m_releases) {
            if (replay.isUnblocked(index))
                replay.command(index).tail = releaseIn(index);
        }
    }

    void describe(Words& words) const override;

private:
    Duration releaseIn(CommandIndex index) const
    {
        return m_graph.command(index).tail - m_graph.typical.wakeUp;
    }

    std::vector<PoolState> m_states;
    std::vector<CommandIndex> m_releases; ///< The synchronizes in which the pool gave memory back.
};

void PoolRelease::describe(Words& words) const
{
    words.finding.title = "The memory pool gives its memory back";
    words.finding.summary =
        fmt::format("The pool gives its memory back at a synchronize, and must map it again "
                    "in the next allocation. That cost the host time {}. The longest call was {}.",
                    words.howOften(), words.callInContext());
    const auto chosen = std::ranges::find_if(m_states, [](const PoolState& state) {
        return state.releaseThreshold > Bytes{} && state.reserved > state.releaseThreshold;
    });
    if (chosen == m_states.end()) {
        words.advise(
            "Raise the pool's release threshold, unless the program has set one on purpose, so that the "
            "pool keeps what it has mapped.",
            &defaultThresholdCode);
    } else {
        words.advise(
            fmt::format("The program set the pool's release threshold to {}, and needs more than that. Raise "
                        "it only by as much as it can keep from other programs.",
                        formatBytes(chosen->releaseThreshold)));
    }
}

} // namespace

STREAMSCOPE_RULE(PoolRelease)

} // namespace streamscope
