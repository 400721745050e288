#include "explain/rule.h"

namespace streamscope {
namespace {

const Snippet eventChainCode{"event-chain",
                             {.cuda = R"(
// Keep a wait wherever both streams touch the same memory and either writes to it.
cudaEventRecord(done, producer);  // Straight after the work that is needed.
cudaStreamWaitEvent(consumer, done);)",
                              .pyTorch = R"py(
# Keep a wait wherever both streams touch the same tensor and either writes to it.
with torch.cuda.stream(producer):
    x = produce()
    done = producer.record_event()  # Straight after the work that is needed.
consumer.wait_event(done)
x.record_stream(consumer)  # Or its memory could be reused while consumer reads it.
with torch.cuda.stream(consumer):
    y = step(x)
)py"}};

class EventWait final : public Rule {
public:
    using Rule::Rule;

    void claim(Claims& claims) override
    {
        m_carriesData.resize(m_graph.calls.size());
        for (const EventOrder& order : m_graph.eventOrders) {
            if (order.via != noIndex && m_graph.handsDataOn(order.from, order.to))
                m_carriesData[order.via] = true;
        }
        claimWork(claims, LinkKind::Event, [this](WorkIndex index) {
            const WorkNode& work = m_graph.work[index];
            return work.via == noIndex ? !m_graph.handsDataOn(work.edge.from, index)
                                       : !m_carriesData[work.via];
        });
        for (const CommandIndex index : m_graph.callIndices()) {
            if (isRemovable(index))
                claims.count(m_cause, {{NodeKind::Call, index}});
        }
    }

    /// XLA orders its own streams, which its user cannot change.
    bool hasFix() const override { return m_graph.framework != Framework::Xla; }

    void fix(Replay& replay) const override
    {
        Rule::fix(replay);
        for (const CommandIndex index : m_graph.callIndices()) {
            if (isRemovable(index))
                replay.remove(index);
        }
        for (const EventOrder& order : m_graph.eventOrders) {
            if (order.via == noIndex && replay.work(order.to).after == order.from &&
                !m_graph.handsDataOn(order.from, order.to))
                replay.work(order.to).after = noIndex;
        }
    }

    void describe(Words& words) const override;

private:
    bool isRemovable(CommandIndex index) const
    {
        return m_graph.calls[index].role == CallRole::StreamWaitEvent &&
               m_graph.command(index).action == Action::WaitForEvent && !m_carriesData[index];
    }

    std::vector<bool> m_carriesData; ///< For each call: it plainly hands data on, as from a copy to a kernel.
};

void EventWait::describe(Words& words) const
{
    words.finding.title = "Event waits chain the streams";
    words.finding.summary = fmt::format("cudaStreamWaitEvent held work {}. The longest: {} waited for {}.",
                                        words.howOften(), words.subject(), words.holder());
    words.advise("Wait only for the work whose result is needed, with one event for each producer.",
                 &eventChainCode);
    words.assume(
        "A trace cannot show whether data flows along these waits. The prediction takes it that none does.");
    words.finding.ordering =
        "Each wait made its stream start after the work before the event. A trace cannot show whether "
        "they touch the same memory: if they do and either writes to it, the wait must stay.";
}

} // namespace

STREAMSCOPE_RULE(EventWait)

} // namespace streamscope
