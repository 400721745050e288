#include "record/cupti/transcript.h"

#include "record/python/stack_table.h"
#include "trace/labels.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

std::string_view siteOf(const HostEvent& event)
{
    return event.python != nullptr ? event.python->site : event.site;
}

} // namespace

void Transcript::begin(TraceSink& sink, Time origin, Correlation lastBefore)
{
    m_sink = &sink;
    m_lastBefore = lastBefore;
    m_origin = origin;
    m_threads.clear();
    for (auto& [id, facts] : m_streams)
        facts.lane = LaneId::None;
    for (auto& [symbol, name] : m_kernelNames)
        name.id = StringId::Empty;

    std::map<DeviceId, Bytes> held;
    for (const auto& [address, block] : m_blocks)
        held[block.device] += block.size;
    for (const auto& [device, size] : held)
        sink.add(MemoryChange{Time{}, device, size});
}

void Transcript::describeStream(std::uint32_t id, StreamFlavour flavour, std::optional<std::int32_t> priority,
                                std::string_view name)
{
    StreamFacts& facts = m_streams[id];
    // A built-in stream is known for certain by its handle; CUPTI's flags call a per-thread one blocking.
    const bool isBuiltIn =
        facts.flavour == StreamFlavour::PerThread || facts.flavour == StreamFlavour::LegacyDefault;
    if (flavour != StreamFlavour::Unknown && !isBuiltIn)
        facts.flavour = flavour;
    facts.priority = priority.value_or(facts.priority);
    if (!name.empty())
        facts.name = name;
    if (m_sink != nullptr && facts.lane != LaneId::None) {
        Lane lane = m_sink->catalog().lane(facts.lane);
        lane.flavour = facts.flavour;
        lane.priority = facts.priority;
        lane.name = facts.name;
        m_sink->catalog().describe(lane);
    }
}

void Transcript::showStream(StreamRef stream)
{
    if (m_sink != nullptr)
        laneOf(stream);
}

void Transcript::renameKernel(std::string_view symbol, std::string_view name)
{
    m_kernelNames.insert_or_assign(std::string{symbol}, KernelName{std::string{name}});
}

LaneId Transcript::laneOf(StreamRef stream)
{
    StreamFacts& facts = m_streams[stream.id];
    const bool learnsFlavour = stream.flavour != StreamFlavour::Unknown && stream.flavour != facts.flavour;
    if (facts.lane == LaneId::None || learnsFlavour) {
        facts.lane = m_sink->catalog().stream(m_process, shownDevice(stream.device), stream.id);
        describeStream(stream.id, stream.flavour);
    }
    return facts.lane;
}

LaneId Transcript::laneOf(const HostThread& thread, SpanKind kind)
{
    const auto [entry, added] = m_threads.try_emplace(thread.id);
    CatalogBuilder& catalog = m_sink->catalog();
    const bool isCallbackThread = kind == SpanKind::Callback ||
                                  (!added && catalog.lane(entry->second).kind == LaneKind::CallbackThread);
    const LaneKind laneKind = isCallbackThread ? LaneKind::CallbackThread : LaneKind::Thread;
    if (added || catalog.lane(entry->second).kind != laneKind ||
        catalog.lane(entry->second).name != thread.name) {
        entry->second = catalog.describe(
            {.kind = laneKind, .process = m_process, .number = thread.id, .name = std::string{thread.name}});
    }
    return entry->second;
}

StringId Transcript::kernelName(std::string_view symbol)
{
    auto entry = m_kernelNames.find(symbol);
    if (entry == m_kernelNames.end())
        entry = m_kernelNames.emplace(symbol, KernelName{demangled(std::string{symbol})}).first;
    if (entry->second.id == StringId::Empty)
        entry->second.id = m_sink->catalog().intern(entry->second.text);
    return entry->second.id;
}

/// Returns the size of the block that the call took or gave back.
Bytes Transcript::account(const HostEvent& event)
{
    const auto note = [&](const Block& block, Bytes change) {
        if (takes(event.time))
            m_sink->add(MemoryChange{relative(event.time.end), block.device, change,
                                     m_sink->catalog().intern(block.site)});
    };
    Bytes size;
    // An allocation finds its address taken if the block went some other way, as with its context.
    if (const auto old = m_blocks.extract(event.address)) {
        size = old.mapped().size;
        note(old.mapped(), -size);
    }
    if (event.role == CallRole::Malloc || event.role == CallRole::MallocAsync) {
        size = event.bytes;
        note(m_blocks[event.address] = {shownDevice(event.device), size, siteOf(event)}, size);
    }
    return size;
}

void Transcript::collectHostLog()
{
    const std::uint64_t dropped =
        HostLog::collect([this](const HostThread& thread, const HostEvent& event) { add(thread, event); });
    lose("calls were made faster than they could be written", dropped);
}

void Transcript::add(const HostThread& thread, const HostEvent& event)
{
    const Bytes bytes = event.address != 0 ? account(event) : event.bytes;
    if (!takes(event.time))
        return;
    CatalogBuilder& catalog = m_sink->catalog();
    SpanDetail detail{.kind = event.kind,
                      .name = catalog.intern(event.name),
                      .stream = event.stream ? laneOf(*event.stream) : LaneId::None,
                      .bytes = bytes,
                      .event = event.event,
                      .threadLocalSerial = event.threadLocalSerial,
                      .site = catalog.intern(siteOf(event))};
    if (event.kind == SpanKind::Range && event.python == nullptr)
        std::swap(detail.site, detail.arguments);
    if (event.python != nullptr) {
        detail.arguments = event.site.empty()
                               ? catalog.intern(event.python->arguments)
                               : catalog.intern(fmt::format("{}\n{}", event.site, event.python->arguments));
    }
    m_sink->add(Span{relative(event.time), laneOf(thread, event.kind), catalog.intern(detail),
                     event.correlation, event.certainty});
}

void Transcript::add(const WorkRecord& work)
{
    Correlation& reported = m_reported[indexOf(work.correlation) % m_reported.size()];
    if (work.certainty == Certainty::Exact)
        reported = work.correlation;
    else if (reported == work.correlation)
        return;
    // The count wraps, so only the nearest calls can be said to come before.
    const auto callsBefore = static_cast<std::uint32_t>(indexOf(m_lastBefore) - indexOf(work.correlation));
    if (!takes(work.time) || (m_lastBefore != Correlation::None && callsBefore < m_reported.size()))
        return;
    SpanDetail detail = work.detail;
    detail.name =
        detail.kind == SpanKind::Kernel ? kernelName(work.name) : m_sink->catalog().intern(work.name);
    m_sink->add(Span{relative(work.time), laneOf(work.stream), m_sink->catalog().intern(detail),
                     work.correlation, work.certainty});
}

void Transcript::addOverhead(std::int64_t thread, Interval time, std::string_view name,
                             Correlation correlation)
{
    const auto lane = m_threads.find(thread);
    if (!takes(time) || lane == m_threads.end())
        return;
    CatalogBuilder& catalog = m_sink->catalog();
    const SpanDetail detail{.kind = SpanKind::Overhead, .name = catalog.intern(name)};
    m_sink->add(Span{relative(time), lane->second, catalog.intern(detail), correlation});
}

void Transcript::addSample(std::int64_t thread, Interval time, const PythonStack& stack)
{
    if (!takes(time))
        return;
    CatalogBuilder& catalog = m_sink->catalog();
    const auto [lane, isNew] = m_threads.try_emplace(sampleLaneNumber(thread));
    if (isNew) {
        const bool isMain = static_cast<ProcessId>(thread) == m_process;
        lane->second =
            catalog.describe({.process = m_process,
                              .number = lane->first,
                              .name = isMain ? "Python" : fmt::format("Python, thread {}", thread)});
    }
    const SpanDetail detail{.kind = SpanKind::Overhead,
                            .name = catalog.intern(stack.label),
                            .site = catalog.intern(stack.site),
                            .arguments = catalog.intern(stack.arguments)};
    m_sink->add(Span{relative(time), lane->second, catalog.intern(detail)});
}

void Transcript::add(PoolState state)
{
    if (!takes({state.time, state.time}))
        return;
    state.time = relative(state.time);
    state.device = shownDevice(state.device);
    m_sink->add(state);
}

void Transcript::add(MemoryChange change)
{
    if (m_sink != nullptr)
        m_sink->add(MemoryChange{relative(change.time), shownDevice(change.device), change.change});
}

void Transcript::loseUntimedWork()
{
    if (!m_expectsUnfinishedWork)
        lose("CUPTI had no times for them, because they never finished or it ran out of GPU memory", 1);
}

void Transcript::lose(std::string_view reason, std::uint64_t count)
{
    if (m_sink != nullptr)
        m_sink->lose(reason, count);
}

void Transcript::warn(std::string_view message)
{
    if (m_sink != nullptr)
        m_sink->warn(message);
}

} // namespace streamscope
