// As hazards.cpp, through the runtime, which is linked to it statically and as a shared library.
#include "record/swap/swap_control.h"

#include <cudaTypedefs.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdio>
#include <thread>

namespace {

using namespace streamscope;

constexpr std::size_t size = (mebibyte * 4).size();

void say(const char* what, long long value)
{
    std::printf("%s: %lld, last error %d\n", what, value, cudaGetLastError());
}

void* allocate()
{
    void* block = nullptr;
    return cudaMalloc(&block, size) == cudaSuccess ? block : nullptr;
}

void* freedBlock()
{
    void* block = nullptr;
    for (int round = 0; round < 3; ++round) {
        cudaFree(block = allocate());
        cudaDeviceSynchronize();
    }
    return block;
}

std::uint64_t cachedCalls()
{
    const auto* control = static_cast<const SwapControl*>(dlsym(RTLD_DEFAULT, SwapControl::symbol));
    return control != nullptr ? control->countsOf(Swap::Cache).acted + control->countsOf(Swap::NoWait).acted
                              : 0;
}

/// The runtime's context must be known although it has allocated nothing.
void besideAnotherContext()
{
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    say("start", cudaSetDevice(0));
    CUcontext other = nullptr;
    say("another context",
        reinterpret_cast<PFN_cuCtxCreate_v3020>(dlsym(driver, "cuCtxCreate_v2"))(&other, 0, 0));
    freedBlock();
    say("cached beside it", static_cast<long long>(cachedCalls()));
    say("its end", reinterpret_cast<PFN_cuCtxDestroy_v4000>(dlsym(driver, "cuCtxDestroy_v2"))(other));
}

void errors()
{
    say("freed twice", cudaFree(freedBlock()));
    cudaPointerAttributes attributes{};
    say("query", cudaPointerGetAttributes(&attributes, freedBlock()));
    say("type of a freed block", attributes.type);
    void* block = freedBlock();
    say("too much", cudaMalloc(&block, ~std::size_t{} / 4));
    say("no bytes", cudaMalloc(&block, 0));
    freedBlock();
    std::thread{[&] { say("a new thread's allocation", cudaMalloc(&block, size)); }}.join();
    std::thread{[&] { say("a new thread's free", cudaFree(block)); }}.join();
}

void capture(cudaStreamCaptureMode mode)
{
    void* block = freedBlock();
    say("capture", cudaStreamBeginCapture(cudaStreamPerThread, mode));
    say("allocation", cudaMalloc(&block, size));
    say("free", cudaFree(block));
    cudaGraph_t graph = nullptr;
    say("its end", cudaStreamEndCapture(cudaStreamPerThread, &graph));
}

void reset()
{
    freedBlock();
    say("reset", cudaDeviceReset());
    const std::array blocks{allocate(), allocate()};
    say("two blocks", blocks[0] != blocks[1]);
    for (void* block : blocks)
        say("memset", cudaMemset(block, 1, size));
}

} // namespace

int main()
{
    besideAnotherContext();
    errors();
    capture(cudaStreamCaptureModeGlobal);
    capture(cudaStreamCaptureModeRelaxed);
    reset();
    const std::uint64_t before = cachedCalls();
    freedBlock();
    if (cachedCalls() > before)
        std::puts("The cache acted.");
}
