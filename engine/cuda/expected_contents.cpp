#include "cuda/expected_contents.h"

#include <limits>

namespace streamscope {
namespace {

constexpr std::uint32_t minusOne = std::numeric_limits<std::uint32_t>::max();

Contents sorted(const Contents& contents, std::uint64_t count)
{
    if (!contents || contents->triangular != 0)
        return std::nullopt;
    const bool risesWithoutWrapping = contents->linear == 1 && contents->constant + count - 1 <= minusOne;
    if (contents->linear == 0 || risesWithoutWrapping)
        return contents;
    if (contents->linear == minusOne && count - 1 <= contents->constant)
        return Pattern{contents->at(count - 1), 1};
    return std::nullopt;
}

Contents prefixSums(const Contents& contents)
{
    if (!contents || contents->triangular != 0)
        return std::nullopt;
    return Pattern{contents->constant, contents->constant, contents->linear};
}

} // namespace

Pattern descendingTo(std::uint32_t last, std::uint64_t count)
{
    return {static_cast<std::uint32_t>(last + count - 1), minusOne};
}

Pattern patternWrittenBy(StepKind kind, StreamIndex stream, std::uint64_t count)
{
    // Different for each step and stream, so that work in the wrong buffer shows.
    const auto mark = static_cast<std::uint32_t>(1 + stream + mostStreams * static_cast<int>(kind));
    if (kind == StepKind::Memset)
        return {static_cast<std::uint32_t>(1 + stream) * 0x01010101U};
    return kind == StepKind::MemoryKernel ? descendingTo(mark, count) : Pattern{mark};
}

void applyStep(StepKind kind, StreamIndex stream, std::uint64_t count, StreamContents contents)
{
    switch (kind) {
    case StepKind::MemoryKernel:
    case StepKind::FillKernel:
    case StepKind::ThrustFill:
    case StepKind::Memset: contents.buffer = patternWrittenBy(kind, stream, count); break;
    case StepKind::ThrustTransform:
        if (contents.buffer)
            ++contents.buffer->constant;
        break;
    case StepKind::ThrustSort: contents.buffer = sorted(contents.buffer, count); break;
    case StepKind::ThrustScan: contents.spare = prefixSums(contents.buffer); break;
    case StepKind::CopyToDevice: contents.buffer = contents.host; break;
    case StepKind::CopyToHost: contents.host = contents.buffer; break;
    case StepKind::CopyOnDevice: contents.spare = contents.buffer; break;
    default: break;
    }
}

std::optional<std::uint32_t> sumOf(const Contents& contents, std::uint64_t count)
{
    const Contents sums = prefixSums(contents);
    return sums ? std::optional{sums->at(count - 1)} : std::nullopt;
}

} // namespace streamscope
