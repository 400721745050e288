#include "explain/rule.h"
#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet firstLaunchCode{"first-launch", {.cuda = R"(
// At start-up, for each kernel. It loads the code and runs nothing.
cudaFuncAttributes attributes;
cudaFuncGetAttributes(&attributes, kernel);)"}};

class LazyLoading final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }
    bool happensOnce() const override { return true; }

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            return m_graph.calls[index].loadsCode || isSlowLoadingCall(index) || isSlowFirstLaunch(index);
        });
        for (const WorkIndex index : claims.openWork()) {
            // Its wait is counted once already, as that of its launch.
            const WorkNode& work = m_graph.work[index];
            if (work.edge.kind == LinkKind::Loading && claims.ownerOfCall(work.call) == m_cause &&
                work.time.start < m_graph.calls[work.call].time.end + tolerance::coincidence)
                claims.ownWork(m_cause, index);
        }
        claimWork(claims, LinkKind::Loading);
    }

    Wait waitIn(CommandIndex index) const override
    {
        const CallNode& call = m_graph.calls[index];
        return {{NodeKind::Call, index},
                call.time.length() + (call.loadsCode ? m_graph.command(index).gap : 0ns),
                !call.loadsCode && call.role == CallRole::Launch ? Basis::Inferred : Basis::Recorded};
    }

    void fix(Replay& replay) const override
    {
        Rule::fix(replay);
        for (const CommandIndex index : m_claims.notableCalls()) {
            if (m_graph.calls[index].loadsCode && !m_claims.isPauseOwned(index))
                replay.shortenPause(index, m_graph.pauseBefore(index).time.length());
        }
        for (Work& work : replay.program().work)
            work.loadsCode = false;
    }

    void describe(Words& words) const override;

private:
    /// Libraries load their kernels as they first need them, with calls of their own.
    bool isSlowLoadingCall(CommandIndex index) const
    {
        const CallNode& call = m_graph.calls[index];
        if (call.role != CallRole::Other || call.time.length() < tolerance::slowCall)
            return false;
        const std::string_view name = m_graph.trace->name(call.span);
        return contains(name, "LibraryLoad") || contains(name, "ModuleLoad") || name.ends_with("GetFunction");
    }

    /// For a trace that does not record loading. Its very first launch is left out: profilers set themselves
    /// up in it.
    bool isSlowFirstLaunch(CommandIndex index) const
    {
        const TraceInfo& info = m_graph.trace->info();
        const HostCommand& command = m_graph.command(index);
        const CallNode& call = m_graph.calls[index];
        return (info.source == Source::Imported || info.timing == Timing::Events) &&
               call.role == CallRole::Launch && command.workCount > 0 && command.firstWork > 0 &&
               m_graph.firstUses[command.firstWork] && call.time.length() >= tolerance::slowFirstLaunch;
    }
};

void LazyLoading::describe(Words& words) const
{
    words.finding.title = "A kernel's first launch loads its code";
    words.finding.summary =
        fmt::format("Loading a kernel takes time and waits for the kernels that are running. "
                    "That held work {}.",
                    words.howOften());
    if (!words.lead.node.isWork())
        words.finding.summary += words.longestWait();
    else if (m_graph.work[words.work].edge.from != noIndex)
        words.finding.summary +=
            fmt::format(" The longest: {} waited for {}.", words.subject(), words.holder());
    words.advise(
        "Load kernels before the time that matters, which moves the cost and does not remove it. "
        "CUDA_MODULE_LOADING=EAGER loads all of every library's, which takes far more time and memory.",
        words.library == Library::CudaRuntime && words.call.starts_with("cudaLaunch") ? &firstLaunchCode
                                                                                      : &libraryLoadCode);
}

} // namespace

STREAMSCOPE_RULE(LazyLoading)

} // namespace streamscope
