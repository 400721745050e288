#include "cuda/management_library.h"

#include "cuda/cuda_check.h"

#include <dlfcn.h>

#include <array>

namespace streamscope {
namespace {

// NVML's header is a package of its own, which many toolkits lack.
constexpr int success = 0;
constexpr int insufficientSize = 7;
constexpr int missing = -1;

template <typename... Arguments>
int callIn(void* library, const char* name, Arguments... arguments)
{
    const auto function =
        reinterpret_cast<int (*)(Arguments...)>(library != nullptr ? dlsym(library, name) : nullptr);
    return function != nullptr ? function(arguments...) : missing;
}

void* startedLibrary()
{
    static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    static const bool started = callIn(library, "nvmlInit_v2") == success;
    return started ? library : nullptr;
}

} // namespace

std::string driverRelease()
{
    std::array<char, 80> text{};
    const int result =
        callIn(startedLibrary(), "nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()});
    return result == success ? text.data() : "";
}

unsigned otherProcessesOn(int gpu)
{
    std::array<char, 32> bus{};
    check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), gpu), "cudaDeviceGetPCIBusId");
    void* device = nullptr;
    unsigned count = 0;
    // They are counted and not named: inside a container the ids are not this process's.
    const bool any =
        callIn(startedLibrary(), "nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &device) == success &&
        callIn(startedLibrary(), "nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
               static_cast<void*>(nullptr)) == insufficientSize;
    return any && count > 0 ? count - 1 : 0;
}

} // namespace streamscope
