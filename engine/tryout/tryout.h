#pragma once

#include "compare/comparison.h"
#include "tryout/program_runner.h"
#include "tryout/swap_advice.h"
#include "tryout/yardstick.h"

// A try-out runs a program as written and under swaps, in turns. Each setting is recorded once, for its
// memory and its picture, and is then timed with the GPU's work unrecorded.
namespace streamscope {

struct TryPlan {
    static constexpr int mostRepeats = 100;

    /// None: those that the findings suggest, and that keep every ordering.
    std::vector<SwapSet> settings;
    std::size_t repeats = fewestRepeats; ///< Timed runs of each.
    std::string range;                   ///< An NVTX range to time in place of the steps. May be empty.
    std::optional<Duration> duration;    ///< Ends each run after this long.
    std::string cupti;

    /// How often the program is run if every swap turns out to be worth timing.
    std::size_t mostRuns() const;
};

enum class TrialEnd : std::uint8_t {
    Timed,
    NothingToActOn,
    Failed, ///< Another exit status, a failed check, or an end before the part that is timed.
    Hung,
    Unfinished, ///< The user stopped the try-out first.
};
constexpr auto namesOf(TrialEnd)
{
    return nameList("timed", "nothing-to-act-on", "failed", "hung", "unfinished");
}

struct Gain {
    double share = 0; ///< Of the unchanged program's time. Negative for a loss.
    /// Half the distance between the least and the greatest gain that the runs allow. None for single runs.
    std::optional<double> noise;
    Significance significance = Significance::Unrepeated;
};

/// All the runs under one setting.
struct SwapTrial {
    SwapSet swaps;
    TrialEnd end = TrialEnd::Unfinished;
    std::vector<Duration> times;
    /// The host runs ahead of the GPU, so the times had to come from recordings.
    bool isTimedByRecorder = false;
    std::optional<Gain> gain;
    std::optional<double> predictedGain;
    std::optional<Bytes> peakMemory;
    std::optional<int> exitStatus; ///< The first that is unlike the unchanged program's, if any is.
    OutputMatch output;
    std::optional<std::string> checkFailure;
    std::string lastWords;     ///< Of a run that failed.
    Yardstick::Part recording; ///< Null if no run got to the part that is timed.

    std::optional<Duration> time() const;
};

/// A swap that is suggested and was not run, because it drops an ordering.
struct UntriedSwap {
    SwapSet swaps;
    double predictedGain = 0;
};

struct Tryout {
    Yardstick::Unit unit = Yardstick::Unit::Whole;
    std::string range;             ///< As Yardstick::range().
    std::vector<SwapTrial> trials; ///< The unchanged program first.
    std::vector<UntriedSwap> untried;
    std::size_t runs = 0;
    bool wasStopped = false;
    bool wereRunsCut = false; ///< By TryPlan::duration, so they have no exit status of their own.
    /// The trial with the greatest gain beyond noise, of those that left the results alone.
    std::optional<std::size_t> best;
    std::vector<SourceChange> changes; ///< What makes that one permanent.
    std::vector<Finding> findings;     ///< Of the unchanged program.
    std::vector<std::string> warnings;

    const SwapTrial& written() const { return trials.front(); }
};

/// Comes before each run.
struct TryProgress {
    std::size_t run = 1;
    std::size_t runs = 1; ///< At most, until the first has shown which swaps to try.
    SwapSet swaps;
    bool isTimed = false;
    std::optional<Duration> timeLeft;
};

struct TryTools {
    MakeRun makeRun;
    std::function<void(const TryProgress&)> onProgress;
    bool hasCheck = false; ///< Then the user's check judges the results, and the output does not.
};

/// Stopped after its first run, it returns what it has. Throws Cancelled before that, InputError for a
/// program that gives nothing to compare with, and whatever a run throws.
Tryout tryOut(const TryPlan& plan, const TryTools& tools, const std::stop_token& stop = {});

} // namespace streamscope
