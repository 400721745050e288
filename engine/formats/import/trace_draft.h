#pragma once

#include "trace/trace_builder.h"

namespace streamscope {

/// A trace as an importer gathers it. Profilers tell things in any order: a stream's process shows only in
/// the calls that fed it, and a wait's stream in a record of its own. So a draft's lanes and details stay
/// open to change, and finish() joins them up, tidies the names and moves the first moment to time 0.
class TraceDraft {
public:
    TraceDraft();

    TraceInfo& info() { return m_data.info; }
    Outcome& outcome() { return m_data.outcome; }
    std::size_t spanCount() const { return m_data.starts.size(); }
    Span span(std::size_t index) const { return m_data.span(index); }
    std::size_t laneCount() const { return m_lanes.size(); }
    std::size_t nameCount() const { return m_names.strings().size(); }

    /// Lanes that turn out to be the same thread or stream become one, and unused ones go.
    LaneId addLane(const Lane& lane);
    Lane& lane(LaneId id) { return m_lanes[indexOf(id)]; }
    const Lane& lane(LaneId id) const { return m_lanes[indexOf(id)]; }
    LaneId thread(ProcessId process, std::int64_t number);
    /// With ProcessId::Unknown, it joins the process that made the calls.
    LaneId stream(ProcessId process, DeviceId device, std::int64_t number);

    /// `name` as the profiler wrote it: mangled, decorated or not UTF-8.
    StringId name(std::string_view name) { return m_names.intern(name); }
    std::string_view name(StringId id) const { return m_names.string(id); }
    DetailId intern(const SpanDetail& detail) { return m_names.intern(detail); }
    const SpanDetail& detail(DetailId id) const { return m_names.detail(id); }
    CallRole role(DetailId id) const { return m_names.role(id); }
    /// PyTorch's lose their serial numbers, and their sizes become an argument: "aten::mm, op_id = 7, sizes =
    /// [[2, 3], [3, 4]]".
    DetailId nvtxRange(std::string_view text);

    /// A span whose times are unusable is counted as lost.
    void add(const Span& span);
    void add(const MemoryChange& change);
    void add(const PoolState& state) { m_data.pools.push_back(state); }
    /// Ranges that were still open when the profiler stopped. They reach to the end of the spans so far.
    void addUnended(std::span<const Span> ranges);
    /// Overhead on no known thread. It goes inside the call during which it came, of `process` if that is
    /// known.
    void addStrayOverhead(Interval time, StringId overheadName, ProcessId process);
    /// Tells the call with this correlation, in the stream's process, which stream and event it concerned.
    void describeCall(Correlation call, LaneId stream, bool concernsStream, EventId event);

    /// Calls `revise(Span&)` for each span so far, and keeps those for which it returns true.
    void revise(const std::function<bool(Span&)>& revise);

    /// Gives each call the innermost range around it that `isSite` accepts, as its place in the program.
    void takeSitesFromRanges(bool (*isSite)(std::string_view rangeName));

    void lose(std::string_view reason, std::uint64_t count) { m_remarks.lose(reason, count); }
    void warn(std::string_view message) { m_remarks.warn(message); }
    /// How much it cost is not known, and it counts as one record so that no gate passes.
    void noteDamagedArchive(std::string_view message)
    {
        warn(message);
        lose("the archive is damaged", 1);
    }

    /// For times that have been through finish() or our own recorder: none is taken for a stray.
    void trustTimes() { m_trustsTimes = true; }

    /// `base` is what must be added to the profiler's times to get its clock's own.
    TracePtr finish(Duration base = {}) &&;

private:
    struct CallNote {
        Correlation call;
        LaneId stream;
        bool concernsStream;
        EventId event;
        ProcessId process = ProcessId::Unknown; ///< The stream's, once that is settled.

        std::pair<Correlation, ProcessId> key() const { return {call, process}; }
    };

    struct StrayOverhead {
        Interval time;
        DetailId detail;
        ProcessId process;
    };

    bool isCall(std::size_t index) const { return detail(m_data.details[index]).kind == SpanKind::Call; }
    void adoptStreams();
    void checkTimes(Duration base);
    void sortCallNotes();
    const CallNote* noteOn(std::size_t index) const;
    void placeStrayOverhead();
    void startAtZero(Duration base);
    Catalog finalCatalog();
    void keepWhatIsUsed(const Catalog& catalog);

    TraceData m_data;
    std::vector<Lane> m_lanes;
    std::map<std::tuple<bool, ProcessId, DeviceId, std::int64_t>, LaneId> m_laneIds;
    CatalogBuilder m_names;
    std::vector<CallNote> m_callNotes;
    std::vector<StrayOverhead> m_strayOverhead;
    std::optional<Time> m_unendedUntil;
    bool m_trustsTimes = false;
    MagnitudeGuard m_guard;
    TraceBuilder m_remarks;
};

/// What profilers leave in a record whose times they did not get.
constexpr bool isUntimed(Interval time)
{
    return time == Interval{};
}
inline constexpr std::string_view untimedReason = "the profiler gave them no time";

/// A figure from a file as a size or a count. One that cannot be right becomes 0, which means unknown.
Bytes plausibleSize(std::int64_t count);
std::uint32_t plausibleCount(std::int64_t count);

} // namespace streamscope
