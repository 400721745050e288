#pragma once

#include "record/cupti/host_log.h"
#include "trace/trace_sink.h"

#include <map>
#include <unordered_map>

namespace streamscope {

/// A kernel, copy or memset as its timer reports it.
struct WorkRecord {
    StreamRef stream;
    Interval time;
    std::string_view name; ///< A kernel's symbol, mangled or not.
    SpanDetail detail;
    Correlation correlation = Correlation::None;
    Certainty certainty = Certainty::Exact;
};

/// Writes one process's records into traces. Between traces it drops them, and only remembers what the next
/// trace needs: the streams, and the memory that is held. For one thread at a time.
class Transcript {
public:
    explicit Transcript(ProcessId process) : m_process(process) {}

    /// Times count from `origin`. What ended before it is left out, and so is the work of calls up to
    /// `lastBefore`.
    void begin(TraceSink& sink, Time origin, Correlation lastBefore = Correlation::None);
    void end() { m_sink = nullptr; }

    /// What is left empty or Unknown stays as it was.
    void describeStream(std::uint32_t id, StreamFlavour flavour, std::optional<std::int32_t> priority = {},
                        std::string_view name = {});
    /// Gives a stream its lane although nothing may run in it.
    void showStream(StreamRef stream);
    void renameKernel(std::string_view symbol, std::string_view name);

    /// From now on the process's GPU `n` is shown as `numbers[n]`.
    void renumberDevices(std::vector<DeviceId> numbers) { m_deviceNumbers = std::move(numbers); }
    DeviceId shownDevice(DeviceId device) const
    {
        return indexOf(device) < m_deviceNumbers.size() ? m_deviceNumbers[indexOf(device)] : device;
    }

    /// Takes all that the threads have logged.
    void collectHostLog();
    void add(const HostThread& thread, const HostEvent& event);
    /// A provisional record whose exact one has already come is left out.
    void add(const WorkRecord& work);
    /// Left out unless the thread has made a call.
    void addOverhead(std::int64_t thread, Interval time, std::string_view name, Correlation correlation);
    /// A stretch of a thread's pause: see trace/stacks.h.
    void addSample(std::int64_t thread, Interval time, const PythonStack& stack);
    void add(PoolState state);
    void add(MemoryChange change);
    /// Counts work that CUPTI has no times for, unless the trace is being stopped while the program runs on.
    void loseUntimedWork();
    void expectUnfinishedWork() { m_expectsUnfinishedWork = true; }
    void lose(std::string_view reason, std::uint64_t count);
    void warn(std::string_view message);

private:
    struct StreamFacts {
        StreamFlavour flavour = StreamFlavour::Unknown;
        std::int32_t priority = 0;
        std::string name;
        LaneId lane = LaneId::None; ///< In the current trace.
    };
    struct Block {
        DeviceId device;
        Bytes size;
        std::string_view site;
    };
    struct KernelName {
        std::string text;
        StringId id = StringId::Empty; ///< In the current trace.
    };

    bool takes(Interval time) const { return m_sink != nullptr && time.end >= m_origin; }
    Time relative(Time time) const { return std::max(time, m_origin) - m_origin.time_since_epoch(); }
    Interval relative(Interval time) const { return {relative(time.start), relative(time.end)}; }
    LaneId laneOf(StreamRef stream);
    LaneId laneOf(const HostThread& thread, SpanKind kind);
    StringId kernelName(std::string_view symbol);
    Bytes account(const HostEvent& event);

    ProcessId m_process;
    TraceSink* m_sink = nullptr;
    Time m_origin;
    Correlation m_lastBefore = Correlation::None;
    bool m_expectsUnfinishedWork = false;
    std::vector<DeviceId> m_deviceNumbers;
    std::unordered_map<std::uint32_t, StreamFacts> m_streams;
    std::unordered_map<std::int64_t, LaneId> m_threads;
    std::map<std::string, KernelName, std::less<>> m_kernelNames;
    std::unordered_map<std::uintptr_t, Block> m_blocks;
    /// The latest exactly reported correlations, each at its own value modulo the size.
    std::vector<Correlation> m_reported = std::vector<Correlation>(1U << 16U);
};

} // namespace streamscope
