#pragma once

#include "record/swap/real_driver.h"
#include "record/swap/swap_board.h"

#include <map>
#include <mutex>

namespace streamscope {

/// The swap `keep-pool`: each pool that the program allocates from gets the highest release threshold. The
/// program goes on seeing its own, which comes back when the swap ends.
class KeptPools {
public:
    KeptPools(const RealDriver& driver, SwapBoard& board) : m_driver(driver), m_board(board) {}

    /// After a stream-ordered allocation that was not captured.
    void follow(CUdeviceptr address);

    /// None for a pool that is as the program left it.
    std::optional<cuuint64_t> ownThreshold(CUmemoryPool pool) const;
    /// The program has set its threshold, or is about to destroy it.
    void forget(CUmemoryPool pool);
    void restoreAll();

    bool any() const { return m_any; }
    /// Gives back what the pools would not have kept.
    void trim();
    /// What that would add to the GPU's free memory.
    Bytes reclaimable(CUdevice device) const;

private:
    struct Kept {
        cuuint64_t ownThreshold = 0;
        CUdevice device = 0;
    };

    std::optional<Kept> keep(CUmemoryPool pool, CUdeviceptr address) const;

    const RealDriver& m_driver;
    SwapBoard& m_board;
    std::atomic<bool> m_any = false;
    mutable std::mutex m_mutex;
    std::map<CUmemoryPool, Kept> m_pools;
};

} // namespace streamscope
