#pragma once

#include <memory>
#include <vector>

#include <sys/mman.h>

namespace streamscope {

/// Reserves room, in huge pages where the system has them. For millions of items, small pages take a fifth of
/// an analysis to fault in, and most of a stop to give back.
template <typename Item>
void reserveLarge(std::vector<Item>& items, std::size_t count)
{
    constexpr std::size_t hugePage = std::size_t{2} << 20U;
    items.reserve(count);
    void* start = items.data();
    std::size_t size = items.capacity() * sizeof(Item);
    if (std::align(hugePage, hugePage, start, size) != nullptr)
        madvise(start, size / hugePage * hugePage, MADV_HUGEPAGE); // Only advice: a refusal changes nothing.
}

} // namespace streamscope
