#pragma once

#include "schedule/profile.h"
#include "trace/catalog.h"

namespace streamscope {

/// A Program, and what its parts are called in a trace.
struct LabelledProgram {
    /// One span of host time, which may take several commands of one thread.
    struct HostSpan {
        CommandIndex first = 0;
        CommandIndex last = 0;
        DetailId detail = DetailId::None;
    };
    struct WorkSpan {
        LaneId lane = LaneId::None;
        DetailId detail = DetailId::None;
    };

    Program program;
    std::vector<LaneId> threadLanes;
    std::vector<HostSpan> hostSpans;
    std::vector<WorkSpan> workSpans; ///< For each piece of work.
    // Each takes effect as its command returns.
    std::vector<std::pair<CommandIndex, MemoryChange>> memory;
    std::vector<std::pair<CommandIndex, PoolState>> pools;
};

/// A piece of work, and how it shows.
struct Piece {
    Work work;
    std::string_view name;
    SpanDetail detail;
};

/// Writes CUDA calls into a LabelledProgram, for the streams and threads that a workload's knobs ask for.
class ProgramWriter {
public:
    static constexpr StreamSlot defaultStream = 0;

    ProgramWriter(const Knobs& knobs, const DeviceProfile& profile, CatalogBuilder& catalog);

    StreamSlot slotOf(StreamIndex stream) const;
    /// The calls from now on are this thread's.
    void setThread(int thread) { m_thread = static_cast<std::uint32_t>(thread); }
    CommandIndex commandCount() const { return static_cast<CommandIndex>(m_out.program.commands.size()); }
    std::uint32_t eventNamed(const std::string& name);

    /// Something that the thread does without a span of its own.
    CommandIndex append(HostCommand command);
    /// A call. Its span takes in what was appended from `since` on.
    void call(std::string_view name, HostCommand command, Bytes bytes = {}, CommandIndex since = noIndex);
    /// Names the thread's time from the command `since` to its latest.
    void range(std::string_view name, CommandIndex since, SpanKind kind = SpanKind::Range);
    /// Adds work for a command to issue, and gives it its hardware queue, engine and footprint.
    void addWork(HostCommand& command, StreamSlot slot, Piece piece);
    /// Runs on one of the program's own threads, once the work last added has ended.
    void handOff(Duration duration, int poolThread);
    /// The first thread waits for the others. It then has `waitForPool()` to call if work was handed off.
    void joinThreads();
    void waitForPool();

    void noteMemory(Bytes change) { m_out.memory.push_back({commandCount() - 1, {.change = change}}); }
    void notePool(const PoolState& state) { m_out.pools.emplace_back(commandCount() - 1, state); }

    /// What has been written since the last time.
    LabelledProgram take();

private:
    void addStream(StreamFlavour flavour, std::int32_t priority, std::string name);
    LaneId laneOf(StreamSlot slot);
    std::uint32_t footprintFor(DetailId detail, const LaunchShape& shape);

    const Knobs& m_knobs;
    const DeviceProfile& m_profile;
    CatalogBuilder& m_catalog;
    LabelledProgram m_out;
    std::uint32_t m_thread = 0;
    std::vector<LaneId> m_streamLanes;
    std::vector<StreamSlot> m_poolStreams;
    std::vector<CommandIndex> m_lastOnThread;
    std::vector<bool> m_hasWaited; ///< For each thread, since its last launch.
    std::map<std::string, std::uint32_t> m_events;
    std::map<DetailId, std::uint32_t> m_footprints;
};

} // namespace streamscope
