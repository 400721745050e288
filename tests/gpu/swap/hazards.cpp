// Correct programs that a careless cache breaks. Each prints what it sees, which must be the same under a
// swap as without. They run on a GPU, and on stand_ins/fake_driver.cpp. usage: swap-hazards CASE
#include "record/swap/swap_control.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <random>
#include <source_location>
#include <thread>
#include <utility>

namespace {

using namespace std::chrono_literals;
using namespace streamscope;

constexpr std::size_t size = (mebibyte * 4).size();

constexpr const char* kernels = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry writeLate(.param .u64 place, .param .u32 value, .param .u64 delay) {
    .reg .u64 %start, %now, %delay, %place;
    .reg .u32 %value;
    .reg .pred %early;
    ld.param.u64 %place, [place];
    ld.param.u32 %value, [value];
    ld.param.u64 %delay, [delay];
    mov.u64 %start, %globaltimer;
again:
    mov.u64 %now, %globaltimer;
    sub.u64 %now, %now, %start;
    setp.lt.u64 %early, %now, %delay;
    @%early bra again;
    st.volatile.u32 [%place], %value;
    ret;
})";

void check(CUresult status, std::source_location where = std::source_location::current())
{
    if (status == CUDA_SUCCESS)
        return;
    std::printf("error %d at line %u\n", status, where.line());
    std::fflush(stdout);
    _exit(1);
}

void say(const char* what, long long value)
{
    std::printf("%s: %lld\n", what, value);
    std::fflush(stdout);
}

const SwapControl* control()
{
    return static_cast<const SwapControl*>(dlsym(RTLD_DEFAULT, SwapControl::symbol));
}

std::uint64_t cachedCalls()
{
    return control() == nullptr
               ? 0
               : control()->countsOf(Swap::Cache).acted + control()->countsOf(Swap::NoWait).acted;
}

/// The driver's own, past every preloaded library.
template <typename Function>
Function unswapped(const char* name)
{
    const auto lookUp = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
    return reinterpret_cast<Function>(lookUp(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

/// Makes a context current, and loads the kernel into it.
class Gpu {
public:
    explicit Gpu(bool isPrimary = true)
    {
        CUctxCreateParams parameters{};
        check(isPrimary ? cuDevicePrimaryCtxRetain(&context, 0)
                        : cuCtxCreate_v4(&context, &parameters, 0, 0));
        use();
        CUmodule module = nullptr;
        check(cuModuleLoadData(&module, kernels));
        check(cuModuleGetFunction(&m_writeLate, module, "writeLate"));
        for (CUstream& stream : streams)
            check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    }

    void use() const { check(cuCtxSetCurrent(context)); }
    void writeLate(CUdeviceptr place, unsigned value, Duration delay, CUstream stream) const
    {
        std::array<void*, 3> arguments{&place, &value, &delay};
        check(cuLaunchKernel(m_writeLate, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr));
    }

    CUcontext context = nullptr;
    std::array<CUstream, 2> streams{};

private:
    CUfunction m_writeLate = nullptr;
};

CUdeviceptr allocate(std::size_t bytes = size)
{
    CUdeviceptr address = 0;
    check(cuMemAlloc(&address, bytes));
    return address;
}

unsigned* allocatePinned(unsigned flags = CU_MEMHOSTALLOC_PORTABLE)
{
    void* pointer = nullptr;
    check(cuMemHostAlloc(&pointer, size, flags));
    return static_cast<unsigned*>(pointer);
}

CUdeviceptr addressOf(const void* pointer)
{
    return reinterpret_cast<CUdeviceptr>(pointer);
}

/// Leaves a cache with an idle block that it has already reused, and returns that.
CUdeviceptr warmUp(std::size_t bytes = size)
{
    CUdeviceptr address = 0;
    for (int round = 0; round < 3; ++round) {
        check(cuMemFree(address = allocate(bytes)));
        check(cuCtxSynchronize());
    }
    return address;
}

unsigned valueAt(CUdeviceptr address, CUstream stream)
{
    unsigned value = 0;
    check(cuMemcpyDtoHAsync(&value, address, sizeof value, stream));
    check(cuStreamSynchronize(stream));
    return value;
}

std::size_t freeMemory()
{
    std::size_t available = 0;
    std::size_t total = 0;
    check(cuMemGetInfo(&available, &total));
    return available;
}

void reuse(const Gpu& gpu)
{
    warmUp();
    const CUdeviceptr first = allocate();
    gpu.writeLate(first, 1, 100ms, gpu.streams[0]);
    check(cuMemFree(first));
    const CUdeviceptr second = allocate();
    gpu.writeLate(second, 2, {}, gpu.streams[1]);
    check(cuCtxSynchronize());
    say("device", valueAt(second, gpu.streams[1]));

    unsigned* pinned = allocatePinned();
    gpu.writeLate(addressOf(pinned), 1, 100ms, gpu.streams[0]);
    check(cuMemFreeHost(pinned));
    *(pinned = allocatePinned()) = 2;
    check(cuCtxSynchronize());
    say("pinned", *pinned);
}

/// Not for `no-wait`, which drops just this.
void freeWaits(const Gpu& gpu)
{
    warmUp();
    unsigned* result = allocatePinned();
    *result = 0;
    const CUdeviceptr block = allocate();
    unsigned* pinned = allocatePinned();
    gpu.writeLate(addressOf(result), 1, 300ms, gpu.streams[0]);
    check(cuMemFree(block));
    say("after a free", *result);
    gpu.writeLate(addressOf(result), 2, 300ms, gpu.streams[0]);
    check(cuMemFreeHost(pinned));
    say("after a free of pinned memory", *result);
}

void outOfMemory(const Gpu& gpu)
{
    const std::size_t eighth = freeMemory() / 8 / size * size;
    const std::size_t nearlyAll = eighth * 15 / 2;
    CUdeviceptr address = 0;
    warmUp(eighth);
    say("cuMemAlloc", cuMemAlloc(&address, nearlyAll));
    check(cuMemFree(address));

    warmUp(eighth);
    const CUmemAllocationProp place{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle handle = 0;
    say("cuMemCreate", cuMemCreate(&handle, nearlyAll, &place, 0));
    check(cuMemRelease(handle));

    check(cuMemAllocAsync(&address, eighth, gpu.streams[0]));
    check(cuMemFreeAsync(address, gpu.streams[0]));
    check(cuCtxSynchronize());
    say("after a pool", cuMemAlloc(&address, nearlyAll));
    say("too much", cuMemAlloc(&address, nearlyAll));
}

void bounds(const Gpu& /*gpu*/)
{
    static const auto rangeOf = unswapped<PFN_cuMemGetAddressRange_v3020>("cuMemGetAddressRange_v2");
    std::vector<CUdeviceptr> freed;
    const auto stillHeld = [&freed] {
        std::map<CUdeviceptr, std::size_t> blocks;
        for (const CUdeviceptr address : freed) {
            CUdeviceptr base = 0;
            if (std::size_t bytes = 0; rangeOf(&base, &bytes, address) == CUDA_SUCCESS)
                blocks[base] = bytes;
        }
        Bytes sum;
        for (const auto& [base, bytes] : blocks)
            sum += bytesOf(bytes);
        return sum;
    };
    for (std::size_t index = 0; index < 100; ++index)
        check(cuMemFree(freed.emplace_back(allocate(2 * size + index))));
    say("sizes that never repeat stay under 256 MiB", stillHeld() <= mebibyte * 256);
    std::size_t capacity = 0;
    check(cuDeviceTotalMem(&capacity, 0));
    for (std::size_t index = 0; index < 6; ++index)
        freed.push_back(warmUp(capacity / 16 + index));
    say("the others under a quarter", stillHeld() <= mebibyte * 256 + bytesOf(capacity / 4));
}

void errors(const Gpu& /*gpu*/)
{
    say("freed twice", cuMemFree(warmUp()));
    unsigned* pinned = allocatePinned();
    check(cuMemFreeHost(pinned));
    say("pinned, freed twice", cuMemFreeHost(pinned));
    const CUdeviceptr block = allocate();
    say("freed in its middle", cuMemFree(block + 512));
    say("freed as pinned", cuMemFreeHost(std::bit_cast<void*>(block)));
    say("then rightly", cuMemFree(block));
    say("null", cuMemFree(0));
    say("nowhere to put it", cuMemAlloc(nullptr, size));
    CUdeviceptr address = 1;
    say("no bytes", cuMemAlloc(&address, 0));
    say("too many", cuMemAlloc(&address, ~std::size_t{} / 4));
    warmUp();
    std::thread{[&] { say("without a context", cuMemAlloc(&address, size)); }}.join();
}

void fault(const Gpu& gpu)
{
    const CUdeviceptr block = allocate();
    warmUp();
    gpu.writeLate(0, 1, {}, gpu.streams[0]);
    say("the fault", cuCtxSynchronize());
    CUdeviceptr address = 0;
    say("allocation", cuMemAlloc(&address, size));
    say("free", cuMemFree(block));
}

void pinnedFlags(const Gpu& /*gpu*/)
{
    for (const unsigned flags : {0, 0, 1, 2, 4, 7, 0, 4}) {
        unsigned* pinned = allocatePinned(flags);
        unsigned found = 0;
        check(cuMemHostGetFlags(&found, pinned));
        say("flags", found);
        check(cuMemFreeHost(pinned));
        check(cuCtxSynchronize());
    }
}

void pointerQueries(const Gpu& /*gpu*/)
{
    unsigned type = 0;
    say("type of a freed block",
        cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, warmUp() + 8));
    CUdeviceptr base = 0;
    std::size_t bytes = 0;
    say("range of a freed block", cuMemGetAddressRange(&base, &bytes, warmUp()));
    for (const std::size_t asked : {size, size - 1, std::size_t{1000}, std::size_t{1}}) {
        const CUdeviceptr block = warmUp(asked) != 0 ? allocate(asked) : 0;
        check(cuMemGetAddressRange(&base, &bytes, block));
        say("size", static_cast<long long>(bytes));
        say("misalignment", static_cast<long long>(block % 256 + (block - base)));
        check(cuMemFree(block));
    }
}

/// What a program has attached to a block, or learnt to know it by, ends with its free.
void identity(const Gpu& /*gpu*/)
{
    const auto isNewEachTime = [](auto name, auto read) {
        std::array names{name, name};
        for (auto& each : names) {
            const CUdeviceptr block = allocate();
            check(read(&each, block));
            check(cuMemFree(block));
            check(cuCtxSynchronize());
        }
        return std::memcmp(&names[0], &names[1], sizeof name) != 0;
    };
    warmUp();
    say("a new IPC handle", isNewEachTime(CUipcMemHandle{}, cuIpcGetMemHandle));
    say("a new buffer id", isNewEachTime(0ULL, [](void* id, CUdeviceptr block) {
            return cuPointerGetAttribute(id, CU_POINTER_ATTRIBUTE_BUFFER_ID, block);
        }));
    unsigned isSet = 1;
    const CUdeviceptr block = allocate();
    check(cuPointerSetAttribute(&isSet, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, block));
    check(cuMemFree(block));
    check(cuCtxSynchronize());
    check(cuPointerGetAttribute(&isSet, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, allocate()));
    say("an attribute of the block before", isSet);
}

void memoryInfo(const Gpu& gpu)
{
    const auto before = static_cast<long long>(freeMemory());
    const auto sayTaken = [before](const char* when) {
        say(when, before - static_cast<long long>(freeMemory()));
    };
    warmUp(16 * size);
    sayTaken("after a free");
    const CUdeviceptr block = allocate(16 * size);
    sayTaken("with a block");
    check(cuMemFree(block));
    for (const std::size_t bytes : {std::size_t{100}, size / 8, size + 1})
        warmUp(bytes);
    sayTaken("after odd sizes");
    CUdeviceptr address = 0;
    check(cuMemAllocAsync(&address, 16 * size, gpu.streams[0]));
    check(cuMemFreeAsync(address, gpu.streams[0]));
    check(cuCtxSynchronize());
    sayTaken("after a pool's free");
}

/// Blocks of a context that has ended must not come back over those of the next.
void contextsEnd(const Gpu& /*gpu*/)
{
    const auto useNext = [](const char* after, bool isPrimary) {
        const Gpu next{isPrimary};
        const std::array blocks{allocate(), allocate(size - 1)};
        for (unsigned index = 0; index < 2; ++index)
            next.writeLate(blocks.at(index), index + 1, {}, next.streams[0]);
        say(after, 10 * valueAt(blocks[0], next.streams[0]) + valueAt(blocks[1], next.streams[0]));
        warmUp();
        return next.context;
    };
    warmUp();
    check(cuDevicePrimaryCtxReset(0));
    check(cuDevicePrimaryCtxRelease(0));
    useNext("after a reset", true);
    check(cuDevicePrimaryCtxRelease(0));
    check(cuCtxDestroy(useNext("after the last release", false)));
    useNext("after a context's end", false);
}

void contexts(const Gpu& gpu)
{
    warmUp();
    const CUdeviceptr block = allocate(2 * size);
    const Gpu other{false};
    CUcontext owner = nullptr;
    check(cuPointerGetAttribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT, allocate()));
    say("it is this context's", owner == other.context);

    // A free waits for the block's own context, whichever is current.
    gpu.use();
    gpu.writeLate(block, 1, 200ms, gpu.streams[0]);
    other.use();
    say("freed from the other", cuMemFree(block));
    gpu.use();
    const CUdeviceptr next = allocate(2 * size);
    gpu.writeLate(next, 2, {}, gpu.streams[1]);
    check(cuCtxSynchronize());
    say("the next block", valueAt(next, gpu.streams[1]));
}

/// Threads allocate and free at random, and some free a block that work has yet to write to.
int wrongValues(const Gpu& gpu, unsigned threadCount, const std::function<void(unsigned)>& eachRound)
{
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> threads;
    threads.reserve(threadCount);
    for (unsigned seed = 0; seed < threadCount; ++seed) {
        threads.emplace_back([&, seed] {
            gpu.use();
            CUstream stream = nullptr;
            check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
            std::mt19937 random{seed};
            allocate(256); // It keeps the driver's page of small blocks.
            for (int round = 0; round < 2000; ++round)
                check(cuMemFree(allocate(256 + random() % 4)));
            for (int round = 0; round < 150; ++round) {
                const auto value = static_cast<unsigned>(random());
                eachRound(value);
                const CUdeviceptr block = allocate(std::size_t{4096} << value % 3);
                const bool isRead = random() % 2 == 0;
                gpu.writeLate(block, value, isRead ? 0us : 100us, isRead ? stream : gpu.streams[0]);
                if (isRead) {
                    check(cuCtxSynchronize());
                    wrong += valueAt(block, stream) != value ? 1 : 0;
                }
                check(cuMemFree(block));
            }
        });
    }
    threads.clear();
    return wrong;
}

void threads(const Gpu& gpu)
{
    say("wrong values", wrongValues(gpu, 6, [](unsigned) {}));
}

void toggles(const Gpu& gpu)
{
    say("wrong values", wrongValues(gpu, 3, [swaps = control()](unsigned random) {
            if (swaps != nullptr && random % 5 == 0)
                swaps->set(SwapSet::fromBits(random >> 8U));
        }));
}

void forks(const Gpu& /*gpu*/)
{
    warmUp();
    // It asks what a recorder's thread asks, so under a swap it is often inside the cache.
    const std::jthread busy{[swaps = control()](const std::stop_token& stop) {
        for (CacheLevel level; swaps != nullptr && !stop.stop_requested();)
            swaps->takeLevel(&level);
    }};
    int worst = 0;
    for (int child = 0; child < 40 && worst == 0; ++child) {
        if (fork() == 0) {
            alarm(2);
            CUdeviceptr address = 0;
            _exit(cuMemAlloc(&address, size) == CUDA_ERROR_NOT_INITIALIZED ? 0 : 1);
        }
        wait(&worst);
    }
    say("the children's status", worst);
    say("the parent's free", cuMemFree(allocate()));
}

void capture(const Gpu& gpu)
{
    const CUdeviceptr result = allocate(256);
    for (const CUstreamCaptureMode mode : {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED}) {
        const CUdeviceptr block = allocate();
        const CUdeviceptr freed = warmUp(2 * size);
        warmUp();
        check(cuStreamBeginCapture(gpu.streams[0], mode));
        gpu.writeLate(result, 1, {}, gpu.streams[0]);
        say("range of a freed block", cuMemGetAddressRange(nullptr, nullptr, freed));
        CUstreamCaptureStatus status{};
        check(cuStreamIsCapturing(gpu.streams[0], &status));
        say("the capture's status", status);
        CUdeviceptr address = 0;
        say("allocation", cuMemAlloc(&address, size));
        say("free", cuMemFree(block));
        CUgraph graph = nullptr;
        say("its end", cuStreamEndCapture(gpu.streams[0], &graph));
    }
    const std::uint64_t before = cachedCalls();
    warmUp();
    say("a swap goes on afterwards", control() == nullptr || cachedCalls() > before);
}

void pools(const Gpu& gpu)
{
    CUmemoryPool pool = nullptr;
    check(cuDeviceGetDefaultMemPool(&pool, 0));
    const auto useAndRead = [&](CUmemPool_attribute attribute) {
        CUdeviceptr address = 0;
        check(cuMemAllocAsync(&address, size, gpu.streams[0]));
        check(cuMemFreeAsync(address, gpu.streams[0]));
        check(cuCtxSynchronize());
        cuuint64_t value = 0;
        check(cuMemPoolGetAttribute(pool, attribute, &value));
        return static_cast<long long>(value);
    };
    say("threshold", useAndRead(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
    cuuint64_t own = 1;
    check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &own));
    say("its own", useAndRead(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
    own = 0;
    check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &own));
    say("kept just under a swap",
        (useAndRead(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) > 0) == (control() != nullptr));

    const CUdeviceptr plain = warmUp() != 0 ? allocate() : 0;
    say("a plain block, freed in a stream", cuMemFreeAsync(plain, gpu.streams[0]));
    if (control() != nullptr)
        control()->set({});
    say("kept once the swap has ended", useAndRead(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT));
}

void atExit(const Gpu& /*gpu*/)
{
    static const CUdeviceptr block = warmUp() != 0 ? allocate() : 0;
    std::atexit([] { say("free", cuMemFree(block)); });
}

/// The others link to the driver. These find it as the runtime and other libraries do.
void lookUps(const Gpu& /*gpu*/)
{
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(driver, "cuGetProcAddress_v2"));
    const auto found = [find](const char* name, int version = 12000) {
        void* function = nullptr;
        check(find(name, &function, version, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
        return function;
    };
    const auto isSwapped = [](void* allocateFunction, void* freeFunction) {
        CUdeviceptr address = 0;
        check(reinterpret_cast<PFN_cuMemAlloc_v3020>(allocateFunction)(&address, size));
        check(reinterpret_cast<PFN_cuMemFree_v3020>(freeFunction)(address));
        std::size_t bytes = 0;
        const auto rangeOf = unswapped<PFN_cuMemGetAddressRange_v3020>("cuMemGetAddressRange_v2");
        return rangeOf(&address, &bytes, address) == CUDA_SUCCESS;
    };
    warmUp();
    const bool expected = control() != nullptr;
    say("dlsym", isSwapped(dlsym(driver, "cuMemAlloc_v2"), dlsym(driver, "cuMemFree_v2")) == expected);
    say("cuGetProcAddress", isSwapped(found("cuMemAlloc"), found("cuMemFree")) == expected);
    say("an older function of the same name is left alone", found("cuMemAlloc", 2000) != found("cuMemAlloc"));
    say("a missing one",
        dlsym(dlopen("libc.so.6", RTLD_LAZY), "cuMemAlloc_v2") == nullptr && dlerror() != nullptr);
}

/// For the tests of recording: a step with a blocking stream, a pool and a block, until a file is there.
void loop(const Gpu& gpu)
{
    const char* stopFile = std::getenv("STOP_FILE");
    for (int step = 0; stopFile != nullptr ? step < 60'000 && access(stopFile, F_OK) != 0 : step < 10;
         ++step) {
        CUstream stream = nullptr;
        check(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
        const CUdeviceptr block = allocate();
        gpu.writeLate(block, 1, 1ms, stream);
        check(cuMemFree(block));
        check(cuStreamSynchronize(stream));
        unsigned flags = 0;
        check(cuStreamGetFlags(stream, &flags));
        check(cuStreamDestroy(stream));
        static unsigned lastFlags = ~0U;
        if (std::exchange(lastFlags, flags) != flags)
            say("stream flags", flags);
    }
}

} // namespace

int main(int count, char** words)
{
    const std::map<std::string_view, void (*)(const Gpu&)> cases{{"reuse", reuse},
                                                                 {"free-waits", freeWaits},
                                                                 {"out-of-memory", outOfMemory},
                                                                 {"bounds", bounds},
                                                                 {"errors", errors},
                                                                 {"fault", fault},
                                                                 {"pinned-flags", pinnedFlags},
                                                                 {"pointer-queries", pointerQueries},
                                                                 {"identity", identity},
                                                                 {"memory-info", memoryInfo},
                                                                 {"contexts-end", contextsEnd},
                                                                 {"contexts", contexts},
                                                                 {"threads", threads},
                                                                 {"toggles", toggles},
                                                                 {"forks", forks},
                                                                 {"capture", capture},
                                                                 {"pools", pools},
                                                                 {"at-exit", atExit},
                                                                 {"look-ups", lookUps},
                                                                 {"loop", loop}};
    const auto chosen = cases.find(count == 2 ? words[1] : "");
    if (chosen == cases.end())
        return 2;
    check(cuInit(0));
    std::atexit([] {
        if (cachedCalls() > 0)
            std::puts("The cache acted.");
    });
    chosen->second(Gpu{});
}
