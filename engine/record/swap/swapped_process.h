#pragma once

#include "record/swap/kept_pools.h"
#include "record/swap/memory_cache.h"

namespace streamscope {

/// What the swaps know of a process that uses CUDA.
struct SwappedProcess {
    /// Made by the first call, and never destroyed, since static destructors free memory too. A forked child
    /// gets a fresh one: it has none of its parent's blocks, nor the threads that may hold its locks.
    static SwappedProcess& current();

    SwapBoard& board;
    RealDriver driver;
    MemoryCache cache{driver, board};
    KeptPools pools{driver, board};
};

} // namespace streamscope
