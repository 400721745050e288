#pragma once

#include "record/swap/swap_control.h"

#include <atomic>
#include <optional>

namespace streamscope {

/// The swaps in force, and what each has done. Any thread may use it.
class SwapBoard {
public:
    SwapSet swaps() const { return m_swaps; }
    void set(SwapSet swaps) { m_swaps = swaps; }

    CallObserver observer() const { return m_observer; }
    void setObserver(CallObserver next) { m_observer = next; }

    /// Cache, NoWait or neither.
    std::optional<Swap> cachingSwap() const
    {
        const SwapSet now = swaps();
        if (now.has(Swap::NoWait))
            return Swap::NoWait;
        return now.has(Swap::Cache) ? std::optional{Swap::Cache} : std::nullopt;
    }

    void countActed(Swap swap) { ++m_acted.at(static_cast<std::size_t>(swap)); }
    void countPassedThrough(Swap swap) { ++m_passedThrough.at(static_cast<std::size_t>(swap)); }
    SwapCounts countsOf(Swap swap) const
    {
        return {m_acted.at(static_cast<std::size_t>(swap)),
                m_passedThrough.at(static_cast<std::size_t>(swap))};
    }
    void clearCounts()
    {
        std::ranges::fill(m_acted, 0);
        std::ranges::fill(m_passedThrough, 0);
    }

private:
    std::atomic<SwapSet> m_swaps;
    std::atomic<CallObserver> m_observer = nullptr;
    std::array<std::atomic<std::uint64_t>, allSwaps.size()> m_acted{};
    std::array<std::atomic<std::uint64_t>, allSwaps.size()> m_passedThrough{};
};

} // namespace streamscope
