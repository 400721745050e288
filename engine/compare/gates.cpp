#include "compare/gates.h"

#include "base/quantities.h"
#include "formats/shown_paths.h"
#include "ranks/process_ranks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

using Failures = std::vector<std::string>;

/// A run that crashed early is quick and has no findings, and one that hung makes a slow baseline.
void checkRuns(const Comparison::Side& side, std::string_view which, bool needsWork, Failures& failures)
{
    const auto fail = [&](std::string_view fault, std::string_view remedy) {
        failures.push_back(fmt::format("A run {} {}, so no gate can pass. {}", which, fault, remedy));
    };
    if (!side.isComplete)
        fail("ended early or lost records", "Record it again.");
    else if (!side.hasWork && needsWork)
        fail("has no GPU work", "Record a run, or choose a range, that launches some.");
    else if (!side.evidence.hasKernels)
        fail("lacks the kernels of some of its launches",
             "Record until they have ended, or choose a range that has them.");
}

std::string whatWouldSettle(const Comparison& comparison)
{
    const std::size_t runs = std::min(comparison.before.runs, comparison.after.runs);
    std::size_t enough = runs + 1;
    while (samplesOutsideInterval(enough) <= 2 * samplesOutsideInterval(runs))
        ++enough;
    return fmt::format(
        " The runs vary too much to tell that from noise. Repeat each side {} times or more, so "
        "that outliers weigh less, or measure on a quieter machine.",
        enough);
}

void checkWallTime(const Comparison& comparison, double percent, Failures& failures)
{
    for (const std::string& difference : comparison.unlikeness)
        failures.push_back(difference + " Their wall times cannot be compared: record both sides alike.");
    const Change<Duration>& wall = comparison.wall;
    if (static_cast<double>(wall.difference().count()) * 100 >
        percent * static_cast<double>(wall.before.median.count())) {
        failures.push_back(
            fmt::format("The {} went from {} to {} ({}), and the limit is +{}%.{}", comparison.wallName(),
                        formatDuration(wall.before.median), formatDuration(wall.after.median),
                        changeText({wall.before, wall.after}), percent,
                        wall.significance == Significance::Noise ? whatWouldSettle(comparison) : ""));
    }
}

void checkSites(const Comparison& comparison, Failures& failures)
{
    for (const FindingChange& finding : comparison.findings) {
        for (const SiteChange& site : finding.sites) {
            if (site.status != SiteStatus::New && site.doubt.empty())
                continue;
            failures.push_back(fmt::format("{} {} new{}, and costs {}{}: {}.{}", nameOf(finding.cause),
                                           site.doubt.empty() ? "is" : "may be",
                                           site.after.empty() ? "" : " in " + shortSite(site.after),
                                           formatDuration(site.lost.after.median),
                                           comparison.isPerStep ? " a step" : "", site.title,
                                           site.doubt.empty() ? "" : fmt::format(" {}.", site.doubt)));
        }
    }
}

void checkCauses(const Comparison& comparison, const Gates& gates, Failures& failures)
{
    CauseSet unseen = gates.forbidsNewSites ? CauseSet::all() : gates.causes;
    for (const FindingChange& finding : comparison.findings) {
        if (finding.isThere() && gates.causes.contains(finding.cause)) {
            failures.push_back(fmt::format("{} costs {}{}: {}.", nameOf(finding.cause),
                                           formatDuration(finding.lost.after.median),
                                           comparison.isPerStep ? " a step" : "", finding.title));
            unseen = unseen.without(finding.cause);
        }
    }
    std::map<std::string_view, std::vector<std::string_view>> hidden;
    for (const auto& [cause, why] : comparison.after.evidence.blindSpots) {
        if (unseen.contains(cause))
            hidden[why].push_back(nameOf(cause));
    }
    for (const auto& [why, names] : hidden)
        failures.push_back(
            fmt::format("A run after cannot rule out {}: it {}.", fmt::join(names, ", "), why));
}

} // namespace

std::vector<std::string> failedGates(const Comparison& comparison, const Gates& gates)
{
    if (gates.empty())
        return {};
    const Comparison::Side& before = comparison.before;
    const Comparison::Side& after = comparison.after;
    const bool hasCauses = !gates.causes.empty() || gates.forbidsNewSites;
    Failures failures;
    checkRuns(before, "before", gates.slowerByPercent || gates.forbidsNewSites, failures);
    checkRuns(after, "after", true, failures);
    if (!after.missingRanks.empty())
        failures.push_back(fmt::format("A run after lacks {}, so no gate can pass. Give both sides the same "
                                       "ranks' files, each recorded to the end.",
                                       ranksText(after.missingRanks)));
    if (gates.needsMeasurement && (before.hasPrediction || after.hasPrediction))
        failures.emplace_back("No GPU was found, so the runs were predicted. To gate on the model, give "
                              "--backend model.");
    else if (!gates.slowerByPercent && after.hasPrediction && !before.hasPrediction)
        failures.emplace_back("A run after is a prediction, and those before were measured. Measure it too.");
    if (gates.slowerByPercent)
        checkWallTime(comparison, *gates.slowerByPercent, failures);
    if (hasCauses && comparison.isOfWallAlone())
        failures.emplace_back("A run had timing off, so no findings were compared. Use --timing cupti.");
    else if (hasCauses && after.hasWork)
        checkCauses(comparison, gates, failures);
    if (gates.forbidsNewSites)
        checkSites(comparison, failures);
    return failures;
}

} // namespace streamscope
