#pragma once

#include "document/span_totals.h"
#include "explain/analysis.h"

// What has been worked out about a run. None of it changes once made, so any thread may read it.
namespace streamscope {

/// A run's steady steps, or the part of it that was launched in a measured range, or else all of it.
struct Scope {
    RunPtr whole;
    std::optional<Interval> range;
    StepsPtr steps;                 ///< Null where there is a range, and for a run that is taken whole.
    RunPtr part;                    ///< `whole` itself where there is no range.
    std::vector<SpanId> idsInWhole; ///< The spans of the range or the steps, ascending. Else empty.
    Totals totals;                  ///< With the ids of `whole`.

    SpanId inWhole(SpanId span) const
    {
        return range && span != SpanId::None ? idsInWhole[indexOf(span)] : span;
    }
    /// None for a span of `whole` that lies outside the scope.
    SpanId inPart(SpanId span) const;
    std::size_t spanCount() const { return range || steps ? idsInWhole.size() : whole->trace().spanCount(); }
};
using ScopePtr = std::shared_ptr<const Scope>;

/// Without its totals. Slow, like all that takes a stop token here. Throws Cancelled.
Scope scopeOf(const RunPtr& run, std::optional<Interval> range, Taken taken, const std::stop_token& stop);

/// Tells a finding from the others, also those with its cause.
struct FindingKey {
    static FindingKey of(const Finding& finding, bool isOfStartUp = false)
    {
        return {finding.fixes, finding.cause, isOfStartUp};
    }

    Fixes fixes;
    Cause cause = Cause::HostSync; ///< A cause that no replay can fix has no fixes to go by.
    bool isOfStartUp = false;

    bool operator==(const FindingKey&) const = default;
};

struct Insight {
    ScopePtr scope;
    AnalysisPtr ofPart;
    QString lacks;                              ///< What the file lacks, in a line.
    std::shared_ptr<const Explanation> startUp; ///< Null until the user asks.

    const Explanation& explanation() const { return ofPart->explanation(); }
    /// Null where it has no such finding.
    const Finding* find(const FindingKey& key) const;
    /// A finding's longest waits. These two go by the ids of the whole run.
    std::vector<SpanId> evidenceOf(const FindingKey& key) const;
    /// None for a span outside the scope.
    std::optional<Lateness> whyLate(SpanId span) const;
    /// "device-free", "host-sync in train.py:35" or "3 findings".
    QString describe(const Fixes& fixes) const;
};

Insight insightInto(ScopePtr scope, const std::stop_token& stop);

/// What a replay changes for a finding. Empty where no replay applies.
Fixes replayedFor(const Finding& finding);

/// The replay with these fixes, on the time axis of the run that it comes from, and with that run's steps.
RunPtr predictedRun(const Insight& insight, const Fixes& fixes, const std::stop_token& stop = {});

} // namespace streamscope
