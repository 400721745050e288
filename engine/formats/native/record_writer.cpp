#include "formats/native/record_writer.h"

#include "formats/native/wire.h"

namespace streamscope {
namespace {

using wire::Tag;

/// Small enough that a cut or a bad byte costs little, large enough to compress well.
constexpr Bytes chunkTarget = kibibyte * 16;
/// Repeated definitions compress better in bulk, and losing them costs nothing.
constexpr Bytes repeatTarget = kibibyte * 256;
/// A file that is never ended relies on the latest repeat. This many times its size lies before the next.
constexpr std::int64_t repeatSpacing = 10;
constexpr Bytes leastRepeatSpacing = kibibyte * 8;
/// Two bytes in each chunk.
constexpr std::uint32_t traceNumbers = 1U << 14U;

void append(std::string& records, Tag tag, const auto& record)
{
    std::string fields;
    wire::Encoder{fields}(record);
    wire::Encoder{records}(tag, fields);
}

} // namespace

std::string closingChunk(const ChunkPlace& place, const Loss& loss, const Outcome& outcome)
{
    std::string records;
    append(records, Tag::Place, ChunkPlace{place.trace, place.number, place.recordsBefore, loss.count});
    append(records, Tag::Loss, loss);
    append(records, Tag::End, outcome);
    return packChunk(records);
}

RecordWriter::RecordWriter(std::function<void(std::string_view)> output, Medium medium)
    : m_output(std::move(output)), m_medium(medium)
{
    send(nativeHeader());
}

template <typename Record>
void RecordWriter::write(Tag tag, const Record& record)
{
    // These three do not start a trace: alone, they belong to whichever one the reader has open.
    m_isInTrace = m_isInTrace || (tag != Tag::Notice && tag != Tag::Loss && tag != Tag::End);
    m_scratch.clear();
    wire::Encoder{m_scratch}(record);
    wire::Encoder{m_records}(tag, m_scratch);
}

template <typename Record>
void RecordWriter::writeCounted(Tag tag, const Record& record, std::uint64_t count)
{
    write(tag, record);
    m_place.records += count;
    closeFullChunk();
}

void RecordWriter::begin(const TraceInfo& info, std::uint64_t recordsInTrace)
{
    sendChunk();
    m_catalog = {};
    m_definedLanes.clear();
    m_copies = {};
    m_place = {.trace = m_place.trace, .recordsInTrace = recordsInTrace};
    describe(Tag::Begin, info);
    sendChunk();
}

void RecordWriter::notify(const Notice& notice)
{
    write(Tag::Notice, notice);
    flush();
}

void RecordWriter::setInfo(const TraceInfo& info)
{
    describe(Tag::Info, info);
    closeFullChunk();
}

void RecordWriter::describe(Tag tag, const TraceInfo& info)
{
    m_info = info;
    m_copies.info.forget(0);
    m_copies.info.use(0, m_place.number);
    write(tag, info);
}

void RecordWriter::add(const Span& span)
{
    if (span.time.end < span.time.start) {
        lose("they end before they start", 1);
        return;
    }
    if (m_definedLanes.size() < m_catalog.lanes().size())
        defineChangedLanes(m_definedLanes.size());
    // No chunk ends between these and their span.
    use(span.lane);
    use(span.detail);
    const Span previous = std::exchange(m_previous, span);
    writeCounted(Tag::Span, wire::PackedSpan{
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
    use(change.site);
    writeCounted(Tag::Memory, change);
}

void RecordWriter::add(const PoolState& state)
{
    writeCounted(Tag::Pool, state);
}

void RecordWriter::advance(Time now)
{
    writeCounted(Tag::Now, now, 0);
}

void RecordWriter::lose(std::string_view reason, std::uint64_t count)
{
    if (count > 0)
        writeCounted(Tag::Loss, Loss{std::string{reason}, count}, count);
}

void RecordWriter::warn(std::string_view message)
{
    writeCounted(Tag::Warning, std::string{message});
}

void RecordWriter::end(const Outcome& outcome)
{
    defineChangedLanes(0);
    // With the End in a chunk of its own, that chunk tells how much the last spans' chunk held.
    if (m_medium == Medium::File && m_isInTrace) {
        sendChunk();
        repeatDefinitions();
    }
    write(Tag::End, outcome);
    sendChunk();
    m_isInTrace = false;
    m_info.reset();
    m_copies = {};
    m_place = {.trace = m_place.trace};
}

void RecordWriter::flush()
{
    defineChangedLanes(0);
    closeChunk();
}

void RecordWriter::define(StringId id)
{
    write(Tag::String, wire::Definition<StringId, std::string>{id, std::string{m_catalog.string(id)}});
}

void RecordWriter::define(LaneId id)
{
    write(Tag::Lane, wire::Definition<LaneId, Lane>{id, m_catalog.lane(id)});
}

void RecordWriter::define(DetailId id)
{
    write(Tag::Detail, wire::Definition<DetailId, SpanDetail>{id, m_catalog.detail(id)});
}

bool RecordWriter::needsCopy(DefinitionCopies& copies, std::size_t id)
{
    return (m_medium == Medium::File || !copies.isDefined(id)) && copies.use(id, m_place.number);
}

void RecordWriter::use(StringId id)
{
    if (id != StringId::Empty && needsCopy(m_copies.strings, indexOf(id)))
        define(id);
}

void RecordWriter::use(LaneId id)
{
    if (id != LaneId::None && needsCopy(m_copies.lanes, indexOf(id)))
        define(id);
}

void RecordWriter::use(DetailId id)
{
    if (m_medium == Medium::File ? m_copies.details.isUsedIn(indexOf(id), m_place.number)
                                 : m_copies.details.isDefined(indexOf(id)))
        return;
    const SpanDetail& detail = m_catalog.detail(id);
    use(detail.name);
    use(detail.site);
    use(detail.arguments);
    use(detail.stream);
    if (needsCopy(m_copies.details, indexOf(id)))
        define(id);
}

void RecordWriter::defineChangedLanes(std::size_t first)
{
    for (std::size_t index = first; index < m_catalog.lanes().size(); ++index) {
        const Lane& lane = m_catalog.lanes()[index];
        if (index == m_definedLanes.size())
            m_definedLanes.emplace_back();
        else if (m_definedLanes[index] == lane)
            continue;
        m_definedLanes[index] = lane;
        m_copies.lanes.forget(index);
        use(static_cast<LaneId>(index));
        closeFullChunk();
    }
}

void RecordWriter::repeatDefinitions()
{
    m_copies.sentSinceRepeat = {};
    const auto repeat = [this]<typename Id>(DefinitionCopies& copies, Id) {
        for (const std::size_t id : copies.takeOwed()) {
            define(static_cast<Id>(id));
            if (m_records.size() >= repeatTarget.size())
                sendChunk();
        }
    };
    repeat(m_copies.lanes, LaneId{});
    repeat(m_copies.strings, StringId{});
    repeat(m_copies.details, DetailId{});
    if (m_info && !m_copies.info.takeOwed().empty())
        write(Tag::Info, *m_info);
    sendChunk();
    m_copies.lastRepeat = std::exchange(m_copies.sentSinceRepeat, {});
}

void RecordWriter::closeFullChunk()
{
    if (m_records.size() >= chunkTarget.size())
        closeChunk();
}

void RecordWriter::closeChunk()
{
    sendChunk();
    if (m_medium == Medium::File && m_isInTrace &&
        m_copies.sentSinceRepeat >= std::max(m_copies.lastRepeat * repeatSpacing, leastRepeatSpacing))
        repeatDefinitions();
}

void RecordWriter::sendChunk()
{
    if (m_records.empty())
        return;
    if (m_info && m_place.records > 0 && needsCopy(m_copies.info, 0))
        write(Tag::Info, *m_info);
    std::string placed;
    if (m_isInTrace) {
        // Never that of the trace before it, and seldom that of another file's.
        if (m_place.number == 0)
            m_place.trace = static_cast<std::uint32_t>(
                (m_place.trace + 1 + std::hash<std::string>{}(m_records) % (traceNumbers - 1)) %
                traceNumbers);
        append(placed, Tag::Place, m_place);
    }
    m_place = m_isInTrace ? m_place.next() : ChunkPlace{.trace = m_place.trace};
    const std::string chunk = packChunk(placed += m_records);
    m_records.clear();
    m_previous = {};
    m_copies.sentSinceRepeat += bytesOf(chunk.size());
    send(chunk);
}

void RecordWriter::send(const std::string& piece)
{
    // srun passes on only whole lines. A reader steps over a line's end between chunks.
    m_output(m_medium == Medium::Pipe ? piece + '\n' : piece);
}

} // namespace streamscope
