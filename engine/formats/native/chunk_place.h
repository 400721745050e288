#pragma once

#include <cstdint>

namespace streamscope {

/// Where a chunk stands in its trace, so that a reader can tell what is missing, repeated or out of order.
/// The counts are of the records that cannot be repeated, with a Loss as those that it stands for.
struct ChunkPlace {
    std::uint32_t trace = 0; ///< Tells a trace from its neighbours.
    std::uint64_t number = 0;
    std::uint64_t recordsBefore = 0;
    std::uint64_t records = 0;
    std::uint64_t recordsInTrace = 0; ///< 0 where the writer could not know.

    ChunkPlace next() const { return {trace, number + 1, recordsBefore + records, 0, recordsInTrace}; }
};

} // namespace streamscope
