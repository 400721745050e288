#pragma once

#include "lab/trial.h"
#include "workload/knobs.h"

// A workload at every value of one knob, or every pair of values of two.
namespace streamscope {

struct SweepAxis {
    /// From values as typed, with commas between them. Throws InputError.
    static SweepAxis of(std::string_view key, std::string_view values);
    /// From "KEY=V1,V2". Throws InputError.
    static SweepAxis parse(std::string_view assignment);

    const Knob* knob = nullptr;
    std::vector<std::string> values; ///< As the knob spells them.
};

struct SweepPoint {
    Workload workload;
    std::optional<Trial> trial; ///< None until it has run, and where it failed.
    std::string failure;
};

enum class SweepMetric : std::uint8_t { Wall, Overlap, HostBlocked, PeakMemory };
constexpr auto namesOf(SweepMetric)
{
    return nameList("wall", "overlap", "host-blocked", "peak-memory");
}

class Sweep {
public:
    static constexpr std::size_t mostValues = 128;
    static constexpr int mostPasses = 1000;

    /// Throws InputError. A combination that cannot run is a failed point, unless none can.
    Sweep(RunRequest request, std::vector<SweepAxis> axes, int passes);

    const Workload& workload() const { return m_request.workload; }
    std::span<const SweepAxis> axes() const { return m_axes; }
    int passes() const { return m_passes; }
    /// Row by row: the first knob's values are the columns.
    std::span<const SweepPoint> points() const { return m_points; }
    std::size_t columns() const { return m_axes.front().values.size(); }
    std::size_t rows() const { return m_points.size() / columns(); }
    /// "streams 4, allocation pool".
    std::string nameOf(std::size_t point) const;
    /// Any of its traces, for the GPU's name. Null until a point has run.
    TracePtr sample() const;
    /// It runs with timing off, so no metric but wall time can be charted.
    bool isOfWallAlone() const { return m_request.timing == Timing::Off; }

    using Progress = std::function<void(std::size_t point, const SweepPoint& result, double fraction)>;
    /// A point that the GPU refuses, as for lack of memory, is noted and the rest go on. Throws GpuError
    /// where none runs, and Cancelled; the points so far are kept.
    void run(const Measure& measure, const Progress& progress);
    /// For a copy that follows another thread's progress.
    void setPoint(std::size_t index, SweepPoint point) { m_points.at(index) = std::move(point); }

    /// A row for each point that has run or failed. Times are whole nanoseconds.
    std::string csv() const;

private:
    std::size_t valueIndex(std::size_t point, std::size_t axis) const;

    RunRequest m_request;
    std::vector<SweepAxis> m_axes;
    int m_passes;
    std::vector<SweepPoint> m_points;
};

} // namespace streamscope
