#include "steps/slow_steps.h"

#include "base/stopping.h"
#include "trace/labels.h"
#include "trace/range_kinds.h"
#include "trace/tolerances.h"

#include <functional>
#include <set>

namespace streamscope {
namespace {

/// In a mean step of the others, and in a mean slow one.
struct Amounts {
    std::array<double, 2> counts{};
    std::array<double, 2> nanoseconds{};
    DetailId detail = DetailId::None;

    Duration surplus() const { return Duration{std::llround(nanoseconds[1] - nanoseconds[0])}; }
    bool isMoreOften() const { return counts[1] > counts[0] * (1 + tolerance::sameRound); }
    void add(const Amounts& other)
    {
        for (const std::size_t side : {0U, 1U}) {
            counts[side] += other.counts[side];
            nanoseconds[side] += other.nanoseconds[side];
        }
    }
};

enum class Sort : std::uint8_t { Work, QuickCall, BlockedCall, Range };
using Names = std::map<std::pair<StringId, CopyDirection>, Amounts>;

/// For each step, the member of a job to look at: in a slow one, that which the others waited for.
using Culprits = std::vector<std::uint32_t>;

/// Empty unless waiting for ranks is much of the slow steps' `extra` time.
Culprits culpritsOf(const Steps& steps, const RankTimes& ranks, std::span<const std::size_t> slow,
                    Duration extra)
{
    std::vector<Duration> usual;
    for (const std::vector<Duration>& waiting : ranks.waitingInSteps) {
        Duration sum{};
        for (std::size_t step = 0; step < waiting.size(); ++step)
            sum += steps.isSlow(steps.steady[step]) ? Duration{} : waiting[step];
        usual.push_back(sum / (std::ssize(waiting) - std::ssize(slow)));
    }
    Culprits culprits(steps.steady.size(), noIndex);
    Duration waited{};
    for (const std::size_t step : slow) {
        const Interval time = steps.steady[step].time;
        Duration least = Duration::max();
        Duration most{};
        for (std::uint32_t member = 0; member < usual.size(); ++member) {
            const Duration waiting = ranks.waitingInSteps[member][step];
            most = std::max(most, waiting - usual[member]);
            if (2 * ranks.members[member].recordedIn(time) > time.length() && waiting < least) {
                least = waiting;
                culprits[step] = member;
            }
        }
        // Groups that never meet each have one that waits for nobody.
        if (ranks.lateInSteps[step] != noIndex)
            culprits[step] = ranks.lateInSteps[step];
        waited += most;
    }
    const std::uint32_t first = culprits[slow.front()];
    if (first == noIndex || ratio(waited / std::ssize(slow), extra) < tolerance::leastSurplus)
        return {};
    std::ranges::replace(culprits, noIndex, first);
    return culprits;
}

/// The culprits, and any others that waited about as little in one of the `slow` steps.
std::vector<Rank> ranksOf(const RankTimes& ranks, const Culprits& culprits, std::span<const std::size_t> slow)
{
    std::set<Rank> found;
    for (const std::size_t step : slow) {
        const auto waitingOf = [step](const std::vector<Duration>& own) { return own[step]; };
        const Duration least = ranks.waitingInSteps[culprits[step]][step];
        const Duration most = std::ranges::max(ranks.waitingInSteps | std::views::transform(waitingOf));
        for (std::uint32_t member = 0; member < ranks.members.size(); ++member) {
            const RankTime& own = ranks.members[member];
            const bool isAsLate =
                own.circle == ranks.members[culprits[step]].circle &&
                own.recordedIn(ranks.wall) == ranks.wall.length() &&
                ranks.waitingInSteps[member][step] - least < (most - least) / tolerance::muchLonger;
            if (member == culprits[step] || isAsLate)
                found.insert(ranks.rankOf(member));
        }
    }
    return {found.begin(), found.end()};
}

/// Says which step a span counts for, or gives null.
using StepFinder = std::function<const SteadyStep*(SpanId)>;

/// The leading process's spans, by when they were issued.
StepFinder byIssue(const Trace& trace, const Steps& steps)
{
    return [&, issued = steps.issuedBy(steps.process),
            step = steps.steady.begin()](SpanId id) mutable -> const SteadyStep* {
        const SpanId call = trace.callOf(id);
        const Time made = trace.start(call == SpanId::None ? id : call);
        if (!issued.contains(made) || trace.lane(id).process != steps.process)
            return nullptr;
        if (!step->issued.contains(made))
            step = std::ranges::upper_bound(steps.steady, made, {},
                                            [](const SteadyStep& one) { return one.issued.end; });
        return &*step;
    };
}

/// The culprits' spans, by when they ran. A stall at the end of one rank's step is in the others' next.
StepFinder byCulprit(const Trace& trace, const Steps& steps, const Job& job, const Culprits& culprits)
{
    return [&](SpanId id) -> const SteadyStep* {
        const Time middle = trace.start(id) + trace.time(id).length() / 2;
        const std::size_t index = steps.indexAt(middle);
        const SteadyStep& step = steps.steady[index];
        const bool counts = trace.lane(id).process == job.members[culprits[index]].process &&
                            step.time.contains(middle) && trace.time(id).length() / 2 < step.time.length();
        return counts ? &step : nullptr;
    };
}

std::array<Names, 4> amountsIn(const Trace& trace, const Steps& steps, std::size_t slowCount,
                               const StepFinder& stepOf, const std::stop_token& stop)
{
    const std::array weights{1 / static_cast<double>(steps.steady.size() - slowCount),
                             1 / static_cast<double>(slowCount)};
    std::vector<Amounts> byDetail(2 * trace.catalog().details().size());
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        const SteadyStep* const step = stepOf(id);
        if (step == nullptr)
            continue;
        const std::size_t side = steps.isSlow(*step) ? 1 : 0;
        Amounts& amounts = byDetail[2 * indexOf(trace.detailId(id)) + (trace.isBlocked(id) ? 1 : 0)];
        amounts.detail = trace.detailId(id);
        amounts.counts[side] += weights[side];
        amounts.nanoseconds[side] += weights[side] * static_cast<double>(trace.time(id).length().count());
    }
    std::array<Names, 4> sorts;
    for (std::size_t at = 0; at < byDetail.size(); ++at) {
        if (byDetail[at].detail == DetailId::None)
            continue;
        const SpanDetail& detail = trace.catalog().detail(byDetail[at].detail);
        if (detail.kind == SpanKind::Overhead || isProfilerStep(trace.catalog().string(detail.name)))
            continue;
        const Sort sort = isStreamWork(detail.kind)        ? Sort::Work
                          : detail.kind == SpanKind::Range ? Sort::Range
                          : at % 2 == 1                    ? Sort::BlockedCall
                                                           : Sort::QuickCall;
        Amounts& named = sorts[indexOf(sort)][{detail.name, detail.direction}];
        named.detail = byDetail[at].detail;
        named.add(byDetail[at]);
    }
    return sorts;
}

Amounts sumOf(const Names& names)
{
    Amounts sum;
    for (const auto& [name, amounts] : names)
        sum.add(amounts);
    return sum;
}

std::string largestOf(const Trace& trace, const Names& names)
{
    const auto largest =
        std::ranges::max_element(names, {}, [](const auto& entry) { return entry.second.surplus(); });
    return largest == names.end() ? "" : spanLabel(trace.catalog(), largest->second.detail);
}

/// Of the ranges that hold most of the extra time, the innermost of the program's own.
std::string rangeHolding(const Trace& trace, const Names& ranges, Duration extra, std::string_view stepName)
{
    std::optional<std::tuple<bool, double, std::string_view>> best;
    for (const auto& [key, amounts] : ranges) {
        const std::string_view name = trace.catalog().string(key.first);
        const std::tuple rank{isFrame(name) && !isUserFrame(name), amounts.nanoseconds[1], name};
        if (2 * amounts.surplus() >= extra && amounts.nanoseconds[0] < amounts.nanoseconds[1] / 2 &&
            name != stepName && (!best || rank < *best))
            best = rank;
    }
    return best ? std::string{std::get<2>(*best)} : "";
}

} // namespace

SlowSteps slowStepsOf(const Trace& trace, const Steps& steps, const RankTimes* ranks,
                      const std::stop_token& stop)
{
    SlowSteps slow;
    std::array<Duration, 2> times{};
    std::array<Duration, 2> hostTimes{};
    for (std::size_t index = 0; const SteadyStep& step : steps.steady) {
        const bool isSlow = steps.isSlow(step);
        times[isSlow ? 1 : 0] += step.time.length();
        hostTimes[isSlow ? 1 : 0] += step.issued.length();
        if (isSlow)
            slow.indices.push_back(index);
        ++index;
    }
    if (slow.indices.empty())
        return slow;
    const auto slowCount = std::ssize(slow.indices);
    const auto otherCount = std::ssize(steps.steady) - slowCount;
    slow.mean = times[1] / slowCount;
    slow.othersMean = times[0] / otherCount;

    const Duration extra = slow.mean - slow.othersMean;
    Culprits culprits;
    StepFinder stepOf = byIssue(trace, steps);
    if (ranks != nullptr)
        culprits = culpritsOf(steps, *ranks, slow.indices, extra);
    if (ranks != nullptr && !culprits.empty()) {
        stepOf = byCulprit(trace, steps, *ranks->job, culprits);
        slow.ranks = ranksOf(*ranks, culprits, slow.indices);
    }
    const auto [work, quick, blocked, ranges] = amountsIn(trace, steps, slow.indices.size(), stepOf, stop);
    const Amounts allWork = sumOf(work);
    const Duration inCalls = sumOf(quick).surplus();
    // A culprit's host is not cut into these steps, so it gets what its GPU work does not explain.
    const Duration outside =
        culprits.empty()
            ? hostTimes[1] / slowCount - hostTimes[0] / otherCount - inCalls - sumOf(blocked).surplus()
            : extra - inCalls - std::max({allWork.surplus(), sumOf(blocked).surplus(), Duration{}});
    using enum Surplus::Kind;
    slow.surpluses = {
        {allWork.isMoreOften() ? MoreWork : LongerWork, allWork.surplus(), largestOf(trace, work)},
        {Calls, inCalls, largestOf(trace, quick)},
        {HostTime, outside, rangeHolding(trace, ranges, std::min(outside, extra), steps.rangeName)}};
    std::erase_if(slow.surpluses, [extra](const Surplus& surplus) {
        return ratio(surplus.time, extra) < tolerance::leastSurplus;
    });
    std::ranges::stable_sort(slow.surpluses, std::greater{}, &Surplus::time);
    for (Surplus& surplus : slow.surpluses)
        surplus.time = std::min(surplus.time, extra); // The rest ran beside other steps.
    return slow;
}

} // namespace streamscope
