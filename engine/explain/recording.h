#pragma once

#include "explain/cause.h"
#include "schedule/program.h"
#include "trace/trace.h"

#include <stop_token>
#include <utility>

// A trace taken apart: a Program that the scheduler can replay, and beside each of its commands and pieces
// of work, what really happened. Commands are in the order in which they acted, and work in order of issue.
namespace streamscope {

/// Host time between two calls is more than launch overhead from this length: see Recording::ownCodeGap.
inline constexpr Duration longGap = std::chrono::microseconds{100};
/// How far recorded times may disagree with a rule before the rule is taken not to hold.
inline constexpr Duration clockTolerance = std::chrono::microseconds{2};

/// Work that starts within this of something else's end, beyond the usual latency, was waiting for it.
inline constexpr Duration coincidence = std::chrono::microseconds{10};
/// Freeing a null pointer returns within this.
inline constexpr Duration emptyFree = std::chrono::microseconds{3};
/// A wait for a resource that is shorter than this cannot be told from latency.
inline constexpr Duration shortestWait = std::chrono::microseconds{3};

struct RecordedWork {
    Interval time;     ///< On the host's clock, and never before its stream's previous work has ended.
    Time ready;        ///< When what it last waited for happened.
    Time eligible;     ///< The same, leaving out the wait for an engine or the callback thread.
    Duration waited{}; ///< How much later `ready` is than its launch and its own stream would have it.
    SpanId span = SpanId::None;
    CommandIndex command = noIndex;
    WorkIndex previous = noIndex;  ///< In its stream.
    WorkIndex heldBy = noIndex;    ///< What it last waited for, unless that was its launch.
    CommandIndex via = noIndex;    ///< The call that made it wait for `heldBy`.
    WorkIndex overtakes = noIndex; ///< A far longer copy that this one queued behind.
    /// Its thread's previous work, in another stream, where a wait for an unnamed event lies between them.
    WorkIndex likelyProducer = noIndex;
    LinkKind link = LinkKind::Launch;
    std::optional<Cause> cause;
    bool inferred = false;
    // Since its stream's previous work, the trace shows a call but not what that call did.
    bool mayFollowEvent = false;
    bool mayFollowCallback = false;
    bool isFirstUse = false; ///< Of its kernel.
};

struct RecordedCall {
    Interval time;
    Duration waited{};               ///< The part of it that `cause` accounts for.
    SpanId span = SpanId::None;      ///< None for the stand-in that issues work whose call is missing.
    CommandIndex previous = noIndex; ///< On its thread.
    WorkIndex awaited = noIndex;     ///< The work whose end let it return.
    CallRole role = CallRole::Other;
    std::optional<Cause> cause;
    /// Blocking calls back to back are one wait, which has the cause of the longest.
    std::optional<Cause> blame;
    bool inferred = false;
    bool loadsCode = false;          ///< The driver loaded code in it or just before it.
    bool queueWasFull = false;       ///< The driver said so.
    bool carriesData = false;        ///< A wait for an event that plainly hands data on, like copy to kernel.
    bool releasesPool = false;       ///< A synchronize in which a pool gave its memory back.
    bool followsScratchFree = false; ///< Thrust's synchronize, after its cudaFree.
    bool joinsGraph = false;         ///< One of a run of launches that a graph could replace.
    bool startsGraph = false;
    bool followsOwnCode = false; ///< A long gap precedes it that no other thread's wait explains.
};

/// What the trace's ordinary calls take, for pricing the calls that a fix puts in.
struct TypicalCosts {
    Duration launch{};
    Duration wakeUp{}; ///< From the awaited work's end to the call's return.
    Duration gap{};
};

/// How fast copies from and to pinned memory go, one direction at a time.
struct PinnedSpeed {
    double bytesPerSecond = 0;
    bool isMeasured = false; ///< From pinned copies in the same trace, not assumed from the GPU's generation.
};

/// A stretch in which a ready kernel had no room, or less than it could use.
struct RoomWait {
    WorkIndex work = noIndex;
    WorkIndex filler = noIndex;
    Interval time;
};

/// What made the program's CUDA calls for it.
enum class Framework : std::uint8_t { None, PyTorch, Xla };

struct Recording {
    TracePtr trace;
    Program program;
    std::vector<RecordedWork> work;
    std::vector<RecordedCall> calls;
    std::vector<LaneId> streamLanes;
    std::vector<LaneId> threadLanes; ///< None for a thread of stand-ins.
    std::vector<ProcessId> threadProcesses;
    std::vector<DeviceInfo> devices; ///< For each of the program's GPUs.

    Interval wall;
    bool endsWithWork = true; ///< The wall time ends with the last work, whatever the host does after it.
    Duration closing{};       ///< From that end to the end of the wall time.
    TypicalCosts typical;
    PinnedSpeed pinnedSpeed;
    std::vector<RoomWait> roomWaits;
    Framework framework = Framework::None;
    std::size_t issuingThreads = 0; ///< The most in any process.
    bool threadsShareDefaultStream = false;
    bool launchesBlock = false;
    int connections = 8; ///< CUDA_DEVICE_MAX_CONNECTIONS.
    std::size_t launchesWithoutWork = 0;
    bool queuesAreGuessed = false;
    std::size_t unboundEventWaits = 0;
    std::vector<std::string> warnings;

    /// Keeps a command from acting before `earlier` does, if that is another thread's.
    void follow(CommandIndex index, CommandIndex earlier);

    const SpanDetail& detailOf(WorkIndex index) const { return trace->detail(work[index].span); }
    ProcessId processOf(CommandIndex index) const { return threadProcesses[program.commands[index].thread]; }
    /// A pause of this length is the program's own work. A framework takes far longer than C++ to get from
    /// one launch to the next, and a graph does away with that time too.
    Duration ownCodeGap() const { return framework == Framework::None ? longGap : 10 * longGap; }
    bool isPageableCopy(WorkIndex index) const;
    /// The engine for a copy between host and device. None for other work.
    std::uint32_t busEngineFor(WorkIndex index) const;
    /// Whether a kernel is one of NCCL's, which spend most of their time waiting for other ranks.
    bool isCollective(WorkIndex index) const;
    /// Whether `to` all but surely reads what `from` wrote: copy in, then compute, then copy or send out.
    bool handsDataOn(WorkIndex from, WorkIndex to) const;
    /// When work's call let it go, or as early as it can have if the call went on for longer.
    Time launchOf(WorkIndex index) const;
    /// "thrust::sort", if that is whose kernel the thread launched just before this call.
    std::string thrustAlgorithmBefore(CommandIndex index) const;
    /// Of the work that a call waited for, the longest piece.
    WorkIndex longestAwaitedBy(CommandIndex index) const;
    /// The range or overhead on a command's thread that takes up most of `time`, if one takes half of it.
    SpanId namedTimeIn(CommandIndex index, Interval time) const;
};

/// Throws Cancelled if asked to stop.
Recording takeApart(TracePtr trace, const std::stop_token& stop = {});

class WorkEnds;

// The steps that make one, in order.

Framework frameworkOf(const Trace& trace);
/// Puts the trace's calls and work in order, on one clock.
Recording transcribe(TracePtr trace);
/// Applies CUDA's ordering rules: finds the last of each piece of work's dependencies, and what each call
/// waited for.
void findDependencies(Recording& recording, const WorkEnds& ends);
/// Finds the waits for SM room, copy engines and the callback thread, and each kernel's time when alone.
void findContention(Recording& recording);
/// A part of that: the bus's speed, what it loses when it runs both ways, and each copy's time when alone.
void measureBus(Recording& recording);
/// Fits the trace's latencies, infers the dependencies that it lacks, and settles what work last waited for.
void settleWaits(Recording& recording, const WorkEnds& ends);
/// Gives the calls that held the host their causes.
void blameCalls(Recording& recording);
/// Tells a thread's own pauses from hand-offs between threads, and finds threads that share the default
/// stream.
void relateThreads(Recording& recording);
/// Marks the unbroken runs of launches that a graph could replace, where streams kept running dry.
void findStarvedRuns(Recording& recording);

/// The value `share` of the way up the samples, which it reorders. `fallback` if there are none.
Duration quantileOf(std::vector<Duration>& samples, double share, Duration fallback = {});

} // namespace streamscope
