#include "export/picture.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "document/study.h"
#include "export/comparison_picture.h"
#include "export/poster_options.h"
#include "timeline/finding_view.h"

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
    chart.matchSteps();
    chart.colourBy = usualColoursOf(*chart.sections.at(0).run);
    return chart;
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
    if (findings.empty())
        return;
    if (const std::optional<std::size_t> step = stepShowing(insight, findings.front());
        step && (options.hasCallout || options.hasPreview))
        poster.showStep(*step);
    if (poster.page.isBrief && poster.chart.sections.size() == 1)
        poster.viewport = closeUpOf(insight, findings.front()).value_or(poster.viewport);
}

Poster posterOf(std::span<const Pictured> runs, const PictureOptions& options,
                const std::filesystem::path& name)
{
    const Chart chart = chartOf(runs);
    Poster poster = Poster::of(chart.sections.front().run);
    poster.chart = chart;
    if (runs.size() > 1)
        poster.subtitle = "";
    applyPage(poster, options, name);
    poster.showTypicalStep();
    if (extensionOf(name) != ".gif")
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
    savePoster(posterOf(runs, options, path), path);
}

std::string pictureSvg(std::span<const Pictured> runs, const PictureOptions& options)
{
    const auto application = offscreenApplication();
    return svgOf(drawingOf(posterOf(runs, options, "picture.svg")));
}

void exportComparison(const Comparison& comparison, std::span<const Pictured, 2> runs,
                      const std::filesystem::path& path, const PictureOptions& options)
{
    const auto application = offscreenApplication();
    Poster poster = posterOf(comparison, chartOf(runs));
    poster.chart.sections[0].caption.prepend("Before: ");
    poster.chart.sections[1].caption.prepend("After: ");
    applyPage(poster, options, path);
    applyWords(poster, options);
    writeFile(path, comparisonBytes(comparison, poster, path));
}

} // namespace streamscope
