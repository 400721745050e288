#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace streamscope {

/// How one of NVTX's extensions presents itself. Toolkits before CUDA 13 lack the header for it.
struct NvtxExtension {
    struct Segment {
        std::size_t id;
        std::size_t slotCount;
        std::intptr_t* slots;
    };

    std::uint16_t nvtxVersion;
    std::uint16_t size;
    std::uint16_t module;
    std::uint16_t compatibility;
    std::size_t segmentCount;
    const Segment* segments;
};

/// Records the payload extension's ranges and marks. Its pushes share their stack with ordinary ones, so a
/// pop would otherwise close the range around them. Returns false for any other extension.
bool takeOverNvtxExtension(const NvtxExtension& extension) noexcept;

/// As SpanDetail::arguments: what the payloads of one of NCCL's ranges say. Empty for any others.
std::string_view argumentsInPayloads(const void* domain, std::string_view range, const void* payloads,
                                     std::size_t count) noexcept;

} // namespace streamscope
