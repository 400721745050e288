#include "explain/rule.h"
#include "explain/words/shared_advice.h"

#include <set>

namespace streamscope {
namespace {

const Snippet defaultQueuesCode{"default-queues", {.shell = R"(
# This keeps a number that is set already.
export CUDA_DEVICE_MAX_CONNECTIONS="${CUDA_DEVICE_MAX_CONNECTIONS:-32}")"}};

/// How many hardware queues the work of this one's kind and GPU went through.
std::size_t queuesInUseLike(const Graph& graph, WorkIndex index)
{
    const Program& program = graph.program;
    std::set<std::uint32_t> queues;
    for (WorkIndex other = 0; other < program.work.size(); ++other) {
        const Work& work = program.work[other];
        if (work.queue != noIndex && work.kind == program.work[index].kind &&
            program.gpuOf(other) == program.gpuOf(index))
            queues.insert(work.queue);
    }
    return queues.size();
}

class HardwareQueue final : public Rule {
public:
    using Rule::Rule;

    void claim(Claims& claims) override { claimWork(claims, LinkKind::Queue); }

    void fix(Replay& replay) const override
    {
        Rule::fix(replay);
        if (m_graph.connections == mostConnections)
            replay.issueInTurn();
        Program& program = replay.program();
        std::vector<std::uint32_t> queueOf(program.streams.size(), noIndex);
        std::vector<std::uint32_t> streamsOn(program.gpus.size());
        for (Work& work : program.work) {
            if (work.queue == noIndex)
                continue;
            const std::uint32_t gpu = program.streams[work.stream].gpu;
            if (queueOf[work.stream] == noIndex)
                queueOf[work.stream] = gpu * mostConnections + streamsOn[gpu]++ % mostConnections;
            work.queue = queueOf[work.stream];
        }
        program.queueCount = static_cast<std::uint32_t>(program.gpus.size()) * mostConnections;
    }

    void describe(Words& words) const override;
};

void HardwareQueue::describe(Words& words) const
{
    const std::size_t queues = queuesInUseLike(m_graph, words.work);
    words.finding.title = "Streams share hardware queues";
    words.finding.summary =
        fmt::format("The streams share {}. Ready work stood behind another stream's work {}. "
                    "The longest: {} was behind {}.",
                    counted(queues, "hardware queue"), words.howOften(), words.subject(), words.holder());
    words.finding.ordering =
        "Work in one queue started in the order of issue. Some programs ask for a single queue so that "
        "communication starts before the compute that hides it. Streams that come to overlap must not share "
        "a buffer.";
    const bool isSet = m_graph.connections != defaultConnections;
    // Most profilers do not record the variable.
    const bool seemsSet = !isSet && queues == 1 && m_graph.trace->info().source == Source::Imported;
    if (m_graph.connections == mostConnections) {
        words.advise("There are no more queues to be had. Issue to the streams in turn, or use fewer.",
                     &streamByStreamCode);
    } else if (isSet || seemsSet) {
        words.advise(
            fmt::format("CUDA_DEVICE_MAX_CONNECTIONS {} set to {}, which the program may rely on. Keep it, "
                        "and issue to the streams in turn. The prediction is for {} queues: it is what that "
                        "choice costs.",
                        isSet ? "is" : "seems to be", isSet ? m_graph.connections : 1, mostConnections),
            &streamByStreamCode);
    } else {
        words.advise(
            "Ask for more queues before CUDA starts, unless their number was chosen on purpose, or issue to "
            "the streams in turn.",
            &defaultQueuesCode);
    }
}

} // namespace

STREAMSCOPE_RULE(HardwareQueue)

} // namespace streamscope
