#include "record/collector/merged_trace.h"

#include "protocol/raw_stack.h"
#include "trace/labels.h"
#include "trace/stacks.h"

#include <fmt/format.h>

#include <utility>

namespace streamscope {
namespace {

template <typename Entry, typename Key>
void addMissing(std::vector<Entry>& list, const std::vector<Entry>& more, Key Entry::* key)
{
    for (const Entry& entry : more) {
        if (std::ranges::find(list, entry.*key, key) == list.end())
            list.push_back(entry);
    }
}

std::string resolved(std::string_view raw, StackResolver& resolver)
{
    const std::size_t end = raw.find("\n\n");
    if (end == std::string_view::npos)
        return resolver.siteOf(raw);
    SourceStack stack = SourceStack::fromText(raw.substr(end));
    stack.native = resolver.siteOf(raw.substr(0, end + 1));
    return stack.text();
}

} // namespace

MergedTrace::MergedTrace(RecordWriter& writer, TraceInfo info) : m_writer(writer), m_info(std::move(info))
{
    m_writer.begin(m_info);
}

void MergedTrace::setCongested(bool congested)
{
    m_congested = congested;
    if (!congested)
        m_writer.lose("the viewer, its disk or the connection to it was too slow",
                      std::exchange(m_dropped, 0));
}

bool MergedTrace::admits()
{
    m_dropped += m_congested ? 1 : 0;
    return !m_congested;
}

MergedTrace::Feed::Feed(MergedTrace& trace)
    : m_trace(trace),
      m_decoder({.onBegin = [this]() -> TraceSink& { return *this; },
                 .reviseText =
                     [this](std::string& text) {
                         if (text.starts_with(rawStackPrefix))
                             text = resolved(text, m_trace.m_resolver);
                     }})
{
}

void MergedTrace::Feed::setInfo(const TraceInfo& info)
{
    if (info.processes.empty())
        return;
    m_label = processLabel(info, info.processes.front().id);
    TraceInfo& merged = m_trace.m_info;
    // A process may learn its rank late.
    for (const ProcessInfo& process : info.processes)
        std::ranges::replace(merged.processes, process.id, process, &ProcessInfo::id);
    addMissing(merged.processes, info.processes, &ProcessInfo::id);
    addMissing(merged.devices, info.devices, &DeviceInfo::id);
    addMissing(merged.environment, info.environment, &Setting::key);
    std::ranges::sort(merged.devices, {}, &DeviceInfo::id);
    merged.driverVersion = std::max(merged.driverVersion, info.driverVersion);
    m_trace.m_writer.setInfo(merged);
}

void MergedTrace::Feed::add(const Span& span)
{
    m_trace.m_sawSpan = true;
    if (m_trace.admits())
        m_trace.m_writer.add(span);
}

void MergedTrace::Feed::add(const MemoryChange& change)
{
    if (m_trace.admits())
        m_trace.m_writer.add(change);
}

void MergedTrace::Feed::add(const PoolState& state)
{
    if (m_trace.admits())
        m_trace.m_writer.add(state);
}

void MergedTrace::Feed::end(const Outcome& outcome)
{
    m_trace.m_ending = std::max(m_trace.m_ending, outcome.ending);
    m_trace.m_sawFailure = m_trace.m_sawFailure || outcome.ending == Ending::Failed;
    if (outcome.ending == Ending::Cut)
        warn(fmt::format("The records of {} were cut: it crashed, was killed or left without exit().",
                         m_label));
    if (outcome.ending == Ending::Running)
        warn(fmt::format("The program ended while {} was still running; that was recorded no further.",
                         m_label));
}

} // namespace streamscope
