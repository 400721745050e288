#include "formats/export/html_report.h"

#include "base/installation.h"
#include "base/quantities.h"
#include "formats/overview_report.h"
#include "formats/rank_report.h"
#include "formats/shown_paths.h"
#include "formats/statistics_report.h"
#include "trace/labels.h"
#include "trace/statistics.h"
#include "trace/swap_periods.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --rule: #8884; --soft: #8881; --accent: #0072b2; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin-bottom: .2rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; }
h3 { font-size: 1rem; margin: 0; }
h1, li, p, th { overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
figure svg { width: 100%; height: auto; border: 1px solid var(--rule); }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem 1.5rem .2rem 0; border-bottom: 1px solid var(--rule); text-align: left; }
tbody th { font-weight: normal; }
thead th + th, thead + tbody td { text-align: right; }
article { border-left: 4px solid var(--accent); padding: .3rem 1rem; margin: 1rem 0; break-inside: avoid; }
article p { margin: .4rem 0; }
pre { background: var(--soft); padding: .5rem .8rem; margin: .4rem 0; white-space: pre-wrap; }
.source { font-weight: 600; margin-top: 0; }
.quiet, footer { opacity: .75; }
footer { margin-top: 2.5rem; font-size: .85rem; }
)";

std::string escaped(std::string_view text)
{
    std::string html;
    for (const char c : withoutHomeFolders(validUtf8(text))) {
        switch (c) {
        case '&': html += "&amp;"; break;
        case '<': html += "&lt;"; break;
        case '>': html += "&gt;"; break;
        case '"': html += "&quot;"; break;
        default: html += static_cast<unsigned char>(c) < ' ' && c != '\n' ? ' ' : c;
        }
    }
    return html;
}

/// Options and commands stand between backquotes in our notes.
std::string withCode(std::string_view note)
{
    const std::vector<std::string_view> parts = split(note, '`');
    if (parts.size() % 2 == 0)
        return escaped(note);
    std::string html;
    for (std::size_t index = 0; index < parts.size(); ++index)
        html += index % 2 == 0 ? escaped(parts[index]) : "<code>" + escaped(parts[index]) + "</code>";
    return html;
}

std::string tableHtml(const FigureTable& table)
{
    std::string html = fmt::format("<h2>{}</h2>\n<table>\n", escaped(table.title));
    if (!table.headings.empty()) {
        html += "<thead><tr>";
        for (const std::string& heading : table.headings)
            html += fmt::format(R"(<th scope="col">{}</th>)", escaped(heading));
        html += "</tr></thead>\n";
    }
    html += "<tbody>\n";
    for (const auto& row : table.rows) {
        html += fmt::format(R"(<tr><th scope="row">{}</th>)", escaped(row.front()));
        for (const std::string& cell : std::span{row}.subspan(1))
            html += fmt::format("<td>{}</td>", escaped(cell));
        html += "</tr>\n";
    }
    return html + "</tbody>\n</table>\n";
}

std::string overviewHtml(const Trace& trace, const Overview& overview)
{
    constexpr std::size_t mostGpusListed = 16;
    FigureTable budget{overview.steps ? "Where a step's time goes" : "Where the time goes",
                       {"", "compute", "communication", "copies", "idle"}};
    for (const GpuBudget& gpu : listedBudgets(overview, mostGpusListed)) {
        std::vector<std::string>& row = budget.rows.emplace_back(1, gpuLabel(gpu));
        for (const Duration part : gpu.parts)
            row.push_back(fmt::format("{:.0f}%", 100 * ratio(part, gpu.total())));
    }
    std::string html = fmt::format("<p><strong>{}</strong></p>\n", escaped(stepSentence(trace, overview)));
    for (const std::string& remark : stepRemarks(overview))
        html += fmt::format("<p>{}</p>\n", escaped(remark));
    for (const std::string& remark : rankRemarks(trace, overview))
        html += fmt::format("<p>{}</p>\n", escaped(remark));
    if (budget.rows.size() < overview.budget.size())
        budget.title += fmt::format(": the busiest and the idlest of {} GPUs", overview.budget.size());
    const FigureTable ranks = rankTable(trace, overview, mostGpusListed);
    return html + (budget.rows.empty() ? "" : tableHtml(budget)) +
           (ranks.rows.empty() ? "" : tableHtml(ranks));
}

std::string findingHtml(const ReportFinding& finding)
{
    std::string html = fmt::format("<article>\n<h3>{}</h3>\n<p>{} <span class=\"quiet\">({}, "
                                   "{})</span></p>\n<p><strong>{}</strong></p>\n",
                                   escaped(finding.title), escaped(finding.place), escaped(finding.cause),
                                   escaped(finding.confidence), escaped(finding.gain));
    html += fmt::format("<p>{}</p>\n", escaped(finding.advice));
    if (!finding.fix.empty())
        html += fmt::format("<pre>{}</pre>\n", escaped(finding.fix));
    html += fmt::format("<p class=\"quiet\">{}</p>\n", escaped(finding.summary));
    for (const std::string& remark : finding.remarks)
        html += fmt::format("<p class=\"quiet\">{}</p>\n", escaped(remark));
    return html + "</article>\n";
}

FigureTable longestKernels(const Trace& trace)
{
    constexpr std::size_t mostListed = 10;
    struct Total {
        Duration time{};
        std::size_t count = 0;
        DetailId detail = DetailId::None;
    };
    std::vector<Total> totals(trace.catalog().strings().size());
    for (const SpanId id : trace.spanIds()) {
        if (trace.kind(id) == SpanKind::Kernel) {
            Total& total = totals[indexOf(trace.detail(id).name)];
            total = {total.time + trace.time(id).length(), total.count + 1, trace.detailId(id)};
        }
    }
    std::erase_if(totals, [](const Total& total) { return total.count == 0; });
    std::ranges::stable_sort(totals, std::greater{}, &Total::time);
    FigureTable table{"Kernels with the most time", {"kernel", "launches", "total", "mean"}};
    for (const Total& total : totals | std::views::take(mostListed))
        table.rows.push_back({spanLabel(trace.catalog(), total.detail), std::to_string(total.count),
                              formatDuration(total.time),
                              formatDuration(total.time / static_cast<std::int64_t>(total.count))});
    return table;
}

FigureTable conditions(const TraceInfo& info)
{
    FigureTable table{.title = "Conditions"};
    const auto add = [&table](const std::string& name, const std::string& value) {
        if (!value.empty())
            table.rows.push_back({name, value});
    };
    add("profiler", info.source == Source::Imported ? std::string{nameOf(info.profiler)} : "");
    add("timing", std::string{nameOf(info.timing)});
    add("driver's CUDA", info.driverVersion);
    add("CUDA runtime", info.toolkitVersion);
    add("workload", info.origin);
    for (const SwapUse& use : info.swaps)
        add("swap " + use.name, doingsOf(use));
    for (const auto* const settings : {&info.settings, &info.environment}) {
        for (const Setting& setting : *settings)
            add(setting.key, setting.value);
    }
    return table;
}

std::string opening(const std::string& title, const std::string& source)
{
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
<p class="source">{2}</p>
)",
                       escaped(title.empty() ? "Streamscope report" : title), style, escaped(source));
}

std::string figureHtml(const std::string& svg)
{
    const std::size_t root = svg.find("<svg");
    return root == std::string::npos
               ? ""
               : fmt::format("<figure aria-label=\"Timeline\">\n{}\n</figure>\n", svg.substr(root));
}

std::string notesHtml(std::span<const std::string> notes)
{
    std::string items;
    for (const std::string& note : notes)
        items += fmt::format("<li>{}</li>\n", withCode(note));
    return items.empty() ? "" : fmt::format("<h2>Notes</h2>\n<ul>\n{}</ul>\n", items);
}

std::string closing()
{
    return fmt::format("<footer>Made by Streamscope {}.</footer>\n</body>\n</html>\n", productVersion());
}

} // namespace

std::string htmlReport(const TablePage& page)
{
    std::string html = opening(page.title, page.source) + tableHtml(page.table) + figureHtml(page.svg) +
                       fmt::format("<p><strong>{}</strong></p>\n", escaped(page.verdict));
    for (const auto& [text, code] : page.advice)
        html += fmt::format("<article>\n<p>{}</p>\n{}</article>\n", escaped(text),
                            code.empty() ? "" : fmt::format("<pre>{}</pre>\n", escaped(code)));
    html += notesHtml(page.notes);
    for (const FigureTable& table : page.details)
        html += tableHtml(table);
    return html + closing();
}

std::string htmlReport(const Trace& trace, const ReportContent& content)
{
    const TraceInfo& info = trace.info();
    std::string html = opening(content.title.empty() ? info.title : content.title, provenanceOf(info));
    html += overviewHtml(trace, content.overview);
    html += figureHtml(content.svg);

    if (!content.headline.empty() || !content.findings.empty())
        html += "<h2>Findings</h2>\n";
    if (!content.headline.empty())
        html += fmt::format("<p>{}</p>\n", escaped(content.headline));
    for (const ReportFinding& finding : content.findings)
        html += findingHtml(finding);

    std::vector<std::string> notes = caveatsOf(trace);
    for (const std::string& note : content.notes) {
        if (std::ranges::find(notes, note) == notes.end())
            notes.push_back(note);
    }
    html += notesHtml(notes);

    std::vector<FigureTable> tables = statisticsTables(trace);
    tables.push_back(longestKernels(trace));
    tables.push_back(conditions(info));
    for (const FigureTable& table : tables)
        html += table.rows.empty() ? "" : tableHtml(table);
    return html + closing();
}

} // namespace streamscope
