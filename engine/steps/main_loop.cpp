#include "steps/main_loop.h"

#include "steps/loops.h"
#include "trace/tolerances.h"

#include <set>
#include <utility>

namespace streamscope {
namespace {

using Round = std::span<const HostOperation>;

std::size_t kernelsIn(Round round)
{
    return std::ranges::count(round, OperationKind::Kernel, &HostOperation::kind);
}

std::set<std::uint32_t> kernelNamesIn(Round round)
{
    std::set<std::uint32_t> names;
    for (const HostOperation& operation : round) {
        if (operation.kind == OperationKind::Kernel)
            names.insert(operation.name);
    }
    return names;
}

/// Whether most of it is the same few different kernels over and over.
bool hasLayers(Round round)
{
    constexpr std::size_t fewestLayers = 3;
    std::map<std::array<std::uint32_t, 2>, std::size_t> pairs;
    for (std::uint32_t previous = noIndex; const HostOperation& operation : round) {
        if (operation.kind == OperationKind::Kernel && operation.form != previous)
            ++pairs[{std::exchange(previous, operation.form), operation.form}];
    }
    std::size_t inLayers = 0;
    for (const auto& [pair, count] : pairs)
        inLayers += count >= fewestLayers ? count : 0;
    return 2 * inLayers > kernelsIn(round);
}

/// A real layer takes more launches than this.
bool couldBeLayer(const Loop& loop)
{
    return loop.period >= 2 * tolerance::manyRounds;
}

/// The share of `inner`'s stretch that lies in `outer`'s.
double shareInside(const Loop& inner, const Loop& outer)
{
    const std::size_t from =
        std::max(inner.first(), outer.first() - std::min<std::size_t>(outer.first(), outer.period));
    const std::size_t to = std::min(inner.last(), outer.last() + outer.period);
    return to <= from ? 0
                      : static_cast<double>(to - from) / static_cast<double>(inner.last() - inner.first());
}

class Chooser {
public:
    Chooser(const Operations& operations, const std::stop_token& stop)
        : m_operations(operations), m_loops(operations, stop)
    {
    }

    std::optional<MainLoop> run() const
    {
        const Loop* phase = longest([](const Loop&) { return true; });
        if (phase == nullptr)
            return std::nullopt;
        while (const Loop* later = longest([phase](const Loop& loop) {
                   return loop.first() >= phase->last() &&
                          loop.steadyTime() * tolerance::earlierLoopsHandicap >= phase->steadyTime();
               }))
            phase = later;
        const Loop steps = stepsOf(*phase);
        if (isOnePassOfLayers(steps))
            return MainLoop{{0, static_cast<std::uint32_t>(m_operations.size())}};
        if (isPartOfStartUp(steps) || (steps.period == 1 && steps.rounds() < tolerance::manyRounds))
            return std::nullopt;
        MainLoop main{startsBetweenWaits(steps).value_or(startsOf(steps))};
        for (const bool isEarlier : {true, false}) {
            const Loop* other = longest([&](const Loop& loop) {
                return (isEarlier ? loop.last() <= main.starts.front()
                                  : loop.first() >= main.starts.back()) &&
                       loop.rounds() >= tolerance::manyRounds &&
                       ratio(loop.steadyTime(), steps.steadyTime()) >= tolerance::leastLoss &&
                       wholenessOf(m_operations.trace(), sampleOf(loop)) != Wholeness::None;
            });
            if (other != nullptr)
                main.others.push_back({other->marks.size(),
                                       {m_operations.reached(other->first()),
                                        m_operations.reached(other->last()) + other->each}});
        }
        return main;
    }

private:
    Round sampleOf(const Loop& loop) const
    {
        return m_operations.list().subspan(
            loop.sample, std::min<std::size_t>(loop.period, m_operations.size() - loop.sample));
    }

    const Loop* longest(auto isWanted) const
    {
        const Loop* best = nullptr;
        for (const Loop& loop : m_loops.all()) {
            if ((best == nullptr || loop.steadyTime() > best->steadyTime()) && isWanted(loop))
                best = &loop;
        }
        return best;
    }

    /// Of the loops with the longest rounds, the most regular.
    const Loop* outermost(auto isWanted) const
    {
        const Loop* widest = nullptr;
        for (const Loop& loop : m_loops.all()) {
            if (isWanted(loop) && (widest == nullptr || loop.period > widest->period))
                widest = &loop;
        }
        if (widest == nullptr)
            return nullptr;
        const Loop* best = widest;
        for (const Loop& loop : m_loops.all()) {
            if (isWanted(loop) && widest->isTypical(loop.period) && loop.regularity() > best->regularity())
                best = &loop;
        }
        return best;
    }

    /// An evaluation shares kernels and waits with the steps, so their marks make it a round of its own. Many
    /// other kernels come in the steps alone, whereas a step of another shape lacks only a few.
    Loop withoutOtherRounds(const Loop& regular) const
    {
        std::vector<const Loop*> kernels;
        for (const Loop& loop : m_loops.all()) {
            if (loop.isOfKernel && loop.equalRounds > 0 && regular.isTypical(loop.period) &&
                loop.marks.size() >= regular.equalRounds && shareInside(regular, loop) >= 0.5)
                kernels.push_back(&loop);
        }
        std::ranges::stable_sort(kernels, {}, [](const Loop* loop) { return loop->marks.size(); });
        const Loop* rarer = kernels.empty() ? &regular : kernels[kernels.size() / 3];
        return regular.equalRounds > 0 && rarer->marks.size() + 1 < regular.marks.size() ? *rarer : regular;
    }

    Loop stepsOf(const Loop& phase) const
    {
        const Loop& outer = *outermost([&phase](const Loop& loop) {
            return 2 * loop.steadyTime() >= phase.steadyTime() && shareInside(phase, loop) >= 0.5;
        });
        const Loop* inner = outermost([&outer](const Loop& loop) {
            return 2 * loop.period <= outer.period && shareInside(outer, loop) >= 0.5 &&
                   3 * loop.rounds() * loop.period >= outer.rounds() * outer.period;
        });
        return inner != nullptr && isStepsWithin(withoutOtherRounds(*inner), outer)
                   ? withoutOtherRounds(*inner)
                   : withoutOtherRounds(outer);
    }

    /// Layers within a step look just like steps between evaluations, or tokens after a prefill. What tells
    /// them apart is what a round holds, how many there are, and what else the outer loop does.
    bool isStepsWithin(const Loop& inner, const Loop& outer) const
    {
        const Round round = sampleOf(inner);
        const Round outerRound = sampleOf(outer);
        if (3 * kernelNamesIn(round).size() < std::max<std::size_t>(kernelNamesIn(outerRound).size(), 1))
            return false;
        const auto placeOf = [&inner](std::size_t at) { return std::ranges::lower_bound(inner.marks, at); };
        const auto count =
            static_cast<std::size_t>(placeOf(outer.sample + outer.period) - placeOf(outer.sample));
        const bool isOuterRare = 4 * outer.rounds() < count || outer.rounds() < tolerance::manyRounds;
        const bool outerAddsKernels = kernelsIn(outerRound) > count * kernelsIn(round);
        const bool outerAddsTime = outer.each >= inner.each * static_cast<std::int64_t>(count + 2);
        if (count > tolerance::mostLayers && (4 * outer.rounds() < count || outerAddsKernels))
            return true;
        switch (wholenessOf(m_operations.trace(), round)) {
        case Wholeness::Complete: return count >= tolerance::manyRounds || (isOuterRare && !outerAddsKernels);
        case Wholeness::TalksToHost:
            return count >= tolerance::manyRounds &&
                   (outerAddsTime || (outerAddsKernels ? !couldBeLayer(inner) : isOuterRare));
        case Wholeness::None: break;
        }
        return false;
    }

    /// Steps that run a bare inner loop a varying number of times, as over a sequence, differ too much in
    /// length to be a Loop. They show by the wait that ends each, and by kernels that the inner loop lacks.
    std::optional<std::vector<std::uint32_t>> startsBetweenWaits(const Loop& inner) const
    {
        if (wholenessOf(m_operations.trace(), sampleOf(inner)) != Wholeness::None)
            return std::nullopt;
        const std::set<std::uint32_t> own = kernelNamesIn(sampleOf(inner));
        std::vector<std::uint32_t> starts;
        std::size_t withOthers = 0;
        bool hasOthers = false;
        for (std::size_t at = inner.first();
             at < m_operations.size() && (starts.empty() || starts.back() <= inner.last()); ++at) {
            hasOthers = hasOthers || (m_operations[at].kind == OperationKind::Kernel &&
                                      !own.contains(m_operations[at].name));
            if (m_operations[at].kind == OperationKind::Wait) {
                starts.push_back(static_cast<std::uint32_t>(at + 1));
                withOthers += std::exchange(hasOthers, false) ? 1 : 0;
            }
        }
        const auto count = static_cast<double>(starts.size());
        const auto interruptions = static_cast<double>(inner.marks.size() - inner.typicalRounds);
        const bool areSteps = starts.size() > tolerance::manyRounds &&
                              static_cast<double>(withOthers) >= tolerance::nearlyAllSteps * count &&
                              interruptions <= 2 * count &&
                              inner.rounds() <= tolerance::mostLayers * starts.size();
        return areSteps ? std::optional{std::move(starts)} : std::nullopt;
    }

    /// Whether the program's real work, which does not repeat, comes after it.
    bool isPartOfStartUp(const Loop& loop) const
    {
        const std::size_t end = std::min(loop.last() + loop.period, m_operations.size() - 1);
        const Time ended = m_operations.reached(end);
        const bool isFollowedByLoop =
            longest([end](const Loop& other) {
                return other.first() >= end && other.rounds() >= tolerance::manyRounds;
            }) != nullptr;
        return !isFollowedByLoop &&
               4 * kernelsIn(m_operations.list().subspan(end)) > loop.rounds() * kernelsIn(sampleOf(loop)) &&
               m_operations.reached(m_operations.size() - 1) - ended >
                   ended - m_operations.reached(loop.first());
    }

    /// A framework's profiler records a window of the run, which may hold a single step.
    bool isOnePassOfLayers(const Loop& loop) const
    {
        const Trace& trace = m_operations.trace();
        const Profiler profiler = trace.info().profiler;
        if ((profiler != Profiler::PyTorch && profiler != Profiler::Xla) ||
            loop.rounds() > tolerance::mostLayers || wholenessOf(trace, sampleOf(loop)) != Wholeness::None)
            return false;
        std::set<std::uint32_t> own;
        for (const HostOperation& operation :
             m_operations.list().subspan(loop.first(), loop.last() - loop.first()))
            own.insert(operation.form);
        const auto isForeign = [&own](const HostOperation& operation) {
            return operation.kind == OperationKind::Kernel && !own.contains(operation.form);
        };
        const Duration before = m_operations.reached(loop.first()) - m_operations.reached(0);
        const bool beginsAtOnce = before <= 2 * loop.each && couldBeLayer(loop);
        return std::ranges::any_of(m_operations.list().first(loop.first()), isForeign) &&
               (beginsAtOnce || (before <= loop.steadyTime() &&
                                 std::ranges::any_of(m_operations.list().subspan(loop.last()), isForeign)));
    }

    /// How many operations from the last mark on still belong to the loop, and how many of the round before
    /// they stand for.
    std::pair<std::size_t, std::size_t> lastRoundOf(const Loop& loop) const
    {
        const std::size_t previous = loop.marks[loop.marks.size() - 2];
        const std::size_t length = loop.last() - previous;
        const auto isWait = [this](std::size_t at) {
            return at < m_operations.size() && m_operations[at].kind == OperationKind::Wait;
        };
        // A library may choose another kernel for a while, where a round is long enough to tell.
        const std::size_t patience = length / tolerance::manyRounds;
        std::pair<std::size_t, std::size_t> matched{0, 0};
        for (std::size_t own = 0, model = 0, misses = 0;
             misses <= patience && model < length && loop.last() + own < m_operations.size();) {
            const bool isSame = m_operations[loop.last() + own].name == m_operations[previous + model].name;
            const bool skipsOwn = !isSame && isWait(loop.last() + own);
            const bool skipsModel = !isSame && isWait(previous + model);
            own += skipsModel ? 0 : 1;
            model += skipsOwn ? 0 : 1;
            misses += isSame || skipsOwn || skipsModel ? 0 : 1;
            if (isSame)
                matched = {own, model};
        }
        const std::size_t left = m_operations.size() - loop.last();
        if (left > matched.first + 1 && left <= length && patience > 1)
            matched = {left, std::min(left - (isWait(m_operations.size() - 1) ? 1 : 0), length)};
        if (matched.second < length && isWait(previous + matched.second)) {
            ++matched.second;
            matched.first += isWait(loop.last() + matched.first) ? 1 : 0;
        }
        return matched;
    }

    /// A mark may lie anywhere in a step. The loop's end says where, since start-up hides its beginning.
    std::vector<std::uint32_t> startsOf(const Loop& loop) const
    {
        const auto [own, model] = lastRoundOf(loop);
        const std::size_t head = loop.last() - loop.marks[loop.marks.size() - 2] - model;
        std::vector<std::uint32_t> starts;
        for (std::size_t round = hasWholeHead(loop, head) ? 0 : 1; round < loop.marks.size(); ++round) {
            const std::size_t earliest = round == 0 ? 0 : loop.marks[round - 1] + 1;
            starts.push_back(static_cast<std::uint32_t>(
                std::max(loop.marks[round] - std::min<std::size_t>(head, loop.marks[round]), earliest)));
        }
        starts.push_back(static_cast<std::uint32_t>(loop.last() + own));
        return starts;
    }

    /// Whether what comes before the first mark is the beginning of a step, as it is before the second.
    bool hasWholeHead(const Loop& loop, std::size_t head) const
    {
        std::map<std::uint32_t, std::int64_t> wanted;
        for (std::size_t back = 1; back <= std::min<std::size_t>(head, loop.marks[1]); ++back)
            ++wanted[m_operations[loop.marks[1] - back].name];
        std::size_t found = 0;
        for (std::size_t back = 1; back <= std::min(head, loop.first()); ++back)
            found += wanted[m_operations[loop.first() - back].name]-- > 0 ? 1 : 0;
        return static_cast<double>(head - found) <= tolerance::similarRound * static_cast<double>(head);
    }

    const Operations& m_operations;
    Loops m_loops;
};

} // namespace

Wholeness wholenessOf(const Trace& trace, std::span<const HostOperation> round)
{
    std::map<LaneId, std::size_t> kernels;
    bool talksToHost = false;
    for (const HostOperation& operation : round) {
        if (operation.kind == OperationKind::Kernel)
            ++kernels[operation.span == operation.work ? LaneId::None : trace.laneId(operation.span)];
        talksToHost |= operation.kind == OperationKind::BusCopy || operation.kind == OperationKind::Wait;
    }
    if (kernels.empty())
        return Wholeness::None;
    if (kernels.size() > 1 || hasLayers(round))
        return Wholeness::Complete;
    return talksToHost ? Wholeness::TalksToHost : Wholeness::None;
}

std::optional<MainLoop> mainLoopOf(const Operations& operations, const std::stop_token& stop)
{
    return Chooser{operations, stop}.run();
}

} // namespace streamscope
