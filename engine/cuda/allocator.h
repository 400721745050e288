#pragma once

#include "cuda/block.h"
#include "cuda/thrust_steps.h"
#include "record/swap/block_cache.h"
#include "workload/workload.h"

namespace streamscope {

/// One stream's device memory under one of the allocation modes.
class Allocator final : public ScratchSource {
public:
    /// `pool` serves Allocation::Pool.
    Allocator(Allocation mode, StreamView stream, cudaMemPool_t pool)
        : m_mode(mode), m_stream(stream), m_pool(pool)
    {
    }

    /// Empty under Allocation::Preallocated.
    Block take(Bytes size);
    void giveBack(Block block);
    /// Frees what Allocation::Malloc has left lying.
    void tidyUp();

    void* lend(std::size_t size) override;
    void takeBack(void* data) override;

private:
    Allocation m_mode;
    StreamView m_stream;
    cudaMemPool_t m_pool;
    std::vector<Block> m_unfreed;
    BlockCache<Block> m_cache;
    std::vector<Block> m_lent;
};

} // namespace streamscope
