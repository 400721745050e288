#include "export/comparison_picture.h"

#include "compare/shared_comparison.h"
#include "document/qt_text.h"

namespace streamscope {

Poster posterOf(const Comparison& comparison, Chart chart)
{
    Poster poster{.chart = std::move(chart),
                  .title = "Before and after",
                  .subtitle = toQt(verdictOf(comparison)).replace("(-", "(−"),
                  .table = comparisonTables(comparison).front()};
    for (const std::string& warning : comparison.warnings)
        poster.notes << sentence(warning);
    poster.viewport = Poster::wholeOf(poster.chart);
    if (comparison.isPerStep)
        poster.showTypicalStep();
    return poster;
}

std::string comparisonBytes(const Comparison& comparison, Poster poster, const std::filesystem::path& name)
{
    const std::string extension = lowercase(name.extension().string());
    const std::string title = poster.title.toStdString();
    if (extension == ".md")
        return comparisonMarkdown(comparison, title);
    if (extension != ".html" && extension != ".htm")
        return fileBytes(drawingOf(poster), name, poster.page.scale);
    // The page has these itself.
    poster.table = {};
    poster.notes.remove(0, std::ssize(comparison.warnings));
    return comparisonHtml(comparison, title, svgOf(drawingOf(poster)));
}

} // namespace streamscope
