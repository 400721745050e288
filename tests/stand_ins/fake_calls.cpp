#include "fake_calls.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>

namespace streamscope::test {

CUstream stream(std::size_t index)
{
    return reinterpret_cast<CUstream>(&streams.at(index));
}

void startCuda()
{
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
        reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    createFakeContext();
    for (FakeStream& each : streams)
        createFakeStream(each);
}

void say(const char* text)
{
    std::puts(text);
    std::fflush(stdout);
}

CUpti_ActivityKernel9 launch(std::size_t index)
{
    cudaLaunchKernel_v7000_params outer{.stream = stream(index)};
    cuLaunchKernel_params inner{.hStream = stream(index)};
    CUpti_ActivityKernel9 kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                 .deviceId = streams.at(index).device,
                                 .streamId = streams.at(index).id,
                                 .name = "_Z4workv"};
    kernel.correlationId =
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, &outer, [&] {
            fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner);
        });
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020, nullptr);
    return kernel;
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

} // namespace streamscope::test
