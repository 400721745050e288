#pragma once

#include <string_view>

// The parts of an emitted program that are the same wherever they appear.
namespace streamscope::source::snippet {

inline constexpr std::string_view check = R"(
#define CHECK(call) check(call, #call)
void check(cudaError_t error, const char* call) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
        std::exit(1);
    }
}

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
)";

inline constexpr std::string_view spin = R"(
__device__ void spin(long long nanoseconds) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    for (now = start; now - start < nanoseconds;)
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
}
)";

inline constexpr std::string_view spinKernel = R"((long long nanoseconds) {
    if (threadIdx.x == 0)
        spin(nanoseconds);
    __syncthreads();  // Keeps the whole block on its SM meanwhile.
}
)";

inline constexpr std::string_view wrongElements = R"(
__device__ unsigned wrongElements;
)";

inline constexpr std::string_view memoryKernel = R"((unsigned* data, size_t count) {
    const size_t first = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const size_t stride = size_t{gridDim.x} * blockDim.x;
#pragma unroll 4
    for (size_t i = first; i < count; i += stride)
        data[i] = unsigned(i);
    unsigned wrong = 0;
#pragma unroll 4
    for (size_t i = first; i < count; i += stride)
        wrong += __ldcg(data + i) != unsigned(i);
    if (wrong != 0)
        atomicAdd(&wrongElements, wrong);
}
)";

inline constexpr std::string_view fillKernel = R"((unsigned* data, size_t count) {
    const size_t stride = size_t{gridDim.x} * blockDim.x;
#pragma unroll 4
    for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride)
        data[i] = 1;
}
)";

inline constexpr std::string_view slowIncrement = R"(
struct SlowIncrement {
    long long nanoseconds;
    __device__ unsigned operator()(unsigned value) const {
        spin(nanoseconds);
        return value + 1;
    }
};
)";

inline constexpr std::string_view shareOfGpu = R"(
// A percentage of the blocks that the GPU can hold at once.
template <typename Kernel>
int shareOfGpu(long long percent, Kernel kernel, int threads, size_t sharedMemory) {
    int sms = 0, blocksPerSm = 0;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, gpu));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocksPerSm, kernel, threads, sharedMemory));
    return int(std::max(1LL, percent * sms * blocksPerSm / 100));
}
)";

inline constexpr std::string_view hostWork = R"(
void hostWork(Clock::duration duration) {
    for (const auto end = Clock::now() + duration; Clock::now() < end;) {
    }
}
)";

inline constexpr std::string_view threadPool = R"(
// The program's own threads, which take the callbacks' work.
struct ThreadPool {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Clock::duration> jobs;
    int unfinished = 0;

    void add(Clock::duration job) {
        std::lock_guard<std::mutex> lock(mutex);
        jobs.push_back(job);
        ++unfinished;
        changed.notify_all();
    }
    void serve() {
        for (std::unique_lock<std::mutex> lock(mutex);; --unfinished, changed.notify_all()) {
            changed.wait(lock, [this] { return !jobs.empty(); });
            const auto job = jobs.front();
            jobs.pop_front();
            lock.unlock();
            hostWork(job);
            lock.lock();
        }
    }
    void wait() {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [this] { return unfinished == 0; });
    }
};
ThreadPool& threadPool = *new ThreadPool;  // Its threads never end, so it is never destroyed.
)";

inline constexpr std::string_view cache = R"(
// A free list over cudaMalloc, for one stream. Blocks come back while kernels still use them,
// so two streams that shared one would race.
struct Cache {
    using value_type = char;
    std::multimap<size_t, char*> blocks;

    char* allocate(size_t size) {
        if (const auto found = blocks.find(size); found != blocks.end())
            return blocks.extract(found).mapped();
        char* block = nullptr;
        CHECK(cudaMalloc(&block, size));
        return block;
    }
    void deallocate(char* block, size_t size) { blocks.emplace(size, block); }
};
)";

inline constexpr std::string_view asyncScratch = R"(
struct AsyncScratch {
    using value_type = char;
    cudaStream_t stream;

    char* allocate(size_t size) {
        char* block = nullptr;
        CHECK(cudaMallocAsync(&block, size, stream));
        return block;
    }
    void deallocate(char* block, size_t) { CHECK(cudaFreeAsync(block, stream)); }
};
)";

inline constexpr std::string_view keepingPool = R"(
cudaMemPool_t makePoolThatKeepsItsMemory() {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, gpu};
    cudaMemPool_t made;
    CHECK(cudaMemPoolCreate(&made, &properties));
    unsigned long long threshold = ~0ULL;
    CHECK(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &threshold));
    return made;
}
)";

inline constexpr std::string_view meet = R"(
// Returns once every host thread has called it. It spins, because waking a thread takes time.
void meet() {
    static std::atomic<int> arrivals{0};
    for (const int all = (arrivals++ / threadCount + 1) * threadCount; arrivals < all;) {
    }
}
)";

} // namespace streamscope::source::snippet
