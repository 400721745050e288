#include "trace/catalog.h"

namespace streamscope {

std::size_t CatalogBuilder::Hash::operator()(const SpanDetail& detail) const
{
    std::size_t hash = 0;
    const auto mix = [&hash](auto... values) {
        ((hash = ((hash ^ (hash >> 29U)) + static_cast<std::size_t>(values)) * 0x9E3779B97F4A7C15U), ...);
    };
    mix(detail.kind, detail.name, detail.stream, detail.bytes.count(), detail.event, detail.shape.grid.x,
        detail.shape.grid.count(), detail.shape.block.count(), detail.shape.sharedMemory.count(),
        detail.channel, detail.graph, detail.threadLocalSerial, detail.site);
    return hash;
}

StringId CatalogBuilder::intern(std::string_view text)
{
    if (text.empty())
        return StringId::Empty;
    if (const auto known = m_stringIds.find(text); known != m_stringIds.end())
        return known->second;
    const auto id = static_cast<StringId>(m_strings.size());
    m_strings.push_back(m_stringIds.emplace(text, id).first->first);
    return id;
}

DetailId CatalogBuilder::intern(const SpanDetail& detail)
{
    const auto [entry, added] = m_detailIds.try_emplace(detail, static_cast<DetailId>(m_details.size()));
    if (added) {
        m_roles.push_back(detail.kind == SpanKind::Call ? callRoleOf(string(detail.name)) : CallRole::Other);
        m_details.push_back(entry->first);
    }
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
