#pragma once

#include "document/level_profile.h"
#include "document/pace.h"
#include "document/row_summary.h"
#include "trace/blocked_calls.h"
#include "trace/memory_use.h"
#include "trace/statistics.h"

#include <QStringList>

#include <mutex>
#include <stop_token>

namespace streamscope {

/// How far a picture is the truth of this GPU, now. Every view and image says which.
enum class Provenance : std::uint8_t { Measured, RecordedEarlier, Imported, Predicted };
constexpr auto namesOf(Provenance)
{
    return nameList("MEASURED", "RECORDED EARLIER", "IMPORTED", "PREDICTED");
}

/// Whether a trace comes from a run that this program has just watched, or from a file.
enum class Arrival : std::uint8_t { Watched, Opened };

/// Numbers a run's distinct span labels from 0.
enum class LabelId : std::uint32_t {};

struct GpuProfiles {
    LevelProfile kernelsRunning;
    LevelProfile streamsOverlapping; ///< 1 while kernels of two streams run.
    LevelProfile memory;
    LevelProfile memoryHeld; ///< Empty where no allocator is seen to hold any.
};

/// Work that a running program has issued to one stream, and CUPTI has not yet reported.
struct IssuedWork {
    std::size_t count = 0;
    Time since; ///< The earliest that it can have started.
};

/// A trace with all that showing it needs. Making one takes time in proportion to the trace, so that is never
/// done on the GUI thread; after that it does not change, but for its pace, which is found later.
class Run {
public:
    /// `origin` lines a prediction up with the run that it was made from, and `steps` are those that it has
    /// replayed. Throws Cancelled.
    Run(TracePtr trace, Arrival arrival, std::optional<Time> origin = {}, const std::stop_token& stop = {},
        StepsPtr steps = {});
    Run& operator=(const Run&) = delete;

    /// The same run, with another time as the chart's 0. Quick: the two share all that is large.
    std::shared_ptr<const Run> movedTo(Time origin) const;

    const Trace& trace() const { return *m_trace; }
    const TracePtr& sharedTrace() const { return m_trace; }
    const TraceInfo& info() const { return m_trace->info(); }
    const Statistics& statistics() const { return m_statistics; }
    const MemoryPeak& memory() const { return m_memory; }
    /// 0: unknown.
    Bytes capacityOf(DeviceId gpu) const
    {
        return info().device(gpu) != nullptr ? info().device(gpu)->memory : Bytes{};
    }
    const QStringList& caveats() const { return m_caveats; }
    Provenance provenance() const { return m_provenance; }
    /// Timing was off: it has a wall time, and no spans or other figures.
    bool isOfWallAlone() const { return info().timing == Timing::Off; }
    bool isRunning() const { return m_trace->outcome().ending == Ending::Running; }
    /// Whether it is a pass of a workload, whose times count from its start.
    bool isLabRun() const { return !info().origin.empty() || !info().workload.empty(); }

    /// The time that the chart calls 0, and how far the trace reaches beyond it.
    Time origin() const { return m_origin; }
    Duration length() const { return std::max(m_trace->extent().end - m_origin, Duration{}); }

    /// The origin before any move.
    Time ownOrigin() const { return m_ownOrigin; }

    /// Null until it has been found, so that a large file's first picture and each frame of a recording do
    /// not wait for it. A lab pass, a measured range and a prediction have theirs at once.
    PacePtr pace(Taken taken = Taken::SteadySteps) const;
    /// Slow the first time. Any thread may call it. Throws Cancelled.
    PacePtr findPace(const std::stop_token& stop = {}) const;
    /// Null where it has none, or they have yet to be found.
    StepsPtr steps() const;

    /// "NVIDIA H100", "2 × NVIDIA A100" or "GPU not named".
    QString gpuName() const;

    LabelId labelId(DetailId detail) const { return m_labelOfDetail[indexOf(detail)]; }
    std::span<const QString> labels() const { return m_labels; }
    const QString& label(SpanId span) const { return m_labels[indexOf(labelId(m_trace->detailId(span)))]; }

    std::span<const RowSummary> rows(LaneId lane) const { return m_shared->rows[indexOf(lane)]; }
    /// Which of its lane's rows a span lies in.
    int rowOf(SpanId span) const;
    const std::map<DeviceId, GpuProfiles>& gpus() const { return m_shared->gpus; }

    bool has(SpanKind kind) const { return m_kinds.at(indexOf(kind)); }
    bool isCommunication(DetailId detail) const
    {
        return m_parts[indexOf(detail)] == BudgetPart::Communication;
    }
    bool hasCommunication() const { return m_hasCommunication; }
    bool hasBlockedCalls() const { return m_hasBlockedCalls; }
    bool isFinalWait(SpanId span) const { return m_finalWaits.contains(span); }
    bool hasFinalWaits() const { return m_hasFinalWaits; }
    const std::map<LaneId, IssuedWork>& issued() const { return m_issued; }
    bool hasApproximateSpans() const { return m_hasApproximateSpans; }

private:
    struct Shared {
        std::vector<std::vector<RowSummary>> rows;
        std::map<DeviceId, GpuProfiles> gpus;
        std::mutex mutex;
        std::array<PacePtr, 2> paces; ///< By Taken. Guarded by `mutex`.
    };

    Run(const Run&) = default;

    void keepPace(StepsPtr steps, const std::stop_token& stop) const;
    void nameDetails();
    void summarizeRows(const std::stop_token& stop);
    void profileGpus(const std::stop_token& stop);
    void surveySpans();
    void findIssuedWork();

    TracePtr m_trace;
    Provenance m_provenance;
    Statistics m_statistics;
    MemoryPeak m_memory;
    QStringList m_caveats;
    Time m_origin;
    Time m_ownOrigin;
    std::vector<QString> m_labels;
    std::vector<LabelId> m_labelOfDetail;
    std::vector<BudgetPart> m_parts; ///< For each detail.
    std::shared_ptr<Shared> m_shared = std::make_shared<Shared>();
    std::array<bool, enumNames<SpanKind>.size()> m_kinds{};
    std::map<LaneId, IssuedWork> m_issued;
    FinalWaits m_finalWaits{*m_trace};
    bool m_hasCommunication = false;
    bool m_hasBlockedCalls = false;
    bool m_hasFinalWaits = false;
    bool m_hasApproximateSpans = false;
};

using RunPtr = std::shared_ptr<const Run>;

inline RunPtr makeRun(TracePtr trace, Arrival arrival, const std::stop_token& stop = {})
{
    return std::make_shared<const Run>(std::move(trace), arrival, std::nullopt, stop);
}

} // namespace streamscope
