#include "lab/pass_history.h"

#include "trace/trace_builder.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

constexpr Duration longestKept = std::chrono::seconds{10};
/// Bounds the cost of joined(), which runs for every frame.
constexpr std::size_t mostSpans = 60'000;

std::string settingsText(const TraceInfo& info)
{
    std::string text;
    for (const Setting& setting : info.settings)
        text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", setting.key, setting.value);
    return text;
}

/// Adds passes to one trace. A new worker has new process and thread ids, so lanes are matched by name.
class Joiner {
public:
    explicit Joiner(TraceBuilder& builder) : m_builder(builder) {}

    void add(const Trace& pass, Duration shift)
    {
        SpanCopier copier{pass.catalog(), m_builder.catalog(), [this](Lane& lane) { matchByName(lane); }};
        const std::uint32_t first = m_correlations + 1;
        for (const SpanId id : pass.spanIds()) {
            const SpanId call = pass.callOf(id);
            const auto serial = static_cast<std::uint32_t>(call == SpanId::None ? id : call);
            m_builder.add(Span{{pass.start(id) + shift, pass.end(id) + shift},
                               copier.translated(pass.laneId(id)),
                               copier.translated(pass.detailId(id)),
                               Correlation{first + serial},
                               pass.certainty(id)});
        }
        m_correlations += static_cast<std::uint32_t>(pass.spanCount());
        // Each pass reports its memory from nothing, so what it still holds at its end is given back.
        for (const MemoryChange& change : pass.memoryChanges()) {
            m_builder.add(MemoryChange{change.time + shift, change.device, change.change});
            m_builder.add(MemoryChange{std::max(pass.extent().end, change.time) + shift, change.device,
                                       -change.change});
        }
    }

    void mark(const TraceInfo& info, Interval time)
    {
        const SpanDetail range{.kind = SpanKind::Range,
                               .name = m_builder.catalog().intern(settingsText(info))};
        m_builder.add(Span{time, m_builder.catalog().describe({.name = "Settings"}),
                           m_builder.catalog().intern(range)});
    }

private:
    void matchByName(Lane& lane)
    {
        lane.process = ProcessId::Unknown;
        if (!lane.name.empty())
            lane.number = m_numbers.try_emplace(lane.name, lane.number).first->second;
    }

    TraceBuilder& m_builder;
    std::map<std::string, std::int64_t> m_numbers;
    std::uint32_t m_correlations = 0;
};

} // namespace

void PassHistory::add(TracePtr pass)
{
    if (!empty() && m_passes.back().trace->outcome().ending == Ending::Running) {
        m_spans -= m_passes.back().trace->spanCount();
        m_passes.pop_back();
    }
    Duration start{};
    if (!empty()) {
        const Pass& last = m_passes.back();
        const Duration gap = pass->info().clockOrigin - last.trace->info().clockOrigin;
        start = std::max(last.start + std::min(gap, longestKept), last.end());
    }
    m_spans += pass->spanCount();
    m_passes.push_back({std::move(pass), start});
    while (m_passes.size() > 1 && (m_spans > mostSpans || start - m_passes.front().end() > longestKept)) {
        m_spans -= m_passes.front().trace->spanCount();
        m_passes.pop_front();
    }
}

TracePtr PassHistory::joined() const
{
    TraceBuilder builder;
    builder.setInfo(m_passes.back().trace->info());
    Joiner joiner{builder};
    Duration requestStart = m_passes.front().start;
    for (auto pass = m_passes.begin(); pass != m_passes.end(); ++pass) {
        joiner.add(*pass->trace, pass->start);
        const auto next = std::next(pass);
        if (next == m_passes.end() || next->trace->info().request != pass->trace->info().request) {
            joiner.mark(pass->trace->info(), {Time{requestStart}, Time{pass->end()}});
            requestStart = next == m_passes.end() ? Duration{} : next->start;
        }
    }
    return std::move(builder).finish();
}

} // namespace streamscope
