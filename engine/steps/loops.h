#pragma once

#include "steps/operations.h"

namespace streamscope {

/// Something that comes round again and again, with about as many operations in between.
struct Loop {
    /// The places at which it comes, from the start of the first typical round to the end of the last. Rounds
    /// of other lengths may lie between.
    std::span<const std::uint32_t> marks;
    std::uint32_t period = 0; ///< The operations in a typical round.
    std::uint32_t typicalRounds = 0;
    std::uint32_t sample = 0;      ///< Where one of them begins.
    std::uint32_t warmRounds = 0;  ///< Those of them that run no kernel for the first time.
    std::uint32_t equalRounds = 0; ///< Those that run just the same, if most do. Otherwise 0.
    Duration each{};               ///< Their usual time.
    bool isOfKernel = false;       ///< Its mark is a kernel, whatever its grid and its neighbours.

    /// One more than lie between the marks, since the last mark is in a round too.
    std::size_t rounds() const { return std::size_t{typicalRounds} + 1; }
    Duration steadyTime() const { return each * (std::int64_t{warmRounds} + 1); }
    /// More for a mark that comes in every round and nowhere else.
    std::int64_t regularity() const { return 3 * std::int64_t{typicalRounds} - 2 * std::ssize(marks); }
    std::size_t first() const { return marks.front(); }
    std::size_t last() const { return marks.back(); }
    bool isTypical(std::uint32_t length) const;
};

/// Every loop in a process's operations. One loop of the program's shows as many: one for each thing that it
/// does once a round.
class Loops {
public:
    /// Linear. Throws Cancelled.
    Loops(const Operations& operations, const std::stop_token& stop);
    Loops(const Loops&) = delete;

    std::span<const Loop> all() const { return m_loops; }

private:
    void addLoopsOf(std::span<const std::uint32_t> words, bool areNames, const std::stop_token& stop);
    std::optional<Loop> loopAt(std::span<const std::uint32_t> marks, bool isName);
    void countEqualRounds(Loop& loop) const;
    bool recursAlike(std::span<const std::uint32_t> marks) const;
    bool isBeyondChance(const Loop& loop, bool isName) const;
    void addTwoRounds(std::span<const std::uint32_t> marks);

    const Operations& m_operations;
    std::vector<std::uint32_t>
        m_sums; ///< Of the names' hashes so far, so that two stretches compare at once.
    std::vector<std::uint32_t> m_kernels; ///< How many so far.
    std::vector<std::uint32_t> m_names;   ///< How many different ones so far.
    std::vector<std::vector<std::uint32_t>> m_places;
    std::vector<Loop> m_loops;
    std::vector<std::uint32_t> m_lengths;
    std::vector<Duration> m_times;
    bool m_hasTriedTwoRounds = false;
};

} // namespace streamscope
