#include "compare/comparison.h"

#include "compare/per_step.h"
#include "compare/site_changes.h"
#include "explain/analysis.h"
#include "ranks/process_ranks.h"
#include "trace/labels.h"
#include "trace/memory_use.h"
#include "trace/statistics.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numbers>
#include <set>

namespace streamscope {
namespace {

/// The kinds of GPU, such as "A100 + T4". Empty where the trace does not say.
std::string gpuName(const TraceInfo& info)
{
    std::set<std::string_view> names;
    for (const DeviceInfo& gpu : info.devices) {
        if (!gpu.name.empty())
            names.insert(gpu.name);
    }
    return fmt::to_string(fmt::join(names, " + "));
}

class Comparer {
public:
    explicit Comparer(const ComparableRuns& runs) : m_runs(runs), m_sides{runs.sides[0], runs.sides[1]} {}

    Comparison run() const
    {
        Comparison result{.isPerStep = m_runs.arePerStep, .wall = changeIn(&RunSummary::wall)};
        result.before = sideOf(m_sides[0], result.wall.before.median);
        result.after = sideOf(m_sides[1], result.wall.after.median);
        result.before.missingRanks = missingRanks(m_sides[0], m_sides[1]);
        result.after.missingRanks = missingRanks(m_sides[1], m_sides[0]);
        result.unlikeness = unlikeness();
        result.warnings = warnings(result);
        std::ranges::copy(m_runs.remarks, std::back_inserter(result.warnings));
        if (result.isOfWallAlone())
            return result;
        if (result.before.evidence.hasCalls && result.after.evidence.hasCalls)
            result.hostBlocked = changeIn(&RunSummary::hostBlocked);
        result.kernelOverlap = changeIn(&RunSummary::kernelOverlap);
        result.work = workChanges();
        result.findings = findingChanges(result);
        addSiteChanges(result, m_sides[0], m_sides[1]);
        return result;
    }

private:
    template <typename Figure, typename Value = std::decay_t<std::invoke_result_t<Figure, const RunSummary&>>>
    Change<Value> changeIn(Figure figure) const
    {
        Samples<Value> samples;
        for (const std::size_t side : {0U, 1U})
            std::ranges::transform(m_sides[side], std::back_inserter(samples[side]), figure);
        return changeOf(samples);
    }

    static Comparison::Side sideOf(std::span<const RunSummary> runs, Duration median)
    {
        const auto typical = std::ranges::min_element(
            runs, {}, [median](const RunSummary& run) { return std::chrono::abs(run.wall - median); });
        Comparison::Side side{
            typical->info,       runs.size(),       static_cast<std::size_t>(typical - runs.begin()),
            typical->peakMemory, typical->peakHeld, typical->steady ? typical->steady->count : 0};
        for (const RunSummary& run : runs) {
            const bool isTimed = run.info.timing != Timing::Off;
            side.isComplete &= run.isComplete;
            side.hasWork &= !run.work.empty() || !isTimed;
            side.isTimed &= isTimed;
            side.hasPrediction |= run.info.source == Source::Model;
            side.evidence.hasCalls &= run.evidence.hasCalls;
            side.evidence.hasKernels &= run.evidence.hasKernels;
            side.evidence.blindSpots.insert(run.evidence.blindSpots.begin(), run.evidence.blindSpots.end());
        }
        return side;
    }

    static std::vector<Rank> missingRanks(std::span<const RunSummary> runs,
                                          std::span<const RunSummary> others)
    {
        const RunSummary& fullest = *std::ranges::max_element(
            others, {}, [](const RunSummary& other) { return other.presence.ranks.size(); });
        std::set<Rank> missing;
        for (const RunSummary& run : runs)
            std::ranges::copy(ranksLackedBy(run.presence, fullest.presence),
                              std::inserter(missing, missing.end()));
        return {missing.begin(), missing.end()};
    }

    std::vector<WorkChange> workChanges() const
    {
        struct Seen {
            const RunSummary::WorkTotal* first = nullptr;
            Samples<Duration> times;
            Samples<double> counts;
        };
        std::map<std::pair<SpanKind, std::string_view>, Seen> seen;
        for (const std::size_t side : {0U, 1U}) {
            for (const RunSummary& run : m_sides[side]) {
                for (const RunSummary::WorkTotal& total : run.work) {
                    Seen& entry = seen.try_emplace({total.kind, total.name}, &total).first->second;
                    entry.times[side].push_back(total.time);
                    entry.counts[side].push_back(static_cast<double>(total.count));
                }
            }
        }
        std::vector<WorkChange> changes;
        for (auto& [key, entry] : seen) {
            for (const std::size_t side : {0U, 1U}) {
                entry.times[side].resize(m_sides[side].size());
                entry.counts[side].resize(m_sides[side].size());
            }
            changes.push_back({entry.first->label, entry.first->name, key.first,
                               static_cast<std::size_t>(spreadOf(entry.counts[0]).median),
                               static_cast<std::size_t>(spreadOf(entry.counts[1]).median),
                               changeOf(entry.times)});
        }
        std::ranges::stable_sort(changes, std::greater{}, [](const WorkChange& change) {
            return std::chrono::abs(change.total.difference());
        });
        return changes;
    }

    std::vector<FindingChange> findingChanges(const Comparison& comparison) const
    {
        std::vector<FindingChange> changes;
        for (std::size_t index = 0; index < causeCount; ++index) {
            FindingChange change{static_cast<Cause>(index)};
            change.lost = changeIn([&change](const RunSummary& run) {
                Duration lost{};
                for (const Finding& finding : run.findings | std::views::reverse) {
                    if (finding.cause == change.cause) {
                        change.title = finding.title;
                        lost += finding.lost;
                    }
                }
                return lost;
            });
            const Comparison::Side& without = change.wasThere() ? comparison.after : comparison.before;
            change.isUnknown =
                change.wasThere() != change.isThere() &&
                (without.evidence.blindSpots.contains(change.cause) || !without.missingRanks.empty());
            if (change.wasThere() || change.isThere())
                changes.push_back(std::move(change));
        }
        std::ranges::stable_sort(changes, std::greater{}, [](const FindingChange& change) {
            return std::chrono::abs(change.lost.difference());
        });
        return changes;
    }

    /// Of any two runs, since a folder of repeats can mix them too.
    std::vector<std::string> unlikeness() const
    {
        std::vector<std::string> found = m_runs.unlikeness;
        const auto note = [&](const std::string& warning) {
            if (std::ranges::count(found, warning) == 0)
                found.push_back(warning);
        };
        const TraceInfo& first = m_sides[0].front().info;
        std::string firstGpu;
        for (const RunSummary& run : m_sides | std::views::join) {
            const TraceInfo& other = run.info;
            if ((first.source == Source::Model) != (other.source == Source::Model))
                note("One run is a prediction and another was measured.");
            else if (first.timing != other.timing || first.profiler != other.profiler)
                note("The runs were not all recorded in the same way, and recording has its own cost.");
            const std::string gpu = gpuName(other);
            if (firstGpu.empty())
                firstGpu = gpu;
            else if (!gpu.empty() && gpu != firstGpu)
                note(fmt::format("The GPUs differ: {} and {}.", firstGpu, gpu));
        }
        return found;
    }

    static std::vector<std::string> warnings(const Comparison& comparison)
    {
        std::vector<std::string> found = comparison.unlikeness;
        for (const auto& [side, which] :
             {std::pair{&comparison.before, "before"}, {&comparison.after, "after"}}) {
            if (!side->isComplete)
                found.push_back(fmt::format("A run {} ended early or lost records.", which));
            if (!side->missingRanks.empty())
                found.push_back(fmt::format("A run {} lacks {}.", which, ranksText(side->missingRanks)));
            if (!side->hasWork)
                found.push_back(fmt::format("A run {} has no GPU work.", which));
            else if (side->isComplete && !side->evidence.hasKernels)
                found.push_back(fmt::format("A run {} lacks the kernels of some of its launches.", which));
        }
        return found;
    }

    const ComparableRuns& m_runs;
    std::array<std::span<const RunSummary>, 2> m_sides;
};

std::vector<RunSummary::WorkTotal> workTotals(const Trace& trace, const auto& spans)
{
    const Catalog& catalog = trace.catalog();
    std::vector<RunSummary::WorkTotal> totals;
    std::map<std::pair<SpanKind, std::string_view>, std::size_t> places;
    std::vector<std::size_t> placeOfDetail(catalog.details().size(), noIndex);
    for (const SpanId id : spans) {
        const SpanDetail& detail = trace.detail(id);
        if (!isStreamWork(detail.kind))
            continue;
        std::size_t& place = placeOfDetail[indexOf(trace.detailId(id))];
        if (place == noIndex) {
            // Each profiler has its own words for copies and memsets.
            const std::string_view name = detail.kind == SpanKind::Kernel ? trace.name(id)
                                          : detail.kind == SpanKind::Copy ? copyName(detail.direction)
                                                                          : nameOf(detail.kind);
            place = places.try_emplace({detail.kind, name}, totals.size()).first->second;
            if (place == totals.size()) {
                totals.push_back({detail.kind == SpanKind::Kernel ? spanLabel(catalog, trace.detailId(id))
                                                                  : std::string{name},
                                  std::string{name}, detail.kind});
            }
        }
        ++totals[place].count;
        totals[place].time += trace.time(id).length();
    }
    return totals;
}

} // namespace

/// The number of samples below the true median is distributed like the heads in `count` tosses of a coin.
/// Each end may leave off as many as keeps its tail within 2.5%.
std::size_t samplesOutsideInterval(std::size_t count)
{
    const auto tosses = static_cast<double>(count);
    double logChance = -tosses * std::numbers::ln2;
    double tail = std::exp(logChance);
    for (std::size_t heads = 1;; ++heads) {
        logChance += std::log((tosses - static_cast<double>(heads) + 1) / static_cast<double>(heads));
        tail += std::exp(logChance);
        if (tail > 0.025)
            return heads - 1;
    }
}

std::optional<double> relativeChange(const Change<Duration>& change)
{
    if (change.before.median == Duration{})
        return std::nullopt;
    return ratio(change.difference(), change.before.median);
}

RunSummary::Steady steadyOf(const Trace& trace, const Steps& steps, const std::stop_token& stop)
{
    return {steps.steady.size(),
            steps.source,
            steps.areSingleLaunches,
            steps.wall().length(),
            hostBlockedIn(trace, steps.wall(), stop),
            workTotals(trace, spansOfSteps(trace, steps))};
}

RunSummary summarize(const Trace& trace, const Explanation& explanation, const std::stop_token& stop)
{
    const Statistics statistics = statisticsOf(trace, stop);
    const std::optional<MemoryPeak> memory = memoryPeakOf(trace);
    std::optional<RunSummary::Steady> steady;
    if (const StepsPtr& steps = explanation.overview.steps)
        steady = steadyOf(trace, *steps, stop);
    return {.info = trace.info(),
            .isComplete = trace.outcome().ending == Ending::Complete && statistics.dropped == 0 &&
                          trace.evictedSpans() == 0,
            .wall = statistics.wall,
            .hostBlocked = statistics.hostBlocked,
            .kernelOverlap = statistics.kernelOverlap,
            .peakMemory = statistics.peakMemory,
            .peakHeld = memory ? std::optional{memory->held} : std::nullopt,
            .work = workTotals(trace, trace.spanIds()),
            .findings = explanation.findings,
            .leastLoss = explanation.leastLoss,
            .stepCount = static_cast<double>(explanation.overview.stepCount()),
            .lines = programLines(trace, explanation.overview.steps, stop),
            .evidence = evidenceIn(trace),
            .steady = std::move(steady),
            .presence = rankPresenceIn(trace, explanation.overview.ranks.get())};
}

RunSummary summarize(const TracePtr& trace, StepsPtr steps, const std::stop_token& stop)
{
    return summarize(*trace, explain(trace, std::move(steps), stop), stop);
}

Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after)
{
    if (before.empty() || after.empty())
        throw InputError("a comparison needs at least one run on each side");
    const ComparableRuns runs = perStep(before, after);
    return Comparer{runs}.run();
}

} // namespace streamscope
