#include "base/quantities.h"
#include "explain/attribution.h"
#include "formats/missing_evidence.h"
#include "trace/coverage.h"

#include <fmt/format.h>

#include <map>

namespace streamscope {
namespace {

std::optional<std::string> collectivesNote(const Graph& graph)
{
    struct Kernels {
        std::vector<Interval> collectives;
        std::vector<Interval> compute;
    };
    const auto count = std::ranges::count_if(
        graph.work, [&](const WorkNode& work) { return graph.isCollective(work.span); });
    if (count == 0)
        return std::nullopt;
    std::map<std::uint32_t, Kernels> gpus;
    for (const WorkIndex index : graph.workIndices()) {
        auto& [collectives, compute] = gpus[graph.program.gpuOf(index)];
        if (graph.program.work[index].kind == SpanKind::Kernel)
            (graph.isCollective(index) ? collectives : compute).push_back(graph.work[index].time);
    }
    Duration total{};
    Duration hidden{};
    for (const auto& [gpu, kernels] : gpus) {
        const Coverage collectives{kernels.collectives};
        const Coverage compute{kernels.compute};
        total += collectives.total();
        for (const Interval time : collectives.intervals())
            hidden += compute.within(time);
    }
    return fmt::format("{} ran for {}. Compute hid {:.0f}% of that, and {} is exposed.{}",
                       counted(count, "communication kernel"), formatDuration(total),
                       100 * ratio(hidden, total), formatDuration(total - hidden),
                       graph.program.seats.empty()
                           ? " Such a kernel also waits for other ranks, and predictions "
                             "keep that wait as recorded."
                           : "");
}

/// The GPU's idle time that no cause owns and in which the host was on its way to a launch.
Duration idleInBriefPauses(const Claims& claims)
{
    const Graph& graph = claims.graph();
    std::vector<Time> busyUntil(graph.program.gpus.size(), graph.wall.start);
    Duration sum{};
    for (const WorkIndex index : graph.workIndices()) {
        const WorkNode& work = graph.work[index];
        Time& idleFrom = busyUntil[graph.program.gpuOf(index)];
        if (work.edge.kind == LinkKind::Launch && !claims.ownerOfWork(index)) {
            for (CommandIndex call = work.call; call != noIndex && graph.calls[call].time.start > idleFrom;
                 call = graph.calls[call].previous) {
                if (const Pause pause = graph.pauseBefore(call); pause.ownCode == Duration{})
                    sum += std::min(pause.time.length(), pause.time.end - idleFrom);
            }
        }
        idleFrom = std::max(idleFrom, work.time.end);
    }
    return sum / std::max<std::int64_t>(std::ssize(busyUntil), 1);
}

} // namespace

std::string hintAtUnexplained(const Claims& claims, Duration unexplained)
{
    const Graph& graph = claims.graph();
    std::size_t emptyGraphs = 0;
    CommandIndex longest = noIndex;
    for (const CommandIndex index : graph.callIndices()) {
        const CallNode& call = graph.calls[index];
        emptyGraphs +=
            call.role == CallRole::GraphLaunch && isGraphWithoutKernels(*graph.trace, call.span) ? 1 : 0;
        if (call.span != SpanId::None &&
            (longest == noIndex || call.time.length() > graph.calls[longest].time.length()))
            longest = index;
    }
    if (emptyGraphs > 0)
        return fmt::format("The trace lacks the kernels of {}, which may have run then.",
                           counted(emptyGraphs, "graph launch", "graph launches"));
    Duration inGraphs{};
    for (const WorkIndex index : graph.workIndices()) {
        if (graph.calls[graph.work[index].call].role == CallRole::GraphLaunch)
            inGraphs = std::min(inGraphs + graph.program.work[index].delay, unexplained);
    }
    if (2 * inGraphs >= unexplained)
        return "Most of that is within launches of CUDA graphs, so the trace may lack some of their kernels.";
    if (longest == noIndex || 2 * graph.calls[longest].time.length() < unexplained) {
        return 2 * idleInBriefPauses(claims) < unexplained
                   ? ""
                   : "Mostly the host was between two calls, in pauses too brief to tell its own work from "
                     "dispatch.";
    }
    return fmt::format("The host spent {} in {}, and may have waited there for work that the trace lacks.",
                       formatDuration(graph.calls[longest].time.length()),
                       contextOf(graph, longest).placeOf(graph.trace->name(graph.calls[longest].span)));
}

std::vector<std::string> notesOn(const Claims& claims)
{
    const Graph& graph = claims.graph();
    std::vector<std::string> notes;
    const std::vector<Work>& work = graph.program.work;
    if (graph.trace->info().timing == Timing::Off)
        notes.emplace_back("Timing was off, so there is nothing to explain. Run it again, timed by CUPTI.");
    else if (work.empty())
        notes.emplace_back(graph.trace->outcome().window ? "No GPU work was launched in this range."
                                                         : "The trace has no GPU work to explain.");
    if (work.size() > 1 && claims.tallyOf(Cause::DefaultStream).count == 0 &&
        std::ranges::all_of(work, [&](const Work& piece) { return piece.stream == work.front().stream; }))
        notes.emplace_back("All the work is in one stream, so none of it can overlap.");
    if (auto note = collectivesNote(graph))
        notes.push_back(std::move(*note));
    if (!graph.leftOut.empty())
        notes.push_back(
            fmt::format("The findings are from {} of the {} ranks: the latest, and then the lowest.",
                        std::ranges::count_if(graph.members, [](auto member) { return member != noIndex; }),
                        graph.ranks->members.size()));
    if (graph.trace->info().timing == Timing::Events)
        notes.emplace_back("CUDA events timed this trace. They cannot tell waiting for room from running, so "
                           "gpu-full may be missed.");
    std::ranges::move(missingEvidence(*graph.trace), std::back_inserter(notes));
    return notes;
}

} // namespace streamscope
