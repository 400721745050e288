#include "schedule/profile.h"

namespace streamscope {

Duration Curve::at(std::int64_t size) const
{
    if (points.empty())
        return {};
    auto upper = points.lower_bound(size);
    if (upper == points.begin() || points.size() == 1)
        return points.begin()->second;
    const bool isBeyond = upper == points.end();
    if (isBeyond)
        --upper;
    const auto lower = std::prev(upper);
    if (isBeyond && upper->second < lower->second)
        return upper->second;
    const double share =
        static_cast<double>(size - lower->first) / static_cast<double>(upper->first - lower->first);
    const std::chrono::duration<double, std::nano> time =
        lower->second + (upper->second - lower->second) * share;
    return std::chrono::round<Duration>(std::min<decltype(time)>(time, longestCost));
}

AlgorithmRun DeviceProfile::algorithm(StepKind kind, Bytes size) const
{
    const std::map<Bytes, AlgorithmRun>& runs = algorithms.at(kind);
    auto upper = runs.lower_bound(size);
    if (upper == runs.end())
        --upper;
    AlgorithmRun run = upper->second;
    // An algorithm may change its method with the size, and then only that run is like this one.
    if (upper == runs.begin() || std::prev(upper)->second.size() != run.size())
        return run;
    const auto lower = std::prev(upper);
    for (std::size_t index = 0; index < run.size(); ++index) {
        const auto between = [&](std::int64_t atLower, std::int64_t atUpper) {
            return Curve{
                {{lower->first.count(), Duration{atLower}}, {upper->first.count(), Duration{atUpper}}}}
                .at(size.count())
                .count();
        };
        const AlgorithmPart& small = lower->second[index];
        AlgorithmPart& part = run[index];
        part.duration = Duration{between(small.duration.count(), part.duration.count())};
        part.shape.grid.x = static_cast<std::uint32_t>(
            std::min<std::int64_t>(between(small.shape.grid.x, part.shape.grid.x), noIndex));
    }
    return run;
}

} // namespace streamscope
