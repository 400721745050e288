#include "explain/rule.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet callbackCode{"callback", {.cuda = R"(
// The stream no longer waits for work(). So only if nothing later in it needs
// work()'s result or overwrites what it reads.
cudaEvent_t reached;  // A new one each time: recording it again would move it.
cudaEventCreateWithFlags(&reached, cudaEventBlockingSync | cudaEventDisableTiming);
cudaEventRecord(reached, stream);
// To a thread of yours that runs jobs in order. No CUDA call waits for that thread.
post([=] { cudaEventSynchronize(reached); work(); cudaEventDestroy(reached); });)"}};

class HostCallback final : public Rule {
public:
    using Rule::Rule;

    void claim(Claims& claims) override
    {
        claimWork(claims, LinkKind::UntimedCallback);
        for (const WorkIndex index : claims.openWork()) {
            const WorkIndex from = m_graph.work[index].edge.from;
            if (from != noIndex && m_graph.program.work[from].kind == SpanKind::Callback)
                claims.ownWork(m_cause, index);
        }
        // A callback holds its stream from when it could run, which is well before it does.
        for (const WorkIndex index : m_graph.callbacksReady | std::views::keys) {
            const WorkNode& callback = m_graph.work[index];
            Time from = std::min(m_graph.launchOf(index), callback.time.start);
            if (callback.previous != noIndex)
                from = std::max(from, m_graph.work[callback.previous].time.end);
            claims.count(m_cause, {{NodeKind::Work, index}, callback.time.end - from});
        }
    }

    /// XLA follows its work with callbacks of its own, which its user cannot remove.
    bool hasFix() const override { return m_graph.framework != Framework::Xla; }

    void fix(Replay& replay) const override
    {
        Rule::fix(replay);
        for (const CommandIndex index : m_graph.callIndices()) {
            if (m_graph.calls[index].role == CallRole::HostFunction)
                replay.command(index).cost = replay.command(index).tail = 0ns;
        }
        for (const WorkIndex index : m_graph.callbacksReady | std::views::keys) {
            const CommandIndex call = m_graph.work[index].call;
            if (replay.command(call).workCount == 1) {
                replay.remove(call);
                replay.command(call).workCount = 0;
            }
            replay.work(index).duration = 0ns;
            replay.work(index).server = noIndex;
        }
    }

    void describe(Words& words) const override;
};

void HostCallback::describe(Words& words) const
{
    const auto queued =
        std::ranges::count_if(m_graph.callbacksReady | std::views::keys, [this](WorkIndex index) {
            return m_graph.work[index].edge.kind == LinkKind::Server;
        });
    words.assume("A trace cannot show whether later work needs what a callback does. The prediction takes it "
                 "that none does.");
    words.finding.title = 2 * queued > std::ssize(m_graph.callbacksReady)
                              ? "Callbacks take turns on the driver's one thread, and hold their streams"
                              : "Host callbacks hold their streams";
    words.finding.summary = fmt::format("A callback held its stream {}.", words.howOften());
    if (queued > 0)
        words.finding.summary +=
            fmt::format(" {} of them queued for the driver's one callback thread.", queued);
    words.advise(
        "Take the host's work out of the stream: record an event, and let a thread of your own wait for it.",
        &callbackCode);
    words.finding.ordering =
        "Later work in the stream, and a synchronize, waited for the callback. If that work needs its "
        "result, the callback must stay. If it overwrites what the callback reads, give it a second buffer. "
        "Callbacks that ran one at a time need a lock on several threads.";
}

} // namespace

STREAMSCOPE_RULE(HostCallback)

} // namespace streamscope
