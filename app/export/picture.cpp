#include "export/picture.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "document/study.h"
#include "export/animation.h"
#include "export/comparison_picture.h"
#include "timeline/finding_view.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

std::string extensionOf(const std::filesystem::path& path)
{
    return lowercase(path.extension().string());
}

Section sectionOf(const Pictured& pictured)
{
    const RunPtr run = makeRun(pictured.trace, Arrival::Opened);
    const PacePtr pace = pictured.steps ? paceOf(*pictured.trace, *pictured.steps) : run->findPace();
    const TraceInfo& info = run->info();
    return {.run = run,
            .caption = printable(info.origin.empty() ? info.title : info.origin),
            .pace = pace,
            .steady = pace};
}

Chart chartOf(std::span<const Pictured> runs)
{
    Chart chart;
    std::ranges::transform(runs, std::back_inserter(chart.sections), sectionOf);
    chart.colourBy = usualColoursOf(*chart.sections.at(0).run);
    return chart;
}

void applyPage(Poster& poster, const PictureOptions& options, std::string_view extension)
{
    poster.theme = options.theme == ThemeName::Dark ? &Theme::dark() : &Theme::light();
    poster.setPreset(
        options.preset.value_or(extension == ".pdf" && !options.width ? Preset::Paper : Preset::Screen));
    Page& page = poster.page;
    // A slide keeps its shape, and its type its share of it.
    if (options.width && page.height) {
        page.height->pixels *= options.width->in(page.width);
        page.typeSize.pixels = std::clamp(page.typeSize.pixels * options.width->in(page.width),
                                          Page::leastType.pixels, Page::mostType.pixels);
    }
    page.width = options.width.value_or(page.width);
    page.height = options.height ? options.height : page.height;
    page.typeSize = options.typeSize.value_or(page.typeSize);
    page.scale = options.scale.value_or(extension == ".gif" ? 1 : page.scale);
    if (!options.lanes.empty())
        poster.chart.lanes.omitted = {LaneSort::Host, LaneSort::Streams, LaneSort::Kernels, LaneSort::Memory};
    for (const std::string& name : options.lanes)
        poster.chart.lanes.omitted.erase(parseEnum<LaneSort>(name, "lane"));
    if (!options.colourBy.empty())
        poster.chart.colourBy = parseEnum<ColourBy>(options.colourBy, "colouring");
}

void applyWords(Poster& poster, const PictureOptions& options)
{
    if (!options.title.empty())
        poster.title = printable(options.title);
    if (options.names.size() > poster.chart.sections.size()) {
        throw InputError(fmt::format("{} were given for {}", counted(options.names.size(), "name"),
                                     counted(poster.chart.sections.size(), "run")));
    }
    for (std::size_t index = 0; index < options.names.size(); ++index)
        poster.chart.sections[index].caption = printable(options.names[index]);
    for (const std::string& note : options.notes)
        poster.notes << printable(note);
}

void addFindings(Poster& poster, const PictureOptions& options)
{
    Section& main = poster.chart.sections.front();
    const bool isAsked = options.hasPreview || poster.chart.colourBy == ColourBy::Cause;
    if (main.run->isOfWallAlone() || (!isAsked && (main.run->trace().spanCount() > Study::mostSpansUnasked ||
                                                   (!options.hasCallout && !poster.page.isBrief))))
        return;
    Scope scope{.whole = main.run, .steps = main.pace->steps(), .part = main.run};
    const Insight insight = insightInto(std::make_shared<const Scope>(std::move(scope)), {});
    if (options.hasCallout)
        poster.callout = Callout::of(insight);
    if (poster.chart.colourBy == ColourBy::Cause)
        main.causes = std::make_shared<const CauseColours>(causeColoursOf(insight));
    const std::vector<Finding>& findings = insight.explanation().findings;
    if (options.hasPreview) {
        const Fixes fixes = findings.empty() ? Fixes{} : replayedFor(findings.front());
        if (fixes.empty())
            throw InputError("there is no finding with a predicted fix to preview");
        poster.chart.sections.push_back(
            Section::of(predictedRun(insight, fixes), "with " + insight.describe(fixes) + " fixed"));
        poster.showTypicalStep();
    }
    if (poster.page.isBrief && poster.chart.sections.size() == 1 && !findings.empty())
        poster.viewport = closeUpOf(insight, findings.front()).value_or(poster.viewport);
}

Poster posterOf(std::span<const Pictured> runs, const PictureOptions& options, std::string_view extension)
{
    const Chart chart = chartOf(runs);
    Poster poster = Poster::of(chart.sections.front().run);
    poster.chart = chart;
    if (runs.size() > 1)
        poster.subtitle = "";
    applyPage(poster, options, extension);
    poster.showTypicalStep();
    if (extension != ".gif")
        addFindings(poster, options);
    applyWords(poster, options);
    return poster;
}

} // namespace

bool isPicturePath(const std::filesystem::path& path)
{
    const std::string extension = extensionOf(path);
    return extension == ".png" || extension == ".svg" || extension == ".pdf";
}

void exportPicture(std::span<const Pictured> runs, const std::filesystem::path& path,
                   const PictureOptions& options)
{
    const auto application = offscreenApplication();
    const Poster poster = posterOf(runs, options, extensionOf(path));
    writeFile(path, extensionOf(path) == ".gif" ? gifOf(poster)
                                                : fileBytes(drawingOf(poster), path, poster.page.scale));
}

std::string pictureSvg(std::span<const Pictured> runs, const PictureOptions& options)
{
    const auto application = offscreenApplication();
    return svgOf(drawingOf(posterOf(runs, options, ".svg")));
}

void exportComparison(const Comparison& comparison, std::span<const Pictured, 2> runs,
                      const std::filesystem::path& path, const PictureOptions& options)
{
    const auto application = offscreenApplication();
    Poster poster = posterOf(comparison, chartOf(runs));
    poster.chart.sections[0].caption.prepend("Before: ");
    poster.chart.sections[1].caption.prepend("After: ");
    applyPage(poster, options, extensionOf(path));
    applyWords(poster, options);
    writeFile(path, comparisonBytes(comparison, poster, path));
}

} // namespace streamscope
