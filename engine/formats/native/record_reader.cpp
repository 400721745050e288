#include "formats/native/record_reader.h"

#include "formats/native/wire.h"

namespace streamscope {
namespace {

Time checked(Time time)
{
    if (time > MagnitudeGuard::latest || time < MagnitudeGuard::earliest)
        throw wire::Malformed{};
    return time;
}

Time checkedSum(Time time, auto nanoseconds)
{
    std::int64_t sum = 0;
    if (__builtin_add_overflow(nanosecondsOf(time), nanoseconds, &sum))
        throw wire::Malformed{};
    return checked(timeAt(sum));
}

Bytes checked(Bytes size)
{
    if (size > MagnitudeGuard::largestSize || size < -MagnitudeGuard::largestSize)
        throw wire::Malformed{};
    return size;
}

Outcome checked(const Outcome& outcome)
{
    if (outcome.window && checked(outcome.window->end) < checked(outcome.window->start))
        throw wire::Malformed{};
    return outcome;
}

template <typename Id>
Id lookUp(const std::unordered_map<Id, Id>& ids, Id written, Id otherwise)
{
    const auto found = ids.find(written);
    return found == ids.end() ? otherwise : found->second;
}

} // namespace

using wire::Tag;

RecordReader::RecordReader(std::function<void(TracePtr)> onTrace, std::function<void(const Notice&)> onNotice)
    : m_onTrace(std::move(onTrace)),
      m_onNotice(std::move(onNotice)),
      m_chunks([this](std::string_view records) { readChunk(records); }, [this] { noteDamage(); })
{
}

void RecordReader::finish(Ending ending)
{
    m_chunks.finish();
    if (m_trace)
        close({.ending = ending});
}

void RecordReader::readChunk(std::string_view records)
{
    m_previous = {};
    try {
        for (wire::Decoder chunk{records}; !chunk.atEnd();) {
            const auto tag = chunk.read<Tag>();
            wire::Decoder record{chunk.lengthPrefixed()};
            readRecord(tag, record);
        }
    } catch (const wire::Malformed&) {
        noteDamage();
    }
}

void RecordReader::readRecord(Tag tag, wire::Decoder& record)
{
    switch (tag) {
    case Tag::Begin:
        if (m_trace)
            close({.ending = Ending::Cut});
        [[fallthrough]];
    case Tag::Info: current().builder.setInfo(record.read<TraceInfo>()); break;
    case Tag::String: {
        const auto text = record.read<wire::Definition<StringId, std::string>>();
        current().strings[text.id] = current().builder.catalog().intern(text.value);
        break;
    }
    case Tag::Lane: {
        const auto lane = record.read<wire::Definition<LaneId, Lane>>();
        current().lanes[lane.id] = current().builder.catalog().describe(lane.value);
        break;
    }
    case Tag::Detail: readDetail(record); break;
    case Tag::Span: readSpan(record); break;
    case Tag::Memory: current().builder.add(record.read<MemoryChange>()); break;
    case Tag::Pool: {
        auto state = record.read<PoolState>();
        state.time = checked(state.time);
        current().builder.add(state);
        break;
    }
    case Tag::Now: current().builder.advance(checked(record.read<Time>())); break;
    case Tag::Loss: {
        const auto loss = record.read<Loss>();
        current().builder.lose(loss.reason, loss.count);
        break;
    }
    case Tag::Warning: current().builder.warn(record.read<std::string>()); break;
    case Tag::End: close(checked(record.read<Outcome>())); break;
    case Tag::Notice:
        if (m_onNotice)
            m_onNotice(record.read<Notice>());
        break;
    default: current().builder.lose("a newer Streamscope wrote them", 1);
    }
}

void RecordReader::readDetail(wire::Decoder& record)
{
    auto [id, detail] = record.read<wire::Definition<DetailId, SpanDetail>>();
    OpenTrace& trace = current();
    detail.bytes = checked(detail.bytes);
    detail.shape.sharedMemory = checked(detail.shape.sharedMemory);
    detail.name = lookUp(trace.strings, detail.name, StringId::Empty);
    detail.site = lookUp(trace.strings, detail.site, StringId::Empty);
    detail.stream = lookUp(trace.lanes, detail.stream, LaneId::None);
    trace.details[id] = trace.builder.catalog().intern(detail);
}

void RecordReader::readSpan(wire::Decoder& record)
{
    const auto packed = record.read<wire::PackedSpan>();
    OpenTrace& trace = current();
    const Time start = checkedSum(m_previous.time.start, packed.sinceLastStart.count());
    m_previous = {
        .time = {start, checkedSum(start, packed.length)},
        .lane = lookUp(trace.lanes, LaneId{packed.lane}, LaneId::None),
        .detail = lookUp(trace.details, DetailId{packed.detail}, DetailId::None),
        .correlation = static_cast<Correlation>(indexOf(m_previous.correlation) +
                                                static_cast<std::uint64_t>(packed.correlationStep)),
        .certainty = packed.certainty,
    };
    if (m_previous.lane == LaneId::None || m_previous.detail == DetailId::None)
        trace.builder.lose("their names were in a damaged part of the file", 1);
    else
        trace.builder.add(m_previous);
}

void RecordReader::noteDamage()
{
    current().builder.warn("Part of the file is corrupt and was skipped, so the figures may be too low.");
}

RecordReader::OpenTrace& RecordReader::current()
{
    if (!m_trace) {
        m_trace = OpenTrace{};
        // Until its first record says otherwise: a prediction that lost that record must not pass as
        // measured.
        m_trace->builder.setInfo({.source = Source::Imported});
    }
    return *m_trace;
}

void RecordReader::close(const Outcome& outcome)
{
    current().builder.end(outcome);
    const TracePtr trace = std::move(m_trace->builder).finish();
    m_trace.reset();
    m_onTrace(trace);
}

} // namespace streamscope
