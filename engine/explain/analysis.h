#pragma once

#include "explain/explanation.h"
#include "trace/trace.h"

#include <stop_token>

namespace streamscope {

/// Why a trace's work ran when it did, and what would change that. It reads the trace alone. Once made it
/// never changes, so any thread may use it.
class Analysis {
public:
    /// Of the steady steps, or without those of the whole trace. Slow: seconds for a million operations.
    /// Throws Cancelled if asked to stop.
    explicit Analysis(TracePtr trace, StepsPtr steps = {}, const std::stop_token& stop = {});
    ~Analysis();
    Analysis(const Analysis&) = delete;
    Analysis& operator=(const Analysis&) = delete;

    const TracePtr& trace() const;
    const Explanation& explanation() const;

    /// The calls and work that decided the wall time, earliest first.
    std::span<const SpanId> criticalPath() const;
    /// What blocked a call, or what work last waited for. Constant time. Like the next, it knows nothing of
    /// spans outside the steps.
    std::optional<Cause> causeOf(SpanId span) const;
    /// The calls and work that a finding's fix would change, of which its evidence has only the longest.
    std::vector<SpanId> waitsOf(const Finding& finding) const;
    /// Quick enough for the GUI thread.
    Lateness whyLate(SpanId span) const;

    /// Replays the trace with these fixes together, and with the recorder, so that it can stand beside the
    /// recorded times. Slow, like the next.
    Duration predictWall(const Fixes& fixes, const std::stop_token& stop = {}) const;
    /// The same replay as a Source::Model trace, with this trace's lanes and the same start of wall time.
    TracePtr predictTrace(const Fixes& fixes, const std::stop_token& stop = {}) const;

private:
    struct State;
    std::unique_ptr<const State> m_state;
};

using AnalysisPtr = std::shared_ptr<const Analysis>;

/// For callers that need only the findings.
Explanation explain(TracePtr trace, StepsPtr steps = {}, const std::stop_token& stop = {});
/// Overview::unrecorded, for callers that need no findings.
std::optional<Duration> unrecordedWallOf(TracePtr trace, StepsPtr steps, const std::stop_token& stop = {});
/// Of what comes before the steps. Its evidence has the ids of `trace`. Empty without steps.
Explanation explainStartUp(const Trace& trace, const StepsPtr& steps, const std::stop_token& stop = {});

} // namespace streamscope
