#pragma once

#include "explain/cause.h"
#include "trace/records.h"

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

/// All the waits that have one cause.
struct Finding {
    Cause cause = Cause::HostSync;
    Confidence confidence = Confidence::Observed;
    Duration lost{};       ///< The wall time that it costs.
    std::size_t count = 0; ///< How many waits.
    std::string title;     ///< A few words: "cudaFree waits for the whole device".
    std::string summary;   ///< What happened, with figures.
    std::string site;      ///< Where the program made the call that cost the most. May be empty.
    std::string advice;    ///< What to do, in a sentence.
    std::string fix;       ///< The same as lines of code, in the program's own library. May be empty.
    std::string ordering;  ///< What the wait guaranteed, which the fix must keep. May be empty.
    std::vector<std::string> assumptions; ///< Why it is Inferred.
    std::vector<SpanId> evidence;         ///< The longest waits, longest first.
    /// The replay with this fix alone. None where no replay applies.
    std::optional<Duration> predictedWall;
    /// Causes that hide this one. `lost` includes its share of what only their joint fix gains.
    CauseSet needs;
    std::optional<Duration> predictedWallWithNeeds;
};

struct Explanation {
    Duration wall{};
    Duration replayWall{};  ///< The replay of the unchanged trace.
    Duration idle{};        ///< While no GPU had work, without the gaps that are only a launch's latency.
    Duration unexplained{}; ///< The idle time that is left with every cause fixed.
    bool hasWork = false;   ///< Without GPU work, having no findings does not mean that all is well.
    std::vector<Finding> findings; ///< The largest loss first.
    /// The replay with every finding's fix. None unless at least two have one.
    std::optional<Duration> predictedWallWithAll;
    std::vector<std::string> notes;    ///< Worth knowing: NCCL, evidence that the file lacks.
    std::vector<std::string> warnings; ///< Faults in the trace that weaken the findings.

    /// Whether so much is unexplained that the findings, or the lack of any, must not come first.
    bool isMostlyUnexplained() const;
    /// How much of the idle time has no cause, in a sentence or two.
    std::string idleText() const;
    /// What to say ahead of the findings. Empty where they speak for themselves.
    std::string headline() const;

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
