#pragma once

#include "compare/gate_evidence.h"
#include "compare/line_matching.h"
#include "compare/rank_presence.h"
#include "explain/explanation.h"
#include "trace/trace.h"

#include <algorithm>
#include <stop_token>

// Two runs side by side. Either side may have been repeated, and then its figures are medians.
namespace streamscope {

/// With fewer runs than this on a side, nothing is called noise and nothing is cleared of it.
inline constexpr std::size_t fewestRepeats = 3;

/// A median, and the interval that holds the true one with 95% confidence whatever the distribution. Up to
/// eight runs, that is from the least to the greatest.
template <typename Value>
struct Spread {
    Value median{};
    Value low{};
    Value high{};

    friend bool operator==(const Spread&, const Spread&) = default;
};

/// How many of `count` samples that interval leaves off each end.
std::size_t samplesOutsideInterval(std::size_t count);

/// All zero without samples.
template <typename Value>
Spread<Value> spreadOf(std::vector<Value> samples)
{
    if (samples.empty())
        return {};
    std::ranges::sort(samples);
    const std::size_t outside = samplesOutsideInterval(samples.size());
    const Value lower = samples[(samples.size() - 1) / 2];
    return {lower + (samples[samples.size() / 2] - lower) / 2, samples[outside],
            samples[samples.size() - 1 - outside]};
}

enum class Significance : std::uint8_t {
    Unrepeated, ///< Too few runs to tell.
    Noise,      ///< The two intervals overlap.
    Real,
};
constexpr auto namesOf(Significance)
{
    return nameList("unrepeated", "noise", "real");
}

template <typename Value>
struct Change {
    Spread<Value> before;
    Spread<Value> after;
    Significance significance = Significance::Unrepeated;

    Value difference() const { return after.median - before.median; }
};

template <typename Value>
using Samples = std::array<std::vector<Value>, 2>; ///< Before, and after.

template <typename Value>
Change<Value> changeOf(const Samples<Value>& samples)
{
    Change<Value> change{spreadOf(samples[0]), spreadOf(samples[1])};
    if (std::min(samples[0].size(), samples[1].size()) >= fewestRepeats) {
        const bool apart = change.before.high < change.after.low || change.after.high < change.before.low;
        change.significance = apart ? Significance::Real : Significance::Noise;
    }
    return change;
}

/// 0.25 for a quarter more. None where there was nothing before.
std::optional<double> relativeChange(const Change<Duration>& change);

/// "+79%", "+0.4% (noise)", "new", "gone" or "same".
std::string changeText(const Change<Duration>& change);
/// "89.4 ms", or for repeats that differ "89.4 ms (89.1 ms to 90.2 ms)".
std::string spreadText(const Spread<Duration>& spread);

/// All the kernels of one name, or all the copies in one direction, or all the memsets.
struct WorkChange {
    std::string label; ///< As on the chart.
    std::string name;  ///< In full.
    SpanKind kind = SpanKind::Kernel;
    std::size_t countBefore = 0;
    std::size_t countAfter = 0;
    Change<Duration> total;
};

enum class SiteStatus : std::uint8_t {
    New,
    Kept,
    Gone,
    Surfaced, ///< No finding before, though the site held the host about as long, or only in some of the
              ///< runs.
    Unknown,  ///< The runs cannot tell whether it is new, or gone.
};
constexpr auto namesOf(SiteStatus)
{
    return nameList("new", "kept", "gone", "surfaced", "unknown");
}

/// A cause at one place in the program, wherever an edit has moved that.
struct SiteChange {
    std::string before; ///< As Finding::site. Empty where that side has no such place, or names none.
    std::string after;
    std::string title;
    Change<Duration> lost; ///< A finding that has several sites is shared among them.
    SiteStatus status = SiteStatus::Kept;
    std::string_view doubt; ///< Why it is Unknown whether it is new, and what to do.

    const std::string& site() const { return after.empty() ? before : after; }
};

/// A side has a finding if at least half of its runs do. Where it has not, its loss is 0.
struct FindingChange {
    Cause cause = Cause::HostSync;
    std::string title;
    Change<Duration> lost;
    /// The side that lacks it could not have shown it, so it is neither new nor gone.
    bool isUnknown = false;
    std::vector<SiteChange> sites; ///< The largest change first.

    bool wasThere() const { return lost.before.median > Duration{}; }
    bool isThere() const { return lost.after.median > Duration{}; }
};

std::string changeText(const FindingChange& finding);
std::string changeText(const SiteChange& site);

/// What is compared of one run. It is small, so repeats need not keep their traces.
struct RunSummary {
    struct WorkTotal {
        std::string label;
        std::string name;
        SpanKind kind = SpanKind::Kernel;
        std::size_t count = 0;
        Duration time{};
    };

    /// The steady steps together.
    struct Steady {
        std::size_t count = 0;
        StepSource source = StepSource::Gpu;
        bool areSingleLaunches = false;
        Duration wall{};
        Duration hostBlocked{};
        std::vector<WorkTotal> work;
    };

    TraceInfo info;
    bool isComplete = true;
    Duration wall{};
    Duration hostBlocked{};
    double kernelOverlap = 0;
    Bytes peakMemory;
    std::optional<Bytes> peakHeld; ///< As MemoryPeak::held. None where the trace cannot show memory.
    std::vector<WorkTotal> work;
    std::vector<Finding> findings;
    double leastLoss = 0;           ///< As in Explanation.
    double stepCount = 1;           ///< What the findings' counts are for.
    std::vector<ProgramLine> lines; ///< Of the part that the findings are for.
    Evidence evidence;
    std::optional<Steady> steady; ///< With it, the findings are those of the steps.
    RankPresence presence;
};

/// Throws Cancelled if asked to stop, like the next two.
RunSummary::Steady steadyOf(const Trace& trace, const Steps& steps, const std::stop_token& stop = {});
RunSummary summarize(const Trace& trace, const Explanation& explanation, const std::stop_token& stop = {});
/// Explains the trace first, which is slow.
RunSummary summarize(const TracePtr& trace, StepsPtr steps = {}, const std::stop_token& stop = {});

struct Comparison {
    struct Side {
        TraceInfo info;
        std::size_t runs = 0;
        std::size_t typicalRun = 0; ///< The one nearest the median wall time: the one to draw.
        Bytes peakMemory;           ///< Of that run.
        std::optional<Bytes> peakHeld;
        std::size_t steps = 0;          ///< Likewise.
        bool isComplete = true;         ///< No run ended early or lost records.
        bool hasWork = true;            ///< Every run shows GPU work, if it was timed.
        bool isTimed = true;            ///< No run had timing off.
        bool hasPrediction = false;     ///< The model made a run.
        Evidence evidence;              ///< What all the runs can vouch for.
        std::vector<Rank> missingRanks; ///< Those that a run lacks, of which the other side can speak.
    };

    Side before;
    Side after;
    bool isPerStep = false; ///< Every time and count is then that of a mean step.
    Change<Duration> wall;
    std::optional<Change<Duration>> hostBlocked; ///< None unless both sides have their calls.
    std::optional<Change<double>> kernelOverlap; ///< None where only the wall time was measured.
    std::vector<WorkChange> work;                ///< The largest change first.
    std::vector<FindingChange> findings;         ///< The largest change first.
    std::vector<std::string> unlikeness;         ///< How the runs were not made alike.
    std::vector<std::string> warnings;           ///< That, and whatever else weakens the comparison.

    std::string_view wallName() const { return isPerStep ? "step time" : "wall time"; }
    /// A run had timing off, so there are no other figures.
    bool isOfWallAlone() const { return !before.isTimed || !after.isTimed; }
};

/// Each side is one run or its repeats. It judges a step if every run has steps. Quick. Throws InputError for
/// a side without any.
Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after);

/// The result in a sentence: "Slower by 39.3 ms (+79%)."
std::string verdictOf(const Comparison& comparison);

/// What `compare` prints, without the warnings.
std::string comparisonText(const Comparison& comparison);
/// What `compare --json` prints.
std::string comparisonJson(const Comparison& comparison, std::span<const std::string> failures);

/// The most in use and, where that is more, held: a label, before, after and the change. Empty unless both
/// sides show memory.
std::vector<std::array<std::string, 4>> memoryRows(const Comparison& comparison);

} // namespace streamscope
