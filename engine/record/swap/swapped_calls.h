#pragma once

#include "record/swap/swapped_process.h"

#include <bit>
#include <span>
#include <tuple>

// What takes the place of each driver call. Each gets the process, the driver's own function and its
// arguments.
namespace streamscope::swapped {

inline CUdeviceptr addressOf(CUdeviceptr address)
{
    return address;
}

inline CUdeviceptr addressOf(const void* pointer)
{
    return reinterpret_cast<CUdeviceptr>(pointer);
}

/// For any call that may need memory. One that fails for lack of it has done nothing, so it can be repeated.
inline constexpr auto needsMemory = [](SwappedProcess& process, auto real, auto... arguments) {
    const CUresult first = real(arguments...);
    if (first != CUDA_ERROR_OUT_OF_MEMORY || !(process.cache.hasEverKept() || process.pools.any()))
        return first;
    process.cache.pause(); // Or another thread would fill it again.
    process.cache.empty();
    process.pools.trim();
    const CUresult second = real(arguments...);
    process.cache.resume();
    return second;
};

/// For memory that no cache serves, and whose free is not one of ours to count.
inline constexpr auto allocatePastCache = [](SwappedProcess& process, auto real, auto... arguments) {
    const CUresult status = needsMemory(process, real, arguments...);
    if (const auto swap = process.board.cachingSwap(); swap && status == CUDA_SUCCESS)
        process.board.countPassedThrough(*swap);
    return status;
};

/// `make` returns the call's status, and may fill in its address.
CUresult observed(const SwappedProcess& process, CachedCall call, auto make)
{
    const CallObserver observer = process.board.observer();
    if (observer != nullptr)
        observer(call);
    const CUresult status = make(call);
    call.status = status;
    if (observer != nullptr)
        observer(call);
    return status;
}

template <CachedCall::Function Function>
inline constexpr auto allocateBlock = []<typename Pointer>(SwappedProcess& process, auto real,
                                                           Pointer* result, std::size_t size, auto... flags) {
    // The two calls for pinned memory are not promised to give the same.
    const BlockRequest request{std::is_pointer_v<Pointer> ? MemoryPlace::Pinned : MemoryPlace::Device,
                               {bytesOf(size), (std::uint64_t{sizeof...(flags)} + ... + flags)}};
    if (result == nullptr || request.kind.size <= Bytes{})
        return real(result, size, flags...);
    // NOLINTNEXTLINE(modernize-avoid-c-style-cast): Clang puts one in where it fills in an enumerator.
    return observed(process, {Function, size}, [&](CachedCall& call) {
        call.address = process.cache.take(request);
        if (call.address != 0) {
            *result = std::bit_cast<Pointer>(call.address);
            return CUDA_SUCCESS;
        }
        const CUresult status = needsMemory(process, real, result, size, flags...);
        if (status == CUDA_SUCCESS) {
            call.address = addressOf(*result);
            process.cache.follow(request, call.address);
        }
        return status;
    });
};

template <CachedCall::Function Function>
inline constexpr auto freeBlock = []<typename Pointer>(SwappedProcess& process, auto real, Pointer pointer) {
    // NOLINTNEXTLINE(modernize-avoid-c-style-cast): Clang puts one in where it fills in an enumerator.
    return observed(process, {Function, 0, addressOf(pointer)}, [&](const CachedCall& call) {
        if (process.cache.keep(std::is_pointer_v<Pointer> ? MemoryPlace::Pinned : MemoryPlace::Device,
                               call.address))
            return CUDA_SUCCESS;
        const CUresult status = real(pointer);
        if (const auto swap = process.board.cachingSwap();
            swap && status == CUDA_SUCCESS && call.address != 0)
            process.board.countPassedThrough(*swap);
        return status;
    });
};

inline constexpr auto freeInStream = [](SwappedProcess& process, auto real, CUdeviceptr address,
                                        CUstream stream) {
    process.cache.forget(address);
    return real(address, stream);
};

inline constexpr auto allocateInStream = [](SwappedProcess& process, auto real, CUdeviceptr* result,
                                            auto... arguments) {
    const CUresult status = needsMemory(process, real, result, arguments...);
    if (status != CUDA_SUCCESS || result == nullptr || *result == 0)
        return status;
    if (!process.cache.isPaused())
        process.pools.follow(*result);
    else if (process.board.swaps().has(Swap::KeepPool))
        process.board.countPassedThrough(Swap::KeepPool);
    return status;
};

inline constexpr auto tellFreeMemory = [](SwappedProcess& process, auto real, std::size_t* available,
                                          std::size_t* total) {
    const CUresult status = real(available, total);
    CUdevice device = 0;
    if (status == CUDA_SUCCESS && available != nullptr &&
        process.driver.currentDevice(&device) == CUDA_SUCCESS)
        *available += (process.cache.reclaimable(device) + process.pools.reclaimable(device)).size();
    return status;
};

/// For a call whose argument number `Index` is an address to tell about.
template <std::size_t Index>
inline constexpr auto asksAbout = [](SwappedProcess& process, auto real, auto... arguments) {
    process.cache.settle(addressOf(std::get<Index>(std::tuple{arguments...})));
    return real(arguments...);
};

/// The same, where the call marks the block or gives out a name for it that must end with its free.
template <std::size_t Index>
inline constexpr auto singlesOut = [](SwappedProcess& process, auto real, auto... arguments) {
    process.cache.retire(addressOf(std::get<Index>(std::tuple{arguments...})));
    return real(arguments...);
};

inline void beforeQuery(SwappedProcess& process, std::span<const CUpointer_attribute> attributes,
                        CUdeviceptr address)
{
    // Network libraries key what they have registered by these.
    const auto namesBlock = [](CUpointer_attribute attribute) {
        return attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID || attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS;
    };
    if (std::ranges::any_of(attributes, namesBlock))
        process.cache.retire(address);
    else
        process.cache.settle(address);
}

inline constexpr auto tellAttribute = [](SwappedProcess& process, auto real, void* value,
                                         CUpointer_attribute attribute, CUdeviceptr address) {
    beforeQuery(process, {&attribute, 1}, address);
    return real(value, attribute, address);
};

inline constexpr auto tellAttributes = [](SwappedProcess& process, auto real, unsigned count,
                                          CUpointer_attribute* attributes, void** values,
                                          CUdeviceptr address) {
    beforeQuery(process, {attributes, attributes != nullptr ? count : 0}, address);
    return real(count, attributes, values, address);
};

inline constexpr auto tellPoolAttribute = [](SwappedProcess& process, auto real, CUmemoryPool pool,
                                             CUmemPool_attribute attribute, void* value) {
    const CUresult status = real(pool, attribute, value);
    if (status == CUDA_SUCCESS && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        auto& threshold = *static_cast<cuuint64_t*>(value);
        threshold = process.pools.ownThreshold(pool).value_or(threshold);
    }
    return status;
};

inline constexpr auto setPoolAttribute = [](SwappedProcess& process, auto real, CUmemoryPool pool,
                                            CUmemPool_attribute attribute, void* value) {
    const CUresult status = real(pool, attribute, value);
    if (status == CUDA_SUCCESS && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        process.pools.forget(pool);
    return status;
};

inline constexpr auto destroyPool = [](SwappedProcess& process, auto real, CUmemoryPool pool) {
    // First, since another thread may get the same handle for a new pool.
    if (std::optional<cuuint64_t> threshold = process.pools.ownThreshold(pool))
        process.driver.setPoolAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &*threshold);
    process.pools.forget(pool);
    return real(pool);
};

inline constexpr auto createStream = [](SwappedProcess& process, auto real, CUstream* stream, unsigned flags,
                                        auto... priority) {
    const bool swaps = flags == CU_STREAM_DEFAULT && process.board.swaps().has(Swap::NonBlocking);
    const CUresult status =
        needsMemory(process, real, stream, swaps ? unsigned{CU_STREAM_NON_BLOCKING} : flags, priority...);
    if (swaps && status == CUDA_SUCCESS)
        process.board.countActed(Swap::NonBlocking);
    return status;
};

/// A capture forbids some allocations and frees, and the cache's own waits would spoil any.
inline constexpr auto beginCapture = [](SwappedProcess& process, auto real, auto... arguments) {
    process.cache.pause();
    const CUresult status = real(arguments...);
    if (status != CUDA_SUCCESS)
        process.cache.resume();
    return status;
};

/// Some failures end a capture and some do not, so the stream is asked.
inline constexpr auto endCapture = [](SwappedProcess& process, auto real, CUstream stream, CUgraph* graph) {
    const auto isCapturing = [&] {
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        return process.driver.captureStatus(stream != nullptr ? stream : CU_STREAM_PER_THREAD, &status) ==
                   CUDA_SUCCESS &&
               status != CU_STREAM_CAPTURE_STATUS_NONE;
    };
    const bool wasCapturing = isCapturing();
    const CUresult status = real(stream, graph);
    if (wasCapturing && !isCapturing())
        process.cache.resume();
    return status;
};

inline constexpr auto createContext = [](SwappedProcess& process, auto real, CUcontext* context,
                                         auto... arguments) {
    const CUresult status = needsMemory(process, real, context, arguments...);
    if (status == CUDA_SUCCESS)
        process.cache.addContext(*context);
    return status;
};

inline constexpr auto destroyContext = [](SwappedProcess& process, auto real, CUcontext context) {
    process.cache.removeContext(context); // First, since another thread's new one may get the same handle.
    return real(context);
};

/// Null unless it is active.
inline CUcontext primaryContextOf(const RealDriver& driver, CUdevice device)
{
    unsigned flags = 0;
    int isActive = 0;
    CUcontext context = nullptr;
    if (driver.primaryState(device, &flags, &isActive) != CUDA_SUCCESS || isActive == 0 ||
        driver.retainPrimary(&context, device) != CUDA_SUCCESS)
        return nullptr;
    driver.releasePrimary(device);
    return context;
}

inline constexpr auto resetPrimary = [](SwappedProcess& process, auto real, CUdevice device) {
    process.pools.restoreAll();
    process.cache.removeContext(primaryContextOf(process.driver, device));
    return real(device);
};

/// The last release ends it.
inline constexpr auto releasePrimary = [](SwappedProcess& process, auto real, CUdevice device) {
    CUcontext context = primaryContextOf(process.driver, device);
    const CUresult status = real(device);
    if (primaryContextOf(process.driver, device) == nullptr)
        process.cache.removeContext(context);
    return status;
};

} // namespace streamscope::swapped
