#include "causality/power_limit.h"

#include <cmath>

namespace streamscope {
namespace {

/// The limit holds for the mean over about this long. Steps stand for a longer run.
constexpr Duration shortestLimited = std::chrono::milliseconds{100};
/// Voltage falls with the clock, so power falls as this power of it. Matrix products, attention and
/// convolutions on an H200 gave 2.4 to 2.6.
constexpr double powerExponent = 2.5;
/// Less is not worth another replay. More was never seen, and would mean that others share the GPU.
constexpr double leastStretch = 1.01;
constexpr double mostStretch = 1.25;

/// `before` and `after` are summed kernel time as a share of the wall time, at the recorded clocks.
double stretchOf(const PowerDraw& draw, double before, double after)
{
    const auto aboveIdle = [&draw](Milliwatts power) {
        return static_cast<double>(power) - static_cast<double>(draw.idle);
    };
    const double dynamic = aboveIdle(draw.busy);
    // What it drew while it was recorded, it can draw again.
    const double allowed = std::max(aboveIdle(draw.limit), dynamic * before);
    if (dynamic <= 0 || allowed <= 0 || dynamic * after <= allowed)
        return 1;
    // Longer kernels first fill the idle time, which wins back some of the power that they save.
    const double withIdleLeft = std::pow(dynamic * after / allowed, 1 / (powerExponent - 1));
    const double withNoneLeft = std::pow(dynamic * std::max(after, 1.0) / allowed, 1 / powerExponent);
    const double stretch = std::min({withIdleLeft, withNoneLeft, mostStretch});
    return stretch < leastStretch ? 1 : stretch;
}

} // namespace

double keepToPowerLimit(Program& program, const Graph& graph, Duration wall)
{
    const auto isGauged = [](const DeviceInfo& device) { return device.power.limit != Milliwatts{}; };
    if ((!graph.steps && wall < shortestLimited) || std::ranges::none_of(graph.devices, isGauged))
        return 1;
    const auto computes = [&](WorkIndex index) {
        return program.work[index].kind == SpanKind::Kernel && !graph.isCollective(index);
    };
    std::vector<double> before(program.gpus.size());
    std::vector<double> stretches(program.gpus.size());
    for (const WorkIndex index : graph.workIndices()) {
        if (computes(index)) {
            before[program.gpuOf(index)] += ratio(graph.program.work[index].duration, graph.wall.length());
            stretches[program.gpuOf(index)] += ratio(program.work[index].duration, wall);
        }
    }
    for (std::size_t gpu = 0; gpu < stretches.size(); ++gpu)
        stretches[gpu] = stretchOf(graph.devices[gpu].power, before[gpu], stretches[gpu]);
    for (const WorkIndex index : graph.workIndices()) {
        if (Duration& duration = program.work[index].duration; computes(index))
            duration += shareOf(duration, stretches[program.gpuOf(index)] - 1);
    }
    return std::ranges::max(stretches);
}

} // namespace streamscope
