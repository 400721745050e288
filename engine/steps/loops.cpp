#include "steps/loops.h"

#include "base/stopping.h"
#include "trace/tolerances.h"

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
std::vector<std::uint32_t> pairsOf(std::span<const std::uint32_t> names, std::uint32_t nameCount)
{
    std::vector<std::uint32_t> pairs(names.size(), nameCount * nameCount);
    for (std::size_t at = 1; at < names.size(); ++at)
        pairs[at] = names[at - 1] * nameCount + names[at];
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

/// Without the few rounds that happen to be typical, far from the rest, as in start-up.
std::span<const std::uint32_t> longestRunIn(std::span<const std::uint32_t> marks, const Loop& loop)
{
    std::span<const std::uint32_t> best;
    std::int64_t bestWorth = 0;
    std::int64_t worth = 0;
    for (std::size_t first = 0, at = 1; at < marks.size(); ++at) {
        const std::uint32_t length = marks[at] - marks[at - 1];
        worth += loop.isTypical(length) ? std::int64_t{length} * tolerance::longestInterlude
                                        : -std::int64_t{length};
        if (worth < 0) {
            worth = 0;
            first = at;
        } else if (worth > bestWorth) {
            bestWorth = worth;
            best = marks.subspan(first, at - first + 1);
        }
    }
    return best;
}

} // namespace

bool Loop::isTypical(std::uint32_t length) const
{
    return isWithin(tolerance::similarRound, length, period);
}

Loops::Loops(const Operations& operations, const std::stop_token& stop)
    : m_operations(operations),
      m_sums(operations.size() + 1),
      m_kernels(m_sums.size()),
      m_names(m_sums.size())
{
    std::vector<std::uint32_t> names(operations.size());
    std::vector<std::uint32_t> forms(operations.size());
    for (std::size_t at = 0; at < operations.size(); ++at) {
        names[at] = operations[at].name;
        forms[at] = operations[at].form;
        m_sums[at + 1] = m_sums[at] + hashOf(names[at]);
        m_kernels[at + 1] = m_kernels[at] + (operations[at].kind == OperationKind::Kernel ? 1 : 0);
        m_names[at + 1] = std::max(m_names[at], names[at] + 1);
    }
    addLoopsOf(names, true, stop);
    if (forms != names)
        addLoopsOf(forms, false, stop);
    // With more names than this, some kernel comes once a round.
    constexpr std::uint32_t mostNamesToPair = 32;
    if (m_names.back() > 1 && m_names.back() <= mostNamesToPair)
        addLoopsOf(pairsOf(names, m_names.back()), false, stop);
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
        else if (const std::optional<Loop> loop = recursAlike(marks) ? loopAt(marks, areNames) : std::nullopt)
            m_loops.push_back(*loop);
    }
}

/// Among kernels in no order, some always come at even distances. In a loop they also come with the same
/// neighbours, or else at very even distances.
bool Loops::recursAlike(std::span<const std::uint32_t> marks) const
{
    static constexpr std::size_t neighbours = 4;
    constexpr std::size_t mostTried = 64;
    if (marks.size() < 3)
        return false;
    const auto before = [this](std::size_t at) { return m_sums[at] - m_sums[at - std::min(at, neighbours)]; };
    const auto after = [this](std::size_t at) {
        return m_sums[std::min(at + 1 + neighbours, m_sums.size() - 1)] - m_sums[at + 1];
    };
    std::size_t tried = 0;
    std::size_t alike = 0;
    std::size_t even = 0;
    // An odd stride, so that it does not keep to one of two places in a round.
    for (std::size_t at = 1; at < marks.size(); at += marks.size() / mostTried | 1U) {
        ++tried;
        alike +=
            before(marks[at]) == before(marks[at - 1]) || after(marks[at]) == after(marks[at - 1]) ? 1 : 0;
        even +=
            at > 1 && isWithin(tolerance::sameRound, marks[at] - marks[at - 1], marks[at - 1] - marks[at - 2])
                ? 1
                : 0;
    }
    return 3 * alike >= tried || (4 * even >= 3 * tried && even >= 3);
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
    loop.marks = marks = longestRunIn(marks, loop);

    constexpr std::size_t mostTimed = 1000;
    const std::size_t stride = marks.size() / mostTimed + 1;
    m_times.clear();
    for (std::size_t round = 0; round + 1 < marks.size(); ++round) {
        if (!loop.isTypical(lengthAt(round)))
            continue;
        if (loop.sample == 0 || (round <= marks.size() / 2 && lengthAt(round) == loop.period))
            loop.sample = marks[round];
        loop.warmRounds += m_names[marks[round + 1]] == m_names[marks[round] + 1] ? 1 : 0;
        if (loop.typicalRounds++ % stride == 0)
            m_times.push_back(m_operations.reached(marks[round + 1]) - m_operations.reached(marks[round]));
    }
    loop.isOfKernel = isName && m_operations[marks.front()].kind == OperationKind::Kernel;
    countEqualRounds(loop);
    // Copies in a row load or save a model, unless the program does nothing else.
    const bool computes = m_kernels[std::min<std::size_t>(loop.sample + loop.period, m_operations.size())] >
                          m_kernels[loop.sample];
    if (!isBeyondChance(loop, isName) || (!computes && m_kernels.back() > 0))
        return std::nullopt;
    // Not the median, since streams that run side by side reach several rounds at one moment.
    std::ranges::sort(m_times);
    const auto kept =
        std::span{m_times}.first(m_times.size() - (m_times.size() + 2) / 4).subspan(m_times.size() / 4);
    loop.each = std::reduce(kept.begin(), kept.end()) / std::ssize(kept);
    loop.each = std::max(loop.each, Duration{1});
    return loop;
}

/// By a majority vote, whose winner also becomes the sample.
void Loops::countEqualRounds(Loop& loop) const
{
    const auto sumOf = [&](std::size_t round) {
        return m_sums[loop.marks[round + 1]] - m_sums[loop.marks[round]];
    };
    const auto rounds = std::views::iota(std::size_t{0}, loop.marks.size() - 1);
    std::size_t winner = 0;
    for (std::size_t lead = 0; const std::size_t round : rounds) {
        winner = lead == 0 ? round : winner;
        lead = sumOf(round) == sumOf(winner) ? lead + 1 : lead - 1;
    }
    const auto equal = static_cast<std::uint32_t>(std::ranges::count(rounds, sumOf(winner), sumOf));
    if (2 * std::size_t{equal} > rounds.size() &&
        loop.isTypical(loop.marks[winner + 1] - loop.marks[winner])) {
        loop.equalRounds = equal;
        loop.sample = loop.marks[winner];
    }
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
    if (marks[0] >= period || period < tolerance::manyRounds ||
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
            {marks, period, 1, marks[0], 1, 1,
             std::max(m_operations.reached(marks[1]) - m_operations.reached(marks[0]), Duration{1})});
}

} // namespace streamscope
