#pragma once

#include "trace/trace_info.h"

#include <cuda.h>

namespace streamscope {

/// The few driver calls that describe a machine. The driver is loaded at run time, so that its absence is a
/// message and not a program that cannot start.
class DriverLibrary {
public:
    /// Null where no NVIDIA driver is installed.
    static const DriverLibrary* find();

    /// As CUDA counts: 13000 is 13.0.
    int version() const;
    /// These two need CUDA to have started, and throw GpuError.
    int deviceCount() const;
    DeviceInfo describe(DeviceId device) const;
    /// As NVML takes it. Empty if unknown.
    std::string busIdOf(DeviceId device) const;

private:
    DriverLibrary() = default;

    decltype(&cuDriverGetVersion) m_getVersion = nullptr;
    decltype(&cuDeviceGetCount) m_getCount = nullptr;
    decltype(&cuDeviceGet) m_getDevice = nullptr;
    decltype(&cuDeviceGetName) m_getName = nullptr;
    decltype(&cuDeviceGetAttribute) m_getAttribute = nullptr;
    decltype(&cuDeviceTotalMem_v2) m_getMemory = nullptr;
};

/// "13.0" for 13000.
std::string cudaVersionText(int version);

/// The machine's number for each of this process's GPUs, so that processes with different
/// CUDA_VISIBLE_DEVICES can share a trace. Empty unless that variable lists numbers.
std::vector<DeviceId> machineDeviceNumbers();

/// This process's CUDA_* variables that change scheduling. Nothing else of the environment is recorded.
std::vector<Setting> schedulingEnvironment();

} // namespace streamscope
