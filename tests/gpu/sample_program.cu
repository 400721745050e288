// A CUDA program that knows nothing of Streamscope, for the tests and benchmarks of `record`.
// usage: sample-program CASE [COUNT]
#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

using Clock = std::chrono::steady_clock;

void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

__global__ void empty() {}

__global__ void spin(long long nanoseconds)
{
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    for (now = start; now - start < nanoseconds;)
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
}

cudaStream_t streams[4];

long peakKibibytes()
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/// Prints the time of `count` calls, after a tenth as many, and the peak memory before and after them.
void measure(long count, auto call)
{
    const auto repeat = [&](long times) {
        for (long index = 0; index < times; ++index)
            call(streams[index % 4]);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
    };
    repeat(count / 10);
    const long before = peakKibibytes();
    const auto start = Clock::now();
    repeat(count);
    std::printf("result %ld %ld %ld\n", (Clock::now() - start).count(), before, peakKibibytes());
}

__attribute__((noinline)) void solve()
{
    void* buffer = nullptr;
    check(cudaMalloc(&buffer, 1 << 20));
    spin<<<1, 1, 0, streams[0]>>>(20'000'000);
    check(cudaFree(buffer));
    spin<<<1, 1, 0, streams[1]>>>(20'000'000);
    check(cudaDeviceSynchronize());
}

void launchInEveryWay()
{
    const auto* function = reinterpret_cast<const void*>(empty);
    const cudaLaunchConfig_t configuration{dim3{1}, dim3{1}, 0, streams[1]};
    empty<<<1, 1>>>();
    empty<<<1, 1, 0, cudaStreamPerThread>>>();
    check(cudaLaunchKernel(function, 1, 1, nullptr, 0, streams[0]));
    check(cudaLaunchKernelEx(&configuration, empty));
    check(cudaLaunchCooperativeKernel(function, 1, 1, nullptr, 0, streams[2]));
}

void launchGraph(long nodes)
{
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    check(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    for (long node = 0; node < nodes; ++node)
        empty<<<1, 1, 0, streams[0]>>>();
    check(cudaStreamEndCapture(streams[0], &graph));
    check(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    check(cudaGraphLaunch(instance, streams[0]));
}

int main(int count, char** values)
{
    const std::string name = count > 1 ? values[1] : "";
    const long times = count > 2 ? std::atol(values[2]) : 1;
    for (cudaStream_t& stream : streams)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const auto step = [](cudaStream_t stream) {
        spin<<<1, 1, 0, stream>>>(1'000'000);
        check(cudaStreamSynchronize(stream));
    };
    const auto steps = [&] {
        for (long index = 0; index < times; ++index)
            step(streams[index % 4]);
    };

    if (name == "storm") {
        measure(times, [](cudaStream_t stream) { empty<<<1, 1, 0, stream>>>(); });
    } else if (name == "milliseconds") {
        measure(times, step);
    } else if (name == "queued-milliseconds") {
        measure(times, [](cudaStream_t) { spin<<<1, 1, 0, streams[0]>>>(1'000'000); });
    } else if (name == "free") {
        step(streams[0]);
        nvtxRangePushA("measured");
        solve();
        nvtxRangePop();
    } else if (name == "callbacks") {
        for (long index = 0; index < times; ++index)
            check(cudaLaunchHostFunc(streams[index % 4], [](void*) { usleep(1000); }, nullptr));
    } else if (name == "launches") {
        launchInEveryWay();
    } else if (name == "graph") {
        launchGraph(times);
    } else if (name == "reset") {
        steps();
        check(cudaDeviceReset());
        return 0;
    } else if (name == "fork") {
        steps();
        if (fork() == 0)
            std::exit(0);
        wait(nullptr);
        steps();
    } else if (name == "killed") {
        steps();
        std::printf("result %ld\n", Clock::now().time_since_epoch().count());
        std::fflush(stdout);
        std::raise(SIGKILL);
    } else {
        return 2;
    }
    check(cudaDeviceSynchronize());
}
