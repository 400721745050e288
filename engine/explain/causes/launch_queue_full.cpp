#include "explain/rule.h"
#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

class LaunchQueueFull final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    void claim(Claims& claims) override
    {
        claimCalls(claims,
                   [this](CommandIndex index) { return m_graph.calls[index].edge.kind == Hold::FullQueue; });
    }

    void fix(Replay& replay) const override
    {
        replay.program().launchQueueDepth = 0;
        replay.issueInTurn();
    }

    void describe(Words& words) const override;
};

void LaunchQueueFull::describe(Words& words) const
{
    words.finding.title = "Launches block on a full queue";
    words.finding.summary = fmt::format(
        "One stream's launch queue was full, and {} waited for room in it {}, before the host got to the "
        "other streams.",
        words.call, words.howOften());
    words.advise("Issue to the streams in turn rather than one after another, or give each a thread.",
                 &streamByStreamCode);
    words.finding.ordering =
        "One stream's work was mostly over before the next began. In turn they run side by "
        "side, so they must not share a buffer, and an event must be recorded before its wait.";
}

} // namespace

STREAMSCOPE_RULE(LaunchQueueFull)

} // namespace streamscope
