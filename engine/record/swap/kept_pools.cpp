#include "record/swap/kept_pools.h"

#include <limits>

namespace streamscope {
namespace {

constexpr cuuint64_t keepsEverything = std::numeric_limits<cuuint64_t>::max();

} // namespace

void KeptPools::follow(CUdeviceptr address)
{
    if (!m_board.swaps().has(Swap::KeepPool)) {
        restoreAll();
        return;
    }
    CUmemoryPool pool = nullptr;
    const bool isKnown =
        m_driver.pointerAttribute(static_cast<void*>(&pool), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address) ==
            CUDA_SUCCESS &&
        pool != nullptr;
    const std::scoped_lock lock{m_mutex};
    auto found = m_pools.find(pool);
    if (found == m_pools.end()) {
        const std::optional<Kept> kept = isKnown ? keep(pool, address) : std::nullopt;
        if (!kept) {
            m_board.countPassedThrough(Swap::KeepPool);
            return;
        }
        found = m_pools.emplace(pool, *kept).first;
        m_any = true;
    }
    if (found->second.ownThreshold != keepsEverything)
        m_board.countActed(Swap::KeepPool);
}

/// None for a pool of host memory, which the system would not ask back.
std::optional<KeptPools::Kept> KeptPools::keep(CUmemoryPool pool, CUdeviceptr address) const
{
    Kept kept;
    unsigned type = 0;
    cuuint64_t threshold = keepsEverything;
    const bool isKept =
        m_driver.pointerAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
        type == CU_MEMORYTYPE_DEVICE &&
        m_driver.pointerAttribute(&kept.device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) ==
            CUDA_SUCCESS &&
        m_driver.poolAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept.ownThreshold) == CUDA_SUCCESS &&
        m_driver.setPoolAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold) == CUDA_SUCCESS;
    return isKept ? std::optional{kept} : std::nullopt;
}

std::optional<cuuint64_t> KeptPools::ownThreshold(CUmemoryPool pool) const
{
    const std::scoped_lock lock{m_mutex};
    const auto found = m_pools.find(pool);
    return found == m_pools.end() ? std::nullopt : std::optional{found->second.ownThreshold};
}

void KeptPools::forget(CUmemoryPool pool)
{
    const std::scoped_lock lock{m_mutex};
    m_pools.erase(pool);
}

void KeptPools::restoreAll()
{
    if (!m_any)
        return;
    const std::scoped_lock lock{m_mutex};
    std::erase_if(m_pools, [this](const auto& entry) {
        cuuint64_t threshold = entry.second.ownThreshold;
        return m_driver.setPoolAttribute(entry.first, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold) ==
               CUDA_SUCCESS;
    });
    m_any = !m_pools.empty();
}

void KeptPools::trim()
{
    const std::scoped_lock lock{m_mutex};
    const RelaxedCapture relaxed{m_driver};
    for (const auto& [pool, kept] : m_pools)
        m_driver.trimPool(pool, kept.ownThreshold); // After a failure the program's allocation fails again.
}

Bytes KeptPools::reclaimable(CUdevice device) const
{
    const std::scoped_lock lock{m_mutex};
    Bytes sum;
    for (const auto& [pool, kept] : m_pools) {
        cuuint64_t reserved = 0;
        cuuint64_t used = 0;
        if (kept.device == device &&
            m_driver.poolAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved) == CUDA_SUCCESS &&
            m_driver.poolAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used) == CUDA_SUCCESS)
            sum += bytesOf(reserved - std::min(reserved, std::max(used, kept.ownThreshold)));
    }
    return sum;
}

} // namespace streamscope
