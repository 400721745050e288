#pragma once

#include "ranks/transfers.h"

namespace streamscope {

/// What to add to one clock's times, so that its ranks' collectives end with the others'.
struct ClockCorrection {
    Duration shift{};
    bool isTied = false; ///< Its collectives match another clock's.
    /// It has a group in common with another clock, and no shift makes them match.
    bool isContradicted = false;
};

/// `clocks` has each participant's clock, counted from 0, and `machines` the same number for clocks that are
/// probably one. Most clocks are left as they are, and so is any that the collectives do not clearly speak
/// against. Throws Cancelled.
std::vector<ClockCorrection> alignClocks(std::span<const Participant> participants,
                                         std::span<const std::uint32_t> clocks,
                                         std::span<const std::uint32_t> machines,
                                         const std::stop_token& stop = {});

} // namespace streamscope
