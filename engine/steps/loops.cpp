#include "steps/loops.h"

#include "base/stopping.h"
#include "steps/step_tolerances.h"

#include <numeric>
#include <unordered_map>
#include <utility>

namespace streamscope {
namespace {

bool isWithin(double share, std::size_t length, std::size_t usual)
{
    return static_cast<double>(std::max(length, usual) - std::min(length, usual)) <=
           share * static_cast<double>(usual);
}

std::uint32_t hashOf(std::uint32_t name)
{
    const std::uint64_t spread = (name + 1ULL) * 0x9E3779B97F4A7C15U;
    return static_cast<std::uint32_t>(((spread ^ (spread >> 29U)) * 0xBF58476D1CE4E5B9U) >> 32U);
}

/// For a loop in which every kernel comes twice, as in A A B B.
std::vector<std::uint32_t> pairsOf(std::span<const std::uint32_t> names)
{
    std::unordered_map<std::uint64_t, std::uint32_t> known;
    std::vector<std::uint32_t> pairs(names.size());
    for (std::size_t at = 1; at < names.size(); ++at)
        pairs[at] = known.try_emplace(std::uint64_t{names[at - 1]} << 32U | names[at], known.size() + 1)
                        .first->second;
    return pairs;
}

/// The length of the round in which the middle operation lies, so that many short rounds do not outvote the
/// long ones.
std::uint32_t dominantOf(std::vector<std::uint32_t>& lengths)
{
    const auto [least, most] = std::ranges::minmax(lengths);
    if (isWithin(tolerance::sameRound, least, most))
        return lengths[lengths.size() / 2];
    std::ranges::sort(lengths);
    std::uint64_t left = std::reduce(lengths.begin(), lengths.end(), std::uint64_t{0}) / 2;
    return *std::ranges::find_if(
        lengths, [&left](std::uint32_t length) { return std::exchange(left, left - length) < length; });
}

} // namespace

bool Loop::isTypical(std::uint32_t length) const
{
    return isWithin(tolerance::similarRound, length, period);
}

Loops::Loops(const Operations& operations, const std::stop_token& stop)
    : m_operations(operations), m_sums(operations.size() + 1)
{
    std::vector<std::uint32_t> names(operations.size());
    std::vector<std::uint32_t> forms(operations.size());
    for (std::size_t at = 0; at < operations.size(); ++at) {
        names[at] = operations[at].name;
        forms[at] = operations[at].form;
        m_sums[at + 1] = m_sums[at] + hashOf(names[at]);
    }
    addLoopsOf(names, true, stop);
    if (forms != names)
        addLoopsOf(forms, false, stop);
    addLoopsOf(pairsOf(names), false, stop);
}

void Loops::addLoopsOf(std::span<const std::uint32_t> words, bool areNames, const std::stop_token& stop)
{
    throwIfStopped(stop);
    std::vector<std::uint32_t> ends(std::ranges::max(words) + 1);
    for (const std::uint32_t word : words)
        ++ends[word];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::uint32_t{0});
    std::vector<std::uint32_t>& places = m_places.emplace_back(words.size());
    for (std::uint32_t at = 0; at < words.size(); ++at)
        places[ends[words[at]]++] = at;
    for (std::uint32_t begin = 0; const std::uint32_t end : ends) {
        throwIfStopped(stop);
        const auto marks = std::span{places}.subspan(begin, end - begin);
        begin = end;
        if (marks.size() == 2 && areNames)
            addTwoRounds(marks);
        else if (const std::optional<Loop> loop = loopAt(marks, areNames))
            m_loops.push_back(*loop);
    }
}

std::optional<Loop> Loops::loopAt(std::span<const std::uint32_t> marks, bool isName)
{
    const auto lengthAt = [&marks](std::size_t round) { return marks[round + 1] - marks[round]; };
    m_lengths.clear();
    for (std::size_t round = 1; round + 1 < marks.size(); ++round) {
        if (isWithin(tolerance::similarRound, lengthAt(round), lengthAt(round - 1)))
            m_lengths.push_back(lengthAt(round));
    }
    if (m_lengths.empty())
        return std::nullopt;
    Loop loop{.period = dominantOf(m_lengths)};
    while (!loop.isTypical(lengthAt(0)))
        marks = marks.subspan(1);
    while (!loop.isTypical(lengthAt(marks.size() - 2)))
        marks = marks.first(marks.size() - 1);
    loop.marks = marks;

    constexpr std::size_t mostTimed = 1000;
    const std::size_t stride = marks.size() / mostTimed + 1;
    m_times.clear();
    for (std::size_t round = 0; round + 1 < marks.size(); ++round) {
        if (!loop.isTypical(lengthAt(round)))
            continue;
        if (loop.sample == 0 || (round <= marks.size() / 2 && lengthAt(round) == loop.period))
            loop.sample = marks[round];
        if (loop.typicalRounds++ % stride == 0)
            m_times.push_back(m_operations.reached(marks[round + 1]) - m_operations.reached(marks[round]));
    }
    if (!isBeyondChance(loop, isName))
        return std::nullopt;
    // The mean of the middle half: streams that run side by side reach several rounds at one moment.
    std::ranges::sort(m_times);
    const auto middle =
        std::span{m_times}.subspan(m_times.size() / 4, m_times.size() - m_times.size() / 4 * 2);
    loop.each = m_times.size() == 2 ? m_times.front()
                                    : std::reduce(middle.begin(), middle.end()) / std::ssize(middle);
    loop.each = std::max(loop.each, Duration{1});
    return loop;
}

/// The fewer the rounds, the more alike they must be.
bool Loops::isBeyondChance(const Loop& loop, bool isName) const
{
    const std::size_t between = loop.marks.size() - 1;
    if (static_cast<double>(loop.typicalRounds) <
        tolerance::leastTypicalRounds * static_cast<double>(between))
        return false;
    if (loop.typicalRounds >= tolerance::manyRounds)
        return true;
    std::size_t equal = 0;
    std::size_t asLong = 0;
    for (std::size_t round = 1; round < between; ++round) {
        const auto [a, b, c] = std::tuple{loop.marks[round - 1], loop.marks[round], loop.marks[round + 1]};
        equal += m_sums[b] - m_sums[a] == m_sums[c] - m_sums[b] ? 1 : 0;
        asLong += isWithin(tolerance::sameRound, b - a, c - b) ? 1 : 0;
    }
    const bool fillsTrace = isName && 2 * loop.rounds() * loop.period >= m_operations.size();
    return 2 * equal >= between || (2 * asLong >= between && (fillsTrace || asLong > 2));
}

/// A profiler's window may hold just two steps. Its halves must then be alike.
void Loops::addTwoRounds(std::span<const std::uint32_t> marks)
{
    const std::uint32_t period = marks[1] - marks[0];
    const std::size_t count = m_operations.size();
    if (marks[0] >= period || period >= count ||
        !isWithin(tolerance::sameRound, 2 * std::size_t{period}, count) ||
        std::exchange(m_hasTriedTwoRounds, true))
        return;
    std::unordered_map<std::uint32_t, std::int64_t> balance;
    for (std::size_t at = 0; at < count; ++at)
        balance[m_operations[at].name] += at < period ? 1 : -1;
    std::size_t unmatched = 0;
    for (const auto& [name, surplus] : balance)
        unmatched += std::abs(surplus);
    if (isWithin(tolerance::sameRound, count - unmatched, count))
        m_loops.push_back(
            {marks, period, 1, marks[0],
             std::max(m_operations.reached(marks[1]) - m_operations.reached(marks[0]), Duration{1})});
}

} // namespace streamscope
