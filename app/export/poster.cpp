#include "export/poster.h"

#include "document/qt_text.h"
#include "export/sheet.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

void checkLength(std::string_view what, Length length, Length least, Length most)
{
    if (std::isnan(length.pixels) || length.pixels < least.pixels || length.pixels > most.pixels) {
        throw InputError(
            fmt::format("a picture's {} must be from {:.0f} to {:.0f} pixels ({:.0f} to {:.0f} pt), not {:g}",
                        what, least.pixels, most.pixels, least.in(Length::ofPoints(1)),
                        most.in(Length::ofPoints(1)), length.pixels));
    }
}

/// With the largest type, up to the page's, at which it fits.
std::shared_ptr<const Sheet> fittedSheet(const Poster& poster)
{
    constexpr double shrinking = 0.95;
    const Page& page = poster.page;
    checkLength("width", page.width, Page::leastWidth, Page::mostSide);
    checkLength("height", page.height.value_or(Page::leastSide), Page::leastSide, Page::mostSide);
    checkLength("type size", page.typeSize, Page::leastType, Page::mostType);
    Length type{std::min(page.typeSize.pixels, page.width.in(Page::leastWidth)*Page::screenType.pixels)};
    for (; type.pixels >= Page::leastType.pixels; type.pixels *= shrinking) {
        if (auto sheet = std::make_shared<const Sheet>(poster, type.in(Page::screenType)); sheet->fits())
            return sheet;
    }
    throw InputError(
        "the lanes do not fit in that height, even in the smallest type: choose fewer lanes, or a "
        "greater height");
}

} // namespace

Drawing drawingOf(const Poster& poster)
{
    const std::shared_ptr<const Sheet> sheet = fittedSheet(poster);
    return {sheet->size(), poster.title, [sheet](QPaintDevice& device, double scale) {
                paintOn(device, [&](QPainter& canvas) { sheet->paint(canvas, scale); });
            }};
}

std::optional<Callout> Callout::of(const Insight& insight)
{
    const Explanation& explanation = insight.explanation();
    // That nothing waits is the point of a lesson's cure.
    if (explanation.findings.empty() && insight.scope->whole->isLabRun() && explanation.hasWork &&
        !explanation.isMostlyUnexplained())
        return Callout{"No call holds the streams up"};
    if (explanation.findings.empty())
        return std::nullopt;
    const Finding& first = explanation.findings.front();
    return Callout{printable(first.title),
                   printable(explanation.placeText(first) + ' ' + explanation.gainText(first)),
                   printable(first.advice), insight.evidenceOf(FindingKey::of(first)), first.evidenceTimes};
}

Poster Poster::of(RunPtr run)
{
    Poster poster;
    poster.title = run->info().title.empty() ? "Timeline" : printable(run->info().title);
    poster.chart.sections.push_back({.run = std::move(run)});
    poster.viewport = wholeOf(poster.chart);
    return poster;
}

Viewport Poster::wholeOf(const Chart& chart)
{
    return {0, std::max(static_cast<double>(chart.length().count()) * 1.01, Viewport::shortest)};
}

void Poster::showTypicalStep()
{
    viewport = wholeOf(chart);
    if (const Steps* steps = chart.steps())
        showStep(steps->typical);
}

void Poster::showStep(std::size_t step)
{
    constexpr double stepMargin = 0.02;
    constexpr int launchesShown = 20;
    const Steps& steps = *chart.steps();
    const Time start = steps.steady.at(step).time.start;
    Duration length = chart.lineUp(step);
    if (steps.areSingleLaunches)
        length = std::min(length * launchesShown, steps.wall().end - start);
    viewport = Viewport::of({start, start + length}, chart.sections.front().run->origin()).padded(stepMargin);
}

void Poster::setPreset(Preset preset)
{
    page = Page::of(preset);
    chart.lanes.omitted.clear();
    if (page.isBrief)
        chart.lanes.omitted = {LaneSort::Kernels, LaneSort::Memory};
    chart.lanes.isPlain = page.isBrief;
    if (!theme->isDark)
        theme = preset == Preset::Paper || preset == Preset::Column ? &Theme::print() : &Theme::light();
}

} // namespace streamscope
