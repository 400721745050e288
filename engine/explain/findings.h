#pragma once

#include "explain/explanation.h"
#include "explain/recording.h"

namespace streamscope {

/// A cause that costs less than this share of the wall time is not a finding.
inline constexpr int leastLossPercent = 2;

/// A command, or a piece of work.
struct Node {
    std::uint32_t index = noIndex;
    bool isWork = false;
};

/// One cause's waits.
struct CauseTally {
    struct Wait {
        Duration length;
        Node node;
    };

    std::size_t count = 0;
    Duration total{};
    Duration inferred{};       ///< The part of `total` that is not recorded outright.
    std::vector<Wait> longest; ///< The one to describe, then longest first. A wait of no length is one that
                               ///< another cause hides.
};

/// For each cause.
using Tallies = std::array<CauseTally, causeCount>;
Tallies tallyWaits(const Recording& recording);

/// What decided the wall time, earliest first.
std::vector<Node> criticalPathOf(const Recording& recording);

/// Replays each cause's fix, and ranks the causes by what that gains.
Explanation findCauses(const Recording& recording, std::span<const Node> criticalPath,
                       const std::stop_token& stop);

/// Fills in a finding's text from its cause and figures.
void describe(Finding& finding, const CauseTally& tally, const Recording& recording);

/// What is worth knowing of a trace besides its findings.
std::vector<std::string> notesOn(const Recording& recording);

Lateness latenessOf(const Recording& recording, Node node);

/// "work (stream 2)".
std::string workLabel(const Recording& recording, WorkIndex index);

} // namespace streamscope
