#include "base/quantities.h"
#include "base/text.h"
#include "compare/shared_comparison.h"
#include "formats/json_writer.h"
#include "formats/shown_paths.h"
#include "formats/statistics_report.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

constexpr std::size_t mostWorkRows = 15;
constexpr std::size_t widestLabel = 72;
constexpr std::size_t widestPlace = 88;

using TextRow = std::array<std::string, 4>;

std::string alignedText(std::span<const TextRow> rows)
{
    std::array<std::size_t, 3> widths{};
    const auto isLead = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
    for (const TextRow& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column)
            widths[column] =
                std::max<std::size_t>(widths[column], std::ranges::count_if(row[column], isLead));
    }
    std::string text;
    for (const TextRow& row : rows) {
        if (row != TextRow{})
            text += fmt::format("{:<{}}  {:>{}}  {:>{}}  {}", row[0], widths[0], row[1], widths[1], row[2],
                                widths[2], row[3]);
        text += '\n';
    }
    return text;
}

std::string noiseMark(Significance significance)
{
    return significance == Significance::Noise ? " (noise)" : "";
}

TextRow rowOf(std::string_view label, const Change<Duration>& change)
{
    return {std::string{label}, spreadText(change.before), spreadText(change.after), changeText(change)};
}

std::string workCell(std::size_t count, Duration total)
{
    return count == 0 ? "-" : fmt::format("{} for {}", formatDuration(total), count);
}

template <typename Value>
void writeChange(JsonWriter& json, std::string_view key, const Change<Value>& change)
{
    json.key(key).object([&] {
        json.key("before").value(change.before.median);
        json.key("after").value(change.after.median);
        json.key("change").value(change.difference());
        json.key("before_interval").array(std::array{change.before.low, change.before.high});
        json.key("after_interval").array(std::array{change.after.low, change.after.high});
        json.key("significance").value(nameOf(change.significance));
    });
}

template <typename Value>
void writeChange(JsonWriter& json, std::string_view key, const std::optional<Change<Value>>& change)
{
    if (change)
        writeChange(json, key, *change);
    else
        json.key(key).null();
}

std::string_view statusOf(const FindingChange& finding)
{
    if (finding.isUnknown)
        return "unknown";
    return !finding.wasThere() ? "new" : finding.isThere() ? "kept" : "gone";
}

void writeSide(JsonWriter& json, std::string_view key, const Comparison::Side& side)
{
    json.key(key).object([&] {
        json.key("title").value(side.info.title);
        json.key("source").value(nameOf(side.info.source));
        writeSwaps(json, side.info);
        json.key("runs").value(side.runs);
        json.key("missing_ranks").array(side.missingRanks, [&json](Rank rank) { json.value(indexOf(rank)); });
        json.key("steps").value(side.steps > 0 ? std::optional{side.steps} : std::nullopt);
        json.key("peak_memory_bytes").value(side.peakHeld ? std::optional{side.peakMemory} : std::nullopt);
        json.key("peak_held_bytes").value(side.peakHeld);
    });
}

void writeSite(JsonWriter& json, const SiteChange& site)
{
    const auto ifAny = [](const std::string& text) {
        return text.empty() ? std::nullopt : std::optional{text};
    };
    json.key("site").value(ifAny(site.site()));
    json.key("site_before").value(ifAny(site.before));
    json.key("title").value(site.title);
    json.key("status").value(nameOf(site.status));
    writeChange(json, "lost_ns", site.lost);
}

TextRow findingRow(std::string label, const Change<Duration>& lost, std::string change)
{
    const auto cell = [](Duration time) { return time > Duration{} ? formatDuration(time) : "-"; };
    return {std::move(label), cell(lost.before.median), cell(lost.after.median), std::move(change)};
}

/// A row for each site, and one for their sum where there are several.
void addFindingRows(std::vector<TextRow>& rows, const FindingChange& finding)
{
    const std::string cause{nameOf(finding.cause)};
    const bool isSingle = finding.sites.size() == 1;
    if (!isSingle)
        rows.push_back(findingRow(cause, finding.lost, changeText(finding)));
    for (const SiteChange& site : finding.sites) {
        const std::string place = fmt::format("{:.{}}", terminalSafe(shortSite(site.site())), widestPlace);
        rows.push_back(findingRow(!isSingle       ? "  " + (place.empty() ? "at no known site" : place)
                                  : place.empty() ? cause
                                                  : fmt::format("{} in {}", cause, place),
                                  site.lost, changeText(site)));
    }
}

TextRow overlapRow(const Change<double>& overlap)
{
    return {"Kernel overlap", fmt::format("{:.2f}x", overlap.before.median),
            fmt::format("{:.2f}x", overlap.after.median),
            std::abs(overlap.difference()) < 0.005
                ? "same"
                : fmt::format("{:+.2f}{}", overlap.difference(), noiseMark(overlap.significance))};
}

} // namespace

std::string changeText(const Change<Duration>& change)
{
    const std::optional<double> relative = relativeChange(change);
    if (change.difference() == Duration{} || std::abs(relative.value_or(1)) < 0.0005)
        return "same";
    const std::string text =
        !relative ? "new"
        : change.after.median == Duration{}
            ? "gone"
            : fmt::format("{:+.{}f}%", 100 * *relative, std::abs(*relative) < 0.1 ? 1 : 0);
    return text + noiseMark(change.significance);
}

std::string changeText(const FindingChange& finding)
{
    return finding.isUnknown ? "unknown" : changeText(finding.lost);
}

std::string changeText(const SiteChange& site)
{
    const bool hasFigure = site.status != SiteStatus::Surfaced && site.status != SiteStatus::Unknown;
    return hasFigure ? changeText(site.lost) : std::string{nameOf(site.status)};
}

std::string spreadText(const Spread<Duration>& spread)
{
    const std::string low = formatDuration(spread.low);
    const std::string high = formatDuration(spread.high);
    return formatDuration(spread.median) + (low == high ? "" : fmt::format(" ({} to {})", low, high));
}

std::string verdictOf(const Comparison& comparison)
{
    const Change<Duration>& wall = comparison.wall;
    const std::string amount = formatDuration(std::chrono::abs(wall.difference()));
    if (!comparison.before.hasWork || !comparison.after.hasWork)
        return fmt::format("No verdict: a run {} has no GPU work.",
                           comparison.before.hasWork ? "after" : "before");
    if (changeText(wall) == "same")
        return fmt::format("The {} is the same.", comparison.wallName());
    if (wall.significance == Significance::Noise)
        return fmt::format("No clear difference: the {} between the medians is within the noise.", amount);
    const bool mayBeNoise =
        wall.significance == Significance::Unrepeated && std::abs(relativeChange(wall).value_or(1)) < 0.1 &&
        (comparison.before.info.source != Source::Model || comparison.after.info.source != Source::Model);
    return fmt::format(
        "{} by {}{} ({}).{}", wall.difference() > Duration{} ? "Slower" : "Faster", amount,
        comparison.isPerStep ? " a step" : "", changeText(wall),
        mayBeNoise ? fmt::format(" It takes {} runs of each to tell that from noise.", fewestRepeats) : "");
}

std::vector<std::array<std::string, 4>> memoryRows(const Comparison& comparison)
{
    const Comparison::Side& before = comparison.before;
    const Comparison::Side& after = comparison.after;
    if (!before.peakHeld || !after.peakHeld || *before.peakHeld + *after.peakHeld == Bytes{})
        return {};
    const auto row = [](const char* label, Bytes was, Bytes is) {
        return TextRow{label, formatBytes(was), formatBytes(is),
                       is == was  ? "same"
                       : is > was ? "+" + formatBytes(is - was)
                                  : "-" + formatBytes(was - is)};
    };
    std::vector rows{row("Peak memory", before.peakMemory, after.peakMemory)};
    if (*before.peakHeld > before.peakMemory || *after.peakHeld > after.peakMemory)
        rows.push_back(row("Peak held", *before.peakHeld, *after.peakHeld));
    return rows;
}

std::string describe(const Comparison::Side& side)
{
    const std::string& name = side.info.origin.empty() ? side.info.title : side.info.origin;
    return terminalSafe(fmt::format("{}{}{}{}{}", name, name.empty() ? "" : ", ", provenanceOf(side.info),
                                    side.steps > 0 ? ", " + counted(side.steps, "step") : "",
                                    side.runs > 1 ? fmt::format(", median of {} runs", side.runs) : ""));
}

std::vector<FigureTable> comparisonTables(const Comparison& comparison)
{
    std::vector<FigureTable> tables;
    const auto add = [&tables](const char* title, std::vector<std::string> headings,
                               std::span<const TextRow> rows) {
        if (rows.empty())
            return;
        tables.push_back({title, std::move(headings)});
        for (const TextRow& row : rows)
            tables.back().rows.emplace_back(row.begin(), row.end());
    };
    std::vector rows{rowOf(comparison.isPerStep ? "Step time" : "Wall time", comparison.wall)};
    if (comparison.kernelOverlap)
        rows.push_back(overlapRow(*comparison.kernelOverlap));
    if (comparison.hostBlocked)
        rows.push_back(rowOf("Host blocked", *comparison.hostBlocked));
    std::ranges::move(memoryRows(comparison), std::back_inserter(rows));
    add("Figures", {comparison.isPerStep ? "For each step" : "", "Before", "After", "Change"}, rows);

    rows.clear();
    for (const FindingChange& finding : comparison.findings)
        addFindingRows(rows, finding);
    add("Findings", {"Findings", "Cost before", "Cost after", "Change"}, rows);

    rows.clear();
    for (const WorkChange& work : comparison.work | std::views::take(mostWorkRows)) {
        rows.push_back({fmt::format("{:.{}}", terminalSafe(work.label), widestLabel),
                        workCell(work.countBefore, work.total.before.median),
                        workCell(work.countAfter, work.total.after.median), changeText(work.total)});
    }
    add("The work that changed most", {"Work", "Time before", "Time after", "Change"}, rows);
    return tables;
}

std::string comparisonText(const Comparison& comparison)
{
    std::vector<TextRow> rows;
    for (FigureTable& table : comparisonTables(comparison)) {
        if (!rows.empty())
            rows.emplace_back();
        table.rows.insert(table.rows.begin(), table.headings);
        for (const std::vector<std::string>& row : table.rows)
            rows.push_back({row[0], row[1], row[2], row[3]});
    }
    std::string text = fmt::format("Before  {}\nAfter   {}\n\n{}\n\n{}", describe(comparison.before),
                                   describe(comparison.after), verdictOf(comparison), alignedText(rows));
    if (comparison.work.size() > mostWorkRows)
        text += fmt::format("and {} more, which --json lists\n", comparison.work.size() - mostWorkRows);
    return text;
}

std::string comparisonJson(const Comparison& comparison, std::span<const std::string> failures)
{
    JsonWriter json;
    json.object([&] {
        writeSide(json, "before", comparison.before);
        writeSide(json, "after", comparison.after);
        json.key("per_step").value(comparison.isPerStep);
        json.key("verdict").value(verdictOf(comparison));
        writeChange(json, "wall_ns", comparison.wall);
        const std::optional<double> relative = relativeChange(comparison.wall);
        json.key("wall_change_percent").value(relative ? std::optional{100 * *relative} : std::nullopt);
        writeChange(json, "kernel_overlap", comparison.kernelOverlap);
        writeChange(json, "host_blocked_ns", comparison.hostBlocked);
        json.key("findings").objects(comparison.findings, [&](const FindingChange& finding) {
            json.key("cause").value(nameOf(finding.cause));
            json.key("title").value(finding.title);
            json.key("status").value(statusOf(finding));
            writeChange(json, "lost_ns", finding.lost);
            json.key("sites").objects(finding.sites,
                                      [&json](const SiteChange& site) { writeSite(json, site); });
        });
        json.key("work").objects(comparison.work, [&](const WorkChange& work) {
            json.key("kind").value(nameOf(work.kind));
            json.key("label").value(work.label);
            json.key("name").value(work.name);
            json.key("count_before").value(work.countBefore);
            json.key("count_after").value(work.countAfter);
            writeChange(json, "total_ns", work.total);
        });
        json.key("failed_gates").array(failures);
        json.key("warnings").array(comparison.warnings);
    });
    return json.text();
}

} // namespace streamscope
