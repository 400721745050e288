#include "formats/native/chunk_order.h"

#include "formats/native/wire.h"

namespace streamscope {
namespace {

constexpr std::string_view inDamagedPart = "they were in a damaged or missing part of the file";
constexpr std::string_view repeatedPart = "A part of the file is there twice, and was read once.";

std::optional<ChunkPlace> placeOf(std::string_view records)
{
    try {
        wire::Decoder chunk{records};
        if (chunk.read<wire::Tag>() == wire::Tag::Place)
            return wire::Decoder{chunk.lengthPrefixed()}.read<ChunkPlace>();
    } catch (const wire::Malformed&) {
        return std::nullopt; // Reading its records meets the same fault, and counts it.
    }
    return std::nullopt;
}

/// Chunks can be alike by right only where they have no spans, or a heap of equal ones.
bool isOneOfAKind(std::string_view records)
{
    std::size_t spans = 0;
    std::size_t steps = 0;
    try {
        wire::forEachRecord(records, [&](wire::Tag tag, wire::Decoder& record) {
            spans += tag == wire::Tag::Span ? 1 : 0;
            if (tag == wire::Tag::Span && record.read<wire::PackedSpan>().sinceLastStart != Duration{})
                ++steps;
        });
    } catch (const wire::Malformed&) {
        return false;
    }
    return spans == 1 || steps > 1;
}

} // namespace

void ChunkOrder::addChunk(std::string_view records)
{
    if (const std::optional<ChunkPlace> place = placeOf(records))
        addPlaced(*place, records);
    else
        addUnplaced(records);
}

void ChunkOrder::addDamage(std::string_view skipped)
{
    // Version 1 defines each name once, so one chunk can take all the others with it.
    const std::optional<std::string> restored = m_expected ? std::nullopt : restoredChunk(skipped);
    if (restored && !placeOf(*restored)) {
        addUnplaced(*restored);
        m_listener.lose("the file has a bad byte, and a checksum gave what stands in their place", 1);
    } else {
        m_followsDamage = true;
    }
}

void ChunkOrder::addPlaced(const ChunkPlace& place, std::string_view records)
{
    if (!m_expected || m_expected->trace != place.trace) {
        // What was skipped may be the start of this trace, and not the end of the last.
        const bool followsDamage = std::exchange(m_followsDamage, false);
        finishTrace();
        m_listener.closeTrace();
        m_followsDamage = followsDamage;
        m_expected = {.trace = place.trace};
    } else if (m_listener.hasEnded() && m_medium == Medium::Pipe) {
        return;
    }
    if (std::exchange(m_followsDamage, false) && place.number == m_expected->number)
        m_listener.warn("The file has damaged or stray bytes that held no records.");

    if (place.number < m_expected->number || m_held.contains(place.number)) {
        m_listener.warn(repeatedPart);
    } else if (place.number > m_expected->number && m_medium == Medium::File) {
        m_held.try_emplace(place.number, place, std::string{records});
    } else {
        pass(place, records);
        for (auto next = m_held.begin(); next != m_held.end() && next->first == m_expected->number;) {
            m_listener.warn("Parts of the file are out of order, and were put back.");
            pass(next->second.place, next->second.records);
            next = m_held.erase(next);
        }
    }
}

void ChunkOrder::addUnplaced(std::string_view records)
{
    releaseHeld();
    if (m_listener.hasEnded())
        m_expected.reset();
    if (std::exchange(m_followsDamage, false)) {
        if (m_listener.hasEnded())
            m_listener.closeTrace();
        m_listener.lose(uncounted, 1);
    }
    if (m_medium == Medium::File && repeatsEarlierChunk(records))
        m_listener.lose("a part of the file is there twice, and may stand in another's place", 1);
    else
        m_listener.readChunk(records, false);
}

bool ChunkOrder::repeatsEarlierChunk(std::string_view records)
{
    if (m_listener.hasEnded() && records.starts_with(static_cast<char>(wire::Tag::Begin)))
        m_unplacedHashes.clear();
    return !m_unplacedHashes.insert(std::hash<std::string_view>{}(records)).second && isOneOfAKind(records);
}

void ChunkOrder::pass(const ChunkPlace& place, std::string_view records)
{
    if (m_expected && place.number > m_expected->number)
        m_listener.lose(inDamagedPart, std::max(place.recordsBefore, m_expected->recordsBefore + 1) -
                                           m_expected->recordsBefore);
    m_expected = place.next();
    m_listener.readChunk(records, true);
}

void ChunkOrder::releaseHeld()
{
    if (m_held.empty())
        return;
    std::vector<std::string_view> chunks;
    chunks.reserve(m_held.size());
    for (const auto& [number, held] : m_held)
        chunks.emplace_back(held.records);
    m_listener.readDefinitions(chunks);
    for (auto next = m_held.begin(); next != m_held.end(); next = m_held.erase(next))
        pass(next->second.place, next->second.records);
}

void ChunkOrder::finishTrace()
{
    releaseHeld();
    const bool followsDamage = std::exchange(m_followsDamage, false);
    const ChunkPlace expected = std::exchange(m_expected, std::nullopt).value_or(ChunkPlace{});
    m_unplacedHashes.clear();
    if (m_listener.hasEnded()) {
        if (followsDamage && m_medium == Medium::File)
            m_listener.warn("The file has damaged or stray bytes after the trace's end.");
    } else if (expected.recordsInTrace > expected.recordsBefore) {
        m_listener.lose(inDamagedPart, expected.recordsInTrace - expected.recordsBefore);
    } else if (followsDamage) {
        m_listener.lose(expected.recordsInTrace > 0 ? inDamagedPart : uncounted, 1);
    }
}

} // namespace streamscope
