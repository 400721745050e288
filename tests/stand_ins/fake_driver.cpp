// A libcuda.so.1 with as much of a GPU as the swaps meet: memory whose addresses come back, streams whose
// work takes time, contexts, captures and one pool. Its only kernel is writeLate() of gpu/swap/hazards.cpp.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <thread>

using Clock = std::chrono::steady_clock;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
struct CUctx_st {
    Clock::time_point busyUntil;
    CUresult fault = CUDA_SUCCESS;
};
struct CUstream_st {
    unsigned flags = 0;
    Clock::time_point busyUntil;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    bool isCaptureRelaxed = false;
};
struct CUevent_st {
    Clock::time_point due;
};
struct CUmemPoolHandle_st {
    cuuint64_t threshold = 0;
    cuuint64_t reserved = 0;
    cuuint64_t used = 0;
};

namespace {

constexpr std::size_t page = 2U << 20U;
constexpr std::size_t capacity = 4096 * page;

enum class Kind : std::uint8_t { Device, Pinned, Pooled };
struct Block {
    std::size_t size;
    Kind kind;
    unsigned flags;
    CUcontext context;
    unsigned long long id;
    unsigned syncsMemoryOperations = 0;
};

struct Machine {
    std::mutex mutex;
    pid_t process = getpid();
    CUdeviceptr arena = std::bit_cast<CUdeviceptr>(mmap(nullptr, 3 * capacity, PROT_READ | PROT_WRITE,
                                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    std::map<CUdeviceptr, Block> blocks;
    std::size_t taken = 0;
    unsigned long long lastId = 0;
    std::multimap<Clock::time_point, std::pair<CUdeviceptr, unsigned>> writes;
    CUctx_st primary;
    int primaryUses = 0;
    CUstream capturing = nullptr;
    CUmemPoolHandle_st pool;
};
Machine& gpu = *new Machine;
thread_local CUcontext current = nullptr;
thread_local CUcontext pushedOver = nullptr;
thread_local CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// Does the work that is due, and then `call`.
CUresult locked(auto call, bool needsContext = true)
{
    if (getpid() != gpu.process)
        return CUDA_ERROR_NOT_INITIALIZED;
    const std::scoped_lock lock{gpu.mutex};
    for (; !gpu.writes.empty() && gpu.writes.begin()->first <= Clock::now();
         gpu.writes.erase(gpu.writes.begin()))
        *std::bit_cast<unsigned*>(gpu.writes.begin()->second.first) = gpu.writes.begin()->second.second;
    if (needsContext && (current == nullptr || current->fault != CUDA_SUCCESS))
        return current == nullptr ? CUDA_ERROR_INVALID_CONTEXT : current->fault;
    if constexpr (std::is_void_v<decltype(call())>)
        return call(), CUDA_SUCCESS;
    else
        return call();
}

CUresult waitUntil(const Clock::time_point& busyUntil)
{
    Clock::time_point due;
    const CUresult status = locked([&] { due = busyUntil; });
    std::this_thread::sleep_until(due);
    return status != CUDA_SUCCESS ? status : locked([&] {
        gpu.pool.reserved = std::max(gpu.pool.used, std::min(gpu.pool.reserved, gpu.pool.threshold));
    });
}

/// A wait spoils any capture, and an allocation or a free one that is not relaxed.
CUresult checkCapture(bool isWait)
{
    if (gpu.capturing == nullptr ||
        (!isWait && (gpu.capturing->isCaptureRelaxed || captureMode == CU_STREAM_CAPTURE_MODE_RELAXED)))
        return CUDA_SUCCESS;
    gpu.capturing->capture = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

std::size_t inPages(std::size_t size)
{
    return (size + page - 1) / page * page;
}

std::size_t available()
{
    return capacity - gpu.taken - gpu.pool.reserved;
}

CUresult allocate(void* result, std::size_t size, Kind kind, unsigned flags = 0)
{
    return locked([&] {
        if (result == nullptr || size == 0)
            return CUDA_ERROR_INVALID_VALUE;
        if (const CUresult status = checkCapture(false); status != CUDA_SUCCESS)
            return status;
        if (size > available())
            return CUDA_ERROR_OUT_OF_MEMORY;
        CUdeviceptr address = inPages(gpu.arena);
        for (auto next = gpu.blocks.begin(); next != gpu.blocks.end() && next->first < address + size; ++next)
            address = next->first + inPages(next->second.size);
        gpu.blocks[address] = {size, kind, flags, current, ++gpu.lastId};
        gpu.taken += kind == Kind::Device ? inPages(size) : 0;
        gpu.pool.used += kind == Kind::Pooled ? size : 0;
        gpu.pool.reserved = std::max(gpu.pool.reserved, gpu.pool.used);
        std::memcpy(result, &address, sizeof address);
        return CUDA_SUCCESS;
    });
}

void erase(CUdeviceptr address)
{
    const Block block = gpu.blocks.extract(address).mapped();
    gpu.taken -= block.kind == Kind::Device ? inPages(block.size) : 0;
    gpu.pool.used -= block.kind == Kind::Pooled ? block.size : 0;
}

CUresult release(CUdeviceptr address, bool isPinned, bool waits = true)
{
    Clock::time_point ownersEnd;
    CUresult status = locked([&] {
        const auto found = gpu.blocks.find(address);
        if (found != gpu.blocks.end() && found->second.context != nullptr)
            ownersEnd = found->second.context->busyUntil;
        return checkCapture(false);
    });
    if (status == CUDA_SUCCESS && waits)
        status = waitUntil(ownersEnd);
    return status != CUDA_SUCCESS || address == 0 ? status : locked([&] {
        const auto found = gpu.blocks.find(address);
        if (found == gpu.blocks.end() || (found->second.kind == Kind::Pinned) != isPinned)
            return CUDA_ERROR_INVALID_VALUE;
        return erase(address), CUDA_SUCCESS;
    });
}

/// As the real driver, it answers also after a fault.
CUresult withBlock(CUdeviceptr address, auto use)
{
    return locked(
        [&] {
            const auto next = gpu.blocks.upper_bound(address);
            const auto found = next == gpu.blocks.begin() ? gpu.blocks.end() : std::prev(next);
            if (found == gpu.blocks.end() || address - found->first >= found->second.size)
                return CUDA_ERROR_INVALID_VALUE;
            return use(found->first, found->second), CUDA_SUCCESS;
        },
        false);
}

void end(CUcontext context)
{
    for (const auto& [address, block] : std::map{gpu.blocks}) {
        if (block.context == context)
            erase(address);
    }
}

template <typename Value>
CUresult give(void* place, Value value)
{
    if (place != nullptr)
        *static_cast<Value*>(place) = value;
    return CUDA_SUCCESS;
}

} // namespace

// clang-format off
extern "C" {

CUresult cuInit(unsigned)
{
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
        reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t, CUdriverProcAddressQueryResult*)
{
    void* self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const auto lookUp = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
    void* newer = version >= 3020 ? lookUp(self, (std::string{name} + "_v2").c_str()) : nullptr;
    return give(static_cast<void*>(function), newer != nullptr ? newer : lookUp(self, name));
}
CUresult firstGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) asm("cuGetProcAddress");
CUresult firstGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) { return cuGetProcAddress(name, function, version, flags, nullptr); }
CUresult firstMemAlloc() asm("cuMemAlloc");
CUresult firstMemAlloc() { return CUDA_ERROR_INVALID_CONTEXT; }

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return give(bytes, capacity); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return locked([&] { ++gpu.primaryUses; *context = &gpu.primary; }, false); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return locked([] { end(--gpu.primaryUses == 0 ? &gpu.primary : nullptr); }, false); }
CUresult cuDevicePrimaryCtxReset(CUdevice) { return locked([] { end(&gpu.primary); }, false); }
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* isActive) { return locked([&] { *isActive = gpu.primaryUses; }, false); }
CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice) { *context = new CUctx_st; return CUDA_SUCCESS; }
CUresult cuCtxDestroy(CUcontext context) { return locked([&] { end(context); }); }
CUresult cuCtxSetCurrent(CUcontext context) { current = context; return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return locked([&] { *context = current; }, false); }
CUresult cuCtxPushCurrent(CUcontext context) { pushedOver = current; return cuCtxSetCurrent(context); }
CUresult cuCtxPopCurrent(CUcontext*) { return cuCtxSetCurrent(pushedOver); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuCtxSynchronize()
{
    const CUresult status = locked([] { return checkCapture(true); });
    return status != CUDA_SUCCESS ? status : waitUntil(current->busyUntil);
}
CUresult cuCtxRecordEvent(CUcontext context, CUevent event) { return locked([&] { event->due = context->busyUntil; return checkCapture(true); }); }

CUresult cuEventCreate(CUevent* event, unsigned) { return locked([&] { *event = new CUevent_st; }); }
CUresult cuEventQuery(CUevent event)
{
    const Clock::time_point now = Clock::now();
    return locked([&] { return event->due <= now ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; });
}
CUresult cuEventDestroy(CUevent event) { return locked([&] { delete event; }); }

CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return locked([&] { *stream = new CUstream_st{flags}; }); }
CUresult cuStreamDestroy(CUstream stream) { return locked([&] { delete stream; }); }
CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) { return give(flags, stream->flags); }
CUresult cuStreamSynchronize(CUstream stream) { return waitUntil(stream->busyUntil); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) { return give(status, stream->capture); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) { std::swap(*mode, captureMode); return CUDA_SUCCESS; }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    return locked([&] {
        gpu.capturing = stream;
        stream->capture = CU_STREAM_CAPTURE_STATUS_ACTIVE;
        stream->isCaptureRelaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    });
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph*)
{
    return locked([&] {
        const bool isWhole = stream->capture == CU_STREAM_CAPTURE_STATUS_ACTIVE;
        gpu.capturing = nullptr;
        stream->capture = CU_STREAM_CAPTURE_STATUS_NONE;
        return isWhole ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    });
}

CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return CUDA_SUCCESS; }
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream stream, void** arguments, void**)
{
    const auto place = *static_cast<CUdeviceptr*>(arguments[0]);
    return locked([&] {
        if (place == 0)
            current->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        if (place == 0 || stream == gpu.capturing)
            return;
        stream->busyUntil = std::max(stream->busyUntil, Clock::now()) + *static_cast<Clock::duration*>(arguments[2]);
        current->busyUntil = std::max(current->busyUntil, stream->busyUntil);
        gpu.writes.insert({stream->busyUntil, {place, *static_cast<unsigned*>(arguments[1])}});
    });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t size, CUstream stream)
{
    const CUresult status = waitUntil(stream->busyUntil);
    return status != CUDA_SUCCESS ? status : withBlock(from, [&](CUdeviceptr, Block&) { std::memcpy(to, std::bit_cast<void*>(from), size); });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) { return allocate(address, size, Kind::Device); }
CUresult cuMemHostAlloc(void** pointer, std::size_t size, unsigned flags) { return allocate(static_cast<void*>(pointer), size, Kind::Pinned, flags); }
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream) { return allocate(address, size, Kind::Pooled); }
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size, const CUmemAllocationProp*, unsigned long long) { return allocate(handle, size, Kind::Device); }
CUresult cuMemFree(CUdeviceptr address) { return release(address, false); }
CUresult cuMemFreeHost(void* pointer) { return release(std::bit_cast<CUdeviceptr>(pointer), true); }
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream) { return release(address, false, false); }
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return release(handle, false, false); }
CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) { return locked([&] { *free = available(); *total = capacity; }); }

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice) { *pool = &gpu.pool; return CUDA_SUCCESS; }
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute, void* value) { return locked([&] { pool->threshold = *static_cast<cuuint64_t*>(value); }); }
CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t least) { return locked([&] { pool->reserved = std::max(pool->used, std::min<cuuint64_t>(pool->reserved, least)); }); }
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute which, void* value)
{
    const bool isUsed = which == CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
    return locked([&] { give(value, which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? pool->threshold : isUsed ? pool->used : pool->reserved); });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* size, CUdeviceptr address) { return withBlock(address, [&](CUdeviceptr start, Block& block) { give(base, start); give(size, block.size); }); }
CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) { return withBlock(std::bit_cast<CUdeviceptr>(pointer), [&](CUdeviceptr, Block& block) { *flags = block.flags; }); }
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) { return withBlock(address, [&](CUdeviceptr, Block& block) { std::memcpy(handle, &block.id, sizeof block.id); }); }
CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute, CUdeviceptr address) { return withBlock(address, [&](CUdeviceptr, Block& block) { block.syncsMemoryOperations = *static_cast<const unsigned*>(value); }); }
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address)
{
    return withBlock(address, [&](CUdeviceptr, Block& block) {
        switch (which) {
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: return give(value, block.id);
        case CU_POINTER_ATTRIBUTE_CONTEXT: return give(value, block.context);
        case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return give(value, block.syncsMemoryOperations);
        case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return give(value, block.kind == Kind::Pooled ? &gpu.pool : nullptr);
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return give<unsigned>(value, block.kind == Kind::Pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        default: return give(value, 0);
        }
    });
}

} // extern "C"
// clang-format on
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
