#include "tryout/yardstick.h"

#include "steps/step_ranges.h"
#include "trace/range_kinds.h"
#include "trace/slicing.h"
#include "trace/tolerances.h"

#include <cmath>

namespace streamscope {
namespace {

/// The time between the first and the last of fewer steps says too little.
constexpr std::size_t fewestSteps = 3;

bool isLaunch(const Trace& trace, SpanId id)
{
    const CallRole role = trace.role(id);
    return trace.kind(id) == SpanKind::Call && role >= CallRole::Launch && role <= CallRole::Memset;
}

struct Marks {
    ProcessId process = ProcessId::Unknown;
    std::vector<Time> times;
};

/// Of the process that has the most, since its id is another in each run.
Marks marksOf(const Trace& trace, const std::string& range)
{
    std::map<ProcessId, std::vector<Time>> times;
    if (range.empty()) {
        for (const SpanId id : trace.spanIds()) {
            if (isLaunch(trace, id))
                times[trace.lane(id).process].push_back(trace.start(id));
        }
    } else {
        const auto isWanted = [wanted = seriesName(range)](std::string_view name) {
            return seriesName(name) == wanted;
        };
        for (const auto& [process, series] : rangeSeriesOf(trace, isWanted, {}))
            std::ranges::transform(series.front().times, std::back_inserter(times[process]),
                                   &Interval::start);
    }
    if (times.empty())
        return {};
    auto& [process, most] =
        *std::ranges::max_element(times, {}, [](const auto& one) { return one.second.size(); });
    std::ranges::sort(most);
    return {process, std::move(most)};
}

/// When the work that a process had issued before `time` was done, or `time` if that is later.
Time settledAt(const Trace& trace, ProcessId process, Time time)
{
    Time settled = time;
    for (const SpanId id : trace.spanIds()) {
        if (isStreamWork(trace.kind(id)) && trace.callOf(id) != SpanId::None &&
            trace.lane(id).process == process && trace.start(trace.callOf(id)) < time)
            settled = std::max(settled, trace.end(id));
    }
    return settled;
}

std::optional<Duration> measureWhole(const Trace& trace, bool waitsForGpu)
{
    Interval time{Time::max(), Time::min()};
    for (const SpanId id : trace.spanIds()) {
        if (isLaunch(trace, id))
            time = time.hull(trace.time(id));
        else if (isSynchronize(trace.role(id)) || (waitsForGpu && isStreamWork(trace.kind(id))))
            time.end = std::max(time.end, trace.end(id));
    }
    return time.start < time.end ? std::optional{time.length()} : std::nullopt;
}

std::optional<Duration> measureRange(const Trace& trace, const std::string& range, bool waitsForGpu)
try {
    const TracePtr part = launchedInRange(trace, range);
    if (waitsForGpu)
        return part->wall().length();
    Interval time{Time::max(), Time::min()};
    for (const SpanId id : part->spanIds()) {
        if (part->kind(id) == SpanKind::Range && sameName(part->name(id), range))
            time = time.hull(part->time(id));
    }
    return time.start < time.end ? std::optional{time.length()} : std::nullopt;
} catch (const InputError&) {
    return std::nullopt;
}

} // namespace

Yardstick::Yardstick(const TracePtr& written, std::string range, const std::stop_token& stop)
    : m_range(std::move(range))
{
    if (!m_range.empty()) {
        launchedInRange(*written, m_range);
        return;
    }
    m_unit = Unit::Whole;
    const StepsPtr steps = findSteps(*written, stop);
    if (!steps || steps->steady.size() < fewestSteps)
        return;
    const std::vector<Time> marks = marksOf(*written, steps->rangeName).times;
    const auto first = std::ranges::lower_bound(marks, steps->steady.front().issued.start);
    const auto last = std::ranges::lower_bound(marks, steps->steady.back().issued.start);
    if (first == last || last == marks.end())
        return;
    m_unit = Unit::Step;
    m_range = steps->rangeName;
    m_marksBefore = first - marks.begin();
    m_marksAfter = marks.end() - last - 1;
    m_marksInStep = static_cast<double>(last - first) / static_cast<double>(steps->steady.size() - 1);
}

std::optional<Duration> Yardstick::timeIn(const Trace& trace) const
{
    return measure(trace, true);
}

std::optional<Duration> Yardstick::hostTimeIn(const Trace& trace) const
{
    return measure(trace, false);
}

bool Yardstick::hostKeepsTime(const Trace& trace) const
{
    const std::optional<Duration> both = timeIn(trace);
    const std::optional<Duration> host = hostTimeIn(trace);
    return both && host && std::abs(ratio(*host, *both) - 1) <= tolerance::leastLoss;
}

std::optional<Duration> Yardstick::measure(const Trace& trace, bool waitsForGpu) const
{
    if (m_unit == Unit::Step)
        return measureSteps(trace, waitsForGpu);
    return m_unit == Unit::Range ? measureRange(trace, m_range, waitsForGpu)
                                 : measureWhole(trace, waitsForGpu);
}

/// A program that runs for a set time makes more steps under a swap, so the marks are counted from both ends.
std::optional<Duration> Yardstick::measureSteps(const Trace& trace, bool waitsForGpu) const
{
    const Marks marks = marksOf(trace, m_range);
    if (marks.times.size() < m_marksBefore + m_marksAfter + 2)
        return std::nullopt;
    std::size_t last = marks.times.size() - 1 - m_marksAfter;
    const double steps = std::floor(static_cast<double>(last - m_marksBefore) / m_marksInStep + 1e-6);
    if (steps < 1)
        return std::nullopt;
    last = std::min(last, m_marksBefore + static_cast<std::size_t>(std::llround(steps * m_marksInStep)));
    const auto reached = [&](std::size_t mark) {
        return waitsForGpu ? settledAt(trace, marks.process, marks.times[mark]) : marks.times[mark];
    };
    return std::chrono::round<Duration>((reached(last) - reached(m_marksBefore)) / steps);
}

Yardstick::Part Yardstick::partOf(const TracePtr& trace, const std::stop_token& stop) const
{
    if (m_unit == Unit::Range)
        return {launchedInRange(*trace, m_range), nullptr};
    return {trace, m_unit == Unit::Step ? findSteps(*trace, stop) : nullptr};
}

} // namespace streamscope
