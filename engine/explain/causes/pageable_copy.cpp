#include "explain/rule.h"
#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

class PageableCopy final : public Rule {
public:
    using Rule::Rule;

    bool joinsOtherCalls() const override { return true; }

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            const HostCommand& command = m_graph.command(index);
            const CallNode& call = m_graph.calls[index];
            if (command.workCount == 0 || !m_graph.isPageableCopy(command.lastWork()))
                return false;
            const bool wasStaging = call.edge.kind == Hold::None && command.workCount == 1 &&
                                    call.time.length() >= tolerance::quickCall;
            return wasStaging || call.edge.kind == Hold::OwnWork;
        });
    }

    Wait waitIn(CommandIndex index) const override
    {
        Wait wait = Rule::waitIn(index);
        wait.length -= m_graph.unexplainedLead(index);
        return wait;
    }

    void fixCall(Replay& replay, CommandIndex index) const override
    {
        replay.unblock(index);
        const WorkIndex copy = m_graph.command(index).lastWork();
        const Bytes bytes = m_graph.detailOf(copy).bytes;
        const std::chrono::duration<double> moving{static_cast<double>(bytes.count()) /
                                                   m_graph.typical.pinnedBytesPerSecond};
        Work& work = replay.work(copy);
        work.server = m_graph.busEngineFor(copy);
        work.fillsBus = bytes >= busFillingCopy;
        if (moving.count() > 0 && moving < work.duration)
            work.duration =
                std::min(work.duration, tolerance::shortestCopy + std::chrono::round<Duration>(moving));
    }

    void describe(Words& words) const override;
};

void PageableCopy::describe(Words& words) const
{
    words.finding.title = "Copies use pageable memory";
    words.finding.summary =
        fmt::format("The host's memory is not pinned, so {} {}.", words.callInContext(), words.heldHost());
    adviseOnCopies(words, copyWaysOf(words));
    if (words.readsValue()) {
        words.finding.title = "Reading a value makes the host wait for the GPU";
        adviseOnValueRead(words);
    }
    words.finding.summary +=
        fmt::format(" The prediction takes pinned copies to run at {:.0f} GB/s, {}.",
                    m_graph.typical.pinnedBytesPerSecond / 1e9,
                    m_graph.typical.isPinnedSpeedMeasured ? "as others in this trace do"
                                                          : "as is usual for this generation of GPU");
}

} // namespace

STREAMSCOPE_RULE(PageableCopy)

} // namespace streamscope
