#include "trace/catalog.h"

#include <bit>

namespace streamscope {
namespace {

/// The high half of the result is the well-mixed one.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t value)
{
    return (std::rotl(hash, 29) ^ value) * 0x9E3779B97F4A7C15U;
}

std::uint64_t hashOf(const SpanDetail& detail)
{
    const auto pair = [](auto high, auto low) { return indexOf(high) << 32U ^ indexOf(low); };
    const LaunchShape& shape = detail.shape;
    std::uint64_t hash = 0;
    for (const std::uint64_t value :
         {pair(detail.kind, detail.name), pair(detail.stream, detail.bytes.count()),
          pair(detail.site, detail.event), pair(shape.grid.x, shape.grid.y),
          pair(shape.grid.z, shape.block.count()), pair(shape.registersPerThread, shape.sharedMemory.count()),
          pair(detail.graph + detail.threadLocalSerial, detail.channel), indexOf(detail.arguments)})
        hash = mixed(hash, value);
    return hash;
}

} // namespace

template <typename Matches>
std::uint32_t CatalogBuilder::Index::findOrAdd(std::uint64_t hash, std::size_t next, Matches matches)
{
    if (next * 2 >= m_slots.size())
        grow();
    const auto high = static_cast<std::uint32_t>(hash >> 32U);
    for (std::size_t at = high;; ++at) {
        Slot& slot = m_slots[at & (m_slots.size() - 1)];
        if (slot.place == noIndex) {
            slot = {high, static_cast<std::uint32_t>(next)};
            return slot.place;
        }
        if (slot.hash == high && matches(slot.place))
            return slot.place;
    }
}

void CatalogBuilder::Index::grow()
{
    std::vector<Slot> slots(std::max<std::size_t>(64, m_slots.size() * 2));
    for (const Slot slot : m_slots) {
        if (slot.place == noIndex)
            continue;
        std::size_t at = slot.hash;
        while (slots[at & (slots.size() - 1)].place != noIndex)
            ++at;
        slots[at & (slots.size() - 1)] = slot;
    }
    m_slots = std::move(slots);
}

StringId CatalogBuilder::intern(std::string_view text)
{
    if (text.empty())
        return StringId::Empty;
    const std::uint32_t place =
        m_stringIds.findOrAdd(std::hash<std::string_view>{}(text), m_strings.size(),
                              [&](std::uint32_t known) { return m_strings[known] == text; });
    if (place == m_strings.size())
        m_strings.emplace_back(text);
    return StringId{place};
}

DetailId CatalogBuilder::intern(const SpanDetail& detail)
{
    const std::uint32_t place = m_detailIds.findOrAdd(
        hashOf(detail), m_details.size(), [&](std::uint32_t known) { return m_details[known] == detail; });
    if (place == m_details.size()) {
        m_roles.push_back(detail.kind == SpanKind::Call ? roleOfCall(detail.name) : CallRole::Other);
        m_details.push_back(detail);
    }
    return DetailId{place};
}

CallRole CatalogBuilder::roleOfCall(StringId name)
{
    const auto [entry, added] = m_callRoles.try_emplace(name);
    if (added)
        entry->second = callRoleOf(string(name));
    return entry->second;
}

LaneId CatalogBuilder::thread(ProcessId process, std::int64_t number)
{
    return findOrAdd({.kind = LaneKind::Thread, .process = process, .number = number});
}

LaneId CatalogBuilder::stream(ProcessId process, DeviceId device, std::int64_t number)
{
    return findOrAdd({.kind = LaneKind::Stream, .process = process, .device = device, .number = number});
}

LaneId CatalogBuilder::describe(const Lane& description)
{
    const LaneId id = findOrAdd(description);
    m_lanes[indexOf(id)] = description;
    return id;
}

LaneId CatalogBuilder::findOrAdd(const Lane& description)
{
    const bool isStream = description.isStream();
    const auto [entry, added] = m_laneIds.try_emplace(
        {isStream, description.process, isStream ? description.device : DeviceId::First, description.number},
        static_cast<LaneId>(m_lanes.size()));
    if (added)
        m_lanes.push_back(description);
    return entry->second;
}

} // namespace streamscope
