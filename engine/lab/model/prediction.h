#pragma once

#include "lab/model/step_model.h"
#include "schedule/scheduler.h"
#include "trace/trace.h"
#include "trace/trace_sink.h"
#include "workload/plan.h"

namespace streamscope {

/// A part of a predicted pass. Each list is in order of time, spans by their starts.
struct Stretch {
    std::vector<Span> spans;
    std::vector<MemoryChange> memory;
    std::vector<PoolState> pools;
    Time end;
    bool endsPass = false;
};

/// Runs one pass of a workload on the scheduler instead of a GPU, at a profile's costs.
class Predictor {
public:
    /// Names and lanes go to `sink`, and so does what is to be said of the pass; the spans are the caller's
    /// to add. `sink` and `profile` must outlive it. Throws InputError for what that GPU would refuse.
    Predictor(const Workload& workload, const DeviceProfile& profile, TraceSink& sink);
    Predictor(const Predictor&) = delete;
    Predictor& operator=(const Predictor&) = delete;

    /// The scheduler needs a program that ends. So a longer pass than about `mostCalls` calls, or one without
    /// end, goes in stretches that each close with a device synchronize. Throws InputError where the GPU's
    /// memory would run out.
    Stretch next(std::size_t mostCalls);

private:
    /// Both return whether the pass has been written to its end.
    bool writeGraphs();
    bool writeOperations(std::size_t mostCalls);
    /// Returns how many steps it stood for.
    std::size_t write(Operation operation);
    void addSpans(const LabelledProgram& written, const Schedule& times, Stretch& stretch);

    Plan m_plan;
    const DeviceProfile& m_profile;
    TraceSink& m_sink;
    ProgramWriter m_writer;
    StepModel m_steps;
    std::vector<Plan::Cursor> m_cursors;
    Time m_now;
    std::uint32_t m_lastCorrelation = 0;
};

/// So many calls take the Predictor a fraction of a second.
inline constexpr std::size_t callsInStretch = 400'000;

/// What a predicted trace of this workload says of itself.
TraceInfo describePrediction(const Workload& workload, const DeviceProfile& profile);

} // namespace streamscope
