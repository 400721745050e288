#include "compare/shared_comparison.h"

#include "formats/export/html_report.h"
#include "formats/output_kind.h"
#include "formats/shown_paths.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

std::string oneLine(std::string_view text)
{
    std::string line = withoutHomeFolders(validUtf8(text));
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    return line;
}

std::string asProse(std::string_view text)
{
    std::string prose;
    for (const char c : oneLine(text)) {
        if (contains("\\`*_[]<>|&~$", std::string_view{&c, 1}))
            prose += '\\';
        prose += c;
        // A word joiner, since no backslash stops a mention, a reference or an address.
        if (c == '@' || c == '#' || c == '/')
            prose += "&#8288;";
    }
    return prose;
}

std::string asCode(std::string_view text, bool isInTable)
{
    std::string code;
    for (const char c : oneLine(trimmed(text)))
        code += c == '|' && isInTable ? "\\|" : std::string(1, c == '`' ? '\'' : c);
    return code.empty() ? code : "` " + code + " `";
}

} // namespace

std::string comparisonMarkdown(const Comparison& comparison, std::string_view title)
{
    std::string text =
        fmt::format("{}### {}\n\n**{}**\n\n- Before: {}\n- After: {}\n", markdownSignature, asProse(title),
                    verdictOf(comparison), asCode(describe(comparison.before), false),
                    asCode(describe(comparison.after), false));
    const std::vector<FigureTable> tables = comparisonTables(comparison);
    for (const FigureTable& table : tables) {
        text += fmt::format("\n| {} |\n|---|--:|--:|--:|\n", fmt::join(table.headings, " | "));
        for (std::vector<std::string> row : table.rows) {
            if (&table != tables.data())
                row.front() = asCode(row.front(), true);
            text += fmt::format("| {} |\n", fmt::join(row, " | "));
        }
    }
    for (const std::string& warning : comparison.warnings)
        text += fmt::format("\n> Warning: {}\n", asProse(warning));
    return text;
}

std::string comparisonHtml(const Comparison& comparison, const std::string& title, std::string svg)
{
    std::vector<FigureTable> tables = comparisonTables(comparison);
    return htmlReport(TablePage{.title = title,
                                .source = fmt::format("Before: {}. After: {}.", describe(comparison.before),
                                                      describe(comparison.after)),
                                .table = tables.front(),
                                .svg = std::move(svg),
                                .verdict = verdictOf(comparison),
                                .notes = comparison.warnings,
                                .details = {tables.begin() + 1, tables.end()}});
}

} // namespace streamscope
