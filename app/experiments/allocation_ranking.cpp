#include "experiments/allocation_ranking.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "experiments/experiment_pictures.h"
#include "export/poster_options.h"

namespace streamscope {
namespace {

constexpr int passesEach = 5;

} // namespace

AllocationRanking AllocationRanking::of(RunRequest base, const Measure& measure,
                                        const std::function<void(double)>& reach)
{
    // The figure is the six timelines, so they must be recorded.
    if (base.timing == Timing::Off)
        base.timing = Timing::Cupti;
    AllocationRanking ranking{base.workload};
    std::vector<std::pair<Allocation, Trial>> trials;
    constexpr std::size_t modes = enumNames<Allocation>.size();
    for (std::size_t index = 0; index < modes; ++index) {
        RunRequest request = base;
        const Allocation mode = request.workload.knobs.allocation = static_cast<Allocation>(index);
        try {
            validate(request.workload);
            trials.emplace_back(mode, runTrial(measure, request, passesEach));
        } catch (const Cancelled&) {
            throw;
        } catch (const Error& error) {
            // One mode may lack the memory, or not go into a graph. Where the first fails, all would.
            if (trials.empty())
                throw;
            ranking.remarks << toQt(nameOf(mode)) + " is left out. " + sentence(error.what());
        }
        reach(static_cast<double>(index + 1) / modes);
    }
    std::ranges::stable_sort(trials, {}, [](const auto& entry) { return entry.second.wall.median; });
    for (const auto& [mode, trial] : trials) {
        QString caption = QString{"%1. %2"}.arg(ranking.sections.size() + 1).arg(toQt(nameOf(mode)));
        if (!ranking.sections.empty())
            caption += " · " + changeText(trial.wall.median, trials.front().second.wall.median);
        ranking.sections.push_back({.run = makeRun(trial.typical, Arrival::Watched), .caption = caption});
    }
    return ranking;
}

QString AllocationRanking::subtitle() const
{
    constexpr auto varied = nameList("allocation");
    return QString{"Fastest first, each the middle one of %1 passes  ·  "}.arg(passesEach) +
           printable(fixedSettings(workload, varied));
}

Poster AllocationRanking::poster() const
{
    Poster figure{.title = "Allocation modes: " + printable(workload.title), .subtitle = subtitle()};
    figure.chart.sections = sections;
    figure.viewport = Poster::wholeOf(figure.chart);
    return figure;
}

std::string exportAllocationModes(const Measure& measure, const RunRequest& request,
                                  const std::filesystem::path& path, const PictureOptions& options)
{
    const auto application = offscreenApplication();
    const AllocationRanking ranking = AllocationRanking::of(request, measure, [](double) {});
    PictureOptions plain = options;
    if (plain.lanes.empty())
        plain.lanes = {"host", "streams"};
    Poster poster = ranking.poster();
    applyPage(poster, plain, path);
    applyWords(poster, plain);
    savePoster(poster, path);
    QStringList lines{toQt(provenanceOf(ranking.sections.front().run->info()))};
    for (const Section& section : ranking.sections)
        lines << section.caption + ": " + toQt(section.run->statistics().wall);
    return (lines + ranking.remarks).join('\n').toStdString() + '\n';
}

} // namespace streamscope
