#include "explain/explanation.h"

#include "base/quantities.h"
#include "base/text.h"
#include "formats/overview_report.h"
#include "formats/shown_paths.h"
#include "ranks/process_ranks.h"
#include "trace/tolerances.h"

#include <fmt/ranges.h>

namespace streamscope {

namespace {

/// "13%, 6.3 ms a step".
std::string amountText(const Explanation& explanation, Duration time)
{
    return fmt::format("{:.0f}%, {}{}", 100 * ratio(time, explanation.ownWall()),
                       formatDuration(time / explanation.overview.stepCount()),
                       explanation.overview.steps ? " a step" : "");
}

std::string howOften(std::size_t count, const Overview& overview)
{
    const auto times = [](std::int64_t number) {
        return number == 1 ? "once" : number == 2 ? "twice" : fmt::format("{} times", number);
    };
    const double each = static_cast<double>(count) / static_cast<double>(overview.stepCount());
    if (!overview.steps)
        return times(static_cast<std::int64_t>(count));
    return each >= tolerance::nearlyAllSteps
               ? times(std::llround(each)) + " a step"
               : fmt::format("{} in {} steps", times(static_cast<std::int64_t>(count)), overview.stepCount());
}

/// Whether a finding is what is left of a site, without the late ranks' part that another has.
bool isOfOtherRanks(const Finding& finding, std::span<const Finding> all)
{
    return !finding.isOfLateRanks && std::ranges::any_of(all, [&finding](const Finding& other) {
        return !other.ranks.empty() && other.cause == finding.cause && other.site == finding.site;
    });
}

} // namespace

std::string Explanation::placeText(const Finding& finding) const
{
    const std::string often = howOften(finding.count, overview);
    const std::string ranks = !finding.ranks.empty()              ? " on " + ranksText(finding.ranks)
                              : finding.isOfLateRanks             ? " on each step's late rank"
                              : isOfOtherRanks(finding, findings) ? " on the other ranks"
                                                                  : "";
    if (finding.site.empty())
        return fmt::format("It happens {}{}.", often, ranks);
    const std::size_t others = finding.otherSites.size();
    return fmt::format("In {}{}{}, {}.", shortSite(finding.site),
                       others == 0 ? ""
                                   : " and " + (others == 1 ? shortSite(finding.otherSites.front())
                                                            : counted(others, "other place")),
                       ranks, often);
}

std::string Explanation::gainText(const Finding& finding) const
{
    if (!finding.predictedWall)
        return fmt::format("Work waits for {}. No gain is predicted.", amountText(*this, finding.lost));
    const std::string alone = amountText(*this, std::max(ownWall() - *finding.predictedWall, Duration{}));
    if (finding.gainAfterWaits)
        return fmt::format("Predicted gain: {}, or {:.0f}% once the waits above are gone.", alone,
                           100 * ratio(*finding.gainAfterWaits, ownWall()));
    if (!finding.predictedWallWithNeeds)
        return fmt::format("Predicted gain: {}.", alone);
    if (finding.needs == CauseSet{finding.cause} && isOfOtherRanks(finding, findings))
        return fmt::format("Predicted gain: {}, with it fixed on all ranks.",
                           amountText(*this, ownWall() - *finding.predictedWallWithNeeds));
    return fmt::format("Predicted gain: {}, with {} fixed too. Alone, {}.",
                       amountText(*this, ownWall() - *finding.predictedWallWithNeeds),
                       finding.needs == CauseSet{finding.cause}
                           ? "its other places"
                           : fmt::to_string(fmt::join(finding.needs.names(), " and ")),
                       alone);
}

std::string Explanation::togetherText() const
{
    if (!predictedWallWithAll)
        return {};
    return fmt::format("Gains do not add. With all these fixes, {} is predicted to take {}.",
                       overview.steps ? "a step" : "it",
                       formatDuration(*predictedWallWithAll / overview.stepCount()));
}

bool Explanation::isMostlyUnexplained() const
{
    return hasWork && ratio(unexplained, wall) >= tolerance::muchUnexplained &&
           (findings.empty() || unexplained > findings.front().lost);
}

std::string Explanation::idleText() const
{
    if (idle == Duration{})
        return "The GPU was never idle for longer than a launch takes.";
    return fmt::format("The GPU was idle for {}, and {:.0f}% of that is unexplained.", formatDuration(idle),
                       100 * ratio(unexplained, idle));
}

std::string Explanation::headline() const
{
    if (isMostlyUnexplained()) {
        return fmt::format("Unexplained: the GPU was idle and no finding says why ({}).{}{}",
                           amountText(*this, unexplained), unexplainedHint.empty() ? "" : " ",
                           unexplainedHint);
    }
    if (hasWork && findings.empty())
        return fmt::format("No findings: no fix would gain {:.0f}%. {}", 100 * leastLoss,
                           boundSentence(overview));
    // What is left after the fixes matters more than they do.
    if (hasWork && overview.bound() != BudgetPart::Compute && find(Cause::ExposedCommunication) == nullptr &&
        overview.bound() != BudgetPart::Idle &&
        overview.shareOf(overview.bound()) > 2 * ratio(findings.front().lost, ownWall()))
        return boundSentence(overview);
    return {};
}

} // namespace streamscope
