// A framework and its driver on top of fake_cupti.h, for a real Python to load with ctypes.
#include "fake_cupti.h"

#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace {

using namespace streamscope::test;

FakeStream theStream{13};

CUstream stream()
{
    return reinterpret_cast<CUstream>(&theStream);
}

} // namespace

extern "C" void start()
{
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
        reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    createFakeContext();
    createFakeStream(theStream);
}

extern "C" void launch(int count)
{
    for (int index = 0; index < count; ++index) {
        cuLaunchKernel_params parameters{.hStream = stream()};
        CUpti_ActivityKernel9 kernel{
            .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .streamId = theStream.id, .name = "_Z4workv"};
        kernel.correlationId =
            fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters);
        kernel.start = std::chrono::steady_clock::now().time_since_epoch().count();
        kernel.end = kernel.start + 100;
        reportFakeKernel(kernel);
    }
}

/// A call with a size, by which a test knows it.
extern "C" void allocate(int bytes)
{
    void* address = &theStream;
    cudaMalloc_v3020_params parameters{&address, static_cast<std::size_t>(bytes)};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, &parameters);
}

extern "C" void readValue()
{
    cudaStreamSynchronize_v3020_params parameters{stream()};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020, &parameters);
}

extern "C" void allocateOnAnotherThread(int bytes)
{
    std::thread{allocate, bytes}.join();
}

/// As autograd does it: on one thread that stays, which makes many calls for each job.
extern "C" void allocateOnWorker(int bytes)
{
    static std::atomic<int> job = 0;
    static std::once_flag started;
    std::call_once(started, [] {
        std::thread{[] {
            for (;; job.notify_all()) {
                job.wait(0);
                launch(20);
                allocate(job);
                job = 0;
            }
        }}.detach();
    });
    job = bytes;
    job.notify_all();
    job.wait(bytes);
}

/// A daemon thread that is still at work while Python exits, and after.
extern "C" void launchForever()
{
    for (;; std::this_thread::yield())
        launch(1);
}
