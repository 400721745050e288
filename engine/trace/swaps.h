#pragma once

#include "base/enum_names.h"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

// A swap changes an unmodified program's CUDA calls from outside, so that a fix is measured before it is
// written.
namespace streamscope {

enum class Swap : std::uint8_t { Cache, KeepPool, Queues, NoWait, NonBlocking };
constexpr auto namesOf(Swap)
{
    return nameList("cache", "keep-pool", "queues", "no-wait", "non-blocking");
}

inline constexpr std::array allSwaps{Swap::Cache, Swap::KeepPool, Swap::Queues, Swap::NoWait,
                                     Swap::NonBlocking};

struct SwapWords {
    std::string_view does;   ///< A sentence.
    std::string_view drops;  ///< A sentence on the ordering that it gives up. Empty if it keeps every one.
    std::string_view actsOn; ///< Completes "The program made no ...".
};
SwapWords wordsOf(Swap swap);

/// The others can change what a program computes, so they run only when the user names them.
constexpr bool keepsOrdering(Swap swap)
{
    return swap != Swap::NoWait && swap != Swap::NonBlocking;
}

/// CUDA reads the number of queues once, as it starts.
constexpr bool canChangeLive(Swap swap)
{
    return swap != Swap::Queues;
}

/// Holds SwapSet::text() of the swaps that a program starts with.
inline constexpr const char* swapsVariable = "STREAMSCOPE_SWAPS";

/// NoWait is a cache too, so a set never has both: where both are given, NoWait stays.
class SwapSet {
public:
    constexpr SwapSet() = default;
    constexpr SwapSet(std::initializer_list<Swap> swaps)
    {
        for (const Swap swap : swaps)
            *this = with(swap);
    }

    /// Of "cache,keep-pool". Throws InputError, with the nearest name.
    static SwapSet fromText(std::string_view text);
    /// The same form. Empty for an empty set.
    std::string text() const;
    /// For people: "cache + keep-pool", or "as written".
    std::string label() const;

    static constexpr SwapSet fromBits(std::uint32_t bits)
    {
        SwapSet set;
        set.m_bits = bits & ((1U << allSwaps.size()) - 1);
        if (set.has(Swap::NoWait))
            set.m_bits &= ~bitOf(Swap::Cache);
        return set;
    }
    constexpr std::uint32_t bits() const { return m_bits; }

    constexpr bool empty() const { return m_bits == 0; }
    constexpr bool has(Swap swap) const { return (m_bits & bitOf(swap)) != 0; }
    constexpr SwapSet with(Swap swap) const { return fromBits(m_bits | bitOf(swap)); }
    constexpr SwapSet without(Swap swap) const { return fromBits(m_bits & ~bitOf(swap)); }
    constexpr bool keepsOrdering() const { return !has(Swap::NoWait) && !has(Swap::NonBlocking); }
    std::vector<Swap> list() const;

    friend constexpr auto operator<=>(SwapSet, SwapSet) = default;

private:
    static constexpr std::uint32_t bitOf(Swap swap) { return 1U << static_cast<unsigned>(swap); }

    std::uint32_t m_bits = 0;
};

} // namespace streamscope
