#include "explain/rule.h"

namespace streamscope {
namespace {

const Snippet launchesBlockCode{"launches-block", {.shell = R"(
# Unless you are still looking for a launch that fails.
unset CUDA_LAUNCH_BLOCKING)"}};

class LaunchBlocking final : public Rule {
public:
    using Rule::Rule;

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            const CallNode& call = m_graph.calls[index];
            return m_graph.launchesBlock && call.edge.kind == Hold::OwnWork && call.role != CallRole::Copy;
        });
        m_isStated = m_graph.trace->info().environmentValue("CUDA_LAUNCH_BLOCKING").has_value();
    }

    Wait waitIn(CommandIndex index) const override
    {
        return {{NodeKind::Call, index},
                m_graph.calls[index].time.length(),
                m_isStated ? Basis::Recorded : Basis::Inferred};
    }

    void describe(Words& words) const override;

private:
    bool m_isStated = false;
};

void LaunchBlocking::describe(Words& words) const
{
    words.finding.title = "CUDA_LAUNCH_BLOCKING is on";
    words.finding.summary =
        fmt::format("Each launch returned only when its work had ended. That {}.", words.heldHost());
    words.advise(
        "The variable is for finding which launch fails. Once that is done, remove it where it is set: "
        "in the shell, the job's script, the image or the program.",
        &launchesBlockCode);
    words.finding.ordering =
        "It ran all work in the order of issue, which hides races between streams. Code that works "
        "only with it lacks an event or a synchronize.";
}

} // namespace

STREAMSCOPE_RULE(LaunchBlocking)

} // namespace streamscope
