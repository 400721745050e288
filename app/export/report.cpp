#include "export/report.h"

#include "base/quantities.h"
#include "explain/analysis.h"
#include "formats/export/html_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

ReportFinding inWords(const Finding& finding)
{
    ReportFinding words{.title = finding.title,
                        .cause = std::string{nameOf(finding.cause)},
                        .confidence = std::string{nameOf(finding.confidence)},
                        .lost = finding.lost,
                        .predictedWall = finding.predictedWall,
                        .summary = finding.summary,
                        .advice = finding.advice,
                        .fix = finding.fix};
    if (finding.predictedWallWithNeeds) {
        words.remarks.push_back(fmt::format("Predicted with {} fixed too: {}.",
                                            fmt::join(finding.needs.names(), " and "),
                                            formatDuration(*finding.predictedWallWithNeeds)));
    }
    if (!finding.ordering.empty())
        words.remarks.push_back("Take care: " + finding.ordering);
    for (const std::string& assumption : finding.assumptions)
        words.remarks.push_back("Inferred: " + assumption);
    return words;
}

} // namespace

std::string reportOf(const TracePtr& trace, std::string svg, const std::stop_token& stop, std::string title)
{
    const Explanation explanation = explain(trace, stop);
    ReportContent content{.title = std::move(title),
                          .svg = std::move(svg),
                          .notes = explanation.warnings,
                          .headline = explanation.headline()};
    std::ranges::transform(explanation.findings, std::back_inserter(content.findings), inWords);
    if (explanation.predictedWallWithAll)
        content.notes.push_back(fmt::format("Predicted wall time with every fix: {}.",
                                            formatDuration(*explanation.predictedWallWithAll)));
    if (explanation.hasWork)
        content.notes.push_back(explanation.idleText());
    content.notes.insert(content.notes.end(), explanation.notes.begin(), explanation.notes.end());
    return htmlReport(*trace, content);
}

} // namespace streamscope
