#include "steps/step_ranges.h"

#include "base/sorting.h"
#include "base/text.h"
#include "trace/range_kinds.h"
#include "trace/tolerances.h"

namespace streamscope {
namespace {

struct Candidate {
    const RangeSeries* series = nullptr;
    std::size_t first = 0; ///< Among the operations, like the next.
    std::size_t end = 0;
    Duration total{};
    bool isCalledStep = false;

    std::size_t count() const { return series->times.size(); }
};

std::optional<Candidate> candidateOf(const RangeSeries& series, const Operations& operations,
                                     std::span<const std::uint32_t> launchesBefore,
                                     std::span<const double> workBefore)
{
    const std::string name = lowercase(series.name);
    Candidate candidate{.series = &series,
                        .first = operations.firstFrom(series.times.front().start),
                        .end = operations.firstFrom(series.times.back().end),
                        .isCalledStep = contains(name, "step") || contains(name, "iter")};
    std::size_t held = 0;
    std::size_t working = 0;
    double heldWork = 0;
    for (const Interval time : series.times) {
        const auto [from, to] = std::pair{operations.firstFrom(time.start), operations.firstFrom(time.end)};
        const std::size_t launches = launchesBefore[to] - launchesBefore[from];
        heldWork += workBefore[to] - workBefore[from];
        held += launches;
        working += launches > 0 ? 1 : 0;
        candidate.total += time.length();
    }
    const auto between = static_cast<double>(launchesBefore[candidate.end] - launchesBefore[candidate.first]);
    // Steps that are named so may have long evaluations between them.
    const double least =
        candidate.isCalledStep ? tolerance::leastTypicalRounds : tolerance::leastLaunchesInRanges;
    if (name.starts_with("optimizer.") || working < (candidate.isCalledStep ? 2U : 3U) ||
        2 * working < series.times.size() || static_cast<double>(held) < least * between ||
        heldWork < least * (workBefore[candidate.end] - workBefore[candidate.first]))
        return std::nullopt;
    return candidate;
}

/// Whether `count` rounds within these ranges are the steps, and the ranges are epochs or requests.
bool holdsSteps(const Candidate& outer, std::size_t count, Wholeness wholeness)
{
    const std::size_t each = count / outer.count();
    if (outer.isCalledStep || each < tolerance::manyRounds)
        return false;
    return (each > tolerance::mostLayers && each > 4 * outer.count()) || wholeness == Wholeness::Complete;
}

} // namespace

std::map<ProcessId, std::vector<RangeSeries>>
rangeSeriesOf(const Trace& trace, const std::function<bool(std::string_view)>& isWanted,
              const std::stop_token& stop)
{
    const Catalog& catalog = trace.catalog();
    std::map<std::string, std::uint32_t> numbers;
    std::vector<std::uint32_t> numberOfDetail;
    for (const SpanDetail& detail : catalog.details()) {
        throwIfStopped(stop);
        const std::string_view name = catalog.string(detail.name);
        numberOfDetail.push_back(detail.kind == SpanKind::Range && isWanted(name)
                                     ? numbers.try_emplace(seriesName(name), numbers.size()).first->second
                                     : noIndex);
    }
    if (numbers.empty())
        return {};
    std::map<std::pair<ProcessId, std::uint32_t>, RangeSeries> found;
    for (const SpanId id : trace.spanIds()) {
        const std::uint32_t number = numberOfDetail[indexOf(trace.detailId(id))];
        if (number == noIndex || trace.start(id) == trace.end(id))
            continue;
        throwIfStopped(stop);
        RangeSeries& series = found[{trace.lane(id).process, number}];
        if (series.times.empty())
            series.name = trace.name(id);
        else if (series.name != trace.name(id))
            series.name = seriesName(series.name);
        series.times.push_back(trace.time(id));
    }
    std::map<ProcessId, std::vector<RangeSeries>> processes;
    for (auto& [key, series] : found) {
        sortBy(series.times, [](Interval time) { return std::pair{time.start, -time.length()}; }, stop);
        Time free = Time::min();
        std::erase_if(series.times, [&free](Interval time) {
            // By its middle, because a profiler may round one step's end past the next one's start.
            const bool isWithin = time.start + time.length() / 2 < free;
            free = isWithin ? free : time.end;
            return isWithin;
        });
        processes[key.first].push_back(std::move(series));
    }
    return processes;
}

const RangeSeries* stepSeriesOf(std::span<const RangeSeries> all, const Operations& operations,
                                const std::optional<MainLoop>& loop)
{
    if (all.empty())
        return nullptr;
    std::vector<std::uint32_t> launchesBefore{0};
    std::vector<double> workBefore{0}; // In nanoseconds.
    for (const HostOperation& operation : operations.list()) {
        const bool isWait = operation.kind == OperationKind::Wait;
        launchesBefore.push_back(launchesBefore.back() + (isWait ? 0 : 1));
        workBefore.push_back(
            workBefore.back() +
            (isWait ? 0 : static_cast<double>(operations.trace().time(operation.work).length().count())));
    }
    const std::size_t first = loop ? loop->starts.front() : 0;
    const std::size_t end = loop ? loop->starts.back() : operations.size();

    std::vector<Candidate> candidates;
    for (const RangeSeries& series : all) {
        const std::optional<Candidate> candidate =
            candidateOf(series, operations, launchesBefore, workBefore);
        if (!candidate)
            continue;
        const bool holdsMainWork =
            std::min(candidate->end, end) > std::max(candidate->first, first) + (end - first) / 2;
        // Libraries put a range around each of their calls.
        const bool isOfSingleCalls =
            launchesBefore[candidate->end] - launchesBefore[candidate->first] < 2 * candidate->count();
        const bool isFinerThanLoop = loop && candidate->count() >= 2 * loop->count();
        if (candidate->isCalledStep ? holdsMainWork || candidate->count() >= tolerance::manyRounds
                                    : holdsMainWork && !(isOfSingleCalls && isFinerThanLoop))
            candidates.push_back(*candidate);
    }
    std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
        return std::tuple{!candidate.isCalledStep, candidate.count(), -candidate.total,
                          std::string_view{candidate.series->name}};
    });
    const auto wholenessAt = [&](std::size_t from, std::size_t to) {
        return wholenessOf(operations.trace(), operations.list().subspan(from, to - from));
    };
    const Wholeness wholeness =
        loop ? wholenessAt(loop->starts[loop->count() / 2], loop->starts[loop->count() / 2 + 1])
             : Wholeness::None;
    const auto chosen = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
        return !loop || !holdsSteps(candidate, loop->count(), wholeness);
    });
    return chosen == candidates.end() ? nullptr : chosen->series;
}

} // namespace streamscope
