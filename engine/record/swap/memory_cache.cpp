#include "record/swap/memory_cache.h"

#include <unistd.h>

#include <utility>

namespace streamscope {
namespace {

/// The driver takes device memory in pages of this size, which small blocks share.
constexpr std::uint64_t devicePage = (mebibyte * 2).size();
/// Nobody takes them from a program that runs unrecorded.
constexpr std::size_t mostLevels = 4096;

/// Other processes need the rest, and cannot make this one empty its cache.
CacheLimits deviceLimits(std::size_t capacity)
{
    const Bytes repeated = bytesOf(capacity / 4);
    return {.repeated = repeated, .once = std::min(repeated, mebibyte * 256)};
}

CacheLimits pinnedLimits()
{
    const Bytes repeated =
        std::min(gibibyte * 2, Bytes{sysconf(_SC_PHYS_PAGES) / 16 * sysconf(_SC_PAGESIZE)});
    return {.repeated = repeated, .once = std::min(repeated, mebibyte * 64)};
}

} // namespace

CUdeviceptr MemoryCache::take(BlockRequest request)
{
    const std::optional<Swap> swap = m_board.cachingSwap();
    if (!swap || isPaused())
        return 0;
    const std::shared_lock atWork{m_atWork};
    CUcontext context = currentContext();
    Lock lock{m_mutex};
    if (isPaused() || !isOnlyContext(context) || context != m_owner)
        return 0;
    bool exists = false;
    const auto address = spareOf(request.place).take(request.kind, [&](CUdeviceptr candidate) {
        const Followed block = m_blocks.at(candidate);
        lock.unlock();
        exists = stillExists(block);
        // It also fails once a kernel has faulted, which an allocation must report.
        const bool isIdle = exists && m_driver.queryEvent(block.fence) == CUDA_SUCCESS;
        lock.lock();
        const auto now = m_blocks.find(candidate);
        const bool isFollowed = now != m_blocks.end() && now->second.bufferId == block.bufferId;
        if (isFollowed && !exists)
            drop(now);
        exists = exists && isFollowed;
        return isIdle || !exists;
    });
    if (!address || !exists)
        return 0;
    m_blocks.at(*address).isSpare = false;
    m_board.countActed(*swap);
    return *address;
}

void MemoryCache::follow(BlockRequest request, CUdeviceptr address)
{
    const std::optional<unsigned long long> bufferId = bufferIdOf(address);
    if (!bufferId || !becomeOwner(currentContext()))
        return;
    const Lock lock{m_mutex};
    // Whatever lay there was freed in a way that we did not see.
    const CUdeviceptr last = address + request.kind.size.size() - 1;
    if (const auto stale = blockAround(address); stale != m_blocks.end())
        drop(stale);
    while (m_blocks.lower_bound(address) != m_blocks.upper_bound(last))
        drop(m_blocks.lower_bound(address));
    m_blocks.emplace(address, Followed{address, request, *bufferId});
    m_held += request.place == MemoryPlace::Device ? request.kind.size : Bytes{};
    logLevel();
}

bool MemoryCache::keep(MemoryPlace place, CUdeviceptr address)
{
    if (address == 0)
        return false;
    const std::optional<Swap> swap = m_board.cachingSwap();
    if (swap && tryToKeep(place, address, *swap))
        return true;
    forget(address);
    bool isOver = !swap;
    if (const Lock lock{m_mutex}; m_contexts.size() > 1)
        isOver = true;
    // Here, since this call is about to wait for the GPU in any case.
    if (isOver && m_hasEverKept && !isPaused()) {
        const std::shared_lock atWork{m_atWork};
        releaseSpare();
    }
    return false;
}

bool MemoryCache::tryToKeep(MemoryPlace place, CUdeviceptr address, Swap swap)
{
    if (isPaused())
        return false;
    const std::shared_lock atWork{m_atWork};
    CUcontext context = currentContext();
    Lock lock{m_mutex};
    auto found = m_blocks.find(address);
    if (isPaused() || !isOnlyContext(context) || found == m_blocks.end())
        return false;
    Followed block = found->second;
    if (block.isSpare || block.isRetired || block.request.place != place ||
        !spareOf(place).admits(block.request.kind))
        return false;
    found->second.isSpare = true;
    m_hasEverKept = true;

    lock.unlock();
    const bool isFenced = stillExists(block) && fence(block, swap);
    lock.lock();
    found = m_blocks.find(address);
    if (found == m_blocks.end() || found->second.bufferId != block.bufferId)
        return false;
    found->second.fence = block.fence;
    found->second.isSpare = isFenced;
    if (!isFenced)
        return false;
    const std::vector<Followed> evicted = drop(spareOf(place).keep(block.request.kind, address));
    lock.unlock();
    release(evicted, context);
    return true;
}

/// Sees to it that the block is not reused before all work that was issued until now has ended.
bool MemoryCache::fence(Followed& block, Swap swap)
{
    if (block.fence == nullptr &&
        m_driver.createEvent(&block.fence, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
        block.fence = nullptr;
        return false;
    }
    if (swap == Swap::NoWait && m_driver.recordAllWork) {
        const bool isRecorded = m_driver.recordAllWork(currentContext(), block.fence) == CUDA_SUCCESS;
        if (isRecorded)
            m_board.countActed(swap);
        return isRecorded;
    }
    if (swap == Swap::NoWait) // A driver before CUDA 12.5.
        m_board.countPassedThrough(swap);
    return m_driver.synchronize() == CUDA_SUCCESS;
}

void MemoryCache::settle(CUdeviceptr address)
{
    if (!m_hasEverKept)
        return;
    if (const Lock lock{m_mutex};
        blockAround(address) == m_blocks.end() || !blockAround(address)->second.isSpare)
        return;
    const std::shared_lock atWork{m_atWork};
    Lock lock{m_mutex};
    const auto found = blockAround(address);
    if (found == m_blocks.end() ||
        !spareOf(found->second.request.place).remove(found->second.request.kind, found->first))
        return;
    const Followed block = drop(found);
    CUcontext owner = m_owner;
    lock.unlock();
    release({block}, owner);
}

void MemoryCache::retire(CUdeviceptr address)
{
    settle(address);
    const Lock lock{m_mutex};
    if (const auto found = blockAround(address); found != m_blocks.end())
        found->second.isRetired = true;
}

void MemoryCache::forget(CUdeviceptr address)
{
    settle(address);
    Lock lock{m_mutex};
    const auto found = m_blocks.find(address);
    if (found == m_blocks.end())
        return;
    const Followed block = drop(found);
    lock.unlock();
    if (block.fence != nullptr && stillExists(block))
        m_driver.destroyEvent(block.fence);
}

void MemoryCache::pause()
{
    ++m_pauses;
    const std::scoped_lock nobodyAtWork{m_atWork};
}

void MemoryCache::empty()
{
    const std::scoped_lock nobodyAtWork{m_atWork};
    releaseSpare();
}

void MemoryCache::releaseSpare()
{
    Lock lock{m_mutex};
    std::vector<CUdeviceptr> addresses = spareOf(MemoryPlace::Device).takeAll();
    std::ranges::copy(spareOf(MemoryPlace::Pinned).takeAll(), std::back_inserter(addresses));
    const std::vector<Followed> blocks = drop(addresses);
    CUcontext owner = m_owner;
    lock.unlock();
    release(blocks, owner);
}

/// A failure here is one of the whole context, which the program's own next call reports.
void MemoryCache::release(const std::vector<Followed>& blocks, CUcontext owner) const
{
    if (blocks.empty() || m_driver.pushContext(owner) != CUDA_SUCCESS)
        return;
    const RelaxedCapture relaxed{m_driver};
    for (const Followed& block : blocks) {
        if (!stillExists(block))
            continue;
        m_driver.destroyEvent(block.fence);
        if (block.request.place == MemoryPlace::Device)
            m_driver.freeDevice(block.address);
        else
            m_driver.freePinned(reinterpret_cast<void*>(block.address)); // NOLINT(performance-no-int-to-ptr)
    }
    m_driver.popContext(&owner);
}

void MemoryCache::addContext(CUcontext context)
{
    const Lock lock{m_mutex};
    m_contexts.insert(context);
}

void MemoryCache::removeContext(CUcontext context)
{
    const Lock lock{m_mutex};
    m_contexts.erase(context);
    if (context != m_owner)
        return;
    m_owner = nullptr;
    m_blocks.clear();
    m_spare = {BlockCache<CUdeviceptr>{}, BlockCache<CUdeviceptr>{}};
    m_held = {};
    logLevel();
}

bool MemoryCache::isOnlyContext(CUcontext context)
{
    if (context == nullptr)
        return false;
    m_contexts.insert(context);
    return m_contexts.size() == 1;
}

/// Returns whether the context's blocks are followed.
bool MemoryCache::becomeOwner(CUcontext context)
{
    Lock lock{m_mutex};
    if (!isOnlyContext(context) || m_owner != nullptr)
        return context != nullptr && context == m_owner;
    lock.unlock();
    CUdevice device = 0;
    std::size_t capacity = 0;
    if (m_driver.currentDevice(&device) != CUDA_SUCCESS ||
        m_driver.totalMemory(&capacity, device) != CUDA_SUCCESS)
        return false;
    lock.lock();
    if (m_owner == nullptr) {
        m_owner = context;
        m_device = device;
        m_spare = {BlockCache<CUdeviceptr>{deviceLimits(capacity)}, BlockCache<CUdeviceptr>{pinnedLimits()}};
    }
    return context == m_owner;
}

CUcontext MemoryCache::currentContext() const
{
    CUcontext context = nullptr;
    return m_driver.currentContext(&context) == CUDA_SUCCESS ? context : nullptr;
}

std::optional<unsigned long long> MemoryCache::bufferIdOf(CUdeviceptr address) const
{
    unsigned long long id = 0;
    if (m_driver.pointerAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address) != CUDA_SUCCESS)
        return std::nullopt;
    return id;
}

MemoryCache::Blocks::iterator MemoryCache::blockAround(CUdeviceptr address)
{
    auto block = m_blocks.upper_bound(address);
    if (block == m_blocks.begin())
        return m_blocks.end();
    --block;
    return address - block->first < block->second.request.kind.size.size() ? block : m_blocks.end();
}

MemoryCache::Followed MemoryCache::drop(Blocks::iterator block)
{
    const Followed dropped = m_blocks.extract(block).mapped();
    if (dropped.isSpare)
        spareOf(dropped.request.place).remove(dropped.request.kind, dropped.address);
    m_held += dropped.request.place == MemoryPlace::Device ? -dropped.request.kind.size : Bytes{};
    logLevel();
    return dropped;
}

/// Of blocks that have left m_spare.
std::vector<MemoryCache::Followed> MemoryCache::drop(const std::vector<CUdeviceptr>& addresses)
{
    std::vector<Followed> dropped;
    for (const CUdeviceptr address : addresses) {
        const auto block = m_blocks.find(address);
        block->second.isSpare = false;
        dropped.push_back(drop(block));
    }
    return dropped;
}

Bytes MemoryCache::reclaimable(CUdevice device) const
{
    const Lock lock{m_mutex};
    if (device != m_device || m_spare.front().spareCount() == 0)
        return {};
    const auto pagesOf = [this](bool withSpare) {
        std::uint64_t count = 0;
        std::uint64_t next = 0;
        for (const auto& [address, block] : m_blocks) {
            if (block.request.place != MemoryPlace::Device || (block.isSpare && !withSpare))
                continue;
            const std::uint64_t end = (address + block.request.kind.size.size() - 1) / devicePage + 1;
            count += end - std::max<std::uint64_t>(std::exchange(next, end), address / devicePage);
        }
        return count;
    };
    return bytesOf((pagesOf(true) - pagesOf(false)) * devicePage);
}

void MemoryCache::noteLevel()
{
    const Lock lock{m_mutex};
    logLevel();
}

void MemoryCache::logLevel()
{
    const Bytes level = m_board.cachingSwap() || m_spare.front().spareCount() > 0 ? m_held : Bytes{};
    if (std::exchange(m_lastLevel, level) == level)
        return;
    if (m_levels.size() >= mostLevels)
        m_levels.pop_back();
    m_levels.push_back({monotonicNow(), m_device, level});
}

std::optional<CacheLevel> MemoryCache::takeLevel()
{
    const Lock lock{m_mutex};
    if (m_levels.empty())
        return std::nullopt;
    const CacheLevel oldest = m_levels.front();
    m_levels.pop_front();
    return oldest;
}

} // namespace streamscope
