#pragma once

#include "trace/call_roles.h"
#include "trace/records.h"

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace streamscope {

/// The strings, lanes and details that spans refer to by id. Ids count from 0 and never change.
class Catalog {
public:
    std::string_view string(StringId id) const { return m_strings[indexOf(id)]; }
    const Lane& lane(LaneId id) const { return m_lanes[indexOf(id)]; }
    const SpanDetail& detail(DetailId id) const { return m_details[indexOf(id)]; }
    /// CallRole::Other for what is not a call.
    CallRole role(DetailId id) const { return m_roles[indexOf(id)]; }

    std::span<const std::string> strings() const { return m_strings; }
    std::span<const Lane> lanes() const { return m_lanes; }
    std::span<const SpanDetail> details() const { return m_details; }

private:
    friend class CatalogBuilder;

    std::vector<std::string> m_strings{std::string{}};
    std::vector<Lane> m_lanes;
    std::vector<SpanDetail> m_details;
    std::vector<CallRole> m_roles;
};

/// Fills a Catalog, giving equal values the same id. References into it last until the next addition.
class CatalogBuilder : public Catalog {
public:
    StringId intern(std::string_view text);
    DetailId intern(const SpanDetail& detail);

    /// The lane of a thread or a stream, made bare if it is new.
    LaneId thread(ProcessId process, std::int64_t number);
    LaneId stream(ProcessId process, DeviceId device, std::int64_t number);
    /// Sets all that is known of the thread or stream that `description` names, before or after its spans.
    LaneId describe(const Lane& description);

private:
    /// A hash table of places in a list, so that the values themselves are stored only once.
    class Index {
    public:
        /// The place of the value that `matches` accepts. Where there is none, notes and returns `next`.
        template <typename Matches>
        std::uint32_t findOrAdd(std::uint64_t hash, std::size_t next, Matches matches);

    private:
        struct Slot {
            std::uint32_t hash = 0;
            std::uint32_t place = noIndex;
        };
        void grow();

        std::vector<Slot> m_slots;
    };

    LaneId findOrAdd(const Lane& description);
    CallRole roleOfCall(StringId name);

    Index m_stringIds;
    Index m_detailIds;
    std::unordered_map<StringId, CallRole> m_callRoles; ///< Each event gives its calls details of their own.
    std::map<std::tuple<bool, ProcessId, DeviceId, std::int64_t>, LaneId> m_laneIds;
};

} // namespace streamscope
