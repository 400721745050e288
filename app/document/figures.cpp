#include "document/figures.h"

#include "document/qt_text.h"
#include "formats/memory_report.h"
#include "formats/overview_report.h"
#include "trace/swap_periods.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

namespace streamscope {
namespace {

/// Passes of one workload differ by about this much, so a smaller change is given no colour.
constexpr double noise = 0.03;

bool hasSteps(const Pace* pace)
{
    return pace != nullptr && pace->steps();
}

Figure timeFigure(const Run& run, const Pace* pace, std::optional<TimeChange> change)
{
    Figure time{.name = run.isRunning() ? "So far" : "Wall time",
                .value = toQt(run.statistics().wall),
                .help = "The timed pass, or the first launch to the last completion."};
    if (hasSteps(pace))
        time = {.name = "Step time", .value = toQt(pace->time()), .help = stepLine(run, *pace)};
    if (hasSteps(pace) && pace->matchedSteps) {
        time.name = "Same work";
        time.help = "The runs do the same work in steps of different sizes. This is the time for one step of "
                    "the other run.";
    }
    // A run that was cut short has a shorter wall time, and the same step.
    const bool isComparable = hasSteps(pace) || run.trace().outcome().ending == Ending::Complete;
    if (!change || change->before <= Duration{} || !isComparable)
        return time;
    time.change = changeText(change->now, change->before);
    const double gain = 1 - ratio(change->now, change->before);
    time.trend = static_cast<int>(gain > noise) - static_cast<int>(gain < -noise);
    return time;
}

QString hostBlockedText(const Run& run, const Pace* pace)
{
    const Duration blocked = hasSteps(pace) ? pace->each(pace->hostBlocked) : run.statistics().hostBlocked;
    return blocked == Duration{} ? "0" : toQt(blocked);
}

QString timingText(Timing timing)
{
    if (timing == Timing::Off)
        return "wall time only";
    return timing == Timing::Events ? "timed by CUDA events" : "timed by CUPTI";
}

bool hasKnobsOf(const TraceInfo& info, const Workload& workload)
{
    return std::ranges::all_of(allKnobs(), [&](const Knob& knob) {
        const auto setting = std::ranges::find(info.settings, knob.key, &Setting::key);
        return setting == info.settings.end() || setting->value == knob.get(workload.knobs);
    });
}

QString peakHelp(const MemoryPeak& memory)
{
    QString help = "The most device memory that the program had in use. A stream-ordered allocation or free "
                   "counts when its stream reaches it.";
    for (const std::vector<std::string>& row : ownerRows(memory))
        help += '\n' + toQt(row[1]) + "  " + printable(row[0]);
    return help;
}

} // namespace

std::vector<Figure> figuresOf(const Run& run, const Pace* pace, std::optional<TimeChange> change)
{
    const Statistics& statistics = run.statistics();
    std::vector<Figure> figures{timeFigure(run, pace, change)};
    if (run.isOfWallAlone())
        return figures;
    QString overlapHelp = "Summed kernel time over the time in which any kernel ran. 1× means in turn.";
    if (statistics.overlapIsUpperBound)
        overlapHelp += " This is an upper bound: these kernel times include queueing.";
    const QString ofWhole = hasSteps(pace) ? " It is of the whole trace." : "";
    if (!hasOneStream(run))
        figures.push_back(
            {.name = "Overlap", .value = overlapText(statistics), .help = overlapHelp + ofWhole});
    figures.push_back(
        {.name = hasSteps(pace) ? "Blocked a step" : "Host blocked",
         .value = hostBlockedText(run, pace),
         .help = "While a CUDA call kept a thread waiting for the GPU, without the last synchronize."});
    if (statistics.copies > 0 && !hasOneStream(run)) {
        figures.push_back({.name = "Copies hidden",
                           .value = percent(statistics.hiddenCopyShare),
                           .help = "The share of copy time during which a kernel ran." + ofWhole});
    }
    if (statistics.peakMemory > Bytes{}) {
        figures.push_back(
            {.name = "Peak memory", .value = toQt(statistics.peakMemory), .help = peakHelp(run.memory())});
    }
    if (run.memory().held > statistics.peakMemory) {
        figures.push_back({.name = "Peak held",
                           .value = toQt(run.memory().held),
                           .help = "The most that was taken from the device, with what pools, caches and "
                                   "frameworks keep for the program to use again."});
    }
    return figures;
}

QString overlapText(const Statistics& statistics)
{
    if (statistics.kernels == 0)
        return "n/a";
    return (statistics.overlapIsUpperBound ? "≤ " : "") + QString::number(statistics.kernelOverlap, 'f', 2) +
           "×";
}

QString changeText(Duration now, Duration before)
{
    const double factor = ratio(now, before);
    if (factor >= 10)
        return QString::number(factor, 'f', 0) + "× as long";
    const QString size = percent(std::abs(factor - 1));
    if (size == "0%")
        return "same";
    return (factor > 1 ? "+" : "−") + size;
}

QString stepLine(const Run& run, const Pace& pace)
{
    if (run.trace().evictedSpans() == 0)
        return printable(stepSentence(run.trace(), pace.overview));
    return QString{"A step takes %1 (the latest %2)."}.arg(
        toQt(pace.time()) + toQt(settingPhrase(run.trace(), *pace.steps())),
        toQt(counted(pace.overview.stepCount(), "step")));
}

QString figuresLine(const Run& run, const Pace* pace)
{
    const Statistics& statistics = run.statistics();
    if (run.isOfWallAlone())
        return "wall " + toQt(statistics.wall);
    QString line = "wall " + toQt(statistics.wall);
    if (hasSteps(pace))
        line = (pace->matchedSteps ? "same work " : "step ") + toQt(pace->time());
    if (!hasOneStream(run))
        line += " · overlap " + overlapText(statistics);
    line += " · host blocked " + hostBlockedText(run, pace);
    if (statistics.peakMemory > Bytes{})
        line += " · peak " + toQt(statistics.peakMemory);
    if (run.memory().held > statistics.peakMemory)
        line += " · held " + toQt(run.memory().held);
    return line;
}

QString briefLine(const Run& run, const Pace* pace)
{
    QStringList parts;
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            if (variant.workload.origin == run.info().origin && hasKnobsOf(run.info(), variant.workload))
                parts << printable(variant.summary);
        }
    }
    if (!run.info().swaps.empty())
        parts << "swap = " + printable(swapNamesOf(run.info()));
    return (parts << figuresLine(run, pace)).join(" · ");
}

bool hasOneStream(const Run& run)
{
    return !run.isLabRun() && run.statistics().streams.size() == 1;
}

QString settingsLine(const Run& run)
{
    const TraceInfo& info = run.info();
    QStringList parts;
    if (!info.swaps.empty())
        parts << "swap = " + printable(swapNamesOf(info));
    for (const Setting& setting : info.settings.empty() ? info.environment : info.settings)
        parts << printable(setting.key) + " = " + printable(setting.value);
    return parts.join("  ·  ");
}

QString machineLine(const Run& run)
{
    const TraceInfo& info = run.info();
    if (info.source == Source::Model)
        return "for " + run.gpuName();
    QStringList parts{run.gpuName()};
    if (!info.driverVersion.empty())
        parts << "CUDA " + printable(info.driverVersion);
    if (info.source == Source::Gpu)
        parts << timingText(info.timing);
    return parts.join(" · ");
}

} // namespace streamscope
