#include "cuda/probe.h"

#include "base/installation.h"
#include "base/quantities.h"
#include "cuda/kernel_table.h"
#include "cuda/kernels.h"
#include "protocol/helper_programs.h"
#include "record/cupti/cupti_recorder.h"
#include "record/cupti/driver_library.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// Without a GPU it can only be loaded, not started.
Check checkCupti(bool haveDriver)
{
    try {
        const CuptiLibrary library = haveDriver ? CuptiRecorder::start({}).library() : CuptiLibrary::load();
        const std::string version = library.version ? fmt::format("API version {}", *library.version)
                                                    : "it tells its version only where there is a driver";
        return {"cupti", true, fmt::format("{} ({}).", library.path.string(), version)};
    } catch (const CuptiError& error) {
        return {"cupti", false, error.what(),
                "Install the CUDA Toolkit's CUPTI, or set STREAMSCOPE_CUPTI to a libcupti.so. Until then the "
                "lab is timed by CUDA events, and other programs cannot be recorded."};
    }
}

Check checkRecorder()
{
    for (const std::filesystem::path& part : {helperPath(collectorProgram), recorderPath()}) {
        if (std::error_code ignored; !std::filesystem::exists(part, ignored))
            return {"record", false, fmt::format("{} is missing.", part.string()),
                    "Unpack the whole bundle, or install again."};
    }
    return {"record", true, fmt::format("{}.", recorderPath().string())};
}

Check tryKernel(Check gpus)
{
    try {
        launchHelper(writePatternKernel, {}, nullptr);
        check(cudaDeviceSynchronize(), "A trial kernel");
        return gpus;
    } catch (const GpuError& error) {
        return {"gpu", false, error.what(),
                "Check with nvidia-smi that the GPU is free and not in exclusive mode."};
    }
}

} // namespace

Check checkDriver()
{
    const DriverLibrary* driver = DriverLibrary::find();
    if (driver == nullptr || driver->version() == 0) {
        return {"driver", false, "No NVIDIA driver is installed (libcuda.so.1 was not found).",
                "Install one, start the container with --gpus all, or use another machine's GPU with "
                "--launcher."};
    }
    const std::string finding =
        fmt::format("The driver supports CUDA {}.", cudaVersionText(driver->version()));
    if (driver->version() / 1000 < CUDART_VERSION / 1000) {
        return {"driver", false, fmt::format("{} This build needs CUDA {}.", finding, CUDART_VERSION / 1000),
                "Update the driver, or build Streamscope with an older CUDA Toolkit."};
    }
    return {"driver", true, finding};
}

Check checkGpus()
{
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorNoDevice || (error == cudaSuccess && count == 0)) {
        const auto visible = environmentVariable("CUDA_VISIBLE_DEVICES");
        return {
            "gpu", false, "The driver sees no GPU.",
            visible
                ? fmt::format("CUDA_VISIBLE_DEVICES is '{}'; check that against nvidia-smi.", *visible)
                : "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use another machine's GPU with --launcher."};
    }
    if (error != cudaSuccess) {
        return {"gpu", false, fmt::format("CUDA cannot start: {}.", cudaGetErrorString(error)),
                "Check that nvidia-smi works. After a driver update, restart the machine."};
    }
    std::vector<std::string> names;
    for (int index = 0; index < count; ++index) {
        const DeviceInfo device = DriverLibrary::find()->describe(static_cast<DeviceId>(index));
        names.push_back(fmt::format("{}: {}, {} SMs, {}", index, device.name, device.smCount,
                                    formatBytes(device.memory)));
    }
    return {"gpu", true, fmt::format("{}.", fmt::join(names, "; "))};
}

Diagnosis probeMachine()
{
    Diagnosis diagnosis{.toolkitVersion = cudaVersionText(CUDART_VERSION)};
    diagnosis.checks.push_back(
        {"worker", true,
         fmt::format("Streamscope {}, built with CUDA {}.", productVersion(), diagnosis.toolkitVersion)});
    const Check driver = checkDriver();
    diagnosis.checks.push_back(driver);
    const Check cupti = checkCupti(driver.ok);
    if (driver.ok) {
        const DriverLibrary& library = *DriverLibrary::find();
        diagnosis.driverVersion = cudaVersionText(library.version());
        const Check gpus = checkGpus();
        for (int index = 0; gpus.ok && index < library.deviceCount(); ++index)
            diagnosis.devices.push_back(library.describe(static_cast<DeviceId>(index)));
        diagnosis.checks.push_back(gpus.ok ? tryKernel(gpus) : gpus);
    }
    diagnosis.checks.push_back(cupti);
    diagnosis.checks.push_back(checkRecorder());
    return diagnosis;
}

} // namespace streamscope
