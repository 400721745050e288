#include "explain/places.h"

#include "base/sorting.h"
#include "trace/range_kinds.h"

namespace streamscope {
namespace {

/// How many ranges to climb. It keeps the cost level where ranges are never closed.
constexpr int reach = 64;

} // namespace

Places::Places(const Graph& graph, const std::stop_token& stop)
    : m_graph(graph),
      m_trace(*graph.trace),
      m_nesting(m_trace, stop),
      m_samples(graph, stop),
      m_ranges(m_trace.catalog().lanes().size())
{
    if (std::ranges::count(m_trace.catalog().details(), SpanKind::Range, &SpanDetail::kind) == 0)
        return;
    for (const SpanId id : m_trace.spanIds()) {
        if (m_trace.kind(id) == SpanKind::Range)
            m_ranges[indexOf(m_trace.laneId(id))].push_back(id);
    }
    for (std::vector<SpanId>& ranges : m_ranges)
        sortBy(
            ranges, [this](SpanId id) { return std::pair{m_trace.start(id), -m_trace.time(id).length()}; },
            stop);
}

CodePlace Places::ofCall(CommandIndex index) const
{
    const SpanId call = m_graph.calls[index].span;
    if (call == SpanId::None)
        return {};
    if (const SpanDetail* sample = m_samples.inWaitAfter(index))
        return {sample->site, true};
    const StringId site = m_trace.detail(call).site;
    if (site == StringId::Empty)
        return ofRange(m_nesting.parentOf(call),
                       m_graph.steps ? m_graph.steps->mean() : m_graph.wall.length());
    // Without debugging information a site is a function of some library's, which many lines may call.
    const std::string_view name = m_trace.catalog().string(site);
    const std::string_view end = name.substr(name.find_last_of(':') + 1);
    return {site, isUserFrame(name) ||
                      (!end.empty() && end.find_first_not_of("0123456789") == std::string_view::npos)};
}

CodePlace Places::ofPause(CommandIndex index) const
{
    if (const SpanDetail* sample = m_samples.before(index))
        return {sample->site, true,
                stackOf(m_trace.catalog(), *sample).activity == HostActivity::CollectingGarbage};
    const SpanId range = rangeInPause(index);
    const SpanId frame = range == SpanId::None ? range : m_nesting.userFrameOf(range);
    return frame == SpanId::None ? ofRange(range, m_graph.wall.length())
                                 : CodePlace{m_trace.detail(frame).name, true};
}

SpanId Places::rangeInPause(CommandIndex index) const
{
    const LaneId lane = m_graph.threadLanes[m_graph.command(index).thread];
    if (lane == LaneId::None)
        return SpanId::None;
    const Interval pause = m_graph.pauseBefore(index).time;
    const std::vector<SpanId>& ranges = m_ranges[indexOf(lane)];
    const auto next = std::ranges::upper_bound(ranges, pause.start + pause.length() / 2, {},
                                               [this](SpanId id) { return m_trace.start(id); });
    SpanId range = next == ranges.begin() ? SpanId::None : *(next - 1);
    for (int climbed = 0; range != SpanId::None && climbed < reach;
         ++climbed, range = m_nesting.parentOf(range)) {
        if (2 * (std::min(m_trace.end(range), pause.end) - std::max(m_trace.start(range), pause.start)) >=
            pause.length())
            return range;
    }
    return SpanId::None;
}

SourceStack Places::stackInPause(CommandIndex index) const
{
    const SpanDetail* sample = m_samples.before(index);
    return sample == nullptr ? SourceStack{} : stackOf(m_trace.catalog(), *sample);
}

std::vector<SourceFrame> Places::framesAt(std::string_view site, Node node) const
{
    const SpanId call = m_graph.calls[node.isWork() ? m_graph.work[node.index].call : node.index].span;
    for (const SpanDetail* detail :
         {node.kind == NodeKind::Pause ? m_samples.before(node.index) : nullptr,
          node.kind == NodeKind::Call ? m_samples.inWaitAfter(node.index) : nullptr,
          call == SpanId::None ? nullptr : &m_trace.detail(call)}) {
        if (detail != nullptr && m_trace.catalog().string(detail->site) == site)
            return stackOf(m_trace.catalog(), *detail).frames;
    }
    return {};
}

SpanId Places::around(SpanId range, std::string_view part) const
{
    for (int climbed = 0; range != SpanId::None && climbed < reach;
         ++climbed, range = m_nesting.parentOf(range)) {
        if (contains(m_trace.name(range), part))
            return range;
    }
    return SpanId::None;
}

/// A range that marks the steps, or is most of `whole`, says nothing of where.
CodePlace Places::ofRange(SpanId range, Duration whole) const
{
    if (range != SpanId::None && m_nesting.operatorOf(range) != SpanId::None)
        return {m_trace.detail(m_nesting.operatorOf(range)).name};
    for (int climbed = 0; range != SpanId::None && climbed < reach;
         ++climbed, range = m_nesting.parentOf(range)) {
        const std::string_view name = m_trace.name(range);
        if (isProfilerStep(name) ||
            (m_graph.steps && seriesName(name) == seriesName(m_graph.steps->rangeName)) ||
            m_trace.time(range).length() >= shareOf(whole, tolerance::wholeRun))
            break;
        if (!isFrame(name))
            return {m_trace.detail(range).name};
    }
    return {};
}

} // namespace streamscope
