// Plays a CUDA program and its driver on top of fake_cupti.h, so that the real recorder runs without a GPU.
// usage: fake-program CASE [COUNT]
#include "fake_cupti.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace streamscope::test;

std::array<std::uint32_t, 2> streamIds{13, 14};

CUstream stream(std::size_t index)
{
    return reinterpret_cast<CUstream>(&streamIds[index]);
}

void startCuda()
{
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
        reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    createFakeContext();
}

/// Makes the calls. The kernel is the caller's to run.
CUpti_ActivityKernel9 launch(std::size_t index = 0)
{
    cudaLaunchKernel_v7000_params outer{.stream = stream(index)};
    cuLaunchKernel_params inner{.hStream = stream(index)};
    CUpti_ActivityKernel9 kernel{
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .streamId = streamIds[index], .name = "_Z4workv"};
    kernel.correlationId =
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, &outer, [&] {
            fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner);
        });
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020, nullptr);
    return kernel;
}

void nested()
{
    cuLaunchKernel_params inner{.hStream = stream(1)};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchCooperativeKernel_v9000, nullptr,
             [&] { fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner); });
}

void run(CUpti_ActivityKernel9 kernel)
{
    kernel.start = std::chrono::steady_clock::now().time_since_epoch().count();
    kernel.end = kernel.start + 100;
    reportFakeKernel(kernel);
}

void launches(long count)
{
    for (long index = 0; index < count; ++index)
        run(launch(index % 2));
}

void solve()
{
    void* address = &streamIds;
    cudaMalloc_v3020_params allocation{&address, 4096};
    cudaFree_v3020_params release{address};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, &allocation);
    const std::function<void()> wait = [] { std::this_thread::sleep_for(60ms); };
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, &release, wait);
    std::printf("%d", __LINE__ - 1);
}

void disorder()
{
    const std::array kernels{launch(), launch(), launch(), launch(), launch()};
    std::this_thread::sleep_for(60ms);
    run(kernels[2]);
    run(kernels[0]);
    reportFakeKernel(kernels[1]);
    std::this_thread::sleep_for(60ms);
    run(kernels[3]);
    reportFakeKernel({.kind = CUPTI_ACTIVITY_KIND_INVALID});
}

void ranges()
{
    launches(1);
    std::this_thread::sleep_for(1ms);
    nvtxRangePushA("step");
    const nvtxRangeId_t other = nvtxRangeStartW(L"r\u00e9glage");
    launches(2);
    const CUpti_ActivityKernel9 late = launch();
    nvtxRangeEnd(other);
    nvtxRangeEnd(other);
    nvtxRangePop();
    nvtxRangePop();
    std::this_thread::sleep_for(1ms);
    launches(4);
    run(late);
}

void callback()
{
    cuLaunchHostFunc_params parameters{stream(1),
                                       [](void* text) { std::printf("%s", static_cast<char*>(text)); },
                                       const_cast<char*>("called")};
    fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchHostFunc, &parameters);
    std::thread{parameters.fn, parameters.userData}.join();
}

void polling()
{
    cudaStreamQuery_v3020_params parameters{stream(0)};
    const auto query = [&](int status, const std::function<void()>& body) {
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamQuery_v3020, &parameters,
                 body, status);
    };
    // Each attempt has a kernel of its own, since a busy machine can make a pause in any one loop.
    for (int attempt = 0; attempt < 5; ++attempt) {
        const CUpti_ActivityKernel9 kernel = launch();
        query(cudaErrorNotReady, {});
        query(cudaErrorNotReady, [&] { run(kernel); });
        query(cudaErrorNotReady, {});
        query(cudaSuccess, {});
    }
}

void inChild(auto action)
{
    if (fork() == 0) {
        action();
        std::exit(0);
    }
    wait(nullptr);
}

/// One child starts CUDA by itself, as a rank does. The other only names ranges, as a data loader does.
void family()
{
    nvtxRangePushA("before CUDA");
    inChild([] {
        setenv("CUDA_VISIBLE_DEVICES", "3", 1);
        setenv("RANK", "1", 1);
        startCuda();
        launches(2);
    });
    startCuda();
    launches(1);
    inChild([] {
        nvtxRangePushA("loading");
        nvtxRangePop();
    });
    std::thread{launches, 4}.join();
    nvtxRangePop();
}

} // namespace

int main(int count, char** values)
{
    const std::string name = count > 1 ? values[1] : "";
    if (name == "family") {
        family();
        return 0;
    }
    startCuda();
    if (count > 2)
        launches(std::stol(values[2]));
    for (const auto& [known, action] : {std::pair{"free", &solve},
                                        {"nested", &nested},
                                        {"disorder", &disorder},
                                        {"ranges", &ranges},
                                        {"callback", &callback},
                                        {"polling", &polling}}) {
        if (name == known)
            action();
    }
    if (name == "linger") {
        std::puts("lingering");
        std::fflush(stdout);
        std::this_thread::sleep_for(60s);
    }
}
