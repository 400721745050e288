// A loop that the swaps speed up, on fake_driver.cpp and fake_cupti.h. Twice a step it allocates for 1 ms,
// runs a kernel of 2 ms in a stream of its own, and frees. usage: looping-program STEPS
#include "fake_cupti.h"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace streamscope::test;
using Clock = std::chrono::steady_clock;

struct Stream {
    FakeStream recorded;
    const char* kernelName;
    CUstream real = nullptr;
    CUpti_ActivityKernel9 kernel{};
};

void check(CUresult status)
{
    if (status != CUDA_SUCCESS)
        std::abort();
}

/// Past the swaps, which would not cache a block whose id the program knows.
const auto ownAttribute =
    reinterpret_cast<decltype(&cuPointerGetAttribute)>(reinterpret_cast<decltype(&dlsym)>(dlvsym(
        RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"))(dlopen("libcuda.so.1", RTLD_NOW), "cuPointerGetAttribute"));

void* allocate()
{
    static unsigned long long newest = 0;
    CUdeviceptr address = 0;
    cudaMalloc_v3020_params parameters{reinterpret_cast<void**>(&address), 4U << 20U};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, &parameters, [&] {
        unsigned long long id = 0;
        check(cuMemAlloc(&address, parameters.size));
        check(ownAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address));
        if (id > newest) // It has not come from a cache.
            std::this_thread::sleep_for(1ms);
        newest = std::max(newest, id);
    });
    return *parameters.devPtr;
}

void launch(Stream& stream, void* block)
{
    unsigned value = 1;
    Clock::duration length = 2ms;
    std::array<void*, 3> arguments{static_cast<void*>(&block), &value, &length};
    cuLaunchKernel_params parameters{.hStream = reinterpret_cast<CUstream>(&stream.recorded)};
    CUpti_ActivityKernel9& kernel = stream.kernel;
    kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
              .streamId = stream.recorded.id,
              .name = stream.kernelName};
    kernel.correlationId =
        fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, [&] {
            kernel.start = Clock::now().time_since_epoch().count();
            kernel.end = kernel.start + length.count();
            check(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, stream.real, arguments.data(), nullptr));
        });
}

void step(std::array<Stream, 2>& streams)
{
    for (Stream& stream : streams) {
        cudaFree_v3020_params block{allocate()};
        launch(stream, block.devPtr);
        const std::function<void()> release = [&] {
            check(cuMemFree(reinterpret_cast<CUdeviceptr>(block.devPtr)));
        };
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, &block, release);
    }
    for (Stream& stream : streams) {
        cudaStreamSynchronize_v3020_params parameters{reinterpret_cast<CUstream>(&stream.recorded)};
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020,
                 &parameters, [&] { check(cuStreamSynchronize(stream.real)); });
        reportFakeKernel(stream.kernel);
    }
}

} // namespace

int main(int count, char** values)
{
    std::array streams{Stream{{13}, "_Z4loadv"}, Stream{{14}, "_Z5solvev"}};
    CUcontext context = nullptr;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    createFakeContext();
    for (Stream& stream : streams) {
        check(cuStreamCreate(&stream.real, CU_STREAM_NON_BLOCKING));
        createFakeStream(stream.recorded);
    }
    const long steps = count > 1 ? std::stol(values[1]) : 12;
    for (long index = 0; index < steps; ++index)
        step(streams);
    std::printf("%ld steps\n", steps);
}
