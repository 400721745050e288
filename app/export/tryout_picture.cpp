#include "export/tryout_picture.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "export/picture.h"
#include "export/poster.h"

namespace streamscope {
namespace {

constexpr double stepMargin = 0.02;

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
    const Run& written = *poster.chart.sections.front().run;
    poster.title = "Swaps tried on " + printable(written.info().title);
    poster.subtitle =
        printable(methodOf(tryout)) + " Each timeline, and the figures in grey, are of one recorded run.";
    poster.viewport = Poster::wholeOf(poster.chart);
    if (const StepsPtr steps = written.steps(); steps && tryout.unit == Yardstick::Unit::Step) {
        const Time origin = written.origin();
        const Time start = steps->steady[steps->typical].time.start;
        poster.viewport =
            Viewport::of({start, start + poster.chart.lineUp(steps->typical)}, origin).padded(stepMargin);
    }
    return poster;
}

void exportTryout(const Tryout& tryout, const TryCommand& command, const std::filesystem::path& path)
{
    const auto application = offscreenApplication();
    const Poster poster = posterOf(tryout);
    writeFile(path, isPicturePath(path) ? fileBytes(drawingOf(poster), path, PictureOptions{}.scale)
                                        : tryoutHtml(tryout, command, svgOf(drawingOf(poster))));
}

} // namespace streamscope
