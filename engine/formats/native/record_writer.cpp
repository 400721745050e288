#include "formats/native/record_writer.h"

#include "formats/native/chunks.h"
#include "formats/native/wire.h"

namespace streamscope {
namespace {

/// Small enough that a cut or a bad byte costs little, large enough to compress well.
constexpr Bytes chunkTarget = kibibyte * 16;

} // namespace

using wire::Tag;

RecordWriter::RecordWriter(std::function<void(std::string_view)> output) : m_output(std::move(output))
{
    m_output(nativeHeader());
}

template <typename Record>
void RecordWriter::write(Tag tag, const Record& record)
{
    m_scratch.clear();
    wire::Encoder{m_scratch}(record);
    wire::Encoder{m_records}(tag, m_scratch);
    if (m_records.size() >= chunkTarget.size())
        sendChunk();
}

void RecordWriter::begin(const TraceInfo& info)
{
    m_catalog = {};
    m_definedStrings = 1;
    m_definedDetails = 0;
    m_definedLanes.clear();
    write(Tag::Begin, info);
    sendChunk();
}

void RecordWriter::notify(const Notice& notice)
{
    write(Tag::Notice, notice);
    flush();
}

void RecordWriter::setInfo(const TraceInfo& info)
{
    write(Tag::Info, info);
}

void RecordWriter::add(const Span& span)
{
    if (span.time.end < span.time.start) {
        lose("they end before they start", 1);
        return;
    }
    if (indexOf(span.detail) >= m_definedDetails || indexOf(span.lane) >= m_definedLanes.size())
        defineNewEntries();
    const Span previous = std::exchange(m_previous, span);
    write(Tag::Span, wire::PackedSpan{
                         .lane = static_cast<std::uint32_t>(span.lane),
                         .detail = static_cast<std::uint32_t>(span.detail),
                         .sinceLastStart = span.time.start - previous.time.start,
                         .length = static_cast<std::uint64_t>(span.time.length().count()),
                         .correlationStep = static_cast<std::int64_t>(span.correlation) -
                                            static_cast<std::int64_t>(previous.correlation),
                         .certainty = span.certainty,
                     });
}

void RecordWriter::add(const MemoryChange& change)
{
    write(Tag::Memory, change);
}

void RecordWriter::add(const PoolState& state)
{
    write(Tag::Pool, state);
}

void RecordWriter::advance(Time now)
{
    write(Tag::Now, now);
}

void RecordWriter::lose(std::string_view reason, std::uint64_t count)
{
    if (count > 0)
        write(Tag::Loss, Loss{std::string{reason}, count});
}

void RecordWriter::warn(std::string_view message)
{
    write(Tag::Warning, std::string{message});
}

void RecordWriter::end(const Outcome& outcome)
{
    defineChangedLanes();
    write(Tag::End, outcome);
    sendChunk();
}

void RecordWriter::flush()
{
    defineChangedLanes();
    sendChunk();
}

void RecordWriter::defineChangedLanes()
{
    for (std::size_t index = 0; index < m_catalog.lanes().size(); ++index) {
        const Lane& lane = m_catalog.lanes()[index];
        if (index == m_definedLanes.size())
            m_definedLanes.emplace_back();
        else if (m_definedLanes[index] == lane)
            continue;
        m_definedLanes[index] = lane;
        write(Tag::Lane, wire::Definition<LaneId, Lane>{static_cast<LaneId>(index), lane});
    }
}

void RecordWriter::defineNewEntries()
{
    if (m_definedLanes.size() < m_catalog.lanes().size())
        defineChangedLanes();
    for (; m_definedStrings < m_catalog.strings().size(); ++m_definedStrings)
        write(Tag::String, wire::Definition<StringId, std::string>{static_cast<StringId>(m_definedStrings),
                                                                   m_catalog.strings()[m_definedStrings]});
    for (; m_definedDetails < m_catalog.details().size(); ++m_definedDetails)
        write(Tag::Detail, wire::Definition<DetailId, SpanDetail>{static_cast<DetailId>(m_definedDetails),
                                                                  m_catalog.details()[m_definedDetails]});
}

void RecordWriter::sendChunk()
{
    if (m_records.empty())
        return;
    const std::string chunk = packChunk(m_records);
    m_records.clear();
    m_previous = {};
    m_output(chunk);
}

} // namespace streamscope
