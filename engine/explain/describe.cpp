#include "explain/attribution.h"
#include "explain/words/library_lines.h"

#include <fmt/ranges.h>

namespace streamscope {
namespace {

/// The most in any one process.
std::size_t issuingThreads(const Graph& graph)
{
    if (graph.program.threadCount < 2)
        return 1;
    std::vector<bool> issues(graph.program.threadCount);
    std::map<ProcessId, std::size_t> threads;
    std::size_t most = 0;
    for (const WorkNode& work : graph.work) {
        auto isCounted = issues[graph.command(work.call).thread];
        if (!isCounted && graph.calls[work.call].span != SpanId::None) {
            isCounted = true;
            most = std::max(most, ++threads[graph.processOf(work.call)]);
        }
    }
    return most;
}

/// A blocking copy to the host, or the synchronize straight after one that does not block.
bool bringsDataBack(const Graph& graph, CommandIndex index)
{
    const CallNode& call = graph.calls[index];
    return graph.readsBack(index) ||
           (isSynchronize(call.role) && call.previous != noIndex && graph.readsBack(call.previous));
}

void mentionJoinedCall(Finding& finding, const Claims& claims, std::span<const CommandIndex> calls)
{
    for (const CommandIndex index : calls) {
        const CallNode& call = claims.graph().calls[index];
        if (claims.ownerOfCall(index).value_or(finding.cause) != finding.cause &&
            call.role != CallRole::Malloc) {
            finding.summary +=
                fmt::format(" The {} beside it would wait in its place, so the fix must remove both.",
                            claims.graph().trace->name(call.span));
            return;
        }
    }
}

void locate(Finding& finding, const Attribution& attribution)
{
    constexpr std::size_t mostOtherSites = 20;
    const Catalog& catalog = attribution.graph().trace->catalog();
    finding.site = catalog.string(placeOf(finding, attribution).name);
    const std::vector<Site> sites = attribution.sites().in(finding.cause, finding.fixes);
    for (const Site& site : sites | std::views::drop(1) | std::views::take(mostOtherSites)) {
        if (site.place.name != StringId::Empty &&
            site.waited * tolerance::muchLonger * tolerance::muchLonger >= sites.front().waited)
            finding.otherSites.emplace_back(catalog.string(site.place.name));
    }
}

/// The words are about the line that the finding names, even if one that it also covers waited longer once.
std::optional<Wait> leadingWaitOf(const Finding& finding, const Attribution& attribution, const Waits& waits)
{
    const std::optional<Wait> leading = attribution.rule(finding.cause).leadingWait(waits);
    const std::vector<Site> sites = attribution.sites().in(finding.cause, finding.fixes);
    const auto isAtSite = [&](const Wait& wait) {
        const Places& places = attribution.places();
        const auto [kind, index] = wait.node;
        return kind != NodeKind::Work &&
               (kind == NodeKind::Pause ? places.ofPause(index) : places.ofCall(index)) ==
                   sites.front().place;
    };
    if (!leading || sites.size() < 2 || !sites.front().place.isLine || isAtSite(*leading))
        return leading;
    const auto found = std::ranges::find_if(waits.tally.longest, isAtSite);
    return found == waits.tally.longest.end() ? leading : *found;
}

/// One line can have several callers. Those of its longest wait stand for them.
std::vector<SourceFrame> framesOf(const Words& words)
{
    const std::optional<SourceFrame> site = SourceFrame::fromText(words.finding.site);
    if (!site)
        return {};
    for (const Wait& wait : words.tally.longest) {
        if (auto frames = words.places.framesAt(words.finding.site, wait.node); !frames.empty())
            return frames;
    }
    return {*site};
}

void addAssumptions(Words& words)
{
    const Graph& graph = words.graph;
    const Finding& finding = words.finding;
    if (graph.trace->info().source == Source::Model)
        words.assume("The trace is itself a prediction. Nothing in it was measured.");
    else if (words.tally.weakest == Basis::Inferred)
        words.assume("The trace does not record this mechanism for every wait. Their timing points to it.");
    if (!finding.predictedWall)
        return;
    if (std::ranges::any_of(words.calls, [&](CommandIndex index) { return bringsDataBack(graph, index); }))
        words.assume("The wait brings data to the host. The prediction takes it that the next launches do "
                     "not depend on that data.");
    if (const std::size_t threads = issuingThreads(graph); threads > 1) {
        words.assume(fmt::format("{} threads issue work, and a trace shows no mutexes or queues. The "
                                 "prediction keeps the hand-offs between them that their timing suggests.",
                                 threads));
    }
    if (graph.unnamedEventWaits > 0) {
        words.assume(
            "The trace does not say what each cudaStreamWaitEvent waited for. Those that held no work up are "
            "taken to be for the work launched just before.");
    }
}

} // namespace

CodePlace placeOf(const Finding& finding, const Attribution& attribution)
{
    if (const std::vector<Site> sites = attribution.sites().in(finding.cause, finding.fixes); !sites.empty())
        return sites.front().place;
    const Graph& graph = attribution.graph();
    const WaitTally& tally = attribution.claims().tallyOf(finding.cause);
    // The longest of very many like waits are the odd ones, and say nothing of where the others are.
    Duration sampled{};
    for (const Wait& wait : tally.longest)
        sampled += std::min(wait.length, Duration::max() / 1000);
    std::map<CodePlace, Duration> times;
    for (const Wait& wait : tally.longest)
        times[attribution.places().ofCall(wait.node.isWork() ? graph.work[wait.node.index].call
                                                             : wait.node.index)] +=
            std::min(wait.length, Duration::max() / 1000);
    const auto most = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    const double needed = ratio(sampled, tally.total) >= 0.5 ? 0.5 : tolerance::nearlyAllSteps;
    return most == times.end() || ratio(most->second, sampled) < needed ? CodePlace{} : most->first;
}

void describe(Finding& finding, const Attribution& attribution)
{
    const Rule& rule = attribution.rule(finding.cause);
    const Waits waits = attribution.waitsOf(finding.cause, finding.fixes);
    const std::optional<Wait> leading = leadingWaitOf(finding, attribution, waits);
    // In a job, each rank's count.
    const std::size_t sharers = spreadOf(finding, attribution).sharers;
    finding.count = (rule.occurrences(waits) + sharers - 1) / sharers;
    locate(finding, attribution);
    Words words{finding, attribution.graph(), attribution.places(), waits, leading};
    finding.stack = framesOf(words);
    rule.describe(words);
    if (words.tally.total == Duration{}) {
        finding.summary =
            fmt::format("Nothing waited for this in the trace, because another cause kept the work "
                        "in turn already. Once that is fixed, this will, in {}.",
                        counted(finding.count, "place"));
    }
    if (!words.coversJoinedCalls)
        mentionJoinedCall(finding, attribution.claims(), waits.calls);
    if (const CauseSet others = finding.fixes.causes().without(finding.cause); !others.empty())
        finding.summary += fmt::format(" The same line also causes {}, which the gain includes.",
                                       fmt::join(others.names(), " and "));
    mentionLibrary(words);
    addAssumptions(words);
    finding.confidence = finding.assumptions.empty() ? Confidence::Observed : Confidence::Inferred;
}

} // namespace streamscope
