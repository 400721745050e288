#include "document/insight.h"

#include "document/qt_text.h"
#include "formats/missing_evidence.h"
#include "formats/shown_paths.h"
#include "trace/slicing.h"

namespace streamscope {

SpanId Scope::inPart(SpanId span) const
{
    if (!range && !steps)
        return span;
    const auto found = std::ranges::lower_bound(idsInWhole, span);
    if (found == idsInWhole.end() || *found != span)
        return SpanId::None;
    return range ? static_cast<SpanId>(found - idsInWhole.begin()) : span;
}

Scope scopeOf(const RunPtr& run, std::optional<Interval> range, Taken taken, const std::stop_token& stop)
{
    Scope scope{.whole = run, .range = range, .part = run};
    if (range) {
        const Arrival arrival =
            run->provenance() == Provenance::Measured ? Arrival::Watched : Arrival::Opened;
        scope.part = makeRun(launchedIn(run->trace(), *range), arrival, stop);
        scope.idsInWhole = spansLaunchedIn(run->trace(), *range);
    } else if (taken == Taken::SteadySteps && run->findPace(stop)->steps()) {
        scope.steps = run->steps();
        scope.idsInWhole = spansOfSteps(run->trace(), *scope.steps);
    }
    return scope;
}

Insight insightInto(ScopePtr scope, const std::stop_token& stop)
{
    AnalysisPtr analysis = std::make_shared<const Analysis>(scope->part->sharedTrace(), scope->steps, stop);
    QString lacks = printable(lacksInBrief(scope->part->trace()));
    return {std::move(scope), std::move(analysis), std::move(lacks)};
}

const Finding* Insight::find(const FindingKey& key) const
{
    if (key.isOfStartUp && !startUp)
        return nullptr;
    const std::vector<Finding>& findings = (key.isOfStartUp ? *startUp : explanation()).findings;
    const auto found = std::ranges::find(
        findings, key, [&key](const Finding& finding) { return FindingKey::of(finding, key.isOfStartUp); });
    return found == findings.end() ? nullptr : &*found;
}

std::vector<SpanId> Insight::evidenceOf(const FindingKey& key) const
{
    const Finding* finding = find(key);
    std::vector<SpanId> spans = finding ? finding->evidence : std::vector<SpanId>{};
    for (SpanId& span : spans)
        span = scope->inWhole(span);
    return spans;
}

std::optional<Lateness> Insight::whyLate(SpanId span) const
{
    const SpanId own = scope->inPart(span);
    if (own == SpanId::None)
        return std::nullopt;
    Lateness lateness = ofPart->whyLate(own);
    lateness.heldBy = scope->inWhole(lateness.heldBy);
    lateness.behind = scope->inWhole(lateness.behind);
    return lateness;
}

QString Insight::describe(const Fixes& fixes) const
{
    constexpr qsizetype mostNamed = 2;
    const std::vector<Finding>& findings = explanation().findings;
    QStringList names;
    for (const Finding& finding : findings) {
        if (finding.fixes.empty() || !fixes.covers(finding.fixes))
            continue;
        names << toQt(nameOf(finding.cause));
        if (!finding.site.empty() && std::ranges::count(findings, finding.cause, &Finding::cause) > 1)
            names.back() += " in " + printable(shortSite(finding.site));
    }
    return names.isEmpty() || names.size() > mostNamed ? toQt(counted(names.size(), "finding"))
                                                       : names.join(" and ");
}

Fixes replayedFor(const Finding& finding)
{
    return finding.predictedWall ? finding.fixes | finding.fixesWithNeeds : Fixes{};
}

RunPtr predictedRun(const Insight& insight, const Fixes& fixes, const std::stop_token& stop)
{
    const Scope& scope = *insight.scope;
    TracePtr replay = insight.ofPart->predictTrace(fixes, stop);
    StepsPtr steps = scope.steps ? replayedSteps(scope.whole->trace(), *scope.steps, *replay, stop) : nullptr;
    return std::make_shared<const Run>(std::move(replay), Arrival::Opened, scope.whole->origin(), stop,
                                       std::move(steps));
}

} // namespace streamscope
