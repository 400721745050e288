#include "explain/snippet.h"

namespace streamscope {

std::vector<Snippet> cudaSnippets()
{
    using enum Cause;
    constexpr Library cuda = Library::CudaRuntime;
    return {
        {{HostSync}, cuda, Evidence::Synchronize, R"(
// Only if the host reads no result and refills no buffer inside the loop.
// A stream that needs another's result must wait for an event.
for (int i = 0; i < n; ++i)
    issue(i);
cudaDeviceSynchronize();)"},

        {{HostSync, PageableCopy}, cuda, Evidence::ValueRead, R"(
// Only if no value decides what is issued next.
cudaMallocHost(&results, n * sizeof *results);
for (int i = 0; i < n; ++i) {
    issue(i);  // Writes *value, in `stream`. Each stream needs its own value.
    cudaMemcpyAsync(results + i, value, sizeof *value, cudaMemcpyDefault, stream);
}
cudaDeviceSynchronize();  // Only now may the host read results.)"},

        {{HostSync}, cuda, Evidence::ThrustPolicy, R"(
// In place of par. With no allocator that streams share: that would be a race.
auto policy = thrust::cuda::par_nosync.on(stream);
issueWith(policy);
cudaStreamSynchronize(stream);  // Before the host or another stream uses the data.)"},

        {{HostSync, DeviceFree}, cuda, Evidence::ThrustScratch, R"(
// Thrust gives scratch space back while its kernels still run, so free it in stream
// order. A cache that streams share would be a data race.
struct Scratch {
    using value_type = char;
    cudaStream_t stream;
    char* allocate(size_t size) {
        char* block = nullptr;
        if (cudaMallocAsync(&block, size, stream)) throw std::bad_alloc{};
        return block;
    }
    void deallocate(char* block, size_t) { cudaFreeAsync(block, stream); }
};
auto policy = thrust::cuda::par_nosync(Scratch{stream}).on(stream);
issueWith(policy);
cudaStreamSynchronize(stream);  // Before the host or another stream uses the data.)"},

        {{HostSync, DeviceFree}, cuda, Evidence::DeviceVector, R"(
// With `vector` made once, before the loop, one for each stream. It keeps its
// contents, so where you rely on a new one's zeros:
thrust::fill(thrust::cuda::par_nosync.on(stream), vector.begin(), vector.end(), 0);)"},

        {{DeviceFree}, cuda, Evidence::PlainFree, R"(
// Not for memory that another GPU or process reads: a pool must allow that first.
cudaMallocAsync(&device, bytes, stream);
kernel<<<grid, block, 0, stream>>>(device);
// First make `stream` wait for every other stream that uses the memory.
cudaFreeAsync(device, stream);)"},

        {{HostAlloc}, cuda, Evidence::Pinning, R"(
// With `host` pinned once, before the loop, one for each stream.
issueCopies(host, stream);
cudaEventRecord(copied, stream);
otherWork();
cudaEventSynchronize(copied);  // Only now may the host read or refill it.)"},

        {{PoolRelease}, cuda, Evidence::DefaultThreshold, R"(
// The process then keeps its peak memory. If it shares the GPU, keep less.
uint64_t keep = UINT64_MAX;
cudaMemPool_t pool;
cudaDeviceGetMemPool(&pool, gpu);  // Or the pool that you made.
cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);)"},

        {{PageableCopy, BlockingCall}, cuda, Evidence::Upload, R"(
// With `host` from one cudaMallocHost before the loop. `stream` uses the data.
cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream);
cudaEventRecord(copied, stream);
otherWork();
cudaEventSynchronize(copied);  // Only now may the host refill or free it.)"},

        {{PageableCopy, BlockingCall}, cuda, Evidence::Download, R"(
// With `host` from one cudaMallocHost before the loop. `stream` made the data.
cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream);
cudaEventRecord(copied, stream);
otherWork();
cudaEventSynchronize(copied);  // Only now may the host read it.)"},

        {{PageableCopy, BlockingCall}, cuda, Evidence::BothWays, R"(
// With `in` and `out` from cudaMallocHost before the loop, a pair for each stream.
cudaMemcpyAsync(device, in, bytes, cudaMemcpyHostToDevice, stream);
kernel<<<grid, block, 0, stream>>>(device);
cudaMemcpyAsync(out, device, bytes, cudaMemcpyDeviceToHost, stream);
otherWork();
cudaStreamSynchronize(stream);  // Only now may the host refill `in` or read `out`.)"},

        {{DefaultStream}, cuda, Evidence::SharedByThreads, R"(
// In every launch and copy. To use another thread's result, wait for an event.
kernel<<<grid, block, 0, cudaStreamPerThread>>>(device);
cudaStreamSynchronize(cudaStreamPerThread);  // Before you hand the result on.)"},

        {{DefaultStream}, cuda, Evidence::BlockingStreams, R"(
cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
// cudaMemcpy, cudaMemset and launches without a stream no longer wait for it, nor it
// for them. Where it needs their result, and likewise the other way round:
cudaEventRecord(ready, cudaStreamLegacy);
cudaStreamWaitEvent(stream, ready);)"},

        {{EventWait}, cuda, Evidence::EventChain, R"(
// Keep a wait wherever both streams touch the same memory and either writes to it.
cudaEventRecord(done, producer);  // Straight after the work that is needed.
cudaStreamWaitEvent(consumer, done);)"},

        {{HostCallback}, cuda, Evidence::Callback, R"(
// The stream no longer waits for work(). So only if nothing later in it needs
// work()'s result or overwrites what it reads.
cudaEvent_t reached;  // A new one each time: recording it again would move it.
cudaEventCreateWithFlags(&reached, cudaEventBlockingSync | cudaEventDisableTiming);
cudaEventRecord(reached, stream);
// To a thread of yours that runs jobs in order. No CUDA call waits for that thread.
post([=] { cudaEventSynchronize(reached); work(); cudaEventDestroy(reached); });)"},

        {{LazyLoading}, cuda, Evidence::FirstLaunch, R"(
// At start-up, for each kernel. It loads the code and runs nothing.
cudaFuncAttributes attributes;
cudaFuncGetAttributes(&attributes, kernel);)"},

        {{LaunchBound}, cuda, Evidence::ShortKernels, R"(
// A graph freezes each launch's arguments, pointers and grid, and host code between
// the launches runs only once. Keep whatever changes in device memory.
cudaGraph_t graph;
cudaGraphExec_t exec;
cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);  // Not stream 0.
issueStep(stream);  // Noted, not run. It must not synchronize or call cudaMalloc.
cudaStreamEndCapture(stream, &graph);
cudaGraphInstantiateWithFlags(&exec, graph, 0);
for (int i = 0; i < n; ++i)
    cudaGraphLaunch(exec, stream);)"},

        {{LaunchQueueFull, HardwareQueue}, cuda, Evidence::StreamByStream, R"(
// Only if the streams share no buffer, and each event is recorded before its wait.
for (int i = 0; i < n; ++i)
    for (int s = 0; s < streamCount; ++s)
        kernel<<<grid, block, 0, streams[s]>>>(buffers[s]);)"},

        {{CopyEngine}, cuda, Evidence::ShortCopyBehind, R"(
// Each in the stream that it had, and after the work that fills its source.
cudaMemcpyAsync(smallTo, smallFrom, smallBytes, cudaMemcpyDefault, urgent);
cudaMemcpyAsync(largeTo, largeFrom, largeBytes, cudaMemcpyDefault, bulk);)"},

        {{GpuFull}, cuda, Evidence::ShortKernelBehind, R"(
int least, greatest;
cudaDeviceGetStreamPriorityRange(&least, &greatest);
cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatest);  // Once.
// A new stream waits for nothing. The events keep the kernel's order in its old one.
cudaEventRecord(ready, stream);
cudaStreamWaitEvent(urgent, ready);
kernel<<<grid, block, 0, urgent>>>(device);
cudaEventRecord(done, urgent);
cudaStreamWaitEvent(stream, done);)"},

        {{HostBusy}, cuda, Evidence::Pause, R"(
// Only if prepare() needs no result of this step, and fills a buffer of its own.
auto next = std::async(std::launch::async, prepare, step + 1);
issue(step);
batch = next.get();)"},
    };
}

} // namespace streamscope
