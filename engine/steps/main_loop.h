#pragma once

#include "steps/operations.h"
#include "steps/steps.h"

namespace streamscope {

/// The loop that a program's author would call its steps.
struct MainLoop {
    std::vector<std::uint32_t>
        starts; ///< Where each step begins among the operations, and where the last ends.
    std::vector<OtherLoop> others;

    std::size_t count() const { return starts.size() - 1; }
};

/// From the order of the operations alone. Throws Cancelled.
std::optional<MainLoop> mainLoopOf(const Operations& operations, const std::stop_token& stop);

/// How much a stretch of operations looks like a step by itself, rather than like a layer of one.
enum class Wholeness : std::uint8_t {
    None,
    TalksToHost, ///< It copies over the bus or waits, which a layer may do too.
    Complete,    ///< It has layers of its own, or a backward pass on another thread.
};
Wholeness wholenessOf(const Trace& trace, std::span<const HostOperation> round);

} // namespace streamscope
