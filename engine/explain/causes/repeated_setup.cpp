#include "explain/rule.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet captureOnceCode{"capture-once", {.cuda = R"(
// With `exec` captured and instantiated once, before the loop. It freezes the
// arguments that it was captured with, so keep whatever changes in device memory.
for (int i = 0; i < n; ++i)
    cudaGraphLaunch(exec, stream);)"}};

const Snippet compileOnceCode{"compile-once", {.jax = R"py(
# Once, outside the loop: jit compiles each new function, and each new shape, again.
# Pass in whatever changes, since it freezes all that the function closes over.
step = jax.jit(step)
)py"}};

enum class Setup : std::uint8_t { None, Load, Unload, MakeGraph, DropGraph };

Setup setupOf(std::string_view call)
{
    const auto has = [call](std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(parts, [call](std::string_view part) { return contains(call, part); });
    };
    if (has({"ModuleLoad", "LibraryLoad", "LinkCreate"}))
        return Setup::Load;
    if (has({"ModuleUnload", "LibraryUnload"}))
        return Setup::Unload;
    if (has({"StreamBeginCapture", "StreamEndCapture", "GraphCreate", "GraphInstantiate", "GraphExecUpdate"}))
        return Setup::MakeGraph;
    return has({"GraphDestroy", "GraphExecDestroy"}) ? Setup::DropGraph : Setup::None;
}

class RepeatedSetup final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    void claim(Claims& claims) override
    {
        const Catalog& catalog = m_graph.trace->catalog();
        for (const SpanDetail& detail : catalog.details())
            m_setups.push_back(detail.kind == SpanKind::Call ? setupOf(catalog.string(detail.name))
                                                             : Setup::None);
        if (std::ranges::count(m_setups, Setup::None) == std::ssize(m_setups))
            return;
        std::vector<Episode> episodes = findEpisodes();
        const bool repeatsLoads = repeats(episodes, Setup::Load, Setup::Unload);
        const bool repeatsGraphs = repeats(episodes, Setup::MakeGraph, Setup::DropGraph);
        for (const Episode& episode : episodes) {
            if ((repeatsLoads && (episode.has(Setup::Load) || episode.has(Setup::Unload))) ||
                (repeatsGraphs && (episode.has(Setup::MakeGraph) || episode.has(Setup::DropGraph))))
                claimEpisode(claims, episode);
        }
        std::ranges::sort(m_firstLaunches);
    }

    /// All the calls of one set-up are one wait, which claimEpisode() has counted.
    Wait waitIn(CommandIndex index) const override { return {{NodeKind::Call, index}}; }

    void fixCall(Replay& replay, CommandIndex index) const override
    {
        replay.unblock(index);
        replay.command(index).tail = 0ns;
        if (m_claims.isPauseOwned(index) && m_graph.command(index).gap < tolerance::slowCall)
            replay.command(index).gap = 0ns;
    }

    void fix(Replay& replay) const override
    {
        // Where most launches follow a set-up, what is typical of the trace is the set-up's too.
        const bool lacksPlainLaunches = std::ranges::count(m_graph.calls, CallRole::Launch, &CallNode::role) <
                                        2 * std::ssize(m_firstLaunches);
        for (const CommandIndex launch : m_firstLaunches) {
            replay.unblock(launch);
            HostCommand& command = replay.command(launch);
            replay.work(command.firstWork).loadsCode = false;
            if (lacksPlainLaunches && m_claims.isPauseOwned(launch)) {
                command.cost = std::min(command.cost, tolerance::usualLaunch);
                command.gap = std::min(command.gap, tolerance::usualOperatorDispatch);
            }
        }
    }

    void describe(Words& words) const override;

private:
    /// A thread's calls from one that sets something up to its next kernel.
    struct Episode {
        std::vector<CommandIndex> calls;
        std::array<bool, indexOf(Setup::DropGraph) + 1> setups{};
        CommandIndex launch = noIndex; ///< Of that kernel.

        bool has(Setup setup) const { return setups[indexOf(setup)]; }
    };

    Setup setupIn(CommandIndex index) const
    {
        const SpanId span = m_graph.calls[index].span;
        return span == SpanId::None ? Setup::None : m_setups[indexOf(m_graph.trace->detailId(span))];
    }

    std::vector<Episode> findEpisodes() const
    {
        constexpr std::size_t mostLeadingCalls = 4;
        std::vector<Episode> episodes;
        std::vector<Episode> open(m_graph.program.threadCount);
        for (const CommandIndex index : m_graph.callIndices()) {
            const HostCommand& command = m_graph.command(index);
            Episode& episode = open[command.thread];
            // Calls such as cudaMemGetInfo may lead up to a set-up.
            const bool hasBegun = episode.setups != Episode{}.setups;
            if (!hasBegun && setupIn(index) == Setup::None) {
                if (m_graph.calls[index].role == CallRole::Other && command.workCount == 0 &&
                    episode.calls.size() < mostLeadingCalls)
                    episode.calls.push_back(index);
                else
                    episode.calls.clear();
                continue;
            }
            if (command.workCount > 0 && (m_graph.program.work[command.firstWork].kind == SpanKind::Kernel ||
                                          m_graph.calls[index].role == CallRole::GraphLaunch)) {
                episode.launch = index;
                episodes.push_back(std::exchange(episode, {}));
            } else {
                episode.calls.push_back(index);
                episode.setups[indexOf(setupIn(index))] = setupIn(index) != Setup::None;
            }
        }
        // After the last kernel a program only cleans up, but a step is followed by another.
        if (m_graph.steps)
            std::ranges::move(open, std::back_inserter(episodes));
        return episodes;
    }

    /// Start-up sets many things up, once each. It is the same thing again where it is also torn down, where
    /// a kernel that has run before is loaded, or where it goes on through the steady steps.
    bool repeats(std::span<const Episode> episodes, Setup making, Setup dropping) const
    {
        std::size_t made = 0;
        std::size_t dropped = 0;
        std::size_t reloaded = 0;
        for (const Episode& episode : episodes) {
            made += episode.has(making) ? 1 : 0;
            dropped += episode.has(dropping) ? 1 : 0;
            reloaded +=
                episode.has(making) && episode.launch != noIndex && reloadsKernel(episode.launch) ? 1 : 0;
        }
        const std::size_t steps = m_graph.steps ? m_graph.steps->steady.size() : 0;
        const bool isInMostSteps =
            steps > 1 && static_cast<double>(made) >= tolerance::nearlyAllSteps * static_cast<double>(steps);
        return isInMostSteps ||
               (made >= tolerance::fewestSetups && (2 * dropped > made || 2 * reloaded > made));
    }

    bool reloadsKernel(CommandIndex launch) const
    {
        const WorkIndex kernel = m_graph.command(launch).firstWork;
        return m_graph.program.work[kernel].loadsCode && !m_graph.firstUses[kernel];
    }

    void claimEpisode(Claims& claims, const Episode& episode)
    {
        // What follows the last of its own calls is the program's again, but for looking up what it has
        // loaded.
        std::span<const CommandIndex> calls = episode.calls;
        while (setupIn(calls.back()) == Setup::None && !m_graph.calls[calls.back()].loadsCode)
            calls = calls.first(calls.size() - 1);
        Wait wait{{NodeKind::Call, calls.front()}};
        Duration longest{};
        bool isUnderWay = false;
        for (const CommandIndex index : calls) {
            const CallNode& call = m_graph.calls[index];
            const Setup setup = setupIn(index);
            // Code is compiled in the pause before it is loaded, where a library may first look at the GPU.
            const bool compiles =
                setup == Setup::Load ||
                (episode.has(Setup::Load) && call.role == CallRole::Other && setup == Setup::None);
            const Pause pause = m_graph.pauseBefore(index);
            if (isUnderWay || compiles || !pause.isMostlyOwnCode()) {
                claims.ownPause(m_cause, index, pause.time.length());
                wait.length += pause.time.length();
            }
            isUnderWay = isUnderWay || setup == Setup::Load || setup == Setup::MakeGraph;
            if (!isUnderWay && setup == Setup::None && !compiles)
                continue;
            claims.ownCall(m_cause, index);
            wait.length += call.time.length();
            if (setup != Setup::None && call.time.length() > longest) {
                longest = call.time.length();
                wait.node.index = index;
            }
        }
        if (isUnderWay && episode.launch != noIndex) {
            m_firstLaunches.push_back(episode.launch);
            // A plan is finished in the pause before it runs.
            if (const Pause pause = m_graph.pauseBefore(episode.launch);
                calls.size() == episode.calls.size() && !pause.isMostlyOwnCode())
                claims.ownPause(m_cause, episode.launch, pause.time.length());
            if (m_graph.calls[episode.launch].loadsCode)
                claims.ownCall(m_cause, episode.launch);
        }
        if (isUnderWay)
            claims.count(m_cause, wait);
        else
            claims.tallyOf(m_cause).addTime(wait.length);
    }

    std::vector<Setup> m_setups;               ///< For each of the trace's details.
    std::vector<CommandIndex> m_firstLaunches; ///< They upload the new graph, or load the new kernel.
};

void RepeatedSetup::describe(Words& words) const
{
    const Setup setup = setupIn(words.command);
    const auto next = std::ranges::lower_bound(m_firstLaunches, words.command);
    const WorkIndex kernel = next == m_firstLaunches.end() ? noIndex : m_graph.command(*next).firstWork;
    words.library = libraryOf(m_graph, kernel);
    words.finding.summary =
        fmt::format("Setting up and tearing down took the host {}. The longest call was {}.",
                    words.howOften(), words.callInContext());
    words.assume(
        "A trace cannot show that what is set up is the same each time. The prediction takes it that "
        "it is made once and kept.");
    if (setup == Setup::MakeGraph || setup == Setup::DropGraph) {
        words.finding.title = "A CUDA graph is made again and again";
        words.advise(
            "Capture the graph once, keep it, and replay it. Keep one for each shape, and copy new inputs "
            "into the buffers that it was captured with.",
            &captureOnceCode);
        words.finding.ordering =
            "Each capture took its arguments anew. A kept graph freezes arguments, addresses and shapes.";
    } else if (kernel != noIndex && contains(m_graph.trace->name(m_graph.work[kernel].span), "fft")) {
        words.finding.title = "FFT plans are made again and again";
        words.advise(
            fmt::format("Keep a plan for each size, or pad to fewer sizes.{}",
                        words.library == Library::CuPy
                            ? " CuPy keeps 16: cupy.fft.config.get_plan_cache().set_size() raises that."
                        : words.library == Library::PyTorch
                            ? " torch.backends.cuda.cufft_plan_cache.max_size says how many PyTorch keeps."
                            : ""));
    } else {
        words.finding.title = "Code is compiled or loaded again and again";
        words.advise(
            "Make the kernel, plan or compiled function once, outside the loop, and pass in whatever "
            "changes. If each new shape is compiled, pad to a few shapes.",
            &compileOnceCode);
        words.assume("The pause before code is loaded is taken to be its compiling.");
    }
}

} // namespace

STREAMSCOPE_RULE(RepeatedSetup)

} // namespace streamscope
