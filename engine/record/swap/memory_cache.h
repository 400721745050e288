#pragma once

#include "record/swap/block_cache.h"
#include "record/swap/real_driver.h"
#include "record/swap/swap_board.h"

#include <deque>
#include <mutex>
#include <set>
#include <shared_mutex>

namespace streamscope {

enum class MemoryPlace : std::uint8_t { Device, Pinned };

struct BlockRequest {
    MemoryPlace place = MemoryPlace::Device;
    BlockKind kind;
};

/// The swaps `cache` and `no-wait`. It follows the program's blocks also while neither is in force, so that a
/// block may be freed under another strategy than it was made under. Whenever it is in doubt, or a call of
/// its own fails, it leaves the program's call to the driver, whose answer is then the one that the program
/// gets.
///
/// It acts only while the process has one context. A second can reach the first's memory by copies, peer
/// access and pinned memory, and only the driver knows which work a free must then wait for.
class MemoryCache {
public:
    MemoryCache(const RealDriver& driver, SwapBoard& board) : m_driver(driver), m_board(board) {}

    /// A spare block that no work can touch, or 0.
    CUdeviceptr take(BlockRequest request);
    /// The driver has just made this block for the program.
    void follow(BlockRequest request, CUdeviceptr address);
    /// The program frees it. False if the driver must do that.
    bool keep(MemoryPlace place, CUdeviceptr address);

    /// The driver is about to be asked about this address: a spare block there is really freed first.
    void settle(CUdeviceptr address);
    /// The same, and a block in use there is never reused, since the program knows it by more than its
    /// address.
    void retire(CUdeviceptr address);
    /// The driver is about to free it by other means.
    void forget(CUdeviceptr address);

    /// Between these two every call passes through. They nest. pause() returns once no thread is in the
    /// cache.
    void pause();
    void resume() { --m_pauses; }
    bool isPaused() const { return m_pauses > 0; }
    /// Really frees the spare blocks, and waits for other threads that are doing so.
    void empty();
    bool hasEverKept() const { return m_hasEverKept; }

    void addContext(CUcontext context);
    /// It is gone, and its blocks and events with it.
    void removeContext(CUcontext context);

    /// What freeing the spare blocks would add to the GPU's free memory.
    Bytes reclaimable(CUdevice device) const;
    /// After a change of swaps.
    void noteLevel();
    std::optional<CacheLevel> takeLevel();

private:
    struct Followed {
        CUdeviceptr address = 0;
        BlockRequest request;
        unsigned long long bufferId =
            0;                   ///< The driver's, which tells this block from a later one at its address.
        CUevent fence = nullptr; ///< Once it has been freed: passes when earlier work has ended.
        bool isSpare = false;
        bool isRetired = false;
    };
    using Blocks = std::map<CUdeviceptr, Followed>;
    using Lock = std::unique_lock<std::mutex>;

    CUcontext currentContext() const;
    std::optional<unsigned long long> bufferIdOf(CUdeviceptr address) const;
    bool stillExists(const Followed& block) const { return bufferIdOf(block.address) == block.bufferId; }
    bool becomeOwner(CUcontext context);
    bool fence(Followed& block, Swap swap);
    bool tryToKeep(MemoryPlace place, CUdeviceptr address, Swap swap);
    void release(const std::vector<Followed>& blocks, CUcontext owner) const;
    void releaseSpare();

    // These need m_mutex.
    bool isOnlyContext(CUcontext context);
    BlockCache<CUdeviceptr>& spareOf(MemoryPlace place)
    {
        return m_spare.at(static_cast<std::size_t>(place));
    }
    Blocks::iterator blockAround(CUdeviceptr address);
    Followed drop(Blocks::iterator block);
    std::vector<Followed> drop(const std::vector<CUdeviceptr>& addresses);
    void logLevel();

    const RealDriver& m_driver;
    SwapBoard& m_board;
    std::atomic<int> m_pauses = 0;
    std::atomic<bool> m_hasEverKept = false;
    /// Shared by the threads that are calling the driver for the cache. Taken before m_mutex.
    std::shared_mutex m_atWork;

    /// Never held during a call to the driver, which may wait for the GPU or call a profiler back.
    mutable std::mutex m_mutex;
    std::set<CUcontext> m_contexts;
    CUcontext m_owner = nullptr; ///< Of all the blocks.
    CUdevice m_device = 0;
    Blocks m_blocks;
    std::array<BlockCache<CUdeviceptr>, 2> m_spare;
    Bytes m_held;
    Bytes m_lastLevel;
    std::deque<CacheLevel> m_levels;
};

} // namespace streamscope
