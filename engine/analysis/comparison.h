#pragma once

#include "analysis/explanation.h"
#include "trace/trace.h"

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

/// All zero without samples.
Spread<Duration> spreadOf(std::vector<Duration> samples);
Spread<double> spreadOf(std::vector<double> samples);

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

/// A side has a finding if at least half of its runs do. Where it has not, its loss is 0.
struct FindingChange {
    Cause cause = Cause::HostSync;
    std::string title;
    Change<Duration> lost;

    bool wasThere() const { return lost.before.median > Duration{}; }
    bool isThere() const { return lost.after.median > Duration{}; }
};

/// What is compared of one run. It is small, so repeats need not keep their traces.
struct RunSummary {
    struct WorkTotal {
        std::string label;
        std::string name;
        SpanKind kind = SpanKind::Kernel;
        std::size_t count = 0;
        Duration time{};
    };

    TraceInfo info;
    bool isComplete = true;
    Duration wall{};
    Duration hostBlocked{};
    double kernelOverlap = 0;
    Bytes peakMemory;
    std::vector<WorkTotal> work;
    std::vector<Finding> findings;
};

RunSummary summarize(const Trace& trace, const Explanation& explanation);
/// Explains the trace first, which is slow. Throws Cancelled if asked to stop.
RunSummary summarize(const TracePtr& trace, const std::stop_token& stop = {});

struct Comparison {
    struct Side {
        TraceInfo info;
        std::size_t runs = 0;
        std::size_t typicalRun = 0; ///< The one nearest the median wall time: the one to draw.
        Bytes peakMemory;           ///< Of that run.
        bool isComplete = true;     ///< No run ended early or lost records.
        bool hasWork = true;        ///< Every run shows GPU work.
    };

    Side before;
    Side after;
    Change<Duration> wall;
    Change<Duration> hostBlocked;
    Change<double> kernelOverlap;
    std::vector<WorkChange> work;        ///< The largest change first.
    std::vector<FindingChange> findings; ///< The largest change first.
    std::vector<std::string> warnings;   ///< Why the two may not be comparable.

    /// A side was run with timing off, so the other figures mean nothing.
    bool isOfWallAlone() const
    {
        return before.info.timing == Timing::Off || after.info.timing == Timing::Off;
    }
};

/// Each side is one run or its repeats. Quick. Throws InputError for a side without any.
Comparison compare(std::span<const RunSummary> before, std::span<const RunSummary> after);

/// The result in a sentence: "Slower by 39.3 ms (+79%)."
std::string verdictOf(const Comparison& comparison);

/// What makes a comparison fail in someone's CI.
struct Gates {
    std::optional<double> slowerByPercent; ///< A difference that is noise passes.
    CauseSet causes;                       ///< Findings that the second side must not have.
};

/// A sentence for each gate that failed. A second side that cannot show whether it passes fails.
std::vector<std::string> failedGates(const Comparison& comparison, const Gates& gates);

/// What `compare` prints, without the warnings.
std::string comparisonText(const Comparison& comparison);
/// What `compare --json` prints.
std::string comparisonJson(const Comparison& comparison, std::span<const std::string> failures);

} // namespace streamscope
