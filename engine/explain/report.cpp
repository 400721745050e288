#include "explain/report.h"

#include "base/quantities.h"
#include "formats/json_writer.h"
#include "formats/statistics_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

constexpr std::size_t lineWidth = 100;

/// Breaks at spaces. The first line begins with `lead`, and the others are indented as far.
std::string paragraph(std::string_view lead, std::string_view text)
{
    const std::string safe = terminalSafe(text);
    std::string result{lead};
    std::size_t column = lead.size();
    for (const std::string_view word : split(safe, ' ')) {
        if (column > lead.size()) {
            const bool fits = column + 1 + word.size() <= lineWidth;
            result += fits ? " " : "\n" + std::string(lead.size(), ' ');
            column = fits ? column + 1 : lead.size();
        }
        result += word;
        column += word.size();
    }
    return result + '\n';
}

std::string findingText(std::size_t rank, const Finding& finding, Duration wall)
{
    std::string text = fmt::format(
        "{}. {}\n   {}, {}: costs {} ({:.0f}%)\n", rank, terminalSafe(finding.title), nameOf(finding.cause),
        nameOf(finding.confidence), formatDuration(finding.lost), 100 * ratio(finding.lost, wall));
    text += paragraph("   ", finding.summary);
    text += paragraph("   Fix:        ", finding.advice);
    for (const std::string_view line : split(finding.fix, '\n'))
        text += line.empty() ? "" : fmt::format("               {}\n", terminalSafe(line));
    if (finding.predictedWall) {
        std::string prediction = formatDuration(*finding.predictedWall);
        if (finding.predictedWallWithNeeds) {
            prediction += fmt::format(" alone, and {} with {} fixed too",
                                      formatDuration(*finding.predictedWallWithNeeds),
                                      fmt::join(finding.needs.names(), " and "));
        }
        text += paragraph("   Predicted:  ", prediction);
    }
    if (!finding.ordering.empty())
        text += paragraph("   Take care:  ", finding.ordering);
    for (const std::string& assumption : finding.assumptions)
        text += paragraph("   Inferred:   ", assumption);
    return text;
}

void writeFinding(JsonWriter& json, const Finding& finding)
{
    json.key("cause").value(nameOf(finding.cause));
    json.key("confidence").value(nameOf(finding.confidence));
    json.key("lost_ns").value(finding.lost);
    json.key("count").value(finding.count);
    json.key("title").value(finding.title);
    json.key("summary").value(finding.summary);
    json.key("evidence").array(finding.evidence, [&](SpanId span) { json.value(indexOf(span)); });
    json.key("site").value(finding.site.empty() ? std::nullopt : std::optional{finding.site});
    json.key("advice").value(finding.advice);
    json.key("fix").value(finding.fix);
    json.key("ordering").value(finding.ordering.empty() ? std::nullopt : std::optional{finding.ordering});
    json.key("assumptions").array(finding.assumptions);
    json.key("predicted_wall_ns").value(finding.predictedWall);
    json.key("needs").array(finding.needs.names());
    json.key("predicted_wall_with_needs_ns").value(finding.predictedWallWithNeeds);
}

} // namespace

std::string explanationText(const Trace& trace, const Explanation& explanation)
{
    const TraceInfo& info = trace.info();
    std::string text = info.title.empty() ? "" : terminalSafe(info.title) + '\n';
    text +=
        fmt::format("{}. Wall time {}", terminalSafe(provenanceOf(info)), formatDuration(explanation.wall));
    text += explanation.hasWork ? fmt::format(".\n{}\n", explanation.idleText()) : ".\n";
    if (const std::string headline = explanation.headline(); !headline.empty())
        text += '\n' + paragraph("", headline);
    for (std::size_t index = 0; index < explanation.findings.size(); ++index)
        text += '\n' + findingText(index + 1, explanation.findings[index], explanation.wall);
    if (explanation.predictedWallWithAll)
        text += fmt::format("\nGains do not add. With all these fixes together, {} is predicted.\n",
                            formatDuration(*explanation.predictedWallWithAll));
    if (!explanation.notes.empty())
        text += '\n';
    for (const std::string& note : explanation.notes)
        text += paragraph("Note: ", note);
    return text;
}

std::string explanationJson(const Trace& trace, const Explanation& explanation)
{
    JsonWriter json;
    json.object([&] {
        json.key("source").value(nameOf(trace.info().source));
        json.key("wall_ns").value(explanation.wall);
        json.key("replay_wall_ns").value(explanation.replayWall);
        json.key("idle_ns").value(explanation.idle);
        json.key("unexplained_ns").value(explanation.unexplained);
        json.key("findings").objects(explanation.findings, [&](const Finding& finding) {
            writeFinding(json, finding);
        });
        json.key("predicted_wall_with_all_ns").value(explanation.predictedWallWithAll);
        json.key("notes").array(explanation.notes);
        json.key("warnings").array(explanation.warnings);
    });
    return json.text();
}

} // namespace streamscope
