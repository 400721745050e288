#pragma once

#include "ranks/transfers.h"

// Aligns a clock where the trace names no groups or peers, and one stream may serve several.
namespace streamscope {

struct PlacedParticipant {
    const Participant* participant = nullptr;
    Duration shift{};
};

/// What to add to the times of `own`, so that its kernels end with those of the others. None unless enough of
/// them then do. A bounded number of its kernels vote.
std::optional<Duration> shiftByEnds(const Participant& own, std::span<const PlacedParticipant> placed);

} // namespace streamscope
