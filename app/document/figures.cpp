#include "document/figures.h"

#include "document/qt_text.h"

namespace streamscope {
namespace {

/// Passes of one workload differ by about this much, so a smaller change is given no colour.
constexpr double noise = 0.03;

Figure wallFigure(const Run& run, const Run* baseline)
{
    Figure wall{run.isRunning() ? "So far" : "Wall time", toQt(run.statistics().wall)};
    wall.help = "The timed pass, or the first launch to the last completion.";
    if (baseline == nullptr || baseline->statistics().wall <= Duration{} ||
        run.trace().outcome().ending != Ending::Complete)
        return wall;
    wall.change = changeText(run.statistics().wall, baseline->statistics().wall);
    const double gain = 1 - ratio(run.statistics().wall, baseline->statistics().wall);
    wall.trend = static_cast<int>(gain > noise) - static_cast<int>(gain < -noise);
    return wall;
}

QString hostBlockedText(const Statistics& statistics)
{
    return statistics.hostBlocked == Duration{} ? "0" : toQt(statistics.hostBlocked);
}

QString timingText(Timing timing)
{
    if (timing == Timing::Off)
        return "wall time only";
    return timing == Timing::Events ? "timed by CUDA events" : "timed by CUPTI";
}

Bytes mostInPools(const Trace& trace)
{
    return trace.poolStates().empty()
               ? Bytes{}
               : std::ranges::max(trace.poolStates(), {}, &PoolState::reserved).reserved;
}

} // namespace

std::vector<Figure> figuresOf(const Run& run, const Run* baseline)
{
    const Statistics& statistics = run.statistics();
    std::vector<Figure> figures{wallFigure(run, baseline)};
    if (run.isOfWallAlone())
        return figures;
    QString overlapHelp = "Summed kernel time over the time in which any kernel ran. 1× means in turn.";
    if (statistics.overlapIsUpperBound)
        overlapHelp += " This is an upper bound: these kernel times include queueing.";
    figures.push_back({.name = "Overlap", .value = overlapText(statistics), .help = overlapHelp});
    figures.push_back(
        {.name = "Host blocked",
         .value = hostBlockedText(statistics),
         .help = "While a CUDA call kept a thread waiting for the GPU, without the last synchronize."});
    figures.push_back({.name = "GPU busy",
                       .value = toQt(statistics.gpuBusy),
                       .help = "While any kernel, copy or memset ran, summed over the GPUs."});
    if (statistics.copies > 0) {
        figures.push_back({.name = "Copies hidden",
                           .value = percent(statistics.hiddenCopyShare),
                           .help = "The share of copy time during which a kernel ran."});
    }
    if (statistics.peakMemory > Bytes{}) {
        figures.push_back({.name = "Peak memory",
                           .value = toQt(statistics.peakMemory),
                           .help = "The most device memory that the program held at once. A stream-ordered "
                                   "allocation or free counts when its stream reaches it."});
    }
    if (const Bytes pooled = mostInPools(run.trace()); pooled > Bytes{}) {
        figures.push_back({.name = "Pool holds",
                           .value = toQt(pooled),
                           .help = "The most that a stream-ordered pool took from the device. It grows in "
                                   "large steps, so it can hold more than is in use."});
    }
    return figures;
}

QString overlapText(const Statistics& statistics)
{
    if (statistics.kernels == 0)
        return "no kernels";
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

QString figuresLine(const Run& run)
{
    const Statistics& statistics = run.statistics();
    if (run.isOfWallAlone())
        return "wall " + toQt(statistics.wall);
    QString line = QString{"wall %1 · overlap %2 · host blocked %3"}.arg(
        toQt(statistics.wall), overlapText(statistics), hostBlockedText(statistics));
    if (statistics.peakMemory > Bytes{})
        line += " · peak " + toQt(statistics.peakMemory);
    if (const Bytes pooled = mostInPools(run.trace()); pooled > Bytes{})
        line += " · pool holds " + toQt(pooled);
    return line;
}

QString settingsLine(const Run& run)
{
    const TraceInfo& info = run.info();
    QStringList parts;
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
