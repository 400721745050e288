#include "window/highlighter.h"

#include "base/overloaded.h"
#include "timeline/finding_view.h"

namespace streamscope {
namespace {

/// Where Python was during a finding's pauses.
void addSamples(std::vector<SpanId>& spans, const Trace& trace, const Finding& finding)
{
    for (std::size_t index = 0; index < trace.catalog().lanes().size(); ++index) {
        const std::span<const Row> rows = trace.rows(static_cast<LaneId>(index));
        if (rows.empty() || rows.front().empty() || !isSample(trace.detail(rows.front().front())))
            continue;
        for (const Interval pause : finding.evidenceTimes)
            std::ranges::copy(trace.spansIn(rows.front(), pause), std::back_inserter(spans));
    }
}

/// A finding's waits, and what held the longest.
std::vector<SpanId> evidenceOf(const Insight& insight, const FindingKey& finding)
{
    std::vector<SpanId> spans;
    for (const SpanId span : insight.evidenceOf(finding)) {
        const Lateness lateness = insight.whyLate(span).value_or(Lateness{});
        spans.insert(spans.end(), {span, lateness.heldBy, lateness.behind});
    }
    if (const Finding* own = finding.isOfStartUp ? nullptr : insight.find(finding)) {
        for (const SpanId span : insight.ofPart->waitsOf(*own))
            spans.push_back(insight.scope->inWhole(span));
        if (own->cause == Cause::HostBusy)
            addSamples(spans, insight.scope->whole->trace(), *own);
    }
    std::erase(spans, SpanId::None);
    return spans;
}

std::vector<SpanId> criticalPathOf(const Insight& insight)
{
    std::vector<SpanId> spans;
    for (const SpanId span : insight.ofPart->criticalPath())
        spans.push_back(insight.scope->inWhole(span));
    return spans;
}

} // namespace

Highlighter::Highlighter(const Study& study) : m_study(study)
{
    connect(&study, &Study::insightChanged, this, [this] {
        m_emphasised = {};
        colourCauses();
        // New colours announce themselves when they are ready.
        if (needsInsight() && !m_jobs.isBusy())
            emit changed();
    });
}

void Highlighter::setHighlight(Highlight highlight)
{
    m_highlight = std::move(highlight);
    m_emphasised = {};
    emit changed();
}

void Highlighter::setColoursCauses(bool colours)
{
    m_coloursCauses = colours;
    colourCauses();
    emit changed();
}

bool Highlighter::needsInsight() const
{
    return m_coloursCauses || std::holds_alternative<FindingKey>(m_highlight) ||
           std::holds_alternative<CriticalPath>(m_highlight);
}

void Highlighter::apply(Section& section)
{
    if (m_emphasised.run != section.run)
        m_emphasised = {.run = section.run, .emphasis = emphasisOn(*section.run)};
    section.emphasis = m_emphasised.emphasis;
    section.causes = m_coloured.run == section.run ? m_coloured.causes : nullptr;
}

std::shared_ptr<const Emphasis> Highlighter::emphasisOn(const Run& run) const
{
    const Insight* insight = m_study.insight();
    const bool isExplained = insight != nullptr && insight->scope->whole.get() == &run;
    using Result = std::optional<Emphasis>;
    const auto of = [&run](const std::vector<SpanId>& spans) {
        return spans.empty() ? Result{} : Emphasis::ofSpans(run.trace(), spans);
    };
    Result emphasis = std::visit(
        Overloaded{
            [](std::monostate) { return Result{}; },
            [&](const Matches& matches) { return Result{Emphasis::ofMatches(run, matches.text)}; },
            [&](const Name& name) { return Result{Emphasis::ofLabel(run, name.label)}; },
            [&](const FindingKey& key) { return isExplained ? of(evidenceOf(*insight, key)) : Result{}; },
            [&](CriticalPath) { return isExplained ? of(criticalPathOf(*insight)) : Result{}; }},
        m_highlight);
    return emphasis ? std::make_shared<const Emphasis>(std::move(*emphasis)) : nullptr;
}

void Highlighter::colourCauses()
{
    m_jobs.cancel();
    if (!m_coloursCauses || m_study.insight() == nullptr) {
        m_coloured = {};
        return;
    }
    m_jobs.add(
        [insight = *m_study.insight()](const std::stop_token&) {
            return Section{.run = insight.scope->whole,
                           .causes = std::make_shared<const CauseColours>(causeColoursOf(insight))};
        },
        [this](Section coloured) {
            m_coloured = std::move(coloured);
            emit changed();
        },
        [this](const QString&) { m_coloured = {}; });
}

} // namespace streamscope
