#include "explain/report.h"

#include "base/quantities.h"
#include "base/text.h"
#include "explain/source_excerpt.h"
#include "formats/missing_evidence.h"
#include "formats/overview_report.h"
#include "formats/rank_report.h"
#include "formats/statistics_report.h"
#include "steps/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

std::string sourceText(const Finding& finding, const TraceInfo& info)
{
    const std::optional<SourceExcerpt> source =
        finding.stack.empty() ? std::nullopt : sourceAround(finding.stack.front(), info.recordedAt);
    if (!source)
        return {};
    return fmt::format("       {}\n", source->ownLine()) +
           (source->caveat.empty() ? "" : paragraph("   ", source->caveat));
}

std::string libraryText(const Finding& finding, const TraceInfo& info)
{
    std::string text;
    for (const SourceFrame& line : finding.libraryLines) {
        if (const std::optional<SourceExcerpt> source = sourceAround(line, info.recordedAt);
            source && source->caveat.empty())
            text += fmt::format("       {}\n", source->ownLine());
    }
    return text;
}

std::string findingText(std::size_t rank, const Finding& finding, const Explanation& explanation,
                        const TraceInfo& info, Detail detail)
{
    std::string text =
        paragraph(fmt::format("{}. ", rank), fmt::format("{} ({})", finding.title, nameOf(finding.cause)));
    text += paragraph("   ", explanation.placeText(finding)) + sourceText(finding, info);
    text += paragraph("   ", explanation.gainText(finding));
    text += paragraph("   ", finding.advice) + libraryText(finding, info);
    if (detail == Detail::Brief)
        return text;
    for (const std::string_view line : split(finding.fix, '\n'))
        text += line.empty() ? "" : fmt::format("       {}\n", terminalSafe(line));
    for (const SourceFrame& frame : finding.stack)
        text += fmt::format("   {:<12}{}\n", &frame == finding.stack.data() ? "Stack:" : "", frame.text());
    text += paragraph("   Evidence:   ", finding.summary);
    if (!finding.ordering.empty())
        text += paragraph("   Take care:  ", finding.ordering);
    for (const std::string& assumption : finding.assumptions)
        text += paragraph("   Inferred:   ", assumption);
    return text;
}

std::string findingsText(const Explanation& explanation, const TraceInfo& info, Detail detail)
{
    constexpr std::size_t mostInBrief = 3;
    const std::size_t count = explanation.findings.size();
    const std::size_t listed = detail == Detail::Full ? count : std::min(count, mostInBrief);
    std::string text;
    for (std::size_t index = 0; index < listed; ++index)
        text += '\n' + findingText(index + 1, explanation.findings[index], explanation, info, detail);
    if (listed < count)
        text += fmt::format("\nAnd {}.\n", counted(count - listed, "smaller finding"));
    if (const std::string together = explanation.togetherText(); !together.empty())
        text += '\n' + paragraph("", together);
    return text;
}

void writeFinding(JsonWriter& json, const Finding& finding, const Explanation& explanation)
{
    const auto ifAny = [](const std::string& text) {
        return text.empty() ? std::nullopt : std::optional{text};
    };
    const auto ifSteps = [&explanation](auto figure) {
        return explanation.overview.steps ? std::optional{figure} : std::nullopt;
    };
    const std::int64_t steps = explanation.overview.stepCount();
    json.key("cause").value(nameOf(finding.cause));
    json.key("confidence").value(nameOf(finding.confidence));
    json.key("gain").value(finding.predictedWall ? ratio(finding.lost, explanation.ownWall()) : 0.0);
    json.key("lost_ns").value(finding.lost);
    json.key("count").value(finding.count);
    json.key("lost_per_step_ns").value(ifSteps(finding.lost / steps));
    json.key("count_per_step")
        .value(ifSteps(static_cast<double>(finding.count) / static_cast<double>(steps)));
    json.key("title").value(finding.title);
    json.key("summary").value(finding.summary);
    json.key("evidence").array(finding.evidence, [&](SpanId span) { json.value(indexOf(span)); });
    json.key("site").value(ifAny(finding.site));
    json.key("rank").value(finding.ranks.empty() ? std::nullopt
                                                 : std::optional{indexOf(finding.ranks.front())});
    json.key("ranks").array(finding.ranks, [&json](Rank rank) { json.value(indexOf(rank)); });
    json.key("other_sites").array(finding.otherSites);
    const auto writeFrame = [&json](const SourceFrame& frame) {
        json.key("file").value(frame.file);
        json.key("line").value(frame.line);
        json.key("function").value(frame.function);
    };
    json.key("stack").objects(finding.stack, writeFrame);
    json.key("library_lines").objects(finding.libraryLines, writeFrame);
    json.key("advice").value(finding.advice);
    json.key("fix").value(finding.fix);
    json.key("ordering").value(ifAny(finding.ordering));
    json.key("assumptions").array(finding.assumptions);
    json.key("predicted_wall_ns").value(finding.predictedWall);
    json.key("needs").array(finding.needs.names());
    json.key("predicted_wall_with_needs_ns").value(finding.predictedWallWithNeeds);
}

void writeFindings(JsonWriter& json, std::string_view key, const Explanation& explanation)
{
    json.key(key).objects(explanation.findings,
                          [&](const Finding& finding) { writeFinding(json, finding, explanation); });
}

} // namespace

std::string explanationText(const Trace& trace, const Explanation& explanation, Detail detail,
                            const Explanation& startUp)
{
    std::string text = headingOf(trace.info()) + overviewText(trace, explanation.overview);
    if (const std::string headline = explanation.headline(); !headline.empty())
        text += '\n' + paragraph("", headline);
    text += findingsText(explanation, trace.info(), detail);
    if (detail == Detail::Brief && explanation.hasWork) {
        const std::string lacks = lacksInBrief(trace);
        return text + '\n' +
               paragraph("",
                         fmt::format("{}--details gives {}.", lacks.empty() ? "" : lacks + ' ',
                                     !explanation.findings.empty() ? "code, evidence and notes" : "notes"));
    }
    if (!startUp.findings.empty())
        text +=
            fmt::format("\nIn the {} of start-up, which a run pays once:\n", formatDuration(startUp.wall)) +
            findingsText(startUp, trace.info(), Detail::Brief);
    text += '\n';
    if (explanation.hasWork)
        text += paragraph("Note: ", explanation.idleText());
    for (const std::string& note : explanation.notes)
        text += paragraph("Note: ", note);
    return text;
}

std::string explanationJson(const Trace& trace, const Explanation& explanation, const Explanation& startUp)
{
    const Overview& overview = explanation.overview;
    JsonWriter json;
    json.object([&] {
        json.key("source").value(nameOf(trace.info().source));
        writeSwaps(json, trace.info());
        writeSteps(json, overview);
        const SwapSet setting =
            overview.steps ? settingOf(trace, *overview.steps) : settingsOf(trace).front();
        json.key("setting").value(
            overview.steps || settingsOf(trace).size() == 1 ? std::optional{setting.label()} : std::nullopt);
        writeBudget(json, overview.budget);
        writeRanks(json, trace, overview);
        json.key("bound").value(overview.budget.empty() ? std::nullopt
                                                        : std::optional{nameOf(overview.bound())});
        json.key("top_work").objects(overview.largest, [&json](const WorkShare& work) {
            json.key("label").value(work.label);
            json.key("part").value(nameOf(work.part));
            json.key("total_ns").value(work.time);
        });
        json.key("wall_ns").value(explanation.wall);
        json.key("unrecorded_wall_ns").value(overview.unrecorded);
        json.key("replay_wall_ns").value(explanation.replayWall);
        json.key("idle_ns").value(explanation.idle);
        json.key("unexplained_ns").value(explanation.unexplained);
        writeFindings(json, "findings", explanation);
        json.key("predicted_wall_with_all_ns").value(explanation.predictedWallWithAll);
        writeFindings(json, "startup_findings", startUp);
        json.key("notes").array(explanation.notes);
        json.key("warnings").array(explanation.warnings);
    });
    return json.text();
}

} // namespace streamscope
