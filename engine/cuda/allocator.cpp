#include "cuda/allocator.h"

#include <algorithm>

namespace streamscope {
namespace {

/// Empty if there is none.
Block extract(std::vector<Block>& blocks, auto test)
{
    const auto found = std::ranges::find_if(blocks, test);
    if (found == blocks.end())
        return {};
    Block block = std::move(*found);
    blocks.erase(found);
    return block;
}

} // namespace

Block Allocator::take(Bytes size)
{
    switch (m_mode) {
    case Allocation::Preallocated: return {};
    case Allocation::Async: return Block::streamOrdered(size, m_stream, nullptr);
    case Allocation::Pool: return Block::streamOrdered(size, m_stream, m_pool);
    case Allocation::Caching:
        // Reuse needs no wait, because only this stream has used the block.
        if (std::optional<Block> block = m_cache.take({size}, [](const Block& /*block*/) { return true; }))
            return std::move(*block);
        [[fallthrough]];
    default: return Block::device(size);
    }
}

void Allocator::giveBack(Block block)
{
    if (block && m_mode == Allocation::Malloc) {
        m_unfreed.push_back(std::move(block));
    } else if (block && m_mode == Allocation::Caching) {
        const BlockKind kind{block.size()};
        std::ranges::for_each(m_cache.keep(kind, std::move(block)), &Block::free);
    } else {
        block.free();
    }
}

void Allocator::tidyUp()
{
    for (Block& block : m_unfreed)
        block.free();
    m_unfreed.clear();
}

void* Allocator::lend(std::size_t size)
{
    return m_lent.emplace_back(take(bytesOf(size))).data();
}

void Allocator::takeBack(void* data)
{
    giveBack(extract(m_lent, [data](const Block& lent) { return lent.data() == data; }));
}

} // namespace streamscope
