#include "lab/trial.h"

#include "trace/statistics.h"
#include "workload/knobs.h"

namespace streamscope {

Trial runTrial(const Measure& measure, const RunRequest& request, int passes)
{
    Trial trial{.passes = passes};
    std::vector<TracePtr> traces;
    std::vector<Duration> walls;
    std::vector<double> overlaps;
    std::vector<Duration> blocked;
    for (int pass = 0; pass < passes; ++pass) {
        traces.push_back(measure(request));
        const Statistics statistics = statisticsOf(*traces.back());
        walls.push_back(statistics.wall);
        overlaps.push_back(statistics.kernelOverlap);
        blocked.push_back(statistics.hostBlocked);
        trial.peakMemory = std::max(trial.peakMemory, statistics.peakMemory);
        trial.overlapIsUpperBound |= statistics.overlapIsUpperBound;
    }
    std::ranges::sort(traces, {}, [](const TracePtr& trace) { return trace->wall().length(); });
    trial.typical = traces.at(traces.size() / 2);
    trial.wall = spreadOf(walls);
    trial.overlap = spreadOf(overlaps);
    trial.hostBlocked = spreadOf(blocked);
    return trial;
}

void requireEnd(const Workload& workload)
{
    if (!workload.knobs.iterations)
        throw InputError("an experiment needs passes that end: set iterations to a number");
}

std::string fixedSettings(const Workload& workload, std::span<const std::string_view> varied)
{
    std::string text;
    for (const Setting& setting : notableSettings(workload)) {
        if (std::ranges::find(varied, setting.key) == varied.end())
            text += (text.empty() ? "" : "  ·  ") + setting.key + " = " + setting.value;
    }
    return text;
}

} // namespace streamscope
