#include "record/collector/merged_trace.h"

#include "protocol/raw_stack.h"
#include "trace/communication.h"
#include "trace/labels.h"
#include "trace/recorder_costs.h"
#include "trace/stacks.h"
#include "trace/swap_periods.h"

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

void MergedTrace::remarkOnSwaps()
{
    for (const Swap swap : allSwaps) {
        if (const SwapUse* use = useOf(m_info, swap); use != nullptr && use->acted == 0)
            m_writer.warn(
                fmt::format("The swap '{}' found nothing to act on: {}.", nameOf(swap), whyIdle(swap, *use)));
    }
}

bool MergedTrace::lacksCosts() const
{
    return m_machineCosts && m_sawSpan && !RecorderCosts::of(m_info);
}

void MergedTrace::measureCosts()
{
    if (m_machineCosts)
        addCosts(m_machineCosts->measure());
}

void MergedTrace::addCosts(std::span<const RecorderCost> costs)
{
    update(m_info.recorderCosts, costs);
    m_writer.setInfo(m_info);
}

void MergedTrace::gauge(const Span& span)
{
    const Catalog& catalog = m_writer.catalog();
    if (!m_machineCosts || span.certainty != Certainty::Exact ||
        catalog.detail(span.detail).kind != SpanKind::Kernel)
        return;
    const StringId name = catalog.detail(span.detail).name;
    const auto [computes, isNew] = m_computes.try_emplace(name);
    if (isNew)
        computes->second = !communicationKernelNamed(catalog.string(name));
    if (!computes->second)
        return;
    if (const auto bus = m_busIds.find(catalog.lane(span.lane).device); bus != m_busIds.end())
        m_gauges.try_emplace(bus->first, bus->second, m_info.clockOrigin).first->second.addKernel(span.time);
}

void MergedTrace::finishGauges()
{
    for (DeviceInfo& device : m_info.devices) {
        if (const auto gauge = m_gauges.find(device.id); gauge != m_gauges.end())
            device.power = gauge->second.draw();
    }
    if (!std::exchange(m_gauges, {}).empty())
        m_writer.setInfo(m_info);
}

bool MergedTrace::admits()
{
    m_dropped += m_congested ? 1 : 0;
    return !m_congested;
}

MergedTrace::Feed::Feed(MergedTrace& trace)
    : m_trace(trace),
      m_decoder({.onBegin = [this]() -> TraceSink& { return *this; },
                 .onNotice = [this](const Notice& notice) { learnOfGpu(notice); },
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
    for (DeviceInfo& device : merged.devices) {
        // A part of a GPU has no power of its own.
        if (std::string busId = std::exchange(device.busId, {});
            !busId.empty() && !contains(device.name, "MIG"))
            m_trace.m_busIds[device.id] = std::move(busId);
    }
    addMissing(merged.environment, info.environment, &Setting::key);
    std::ranges::sort(merged.devices, {}, &DeviceInfo::id);
    merged.driverVersion = std::max(merged.driverVersion, info.driverVersion);
    addSwapUses(info.swaps);
    m_process = info;
    m_trace.addCosts(info.recorderCosts);
}

void MergedTrace::Feed::learnOfGpu(const Notice& notice)
{
    if (notice.kind == NoticeKind::Ready && !m_trace.m_machineCosts)
        m_trace.addCosts(m_trace.m_machineCosts.emplace(MeterSetup::fromText(notice.text), m_process).kept());
}

/// A process reports its totals, so what it said before is taken off.
void MergedTrace::Feed::addSwapUses(const std::vector<SwapUse>& uses)
{
    std::vector<SwapUse>& sums = m_trace.m_info.swaps;
    const auto entryOf = [](std::vector<SwapUse>& list, const std::string& name) -> SwapUse& {
        const auto found = std::ranges::find(list, name, &SwapUse::name);
        return found != list.end() ? *found : list.emplace_back(name);
    };
    for (const SwapUse& use : uses) {
        const SwapUse before = std::exchange(entryOf(m_swaps, use.name), use);
        SwapUse& sum = entryOf(sums, use.name);
        sum.acted += use.acted - before.acted;
        sum.passedThrough += use.passedThrough - before.passedThrough;
    }
}

void MergedTrace::Feed::add(const Span& span)
{
    m_trace.m_sawSpan = true;
    m_trace.gauge(span);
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
    PoolState merged = state;
    if (state.holder == MemoryHolder::Cache)
        merged.reserved = m_trace.m_cached[state.device] +=
            state.reserved - std::exchange(m_cached[state.device], state.reserved);
    if (m_trace.admits())
        m_trace.m_writer.add(merged);
}

void MergedTrace::Feed::end(const Outcome& outcome)
{
    for (const auto& [device, held] : std::exchange(m_cached, {}))
        m_trace.m_cached[device] += -held;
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
