#pragma once

#include "base/enum_names.h"
#include "base/process_id.h"
#include "base/units.h"

#include <cstdint>
#include <limits>
#include <string>

// What every source of a trace reports. The enumerators' order is part of the .sscope format: only append.
namespace streamscope {

inline constexpr std::uint32_t noIndex = std::numeric_limits<std::uint32_t>::max();

enum class SpanId : std::uint32_t { None = noIndex };
enum class LaneId : std::uint32_t { None = noIndex };
enum class DetailId : std::uint32_t { None = noIndex };
enum class StringId : std::uint32_t { Empty = 0 };
enum class DeviceId : std::uint32_t { First = 0 };
/// Joins a call to the work that it issued. Unique within a process.
enum class Correlation : std::uint32_t { None = 0 };
/// A CUDA event, unique within a process. A wait refers to the event's latest record before it.
enum class EventId : std::uint64_t { None = 0 };
/// One of the driver's hardware queues: CUPTI's `channelID`.
enum class ChannelId : std::uint32_t { Unknown = noIndex };

template <typename Id>
constexpr std::size_t indexOf(Id id)
{
    return static_cast<std::size_t>(id);
}

enum class LaneKind : std::uint8_t { Thread, CallbackThread, Stream };
constexpr auto namesOf(LaneKind)
{
    return nameList("thread", "callback-thread", "stream");
}

/// How a stream stands to the legacy default stream, which fences every stream but the non-blocking.
enum class StreamFlavour : std::uint8_t { Unknown, LegacyDefault, Blocking, NonBlocking, PerThread };
constexpr auto namesOf(StreamFlavour)
{
    return nameList("unknown", "default", "blocking", "non-blocking", "per-thread");
}

/// A host thread or a stream.
struct Lane {
    LaneKind kind = LaneKind::Thread;
    ProcessId process = ProcessId::Unknown;
    DeviceId device = DeviceId::First; ///< Streams only.
    std::int64_t number = 0;           ///< The system's thread id, or the profiler's stream id.
    std::string name;                  ///< May be empty: see laneLabel().
    StreamFlavour flavour = StreamFlavour::Unknown;
    std::int32_t priority = 0; ///< As in CUDA: lower runs first.

    bool isStream() const { return kind == LaneKind::Stream; }
    friend bool operator==(const Lane&, const Lane&) = default;
};

enum class SpanKind : std::uint8_t {
    Kernel, ///< On a stream's lane, like the next two.
    Copy,
    Memset,
    Callback, ///< A host function, on the lane of the thread that ran it. It holds `SpanDetail::stream`.
    Call,     ///< A CUDA call, or a library call that could not be seen into.
    Range,    ///< Named host time: an NVTX range, an operator, `thrust::fill`, the program's own work.
    Overhead, ///< Time that the driver or the profiler took inside a call: see OverheadNames.
};
constexpr auto namesOf(SpanKind)
{
    return nameList("kernel", "copy", "memset", "callback", "call", "range", "overhead");
}

constexpr bool isGpuWork(SpanKind kind)
{
    return kind <= SpanKind::Memset;
}

/// Work that takes its turn in a stream.
constexpr bool isStreamWork(SpanKind kind)
{
    return kind <= SpanKind::Callback;
}

/// The names of Overhead spans that say something of the program rather than of the profiler.
struct OverheadNames {
    static constexpr std::string_view functionLoading = "Lazy Function Loading";
    static constexpr std::string_view moduleLoading = "Runtime Triggered Module Loading";
    static constexpr std::string_view commandBufferFull = "Command Buffer Full";
};

enum class CopyDirection : std::uint8_t {
    Unknown,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    HostToHost,
    Peer
};
constexpr auto namesOf(CopyDirection)
{
    return nameList("unknown", "host-to-device", "device-to-host", "device-to-device", "host-to-host",
                    "peer");
}

enum class MemoryKind : std::uint8_t { Unknown, Pageable, Pinned, Device, Managed };
constexpr auto namesOf(MemoryKind)
{
    return nameList("unknown", "pageable", "pinned", "device", "managed");
}

struct Extent3 {
    std::uint32_t x = 0;
    std::uint32_t y = 0;
    std::uint32_t z = 0;

    std::uint64_t count() const { return std::uint64_t{x} * y * z; }
    friend bool operator==(Extent3, Extent3) = default;
};

/// All zero where the source does not say.
struct LaunchShape {
    Extent3 grid;
    Extent3 block;
    std::uint32_t registersPerThread = 0;
    Bytes sharedMemory; ///< Static and dynamic, for each block.

    friend bool operator==(const LaunchShape&, const LaunchShape&) = default;
};

/// All of a span but its place and time. Spans repeat these, so a trace stores each only once.
struct SpanDetail {
    SpanKind kind = SpanKind::Kernel;
    StringId name = StringId::Empty; ///< Kernels: demangled, in full. Calls: see plainCallName().
    LaneId stream = LaneId::None;    ///< Calls and callbacks: the stream concerned, where known.
    Bytes bytes;                     ///< Copies, memsets, allocations and their calls.
    EventId event = EventId::None;   ///< Calls that record, wait for or query an event.
    LaunchShape shape;
    ChannelId channel = ChannelId::Unknown;
    CopyDirection direction = CopyDirection::Unknown;
    MemoryKind source = MemoryKind::Unknown;
    MemoryKind destination = MemoryKind::Unknown;
    /// Ranges: the profiler says that it is a framework's operator, whatever its name.
    bool isMarkedOperator = false;
    std::uint32_t graph = 0; ///< Not 0 for a node of a CUDA graph.
    /// The lab's callbacks: the serial number, from 1, of the `thread_local` object that they found.
    std::uint32_t threadLocalSerial = 0;
    StringId site = StringId::Empty; ///< Calls: the place in the program that made it, where known.
    /// What another profiler said of the span, such as its tensors' shapes: see trace/arguments.h.
    StringId arguments = StringId::Empty;

    friend bool operator==(const SpanDetail&, const SpanDetail&) = default;
};

/// How far a span's times can be trusted. A span that is not Exact is replaced, under the same id, by the
/// next one of its sort (stream work, or host time) with the same correlation.
enum class Certainty : std::uint8_t {
    Exact,
    Approximate, ///< From CUDA events or a kernel's own stamps.
    Running,     ///< Started and not yet ended: it reaches to the latest time reported.
};
constexpr auto namesOf(Certainty)
{
    return nameList("exact", "approximate", "running");
}

struct Span {
    Interval time;
    LaneId lane = LaneId::None;
    DetailId detail = DetailId::None;
    Correlation correlation = Correlation::None;
    Certainty certainty = Certainty::Exact;

    friend bool operator==(const Span&, const Span&) = default;
};

/// Device memory that the program took (positive) or gave back.
struct MemoryChange {
    Time time;
    DeviceId device = DeviceId::First;
    Bytes change;
    StringId site = StringId::Empty; ///< Of the call that allocated the block, also where it is given back.

    friend bool operator==(const MemoryChange&, const MemoryChange&) = default;
};

/// What keeps device memory for the program to use again.
enum class MemoryHolder : std::uint8_t { StreamOrderedPool, Framework, Cache };
constexpr auto namesOf(MemoryHolder)
{
    return nameList("pool", "framework", "cache");
}

/// What an allocator holds from the device, from this time on.
struct PoolState {
    Time time;
    DeviceId device = DeviceId::First;
    Bytes reserved;
    Bytes releaseThreshold;
    MemoryHolder holder = MemoryHolder::StreamOrderedPool;

    friend bool operator==(const PoolState&, const PoolState&) = default;
};

} // namespace streamscope
