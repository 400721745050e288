#include "export/tryout_picture.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "export/picture.h"
#include "export/poster.h"

namespace streamscope {
namespace {

QString captionOf(const SwapTrial& trial)
{
    QString caption = toQt(trial.swaps.label());
    if (const std::optional<Duration> time = trial.time())
        caption += ": " + toQt(*time);
    return trial.swaps.empty() ? caption : caption + (trial.gain ? ", gains " : ", ") + toQt(gainText(trial));
}

} // namespace

Poster posterOf(const Tryout& tryout, const std::stop_token& stop)
{
    Poster poster;
    for (const SwapTrial& trial : tryout.trials) {
        if (!trial.recording.trace || trial.end == TrialEnd::NothingToActOn)
            continue;
        const RunPtr run = makeRun(trial.recording.trace, Arrival::Watched, stop);
        run->findPace(stop);
        poster.chart.sections.push_back(Section::of(run, captionOf(trial)));
    }
    poster.chart.matchSteps(stop);
    const Run& written = *poster.chart.sections.front().run;
    poster.title = "Swaps tried on " + printable(written.info().title);
    poster.subtitle =
        printable(methodOf(tryout)) + " Each timeline, and the figures in grey, are of one recorded run.";
    if (tryout.unit == Yardstick::Unit::Step)
        poster.showTypicalStep();
    else
        poster.viewport = Poster::wholeOf(poster.chart);
    return poster;
}

void exportTryout(const Tryout& tryout, const TryCommand& command, const std::filesystem::path& path)
{
    const auto application = offscreenApplication();
    const Poster poster = posterOf(tryout);
    writeFile(path, isPicturePath(path) ? fileBytes(drawingOf(poster), path, Page{}.scale)
                                        : tryoutHtml(tryout, command, svgOf(drawingOf(poster))));
}

} // namespace streamscope
