#include "cuda/management_library.h"

#include "cuda/cuda_check.h"
#include "protocol/nvml.h"

#include <array>

namespace streamscope {

std::string driverRelease()
{
    std::array<char, 80> text{};
    const int result = nvml::call("nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()});
    return result == nvml::success ? text.data() : "";
}

unsigned otherProcessesOn(int gpu)
{
    std::array<char, 32> bus{};
    check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), gpu), "cudaDeviceGetPCIBusId");
    void* device = nullptr;
    unsigned count = 0;
    // They are counted and not named: inside a container the ids are not this process's.
    const bool any = nvml::call("nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &device) == nvml::success &&
                     nvml::call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
                                static_cast<void*>(nullptr)) == nvml::insufficientSize;
    return any && count > 0 ? count - 1 : 0;
}

} // namespace streamscope
