#pragma once

#include "trace/trace.h"
#include "trace/trace_sink.h"

namespace streamscope {

/// Which block of the lab's own kernels ran on which SM, and when. Thrust's kernels cannot say.
struct BlockMap {
    /// Of a longer pass, the blocks that ended first are kept.
    static constexpr std::uint32_t mostBlocks = 500'000;

    struct Entry {
        Interval time; ///< From the first block's start, by the GPU's own clock.
        std::uint32_t sm = 0;
        std::uint32_t stream = 0; ///< Counts from 0.
        std::uint32_t kernel = 0; ///< Its place in `kernels`.
        friend bool operator==(const Entry&, const Entry&) = default;
    };
    struct Kernel {
        std::string name;
        LaunchShape shape;
        friend bool operator==(const Kernel&, const Kernel&) = default;
    };

    std::vector<Entry> blocks; ///< By start.
    std::vector<Kernel> kernels;
    std::uint64_t leftOut = 0;
};

/// It travels as a trace with a lane for each SM, after the pass of a request with `mapsBlocks`.
void writeBlockMap(const BlockMap& map, TraceSink& sink);
/// Empty for any other trace.
BlockMap blockMapOf(const Trace& trace);

} // namespace streamscope
