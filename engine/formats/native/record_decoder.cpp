#include "formats/native/record_decoder.h"

#include "formats/native/wire.h"
#include "trace/trace_builder.h"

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

} // namespace

using wire::Tag;

template <typename Id>
void RecordDecoder::IdMap<Id>::define(Id written, Id own)
{
    m_all[written] = own;
    if (indexOf(written) <= m_low.size()) {
        m_low.resize(std::max(m_low.size(), indexOf(written) + 1));
        m_low[indexOf(written)] = own;
    }
}

template <typename Id>
Id RecordDecoder::IdMap<Id>::find(Id written, Id otherwise) const
{
    if (indexOf(written) < m_low.size())
        return m_low[indexOf(written)];
    const auto found = m_all.find(written);
    return found == m_all.end() ? otherwise : found->second;
}

RecordDecoder::RecordDecoder(Listener listener, Medium medium)
    : m_listener(std::move(listener)),
      m_medium(medium),
      m_order(*this, medium),
      m_chunks([this](std::string_view records) { m_order.addChunk(records); },
               [this] { m_order.addDamage(m_chunks.skipped()); },
               [this] {
                   m_order.finishTrace();
                   closeTrace();
               },
               medium)
{
}

void RecordDecoder::finish(Ending ending)
{
    m_chunks.finish();
    m_order.finishTrace();
    close(ending);
}

void RecordDecoder::readChunk(std::string_view records, bool hasPlace)
{
    m_previous = {};
    try {
        wire::forEachRecord(records, [&](Tag tag, wire::Decoder& record) {
            if (!hasPlace)
                checkNumbering(tag, record);
            readRecord(tag, record);
        });
    } catch (const wire::Malformed&) {
        lose(ChunkOrder::uncounted, 1);
    }
}

/// Version 1 describes a trace and then defines its ids in turn. A gap in that is all that shows of chunks
/// that were cut out cleanly.
void RecordDecoder::checkNumbering(Tag tag, wire::Decoder record)
{
    if (tag != Tag::String && tag != Tag::Lane && tag != Tag::Detail)
        return;
    OpenTrace& trace = current();
    const std::size_t defined = tag == Tag::String ? trace.strings.size()
                                : tag == Tag::Lane ? trace.lanes.size()
                                                   : trace.details.size();
    const bool followsGap = !trace.isDescribed || record.read<std::uint32_t>() > defined;
    if (followsGap && !std::exchange(trace.lacksDefinitions, true))
        lose(ChunkOrder::uncounted, 1);
}

void RecordDecoder::readDefinitions(const std::vector<std::string_view>& chunks)
{
    // Details refer to the others.
    for (const bool wantsDetails : {false, true}) {
        for (const std::string_view records : chunks) {
            try {
                wire::forEachRecord(records, [&](Tag tag, wire::Decoder& record) {
                    if (wantsDetails ? tag == Tag::Detail : tag == Tag::String || tag == Tag::Lane)
                        readRecord(tag, record);
                });
            } catch (const wire::Malformed&) {
                continue; // It is counted when the chunk is read.
            }
        }
    }
}

void RecordDecoder::readRecord(Tag tag, wire::Decoder& record)
{
    switch (tag) {
    case Tag::Begin:
        if (m_trace && (m_trace->isDescribed || m_trace->outcome))
            closeTrace();
        [[fallthrough]];
    case Tag::Info:
        current().sink->setInfo(record.read<TraceInfo>());
        current().isDescribed = true;
        break;
    case Tag::String: {
        auto text = record.read<wire::Definition<StringId, std::string>>();
        if (m_listener.reviseText)
            m_listener.reviseText(text.value);
        current().strings.define(text.id, current().sink->catalog().intern(text.value));
        break;
    }
    case Tag::Lane: {
        const auto lane = record.read<wire::Definition<LaneId, Lane>>();
        current().lanes.define(lane.id, current().sink->catalog().describe(lane.value));
        break;
    }
    case Tag::Detail: readDetail(record); break;
    case Tag::Span: readSpan(record); break;
    case Tag::Memory: {
        auto change = record.read<MemoryChange>();
        change.site = current().strings.find(change.site, StringId::Empty);
        current().sink->add(change);
        break;
    }
    case Tag::Pool: {
        auto state = record.read<PoolState>();
        state.time = checked(state.time);
        state.reserved = checked(state.reserved);
        current().sink->add(state);
        break;
    }
    case Tag::Now: current().sink->advance(checked(record.read<Time>())); break;
    case Tag::Loss: {
        const auto loss = record.read<Loss>();
        current().sink->lose(loss.reason, loss.count);
        break;
    }
    case Tag::Warning: current().sink->warn(record.read<std::string>()); break;
    case Tag::End:
        current().outcome = checked(record.read<Outcome>());
        if (m_medium == Medium::Pipe)
            closeTrace();
        break;
    case Tag::Place: break;
    case Tag::Notice:
        if (m_listener.onNotice)
            m_listener.onNotice(record.read<Notice>());
        break;
    default: current().sink->lose("a newer Streamscope wrote them", 1);
    }
}

void RecordDecoder::readDetail(wire::Decoder& record)
{
    auto [id, detail] = record.read<wire::Definition<DetailId, SpanDetail>>();
    OpenTrace& trace = current();
    detail.bytes = checked(detail.bytes);
    detail.shape.sharedMemory = checked(detail.shape.sharedMemory);
    detail.name = trace.strings.find(detail.name, StringId::Empty);
    detail.site = trace.strings.find(detail.site, StringId::Empty);
    detail.arguments = trace.strings.find(detail.arguments, StringId::Empty);
    detail.stream = trace.lanes.find(detail.stream, LaneId::None);
    if (detail.stream != LaneId::None && !trace.sink->catalog().lane(detail.stream).isStream())
        detail.stream = LaneId::None;
    trace.details.define(id, trace.sink->catalog().intern(detail));
}

[[gnu::flatten]] void RecordDecoder::readSpan(wire::Decoder record)
{
    const auto packed = record.read<wire::PackedSpan>();
    OpenTrace& trace = current();
    const Time start = checkedSum(m_previous.time.start, packed.sinceLastStart.count());
    const Span span{
        .time = {start, checkedSum(start, packed.length)},
        .lane = trace.lanes.find(LaneId{packed.lane}, LaneId::None),
        .detail = trace.details.find(DetailId{packed.detail}, DetailId::None),
        .correlation = static_cast<Correlation>(indexOf(m_previous.correlation) +
                                                static_cast<std::uint64_t>(packed.correlationStep)),
        .certainty = packed.certainty,
    };
    m_previous.time.start = start;
    m_previous.correlation = span.correlation;
    const Catalog& catalog = trace.sink->catalog();
    if (span.lane == LaneId::None || span.detail == DetailId::None)
        trace.sink->lose("their names were in a damaged part of the file", 1);
    else if (catalog.lane(span.lane).isStream() != isGpuWork(catalog.detail(span.detail).kind))
        trace.sink->lose("they put GPU work on a thread, or host time on a stream", 1);
    else
        trace.sink->add(span);
}

RecordDecoder::OpenTrace& RecordDecoder::current()
{
    if (!m_trace) {
        m_trace = OpenTrace{&m_listener.onBegin()};
        m_trace->strings.define(StringId::Empty, StringId::Empty);
        // Until its first record says more: a prediction that lost that record must not pass as measured.
        m_trace->sink->setInfo({.source = Source::Imported});
    }
    return *m_trace;
}

void RecordDecoder::close(Ending unlessEnded)
{
    if (!m_trace)
        return;
    m_trace->sink->end(m_trace->outcome.value_or(Outcome{.ending = unlessEnded}));
    m_trace.reset();
    if (m_listener.onEnd)
        m_listener.onEnd();
}

} // namespace streamscope
