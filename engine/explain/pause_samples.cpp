#include "explain/pause_samples.h"

#include "base/stopping.h"
#include "trace/stacks.h"

namespace streamscope {
namespace {

using Times = std::map<DetailId, double>;

/// For each lane, that of its thread's samples. A thread without Python frames has its main thread's.
std::vector<LaneId> sampleLanesOf(const Catalog& catalog)
{
    std::map<std::pair<ProcessId, std::int64_t>, LaneId> threads;
    for (std::uint32_t index = 0; const Lane& lane : catalog.lanes()) {
        if (const LaneId id{index++}; !lane.isStream())
            threads[{lane.process, lane.number}] = id;
    }
    std::vector<LaneId> lanes;
    for (const Lane& lane : catalog.lanes()) {
        auto found = threads.find({lane.process, sampleLaneNumber(std::max<std::int64_t>(lane.number, 0))});
        if (found == threads.end())
            found = threads.find({lane.process, sampleLaneNumber(static_cast<std::int64_t>(lane.process))});
        lanes.push_back(found == threads.end() ? LaneId::None : found->second);
    }
    return lanes;
}

Times samplesIn(const Trace& trace, LaneId lane, Interval pause)
{
    Times times;
    if (lane == LaneId::None || trace.rows(lane).empty())
        return times;
    for (const SpanId id : trace.spansIn(trace.rows(lane).front(), pause)) {
        const Duration shared = std::min(trace.end(id), pause.end) - std::max(trace.start(id), pause.start);
        if (isSample(trace.detail(id)) && shared > Duration{})
            times[trace.detailId(id)] += static_cast<double>(shared.count());
    }
    return times;
}

DetailId longestOf(const Times& times)
{
    const auto most = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    return most == times.end() ? DetailId::None : most->first;
}

/// A wait that fell between two samples goes by the others that follow a call from the same line.
std::unordered_map<CommandIndex, DetailId>
samplesOfReadBacks(const Graph& graph, std::span<const LaneId> lanes, const std::stop_token& stop)
{
    const Trace& trace = *graph.trace;
    std::unordered_map<CommandIndex, DetailId> samples;
    std::map<StringId, Times> votes;
    for (const CommandIndex index : graph.callIndices()) {
        throwIfStopped(stop);
        const CallNode& call = graph.calls[index];
        if (call.edge.kind != Hold::ReadBack || call.span == SpanId::None)
            continue;
        const Interval wait{std::min(trace.end(call.span), call.time.end), call.time.end};
        const DetailId sample = longestOf(samplesIn(trace, lanes[indexOf(trace.laneId(call.span))], wait));
        samples[index] = sample;
        if (sample != DetailId::None)
            ++votes[trace.detail(call.span).site][sample];
    }
    for (auto& [index, sample] : samples) {
        if (sample == DetailId::None)
            sample = longestOf(votes[trace.detail(graph.calls[index].span).site]);
    }
    std::erase_if(samples, [](const auto& entry) { return entry.second == DetailId::None; });
    return samples;
}

} // namespace

PauseSamples::PauseSamples(const Graph& graph, const std::stop_token& stop)
    : m_catalog(graph.trace->catalog())
{
    if (std::ranges::none_of(m_catalog.details(), isSample))
        return;
    const Trace& trace = *graph.trace;
    const std::vector<LaneId> lanes = sampleLanesOf(m_catalog);
    const auto siteOf = [&](CommandIndex call) {
        return call == noIndex || graph.calls[call].span == SpanId::None
                   ? StringId::Empty
                   : trace.detail(graph.calls[call].span).site;
    };
    const auto bordersOf = [&](CommandIndex call) {
        return std::pair{siteOf(graph.calls[call].previous), siteOf(call)};
    };
    m_details.assign(graph.calls.size(), DetailId::None);
    // Each pause has one vote, so that a rare long one does not speak for the many short ones.
    std::map<std::pair<StringId, StringId>, Times> votes;
    std::vector<CommandIndex> unsampled;
    for (const CommandIndex index : graph.callIndices()) {
        throwIfStopped(stop);
        const Pause pause = graph.pauseBefore(index);
        const SpanId call = graph.calls[index].span;
        if (pause.ownCode <= Duration{} || call == SpanId::None)
            continue;
        m_details[index] = longestOf(samplesIn(trace, lanes[indexOf(trace.laneId(call))], pause.time));
        if (m_details[index] != DetailId::None)
            ++votes[bordersOf(index)][m_details[index]];
        else if (siteOf(index) != StringId::Empty)
            unsampled.push_back(index);
    }
    std::map<std::pair<StringId, StringId>, DetailId> usual;
    for (const auto& [borders, counts] : votes)
        usual[borders] = longestOf(counts);
    for (const CommandIndex index : unsampled) {
        if (const auto found = usual.find(bordersOf(index)); found != usual.end())
            m_details[index] = found->second;
    }
    m_waits = samplesOfReadBacks(graph, lanes, stop);
}

} // namespace streamscope
