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

/// What samples show for most of the time of a finding's longest pauses.
HostActivity activityOf(const Words& words)
{
    std::array<double, enumNames<HostActivity>.size()> times{};
    for (const Wait& wait : words.tally.longest)
        times.at(indexOf(words.places.stackInPause(wait.node.index).activity)) +=
            static_cast<double>(wait.length.count());
    return static_cast<HostActivity>(std::ranges::max_element(times) - times.begin());
}

/// Where nothing says what a pause was, the calls on either side of it say where to look.
std::string bordersOf(const Words& words)
{
    if (!words.finding.stack.empty())
        return {};
    const Graph& graph = words.graph;
    const auto lineOf = [&](CommandIndex call) {
        const CodePlace place = call == noIndex ? CodePlace{} : words.places.ofCall(call);
        return place.isLine ? graph.trace->catalog().string(place.name) : "";
    };
    for (const Wait& wait : words.tally.longest) {
        const std::string_view before = lineOf(graph.calls[wait.node.index].previous);
        const std::string_view after = lineOf(wait.node.index);
        if (wait.length * tolerance::muchLonger >= words.lead.length && !before.empty() && !after.empty())
            return fmt::format("The pause is after {} and before {}. ", before, after);
    }
    return {};
}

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
    for (std::size_t at = 0; at < words.evidence.size(); ++at) {
        const CommandIndex call = words.evidence[at].index;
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
            fmt::format(" The longest pause, {}, was {} {}.", formatDuration(words.lead.length),
                        isNamed ? "in" : "before", isNamed ? m_graph.trace->name(named) : words.call);
        loadsData = words.places.around(named, "DataLoader") != SpanId::None;
    }
    const HostActivity activity = activityOf(words);
    if (activity == HostActivity::CollectingGarbage) {
        words.finding.title = "The GPU waits for Python's garbage collector";
        words.advise("Call gc.freeze() after start-up, so that it passes over what lives on. Or call "
                     "gc.disable(), and gc.collect() where the GPU has work queued.");
    } else if (activity == HostActivity::Compiling) {
        words.finding.title = "The GPU waits while the program compiles";
        words.advise("Keep shapes and Python constants the same from step to step, or pad to a few sizes. "
                     "For torch.compile, TORCH_LOGS=recompiles says what changed.");
    } else if (activity == HostActivity::Printing) {
        words.finding.title = "The GPU waits while the program prints";
        words.advise("Print less often, or send the output to a file on a local disk.");
    } else if (loadsData || activity == HostActivity::LoadingData) {
        words.finding.title = "The GPU waits for the DataLoader";
        words.advise("Give the DataLoader more workers, or make each sample cheaper to load.",
                     &dataLoaderCode);
    } else if (isOperator(words.finding.site)) {
        words.finding.title = "An operator is slow on the host";
        words.advise("The time goes into the operator's own code, and not into CUDA. Call it less often, or "
                     "with fewer and larger tensors.");
    } else {
        words.advise(
            fmt::format("{}Do that work beforehand or on another thread, or issue more GPU work before it.{}",
                        bordersOf(words),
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
