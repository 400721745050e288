#include "timeline/chart.h"

#include "document/qt_text.h"
#include "document/span_totals.h"

namespace streamscope {
namespace {

constexpr std::size_t mostDrawnSingly = 2000;

/// So that a rare, short match shows among the longer spans that share its pixel.
Emphasis withFewListed(Emphasis emphasis, const Trace& trace)
{
    // This runs on the GUI thread for each key typed into the search bar.
    constexpr std::size_t mostSpansScanned = 5'000'000;
    if (trace.spanCount() > mostSpansScanned)
        return emphasis;
    for (const SpanId span : trace.spanIds()) {
        if (emphasis.details[indexOf(trace.detailId(span))])
            emphasis.few.push_back(span);
        if (emphasis.few.size() > mostDrawnSingly)
            return {.details = std::move(emphasis.details)};
    }
    return emphasis;
}

} // namespace

Emphasis Emphasis::ofSpans(const Trace& trace, std::span<const SpanId> chosen)
{
    Emphasis emphasis;
    emphasis.spans.resize(trace.spanCount());
    for (const SpanId span : chosen)
        emphasis.spans[indexOf(span)] = true;
    if (chosen.size() <= mostDrawnSingly)
        emphasis.few.assign(chosen.begin(), chosen.end());
    return emphasis;
}

Emphasis Emphasis::ofMatches(const Run& run, const QString& text)
{
    const QString wanted = text.trimmed();
    const Catalog& catalog = run.trace().catalog();
    std::vector<bool> names;
    for (const std::string& name : catalog.strings())
        names.push_back(toQt(name).contains(wanted, Qt::CaseInsensitive));
    std::vector<bool> labels;
    for (const QString& label : run.labels())
        labels.push_back(label.contains(wanted, Qt::CaseInsensitive));

    Emphasis emphasis;
    for (const SpanDetail& detail : catalog.details()) {
        const LabelId label = run.labelId(static_cast<DetailId>(emphasis.details.size()));
        emphasis.details.push_back(names[indexOf(detail.name)] || labels[indexOf(label)]);
    }
    return withFewListed(std::move(emphasis), run.trace());
}

Emphasis Emphasis::ofLabel(const Run& run, const QString& label)
{
    return withFewListed({.details = detailsOfRow(run, label)}, run.trace());
}

Section Section::of(const RunPtr& run, QString caption, Taken taken)
{
    return {.run = run, .caption = std::move(caption), .pace = run->pace(taken), .steady = run->pace()};
}

Duration Chart::lineUp(std::optional<std::size_t> step)
{
    Duration longest{};
    for (Section& section : sections) {
        Time origin = section.run->ownOrigin();
        if (const Steps* own = section.steps(); own != nullptr && step) {
            const bool isAlike =
                &section == sections.data() || section.run->provenance() == Provenance::Predicted;
            const Interval time =
                own->steady[isAlike && *step < own->steady.size() ? *step : own->typical].time;
            origin = time.start - (steps()->steady[*step].time.start - sections.front().run->origin());
            Duration length = own->overlap ? std::max(time.length(), own->mean()) : time.length();
            if (section.pace && section.pace->matchedSteps)
                length = section.pace->time();
            longest = std::max(longest, length);
        }
        if (origin != section.run->origin())
            section.run = section.run->movedTo(origin);
    }
    return longest;
}

void Chart::matchSteps(const std::stop_token& stop)
{
    const Section& model = sections.at(0);
    for (Section& section : sections | std::views::drop(1)) {
        if (section.pace && model.pace)
            section.pace =
                matchedPace(section.run->trace(), section.pace, model.run->trace(), *model.pace, stop);
    }
}

bool Chart::isWithinSteps(Viewport view) const
{
    constexpr double margin = 0.04;
    if (steps() == nullptr)
        return false;
    const Viewport steady = Viewport::of(steps()->wall(), sections.front().run->origin());
    // All of a run is never taken so, however little of it is start-up.
    return view.start > 0 &&
           std::max(steady.start - view.start, view.end - steady.end) <= margin * view.length();
}

bool Chart::hasOneSource() const
{
    return std::ranges::all_of(sections, [this](const Section& section) {
        const Run& first = *sections.front().run;
        return section.run->provenance() == first.provenance() && section.run->gpuName() == first.gpuName();
    });
}

Duration Chart::length() const
{
    Duration longest{};
    for (const Section& section : sections) {
        longest = std::max(longest, section.run->length());
        if (section.afterglow)
            longest = std::max(longest, section.afterglow->length());
    }
    return longest;
}

} // namespace streamscope
