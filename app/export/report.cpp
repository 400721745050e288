#include "export/report.h"

#include "explain/analysis.h"
#include "formats/export/html_report.h"

namespace streamscope {
namespace {

ReportFinding inWords(const Finding& finding, const Explanation& explanation)
{
    ReportFinding words{.title = finding.title,
                        .cause = std::string{nameOf(finding.cause)},
                        .confidence = std::string{nameOf(finding.confidence)},
                        .place = explanation.placeText(finding),
                        .gain = explanation.gainText(finding),
                        .summary = finding.summary,
                        .advice = finding.advice,
                        .fix = finding.fix};
    if (!finding.ordering.empty())
        words.remarks.push_back("Take care: " + finding.ordering);
    for (const std::string& assumption : finding.assumptions)
        words.remarks.push_back("Inferred: " + assumption);
    return words;
}

} // namespace

std::string reportOf(const TracePtr& trace, StepsPtr steps, std::string svg, const std::stop_token& stop,
                     std::string title)
{
    const Explanation explanation = explain(trace, std::move(steps), stop);
    ReportContent content{.title = std::move(title),
                          .svg = std::move(svg),
                          .notes = explanation.warnings,
                          .headline = explanation.headline(),
                          .overview = explanation.overview};
    for (const Finding& finding : explanation.findings)
        content.findings.push_back(inWords(finding, explanation));
    if (explanation.predictedWallWithAll)
        content.notes.push_back(explanation.togetherText());
    if (explanation.hasWork)
        content.notes.push_back(explanation.idleText());
    content.notes.insert(content.notes.end(), explanation.notes.begin(), explanation.notes.end());
    return htmlReport(*trace, content);
}

} // namespace streamscope
