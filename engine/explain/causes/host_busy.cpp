#include "explain/rule.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet pauseCode{"pause", {.cuda = R"(
// Only if prepare() needs no result of this step, and fills a buffer of its own.
auto next = std::async(std::launch::async, prepare, step + 1);
issue(step);
batch = next.get();)"}};

const Snippet dataLoaderCode{"data-loader", {.pyTorch = R"py(
# Each worker gets a copy of the dataset, which must not use CUDA. An IterableDataset
# must split itself by get_worker_info(), or every sample comes four times.
options = {"num_workers": 4, **options}  # Your own arguments, which win.
loader = torch.utils.data.DataLoader(dataset, **options)
)py"}};

class HostBusy final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    void claim(Claims& claims) override
    {
        for (const CommandIndex index : m_graph.callIndices()) {
            if (const Pause pause = m_graph.pauseBefore(index); pause.ownCode > 0ns)
                claims.count(m_cause, {{NodeKind::Pause, index},
                                       pause.ownCode,
                                       pause.handedBy == noIndex ? Basis::Recorded : Basis::Inferred});
        }
        if (closingPause() > 0ns)
            claims.count(m_cause, {{}, closingPause()});
    }

    void fix(Replay& replay) const override
    {
        for (const CommandIndex index : m_graph.callIndices())
            replay.shortenPause(index, m_graph.pauseBefore(index).ownCode);
        replay.closing() -= closingPause();
    }

    void describe(Words& words) const override;

private:
    Duration closingPause() const
    {
        return m_graph.endsWithWork || m_graph.work.empty() ? 0ns : m_graph.ownCodeIn(m_graph.closing);
    }
};

void HostBusy::describe(Words& words) const
{
    words.finding.title = "The host is busy in its own code";
    words.finding.summary =
        fmt::format("The host made no CUDA call {}, and the GPU ran out of work.", words.howOften());
    // A range that is little more than the pause shows it better than the call after it.
    for (std::size_t at = 0; at < words.tally.longest.size(); ++at) {
        const CommandIndex call = words.tally.longest[at].node.index;
        const Interval pause = m_graph.pauseBefore(call).time;
        const SpanId named = namedTimeIn(m_graph, call, pause);
        if (named != SpanId::None && m_graph.trace->time(named).length() <= 2 * pause.length())
            words.finding.evidence[at] = named;
    }
    bool loadsData = false;
    if (words.command != noIndex) {
        const Interval pause = m_graph.pauseBefore(words.command).time;
        const SpanId named = namedTimeIn(m_graph, words.command, pause);
        const bool isNamed = named != SpanId::None;
        words.finding.summary +=
            fmt::format(" The longest pause, {}, was {} {}.", formatDuration(pause.length()),
                        isNamed ? "in" : "before", isNamed ? m_graph.trace->name(named) : words.call);
        loadsData = isNamed && contains(m_graph.trace->name(named), "DataLoader");
    }
    words.advise(
        "No CUDA call is to blame. Do that work beforehand or on another thread, or issue more GPU work "
        "before it. The prediction is for the pauses gone altogether.",
        loadsData ? &dataLoaderCode : &pauseCode);
    words.finding.ordering =
        "Work that is done earlier must not need the GPU's latest result, nor refill a buffer "
        "that a copy still reads.";
}

} // namespace

STREAMSCOPE_RULE(HostBusy)

} // namespace streamscope
