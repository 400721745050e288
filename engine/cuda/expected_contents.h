#pragma once

#include "cuda/kernel_arguments.h"
#include "workload/workload.h"

// What a stream's buffers must hold after its steps, worked out on the host without touching them.
namespace streamscope {

/// None: anything, as in memory that was just allocated.
using Contents = std::optional<Pattern>;

struct StreamContents {
    Contents& buffer;
    Contents& spare; ///< Where a scan or a copy on the device puts its result.
    Contents& host;
};

/// `count` values that fall by 1 to `last`, so that a sort has work to do.
Pattern descendingTo(std::uint32_t last, std::uint64_t count);

/// What a step writes that writes a whole buffer. For a memset, each byte is the constant's lowest.
Pattern patternWrittenBy(StepKind kind, StreamIndex stream, std::uint64_t count);

void applyStep(StepKind kind, StreamIndex stream, std::uint64_t count, StreamContents contents);

/// The wrapping sum of the first `count` elements, where it has a closed form.
std::optional<std::uint32_t> sumOf(const Contents& contents, std::uint64_t count);

} // namespace streamscope
