#include "explain/rule.h"
#include "trace/recorder_costs.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet shortKernelsCode{"short-kernels",
                               {.cuda = R"(
// A graph freezes each launch's arguments, pointers and grid, and host code between
// the launches runs only once. Keep whatever changes in device memory.
cudaGraph_t graph;
cudaGraphExec_t exec;
cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);  // Not stream 0.
issueStep(stream);  // Noted, not run. It must not synchronize or call cudaMalloc.
cudaStreamEndCapture(stream, &graph);
cudaGraphInstantiateWithFlags(&exec, graph, 0);
for (int i = 0; i < n; ++i)
    cudaGraphLaunch(exec, stream);)",
                                .pyTorch = R"py(
# A graph freezes shapes and Python values: each new one is compiled or captured.
# Rounding and random numbers can differ. Save model, whose keys stay as they are.
# In training, only if each step runs its backward pass and clears its gradients.
fast = torch.compile(model, mode="reduce-overhead")  # Once.
for batch in batches:
    torch.compiler.cudagraph_mark_step_begin()
    use(fast(batch).clone())  # The next step overwrites the graph's own output.
)py",
                                .jax = R"py(
# Only for a pure function. Its Python runs once for each shape, so globals are
# frozen, and an `if` on an argument's value raises. Pass in whatever changes.
step = jax.jit(step)
)py",
                                .cuPy = R"py(
# Only for elementwise arithmetic. Its Python runs once for each set of types, so
# globals are frozen. Pass in whatever changes.
step = cupy.fuse(kernel_name="step")(step)
)py"}};

class LaunchBound final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    /// Finds the runs of launches that graphs could replace, in which streams kept running dry.
    void claimRest(Claims& claims) override
    {
        m_places.resize(m_graph.calls.size());
        std::vector<Run> open(m_graph.program.threadCount);
        for (const CommandIndex index : m_graph.callIndices()) {
            const HostCommand& command = m_graph.command(index);
            const CallNode& call = m_graph.calls[index];
            Run& run = open[command.thread];
            const bool fitsInGraph = call.span != SpanId::None && !claims.ownerOfCall(index) &&
                                     call.edge.kind == Hold::None && call.role != CallRole::GraphLaunch;
            if (!fitsInGraph || command.handedBy != noIndex)
                finish(run, claims);
            if (!fitsInGraph)
                continue;
            run.calls.push_back(index);
            if (command.workCount == 0)
                continue;
            ++run.launches;
            const WorkNode& work = m_graph.work[command.firstWork];
            if (work.edge.kind == LinkKind::Launch && !followsOwnCode(index) && work.previous != noIndex &&
                m_graph.work[work.previous].call >= run.calls.front())
                run.starved.push_back(command.firstWork);
        }
        for (Run& run : open)
            finish(run, claims);
    }

    void fix(Replay& replay) const override
    {
        Rule::fix(replay);
        for (const CommandIndex index : m_graph.callIndices()) {
            if (m_places[index] == Place::Outside)
                continue;
            HostCommand& command = replay.command(index);
            command.cost = m_places[index] == Place::First ? m_graph.typical.launch : 0ns;
            command.tail = 0ns;
            if (m_places[index] == Place::Later)
                command.gap = std::max(command.gap - dispatchBefore(index), 0ns);
            for (std::uint32_t offset = 0; offset < command.workCount; ++offset)
                replay.work(command.firstWork + offset).inGraph = true;
        }
    }

    void describe(Words& words) const override;

private:
    enum class Place : std::uint8_t { Outside, First, Later };

    struct Run {
        std::vector<CommandIndex> calls;
        std::vector<WorkIndex> starved;
        std::size_t launches = 0;
    };

    void finish(Run& run, Claims& claims)
    {
        if (run.starved.size() >= tolerance::fewestStarvedLaunches &&
            static_cast<double>(run.starved.size()) >=
                static_cast<double>(run.launches) * tolerance::leastStarvedShare) {
            for (const CommandIndex index : run.calls)
                m_places[index] =
                    index == run.calls.front() || followsOwnCode(index) ? Place::First : Place::Later;
            for (const WorkIndex index : run.starved) {
                const WorkNode& work = m_graph.work[index];
                claims.ownWork(m_cause, index);
                claims.count(m_cause, {{NodeKind::Work, index},
                                       work.time.start - m_graph.work[work.previous].time.end});
            }
        }
        run.calls.clear();
        run.starved.clear();
        run.launches = 0;
    }

    /// A graph cannot hold the program's own code, so another begins after it.
    bool followsOwnCode(CommandIndex index) const
    {
        const Duration gap = m_graph.command(index).gap;
        return gap > 0ns && m_graph.ownCodeIn(gap) == gap;
    }

    Duration dispatchBefore(CommandIndex index) const
    {
        return m_graph.command(index).gap - m_graph.pauseBefore(index).ownCode;
    }

    Duration hostTimePerLaunch() const
    {
        Duration time{};
        std::int64_t launches = 0;
        for (const CommandIndex index : m_graph.callIndices()) {
            if (m_places[index] == Place::Later) {
                time += dispatchBefore(index) + m_graph.calls[index].time.length();
                launches += m_graph.command(index).workCount;
            }
        }
        return time / std::max<std::int64_t>(launches, 1);
    }

    void nameLines(Words& words) const;

    std::vector<Place> m_places; ///< For each call, in its graph.
};

/// Where no one line has most of the waits, those that launch most.
void LaunchBound::nameLines(Words& words) const
{
    constexpr std::size_t mostLines = 8;
    std::map<StringId, std::pair<std::int64_t, CommandIndex>> launches;
    for (const CommandIndex index : m_graph.callIndices()) {
        if (m_places[index] == Place::Outside || m_graph.command(index).workCount == 0)
            continue;
        if (const StringId site = m_graph.trace->detail(m_graph.calls[index].span).site;
            site != StringId::Empty)
            ++launches.try_emplace(site, 0, index).first->second.first;
    }
    std::vector<std::tuple<std::int64_t, std::string_view, CommandIndex>> lines;
    lines.reserve(launches.size());
    for (const auto& [site, seen] : launches)
        lines.emplace_back(-seen.first, m_graph.trace->catalog().string(site), seen.second);
    std::ranges::sort(lines);
    for (const auto& [count, site, call] : lines | std::views::take(mostLines)) {
        if (words.finding.site.empty()) {
            words.finding.site = site;
            words.finding.stack = words.places.framesAt(site, {NodeKind::Call, call});
        } else {
            words.finding.otherSites.emplace_back(site);
        }
    }
}

void LaunchBound::describe(Words& words) const
{
    if (words.finding.site.empty())
        nameLines(words);
    words.finding.title = "Kernels finish faster than the host launches them";
    words.finding.summary = fmt::format(
        "A stream stood idle until its next launch {}. A launch takes the host about {}, "
        "recording included{}.",
        words.howOften(), formatDuration(hostTimePerLaunch()),
        RecorderCosts::of(m_graph.trace->info()) ? "" : ", so the gain is smaller without the recorder");
    words.advise("Capture the launches in a CUDA graph, or fuse the kernels, by hand or with the framework's "
                 "compiler.",
                 &shortKernelsCode);
    words.finding.ordering =
        "Each launch took its arguments anew. A graph freezes arguments, addresses and shapes as they were "
        "captured, and does not run the host's code between the launches again.";
}

} // namespace

STREAMSCOPE_RULE(LaunchBound)

} // namespace streamscope
