#include "timeline/finding_view.h"

#include "document/qt_text.h"
#include "trace/tolerances.h"

namespace streamscope {

std::optional<Viewport> closeUpOf(const Insight& insight, const Finding& finding)
{
    constexpr double mostLegible = 48;
    constexpr double waitsShown = 8;
    const Explanation& explanation = insight.explanation();
    const auto waits = static_cast<double>(finding.count);
    if (finding.evidence.empty() ||
        waits <= mostLegible * static_cast<double>(explanation.overview.stepCount()))
        return std::nullopt;
    // The last is the least unusual.
    const Run& run = *insight.scope->whole;
    const Viewport wait = Viewport::of(finding.evidenceTimes.back(), run.origin());
    const double length = std::max({static_cast<double>(explanation.wall.count()) * waitsShown / waits,
                                    2 * wait.length(), Viewport::shortest});
    const double start = wait.start - length / 3;
    return Viewport{start, start + length}.within(
        {0, std::max(static_cast<double>(run.length().count()), length)});
}

std::size_t stepHeldBy(Interval wait, const Steps& steps)
{
    return steps.indexAt(wait.end - wait.length() / 10);
}

std::optional<std::size_t> stepShowing(const Insight& insight, const Finding& finding)
{
    const Steps* steps = insight.scope->steps.get();
    if (steps == nullptr || finding.evidenceTimes.empty())
        return std::nullopt;
    const auto offTypical = [steps](std::size_t step) {
        return std::chrono::abs(steps->steady[step].time.length() - steps->median);
    };
    std::optional<std::size_t> best;
    Duration waited{};
    for (const Interval wait : finding.evidenceTimes) {
        if (wait.length() * tolerance::muchLonger < finding.evidenceTimes.front().length())
            continue;
        waited += wait.length();
        const std::size_t step = stepHeldBy(wait, *steps);
        if (!best || offTypical(step) < offTypical(*best))
            best = step;
    }
    const bool isInEachStep = static_cast<double>(finding.count) >=
                              tolerance::nearlyAllSteps * static_cast<double>(steps->steady.size());
    if (best && steps->isSlow(steps->steady[*best]) && isInEachStep && 2 * waited < finding.lost)
        return std::nullopt;
    return best;
}

CauseColours causeColoursOf(const Insight& insight)
{
    CauseColours colours;
    std::array<std::uint8_t, causeCount> places{};
    places.fill(CauseColours::none);
    for (const Finding& finding : insight.explanation().findings) {
        if (places.at(indexOf(finding.cause)) != CauseColours::none)
            continue;
        places.at(indexOf(finding.cause)) = static_cast<std::uint8_t>(colours.names.size());
        colours.names << toQt(nameOf(finding.cause));
    }
    colours.ofSpan.assign(insight.scope->whole->trace().spanCount(), CauseColours::none);
    for (const SpanId span : insight.scope->part->trace().spanIds()) {
        if (const std::optional<Cause> cause = insight.ofPart->causeOf(span))
            colours.ofSpan[indexOf(insight.scope->inWhole(span))] = places.at(indexOf(*cause));
    }
    return colours;
}

ColourBy usualColoursOf(const Run& run)
{
    return run.isLabRun() && run.has(SpanKind::Callback) ? ColourBy::Stream : ColourBy::Kind;
}

} // namespace streamscope
