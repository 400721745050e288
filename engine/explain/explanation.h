#pragma once

#include "explain/fixes.h"
#include "steps/overview.h"
#include "trace/stacks.h"

#include <optional>
#include <string>
#include <vector>

// What analysis says of a trace. All text is plain, and may hold names from the trace.
namespace streamscope {

enum class Confidence : std::uint8_t {
    Observed, ///< A measured trace records the mechanism, and the fix breaks no order that may carry data.
    Inferred, ///< Timing suggests it, or the prediction rests on an assumption: see Finding::assumptions.
};
constexpr auto namesOf(Confidence)
{
    return nameList("observed", "inferred");
}

/// The waits that have one cause, at one place in the program. Its times and counts are for all the steps.
struct Finding {
    Cause cause = Cause::HostSync;
    Fixes fixes;     ///< What to replay for it. No two findings share any.
    Duration lost{}; ///< The wall time that it costs.
    Confidence confidence = Confidence::Observed;
    std::size_t count = 0;               ///< How many waits.
    std::string title;                   ///< A few words: "cudaFree waits for the whole device".
    std::string summary;                 ///< What happened, with figures.
    std::string site;                    ///< Its line, or else its operator or range. May be empty.
    std::vector<std::string> otherSites; ///< Those that are too small for findings of their own.
    std::vector<SourceFrame> stack;      ///< The user's own frames, from `site` outwards.
    /// The lines of a library that make the calls on behalf of `site`, the costliest first.
    std::vector<SourceFrame> libraryLines;
    std::string advice;   ///< What to do, in a sentence.
    std::string fix;      ///< The same as lines of code, in the program's own library. May be empty.
    std::string ordering; ///< What the wait guaranteed, which the fix must keep. May be empty.
    std::vector<std::string> assumptions; ///< Why it is Inferred.
    std::vector<SpanId> evidence;         ///< The longest waits, longest first.
    /// When each of those was. For a pause, which has no span, that is the time before its evidence.
    std::vector<Interval> evidenceTimes;
    /// The replay with this fix alone. None where no replay applies.
    std::optional<Duration> predictedWall;
    /// Causes that hide this one, and its own if that does so at another site. `lost` includes its share of
    /// what only their joint fix gains.
    CauseSet needs;
    Fixes fixesWithNeeds;
    std::optional<Duration> predictedWallWithNeeds;
    /// For host time that the waits ahead of it expose: what is left to gain once they are gone.
    std::optional<Duration> gainAfterWaits;
    std::vector<Rank> ranks; ///< Those of a job that have it and keep the others waiting, the latest first.
    bool isOfLateRanks = false; ///< Of those, or of another rank in each step.
};

struct Explanation {
    Overview overview;
    Duration wall{};        ///< Of all the steady steps, or else of the trace.
    Duration replayWall{};  ///< The replay of the unchanged trace.
    Duration idle{};        ///< While no GPU had work, without the gaps that are only a launch's latency.
    Duration unexplained{}; ///< The idle time that is left with every cause fixed.
    std::string unexplainedHint; ///< What the trace shows of that time, in a sentence. May be empty.
    double leastLoss = 0;        ///< The share of the time from which a cause is a finding.
    bool hasWork = false;        ///< Without GPU work, having no findings does not mean that all is well.
    std::vector<Finding>
        findings; ///< The largest loss first, but a wait before the host's work that it exposes.
    /// The replay with every finding's fix. None unless at least two have one.
    std::optional<Duration> predictedWallWithAll;
    std::vector<std::string> notes;    ///< Worth knowing: NCCL, evidence that the file lacks.
    std::vector<std::string> warnings; ///< Faults in the trace that weaken the findings.

    /// What gains and predictions count from: the time without the recorder, where that is known.
    Duration ownWall() const { return overview.unrecorded.value_or(wall); }
    /// Whether so much is unexplained that the findings, or the lack of any, must not come first.
    bool isMostlyUnexplained() const;
    /// How much of the idle time has no cause, in a sentence or two.
    std::string idleText() const;
    /// What to say ahead of the findings. Empty where they speak for themselves.
    std::string headline() const;

    /// "At train.py:35, 152 times a step."
    std::string placeText(const Finding& finding) const;
    /// "Predicted gain: 13%, 6.3 ms a step."
    std::string gainText(const Finding& finding) const;
    /// What all the fixes together would gain. Empty unless at least two have a prediction.
    std::string togetherText() const;

    /// The first with that cause.
    const Finding* find(Cause cause) const
    {
        const auto found = std::ranges::find(findings, cause, &Finding::cause);
        return found == findings.end() ? nullptr : &*found;
    }
};

/// The answer to "why did this start so late?", or for a call, "why did it take so long?".
struct Lateness {
    std::string sentence;         ///< Empty for a span of which there is nothing to say.
    SpanId heldBy = SpanId::None; ///< Where the arrow points.
    SpanId behind = SpanId::None; ///< The work for which `heldBy`, a call, was waiting in its turn.
    std::optional<Cause> cause;   ///< None where the wait is in the nature of things, like stream order.
    Duration delay{};
};

} // namespace streamscope
