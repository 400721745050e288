#pragma once

#include "base/units.h"

// Every figure by which analysis reads a mechanism off a trace's timing, each with its reason.
namespace streamscope {

inline Duration shareOf(Duration whole, double share)
{
    return std::chrono::round<Duration>(whole * share);
}

} // namespace streamscope

namespace streamscope::tolerance {

using namespace std::chrono_literals;

// Clocks.

/// Profilers round to this.
inline constexpr Duration rounding = 1us;
/// How far recorded times may disagree with a rule before the rule is taken not to hold.
inline constexpr Duration clock = 2us;
/// Two events this near, beyond the usual latency, are taken for cause and effect.
inline constexpr Duration coincidence = 10us;
/// A wait for a resource that is shorter than this cannot be told from latency.
inline constexpr Duration shortestWait = 3us;
/// A GPU's clock that seems further off than this is a fault of the records.
inline constexpr Duration largestClockShift = 24h;

// Calls.

/// Freeing a null pointer returns within this.
inline constexpr Duration emptyFree = 3us;
/// A call that neither waits, maps nor stages memory returns well within this.
inline constexpr Duration quickCall = 30us;
/// A call, or a pause between two, is more than the cost of launching from this length.
inline constexpr Duration slowCall = 100us;
/// A call not known to wait must last this long, or chance explains work ending as it returns.
inline constexpr Duration longCall = 200us;
/// The same for counting it as blocked, which goes by the ends of work alone, without the graph.
inline constexpr Duration longBlockedCall = 500us;
/// Allocating and launching a graph are slow by themselves, so it takes more to call them waiting.
inline constexpr Duration longAllocation = 2ms;
/// What a profiler adds to a graph's launch for each node.
inline constexpr Duration perGraphNode = 10us;
/// How long a waiting thread may take to notice that the work has ended.
inline constexpr Duration wakeUp = 50us;
/// The same as a share of a long wait, in which the thread goes to sleep, and of a loop that sleeps between
/// its queries.
inline constexpr double wakeUpShare = 0.05;
inline constexpr double pollingWakeUpShare = 0.5;
/// Another end in this last share of a call means that work ends often, and that the call met one by chance.
inline constexpr double quietShare = 0.25;
/// A kernel's first launch that takes this long was loading it.
inline constexpr Duration slowFirstLaunch = 500us;
/// A cudaFree this long with the GPU idle is a library starting up.
inline constexpr Duration libraryStartUp = 100ms;
/// No staging of pageable memory is slower than this, or takes longer than that to begin.
inline constexpr double slowestStagingBytesPerSecond = 0.5e9;
inline constexpr Duration slowestStagingStart = 2ms;
inline constexpr double slowestPinningBytesPerSecond = 0.25e9;
/// This many queries in a row are a loop that waits.
inline constexpr std::size_t pollingLoop = 8;
/// No driver's launch queue is known to fill with fewer launches.
inline constexpr std::uint32_t shallowestQueue = 256;
/// A full queue's length wavers, since a trace does not show when the driver hands launches over.
constexpr bool isAtQueueLimit(std::size_t queued, std::size_t longest)
{
    return queued + queued / 16 >= longest;
}
/// A callback takes far more of the queue: an H100's was full with 55.
inline constexpr std::uint32_t shallowestQueueWithCallbacks = 32;
/// A copy of no more than this reads one value.
inline constexpr Bytes oneValue{16};
/// One of no more than this is a constant, or a few lengths or indices.
inline constexpr Bytes fewValues{256};
/// Copies the other way are worth advice from this share of the time.
inline constexpr double leastOtherWay = 0.1;

// Pauses.

/// Up to this long, a pause is the way from one launch to the next, which a graph does away with. From there
/// it counts more and more as the program's own work, and wholly at three times as long, so that no finding
/// jumps with a pause's length.
inline constexpr Duration dispatch = 80us;
/// The calls of one operator are closer together than this, and the way through Python to the next is longer.
inline constexpr Duration shortestOperatorDispatch = 3us;
/// A framework takes far longer than C++ to get to its next launch.
inline constexpr Duration frameworkDispatch = 400us;
/// A thread that comes back within this last share of its pause after another's call was waiting for that
/// call.
inline constexpr double handOffShare = 0.25;
/// A library's thread that waits for work to end has issued the next within this.
inline constexpr Duration helperWakeUp = 500us;
/// Fewer launches than this, or a smaller share of a run, that found their stream idle are not worth a graph.
inline constexpr std::size_t fewestStarvedLaunches = 4;
inline constexpr double leastStarvedShare = 0.1;

// Work.

/// A longer time from ready to running is a stall with a cause of its own, and no latency.
inline constexpr Duration longestLatency = 50us;
/// The callback thread's waking differs fifty-fold from one time to the next.
inline constexpr Duration longestCallbackLatency = 2ms;
/// Less than this is the time that any launch takes to start.
inline constexpr Duration noticeable = 20us;
/// A smaller memset leaves most of the GPU to others.
inline constexpr Bytes largeMemset = mebibyte * 4;
/// Work is short beside work that takes this many times as long.
inline constexpr int muchLonger = 4;
/// A copy ran alone if one ran the other way for less than this share of it.
inline constexpr double aloneShare = 0.05;

// What a replay assumes where the trace does not show it.

inline constexpr Duration usualLaunch = 5us;
inline constexpr Duration usualWakeUp = 5us;
/// A slower one is the profiler's or the machine's doing.
inline constexpr Duration slowestTypicalWakeUp = 8us;
inline constexpr Duration usualGap = 1us;
/// From Python through a library's operator to its first CUDA call.
inline constexpr Duration usualOperatorDispatch = 5us;
/// What a copy takes however small it is.
inline constexpr Duration shortestCopy = 2us;
inline constexpr std::uint32_t usualQueueDepth = 1024;
/// Of a bus that runs both ways. Hosts differ: some lose a tenth, and some more than half.
inline constexpr double usualDuplexSlowdown = 1.3;
inline constexpr double worstDuplexSlowdown = 3;

// Steps.

/// Rounds of a loop differ by up to this share of their operations where shapes vary, and by that one where
/// only a library's choice of kernel does.
inline constexpr double similarRound = 0.25;
inline constexpr double sameRound = 0.05;
/// In a loop at least this share of the rounds are alike.
inline constexpr double leastTypicalRounds = 0.6;
/// What comes between two steps, such as an evaluation, has at most this many times the operations of the
/// steps on either side of it.
inline constexpr int longestInterlude = 10;
/// So many rounds of about one length are no accident. An inner loop of fewer is a part of the step.
inline constexpr std::size_t manyRounds = 8;
/// Hardly any model has more layers, so a loop of more rounds is one of steps.
inline constexpr std::size_t mostLayers = 96;
/// Start-up has loops of its own, so an earlier loop must take this many times as long as a later one to be
/// the main one.
inline constexpr int earlierLoopsHandicap = 3;
/// Ranges mark steps where they hold this share of the launches, and of their work, between the first and the
/// last.
inline constexpr double leastLaunchesInRanges = 0.8;
/// A step is slow from this many times the median.
inline constexpr double slowStep = 1.5;
/// A first step that takes this many times as long as nearly all the others is still warming up.
inline constexpr double warmingUp = 1.2;
/// What slow steps have more of is worth naming from this share of their extra time.
inline constexpr double leastSurplus = 0.2;
/// What is set up in this share of the steps, or is made and torn down that often, is no warm-up.
inline constexpr double nearlyAllSteps = 0.8;
inline constexpr std::size_t fewestSetups = 3;

// Findings, as shares of the wall time.

/// A cause that costs less is not a finding.
inline constexpr double leastLoss = 0.02;
/// A real program's step needs more: a recorder adds about so much to it, which a fix seems to gain as well.
inline constexpr double leastStepLoss = 0.04;
/// A range as long as this is the run itself, and no place in it.
inline constexpr double wholeRun = 0.9;
/// Where removing a wait hides this share of what the host's own work costs, the wait is the thing to change.
inline constexpr double mostlyHidden = 0.6;
/// Every pipeline's copies queue while it fills. From here on the bus is the limit.
inline constexpr double busBound = 0.2;
/// Idle time without a cause is the headline from here on, unless a finding costs more.
inline constexpr double muchUnexplained = 0.1;
/// A replay of the unchanged trace that is further off has missed something that matters.
inline constexpr double trustedReplay = 0.05;

} // namespace streamscope::tolerance
