#include "lab/sweep.h"

#include "base/quantities.h"
#include "formats/export/csv_table.h"
#include "workload/workload_size.h"

#include <fmt/format.h>

#include <numeric>

namespace streamscope {
namespace {

/// A size is given in bytes, so that a spreadsheet can plot it.
std::string csvValue(const Knob& knob, const Knobs& knobs)
{
    return knob.type == KnobType::Sizes ? std::to_string(knobs.bufferSize(0).count()) : knob.get(knobs);
}

std::string csvFigures(const Trial& trial)
{
    const TraceInfo& info = trial.typical->info();
    const std::string recorded =
        info.timing == Timing::Off ? ",,"
                                   : fmt::format("{:.4f},{},{}", trial.overlap.median,
                                                 trial.hostBlocked.median.count(), trial.peakMemory.count());
    return fmt::format("{},{},{},{},{},{},{},{}", trial.wall.median.count(), trial.wall.low.count(),
                       trial.wall.high.count(), recorded, trial.passes, nameOf(info.source),
                       nameOf(info.timing), csvText(info.devices.empty() ? "" : info.devices.front().name));
}

} // namespace

SweepAxis SweepAxis::of(std::string_view key, std::string_view values)
{
    SweepAxis axis{&knobNamed(key)};
    for (const std::string_view typed : split(values, ',')) {
        if (trimmed(typed).empty())
            continue;
        Knobs knobs;
        setKnob(knobs, key, trimmed(typed));
        if (std::string value = axis.knob->get(knobs); std::ranges::count(axis.values, value) == 0)
            axis.values.push_back(std::move(value));
    }
    if (axis.values.empty() || axis.values.size() > Sweep::mostValues) {
        throw InputError(fmt::format("{}: give from 1 to {} values, with commas between them", axis.knob->key,
                                     Sweep::mostValues));
    }
    return axis;
}

SweepAxis SweepAxis::parse(std::string_view assignment)
{
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos)
        throw InputError(fmt::format("'{}' is not KEY=V1,V2,..., as in streams=1,2,4", assignment));
    return of(assignment.substr(0, equals), assignment.substr(equals + 1));
}

Sweep::Sweep(RunRequest request, std::vector<SweepAxis> axes, int passes)
    : m_request(std::move(request)), m_axes(std::move(axes)), m_passes(passes)
{
    if (m_axes.empty() || m_axes.size() > 2)
        throw InputError(fmt::format("a sweep is over one knob or two, not {}", m_axes.size()));
    if (m_axes.size() == 2 && m_axes[0].knob == m_axes[1].knob)
        throw InputError(fmt::format("{} is swept twice: give all its values at once", m_axes[0].knob->key));
    if (passes < 1 || passes > mostPasses)
        throw InputError(fmt::format("each point takes from 1 to {} passes, not {}", mostPasses, passes));

    const std::size_t count = columns() * (m_axes.size() == 2 ? m_axes[1].values.size() : 1);
    if (memoryOf(workload()) * static_cast<std::int64_t>(count) > mostWorkloadMemory)
        throw InputError(fmt::format(
            "{} points, each with a copy of the workload's {}, would take over {}; sweep fewer values", count,
            counted(workload().steps.size(), "step"), formatBytes(mostWorkloadMemory)));

    m_points.resize(count);
    for (std::size_t index = 0; index < m_points.size(); ++index) {
        SweepPoint& point = m_points[index];
        point.workload = workload();
        for (std::size_t axis = 0; axis < m_axes.size(); ++axis)
            m_axes[axis].knob->set(point.workload.knobs, m_axes[axis].values[valueIndex(index, axis)]);
        requireEnd(point.workload);
        try {
            validate(point.workload);
        } catch (const InputError& error) {
            point.failure = error.what();
        }
    }
    if (std::ranges::none_of(m_points, &std::string::empty, &SweepPoint::failure))
        throw InputError(m_points.front().failure);
}

std::size_t Sweep::valueIndex(std::size_t point, std::size_t axis) const
{
    return axis == 0 ? point % columns() : point / columns();
}

std::string Sweep::nameOf(std::size_t point) const
{
    std::string name;
    for (std::size_t axis = 0; axis < m_axes.size(); ++axis)
        name += fmt::format("{}{} {}", axis == 0 ? "" : ", ", m_axes[axis].knob->key,
                            m_axes[axis].values[valueIndex(point, axis)]);
    return name;
}

TracePtr Sweep::sample() const
{
    const auto found =
        std::ranges::find_if(m_points, [](const SweepPoint& point) { return point.trial.has_value(); });
    return found == m_points.end() ? nullptr : found->trial->typical;
}

void Sweep::run(const Measure& measure, const Progress& progress)
{
    constexpr int mostFailuresBeforeAnyResult = 3;
    std::vector<std::size_t> order(m_points.size());
    std::iota(order.begin(), order.end(), 0);
    // So that CUDA starts once for each value, and not for each point.
    if (m_axes.front().knob->needsNewWorker)
        std::ranges::stable_sort(order, {}, [this](std::size_t index) { return valueIndex(index, 0); });

    std::vector<std::string> failures;
    for (std::size_t done = 0; done < order.size(); ++done) {
        SweepPoint& point = m_points[order[done]];
        RunRequest request = m_request;
        request.workload = point.workload;
        try {
            if (point.failure.empty())
                point.trial = runTrial(measure, request, m_passes);
        } catch (const GpuError& error) {
            failures.push_back(point.failure = error.what());
        }
        progress(order[done], point, static_cast<double>(done + 1) / static_cast<double>(order.size()));
        // The same words each time mean that the fault is not in the values.
        if (!sample() && std::ranges::count(failures, point.failure) >= mostFailuresBeforeAnyResult)
            break;
    }
    if (!sample())
        throw GpuError(failures.back());
}

std::string Sweep::csv() const
{
    std::string text;
    for (const SweepAxis& axis : m_axes)
        text += fmt::format("{},", axis.knob->key);
    text += "wall_ns,wall_low_ns,wall_high_ns,kernel_overlap,host_blocked_ns,peak_memory_bytes,passes,source,"
            "timing,gpu_name,error\n";
    for (const SweepPoint& point : m_points) {
        if (!point.trial && point.failure.empty())
            continue;
        for (const SweepAxis& axis : m_axes)
            text += csvValue(*axis.knob, point.workload.knobs) + ',';
        text +=
            point.trial ? csvFigures(*point.trial) + ",\n" : ",,,,,,0,,,," + csvText(point.failure) + '\n';
    }
    return text;
}

} // namespace streamscope
