#pragma once

#include "schedule/occupancy.h"

#include <array>
#include <vector>

// What the scheduler runs: host threads' commands and the work that they issue, as durations alone. A
// workload and a recorded trace both become one of these. Parts refer to each other by place in their
// vector, and noIndex means none.
namespace streamscope {

using WorkIndex = std::uint32_t;
using CommandIndex = std::uint32_t;
using StreamSlot = std::uint32_t;

/// Something that takes its turn in a stream.
struct Work {
    Duration duration{}; ///< With the GPU to itself.
    Duration delay{};    ///< Time that it spends, once ready, on something that the program does not hold.
    StreamSlot stream = 0;
    std::uint32_t blocks = 0;
    std::uint32_t footprint = noIndex; ///< None: it needs no SM room.
    std::uint32_t server = noIndex;    ///< The copy engine or callback thread that it queues for.
    std::uint32_t queue = noIndex;     ///< The hardware queue that it passes through.
    WorkIndex after = noIndex;         ///< A dependency that no command states, like a graph's edge.
    SpanKind kind = SpanKind::Kernel;
    bool inGraph = false;
    bool loadsCode = false; ///< It waits for all that the GPU was given before it.
    bool fillsBus = false;  ///< A copy that goes as fast as the bus lets it.
    bool runsOn = false;    ///< It starts the moment its stream's previous work ends.
    bool meets = false;     ///< It has a Seat.
};

/// A kernel's part in a collective. Once started it spins until every seat's work has, and its duration
/// counts from then.
struct Seat {
    WorkIndex work = noIndex;
    std::uint32_t meeting = 0;
    bool waits = true; ///< Otherwise the others wait for it, but it goes on at once, as a small send does.
};

enum class Action : std::uint8_t { None, Issue, RecordEvent, WaitForEvent };

/// What a command keeps its thread waiting for.
enum class Await : std::uint8_t { Nothing, Stream, Event, Device, Work };

/// A CUDA call: `gap`, then the call begins, `cost`, its action, its wait, `tail`, and it returns.
struct HostCommand {
    Duration gap{}; ///< The program's own time since the thread's previous command returned.
    Duration cost{};
    Duration tail{}; ///< Negative for a call that returns shortly before the awaited work ends.
    /// It begins no sooner than this long after `handedBy`, another thread's command, has returned.
    Duration handOff{};
    CommandIndex handedBy = noIndex;
    CommandIndex follows = noIndex; ///< Another thread's command that must act before this one does.
    StreamSlot stream = noIndex;    ///< Of an event's record or wait, Await::Stream and Await::Device.
    std::uint32_t event = noIndex;  ///< That it records or waits for.
    WorkIndex target = noIndex;     ///< Of Await::Work.
    WorkIndex firstWork = 0;
    std::uint32_t workCount = 0;
    std::uint32_t thread = 0;
    Action action = Action::None;
    Await await = Await::Nothing;

    WorkIndex lastWork() const { return firstWork + workCount - 1; }
};

struct StreamSpec {
    std::uint32_t gpu = 0;
    StreamFlavour flavour = StreamFlavour::NonBlocking;
    std::int32_t priority = 0;
};

/// A copy engine, or a callback thread.
struct ServerSpec {
    std::uint32_t opposite = noIndex; ///< The engine for the other direction of the same bus.
    double duplexSlowdown = 1;        ///< How many times as long a copy takes while that one is busy too.
};

/// The driver stages a copy from pageable memory up to this size and returns, whatever the stream is doing.
inline constexpr Bytes stagedAtOnce = mebibyte * 2;
/// The hardware queues without CUDA_DEVICE_MAX_CONNECTIONS, and the most that it can ask for.
inline constexpr int defaultConnections = 8;
inline constexpr int mostConnections = 32;
/// A smaller copy is mostly latency.
inline constexpr Bytes busFillingCopy = kibibyte * 256;

/// Why one piece of work cannot start before something else has happened.
enum class LinkKind : std::uint8_t {
    Launch,     ///< Its own call.
    Stream,     ///< The previous work in its stream.
    Event,      ///< cudaStreamWaitEvent.
    Fence,      ///< The legacy default stream.
    Loading,    ///< Work::loadsCode.
    Unrecorded, ///< Work::after.
    Queue,      ///< The previous work in its hardware queue, which must have been ready.
    Server,
    Room,
    UntimedCallback, ///< Of a trace only: a callback whose call is there, but not its run.
};

/// The ways in which work comes to start, each with a latency of its own.
enum class Handover : std::uint8_t {
    LaunchKernel,
    LaunchCopy,
    LaunchCallback,
    KernelToKernel,
    KernelToCopy,
    CopyToKernel,
    CopyToCopy,
    AcrossStreams,
    InGraph,
    InQueue,
    NextCopy,
    ToCallback,
    FromCallback,
    NextCallback,
    Immediate,
};
constexpr auto namesOf(Handover)
{
    return nameList("launch_kernel", "launch_copy", "launch_callback", "kernel_to_kernel", "kernel_to_copy",
                    "copy_to_kernel", "copy_to_copy", "across_streams", "in_graph", "in_queue", "next_copy",
                    "to_callback", "from_callback", "next_callback");
}

/// `from` is not read for LinkKind::Launch.
constexpr Handover handoverOf(LinkKind link, const Work& from, const Work& to)
{
    using enum Handover;
    const bool toCopy = to.kind == SpanKind::Copy;
    if (link == LinkKind::Room || (to.runsOn && link == LinkKind::Stream))
        return Immediate;
    if (to.kind == SpanKind::Callback)
        return link == LinkKind::Launch   ? LaunchCallback
               : link == LinkKind::Server ? NextCallback
                                          : ToCallback;
    if (link == LinkKind::Launch)
        return toCopy ? LaunchCopy : LaunchKernel;
    if (link == LinkKind::Queue)
        return InQueue;
    if (link == LinkKind::Server)
        return NextCopy;
    if (from.kind == SpanKind::Callback)
        return FromCallback;
    if (from.kind == SpanKind::Copy)
        return toCopy ? CopyToCopy : CopyToKernel;
    if (toCopy)
        return KernelToCopy;
    if (from.inGraph && to.inGraph)
        return InGraph;
    return link == LinkKind::Stream ? KernelToKernel : AcrossStreams;
}

class Latencies {
public:
    Duration& operator[](Handover handover) { return m_values[indexOf(handover)]; }
    Duration operator[](Handover handover) const { return m_values[indexOf(handover)]; }
    friend bool operator==(const Latencies&, const Latencies&) = default;

private:
    std::array<Duration, indexOf(Handover::Immediate) + 1> m_values{};
};

/// What a program runs on.
struct Machine {
    std::vector<StreamSpec> streams;
    std::vector<Resources> gpus;
    std::vector<Footprint> footprints;
    std::vector<ServerSpec> servers;
    std::vector<Seat> seats; ///< In order of work.
    std::uint32_t threadCount = 1;
    std::uint32_t eventCount = 0;
    std::uint32_t queueCount = 0;

    /// A launch blocks while its stream has this many unfinished. 0: never.
    std::uint32_t launchQueueDepth = 0;
    Latencies latencies;

    /// Adds an engine for each direction of a bus, and returns the one to the device. The other is next.
    std::uint32_t addBus(double toDeviceSlowdown, double toHostSlowdown)
    {
        const auto first = static_cast<std::uint32_t>(servers.size());
        servers.insert(servers.end(), {{first + 1, toDeviceSlowdown}, {first, toHostSlowdown}});
        return first;
    }
};

struct Program : Machine {
    std::vector<HostCommand> commands; ///< Each thread's are in its own order.
    std::vector<Work> work;

    std::uint32_t gpuOf(WorkIndex index) const { return streams[work[index].stream].gpu; }
    Duration latency(LinkKind link, WorkIndex from, WorkIndex to) const
    {
        return latencies[handoverOf(link, work[link == LinkKind::Launch ? to : from], work[to])];
    }
};

} // namespace streamscope
