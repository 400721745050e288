#pragma once

#include "cuda/block.h"
#include "cuda/kernel_table.h"
#include "protocol/block_map.h"

namespace streamscope {

/// Device memory in which each block of the lab's kernels notes where and when it ran.
class BlockLog {
public:
    BlockNotes notes() const;
    /// These two while the GPU is idle.
    void clear() const;
    BlockMap read(const KernelTable& kernels) const;

private:
    Block m_count = Block::device(bytesOf(sizeof(unsigned long long)));
    Block m_entries = Block::device(bytesOf(sizeof(BlockNote) * BlockMap::mostBlocks));
};

} // namespace streamscope
