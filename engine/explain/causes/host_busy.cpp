#include "explain/rule.h"
#include "trace/range_kinds.h"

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
    bool isFixedSiteBySite() const override { return true; }

    void claim(Claims& claims) override
    {
        for (const CommandIndex index : m_graph.callIndices()) {
            if (const Pause pause = m_graph.pauseBefore(index);
                pause.ownCode > 0ns && !claims.isPauseOwned(index)) {
                claims.ownPause(m_cause, index, pause.ownCode,
                                pause.handedBy == noIndex ? Basis::Recorded : Basis::Inferred);
                claims.count(m_cause, claims.pauses().back().second);
            }
        }
        if (closingPause() > 0ns)
            claims.count(m_cause, {{}, closingPause()});
    }

    void fix(Replay& replay) const override { replay.closing() -= closingPause(); }

    void describe(Words& words) const override;

private:
    /// Long pauses in a Python program that come in some steps only, with nothing to say what they are.
    bool mayBeCollector(const Words& words) const
    {
        const bool isPython = words.library != Library::CudaRuntime && words.library != Library::Unknown;
        if (!m_graph.steps || !isPython || words.command == noIndex || !words.finding.site.empty())
            return false;
        const auto slow = std::ranges::count_if(
            m_graph.steps->steady, [this](const SteadyStep& step) { return m_graph.steps->isSlow(step); });
        const auto pauses = std::ranges::count_if(words.tally.longest, [&words](const Wait& wait) {
            return wait.length * tolerance::muchLonger >= words.lead.length;
        });
        return slow > 1 && words.lead.length > m_graph.steps->median && pauses <= 2 * slow;
    }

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
        const SpanId named = words.places.rangeInPause(call);
        if (named != SpanId::None && m_graph.trace->time(named).length() <= 2 * pause.length())
            words.finding.evidence[at] = named;
    }
    bool loadsData = false;
    if (words.command != noIndex) {
        const SpanId named = words.places.rangeInPause(words.command);
        const bool isNamed = named != SpanId::None &&
                             m_graph.trace->time(named).length() < m_graph.wall.length() &&
                             !isProfilerStep(m_graph.trace->name(named));
        words.finding.summary +=
            fmt::format(" The longest pause, {}, was {} {}.",
                        formatDuration(m_graph.pauseBefore(words.command).time.length()),
                        isNamed ? "in" : "before", isNamed ? m_graph.trace->name(named) : words.call);
        loadsData = words.places.around(named, "DataLoader") != SpanId::None;
    }
    if (loadsData) {
        words.finding.title = "The GPU waits for the DataLoader";
        words.advise("Give the DataLoader more workers, or make each sample cheaper to load.",
                     &dataLoaderCode);
    } else if (isOperator(words.finding.site)) {
        words.finding.title = "An operator is slow on the host";
        words.advise("The time goes into the operator's own code, and not into CUDA. Call it less often, or "
                     "with fewer and larger tensors.");
    } else {
        words.advise(
            fmt::format("Do that work beforehand or on another thread, or issue more GPU work before it.{}",
                        mayBeCollector(words)
                            ? " If your code has nothing that runs in some steps only, it is Python's "
                              "garbage collector, which gc.freeze() after start-up shortens."
                            : ""),
            &pauseCode);
    }
    words.finding.summary += " No CUDA call is to blame. The prediction is for the pauses gone altogether.";
    words.finding.ordering =
        "Work that is done earlier must not need the GPU's latest result, nor refill a buffer "
        "that a copy still reads.";
}

} // namespace

STREAMSCOPE_RULE(HostBusy)

} // namespace streamscope
