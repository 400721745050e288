#include "export/report.h"

#include "analysis/analysis.h"
#include "formats/export/html_report.h"

namespace streamscope {
namespace {

ReportFinding inWords(const Finding& finding)
{
    std::vector<std::string> remarks = finding.assumptions;
    if (!finding.ordering.empty())
        remarks.insert(remarks.begin(), finding.ordering);
    return {.title = finding.title,
            .cause = std::string{nameOf(finding.cause)},
            .confidence = std::string{nameOf(finding.confidence)},
            .lost = finding.lost,
            .predictedWall = finding.predictedWall,
            .summary = finding.summary,
            .advice = finding.advice,
            .fix = finding.fix,
            .remarks = std::move(remarks)};
}

} // namespace

std::string reportOf(const TracePtr& trace, std::string svg, const std::stop_token& stop)
{
    const Explanation explanation = explain(trace, stop);
    ReportContent content{.svg = std::move(svg), .notes = explanation.warnings};
    content.notes.insert(content.notes.end(), explanation.notes.begin(), explanation.notes.end());
    std::ranges::transform(explanation.findings, std::back_inserter(content.findings), inWords);
    return htmlReport(*trace, content);
}

} // namespace streamscope
