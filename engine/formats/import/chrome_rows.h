#pragma once

#include "formats/import/chrome_event.h"
#include "formats/import/trace_draft.h"

namespace streamscope::chrome {

/// Turns the `pid` and `tid` of events into lanes. Either may be a number, a number in quotes or any text,
/// and the metadata that says what a row is may come before or after its events.
class Rows {
public:
    explicit Rows(TraceDraft& draft) : m_draft(draft) {}

    /// The thread of a host event.
    LaneId thread(const Event& event);
    /// The stream of GPU work: from its arguments, or else its row.
    LaneId stream(const Event& event);
    /// The stream with this number on the event's GPU.
    LaneId stream(const Event& event, std::int64_t number);
    /// The row of an event without a category. settle() decides what it is.
    LaneId undecided(const Event& event);

    void nameProcess(const Event& event);
    void nameThread(const Event& event);

    /// Says whose the events are. Where files were joined, those from here on are another rank's.
    void declareRank(std::int64_t rank);

    /// Names the threads, and makes each undecided event GPU work, a call or a range.
    /// Returns whether XLA wrote the file.
    bool settle();
    /// `callers` is how many of them made calls.
    void nameProcesses(std::size_t callers);

    /// The `pid` of the events that made a lane.
    std::int64_t pidOf(LaneId lane) const { return m_pids[indexOf(lane)]; }
    /// A pid's text, or else its process's name. Empty for a number without one.
    std::string labelOrName(std::int64_t pid) const;

    /// Gives lanes the kinds, names and priorities that our own export lists.
    void describe(std::span<const Lane> lanes);

private:
    /// Only our own export says whose a stream is. Any other's key has its row's pid in the process's place.
    enum class Kind : std::uint8_t { Thread, Stream, UnownedStream, Undecided };
    enum class Role : std::uint8_t { Decided, Host, Stream, Restated };
    using Key = std::tuple<Kind, std::int64_t, std::int64_t, std::int64_t>;
    using RowId = std::pair<std::int64_t, std::int64_t>;

    std::int64_t idOf(json::Raw text);
    std::int64_t pidOf(const Event& event);
    std::string labelOf(std::int64_t id) const;
    LaneId laneOf(const Key& key);
    LaneId makeLane(const Key& key);
    std::vector<Role> decideRoles();
    void reviseUndecided(std::span<const Role> roles);

    TraceDraft& m_draft;
    std::map<Key, LaneId> m_lanes;
    /// Spares most events the search in m_lanes.
    std::array<std::optional<std::pair<Key, LaneId>>, 256> m_recent;
    std::vector<std::int64_t> m_pids;
    std::vector<std::int64_t> m_ranks;
    std::map<std::int64_t, std::string> m_processNames;
    std::map<RowId, std::string> m_threadNames;
};

} // namespace streamscope::chrome
