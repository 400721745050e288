#include "record/cupti/driver_library.h"

#include "base/installation.h"
#include "base/quantities.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

namespace streamscope {
namespace {

void check(CUresult result, std::string_view call)
{
    if (result != CUDA_SUCCESS)
        throw GpuError(fmt::format("{} failed with driver error {}", call, static_cast<int>(result)));
}

} // namespace

const DriverLibrary* DriverLibrary::find()
{
    static const std::optional<DriverLibrary> driver = []() -> std::optional<DriverLibrary> {
        void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
        const auto bind = [&]<typename Function>(Function& function, const char* symbol) {
            function = reinterpret_cast<Function>(dlsym(handle, symbol));
            return function != nullptr;
        };
        DriverLibrary library;
        if (handle != nullptr && bind(library.m_getVersion, "cuDriverGetVersion") &&
            bind(library.m_getCount, "cuDeviceGetCount") && bind(library.m_getDevice, "cuDeviceGet") &&
            bind(library.m_getName, "cuDeviceGetName") &&
            bind(library.m_getAttribute, "cuDeviceGetAttribute") &&
            bind(library.m_getMemory, "cuDeviceTotalMem_v2"))
            return library;
        return std::nullopt;
    }();
    return driver ? &*driver : nullptr;
}

int DriverLibrary::version() const
{
    int version = 0;
    return m_getVersion(&version) == CUDA_SUCCESS ? version : 0;
}

int DriverLibrary::deviceCount() const
{
    int count = 0;
    check(m_getCount(&count), "cuDeviceGetCount");
    return count;
}

DeviceInfo DriverLibrary::describe(DeviceId device) const
{
    CUdevice handle = 0;
    check(m_getDevice(&handle, static_cast<int>(device)), "cuDeviceGet");
    std::array<char, 256> name{};
    check(m_getName(name.data(), name.size() - 1, handle), "cuDeviceGetName");
    std::size_t memory = 0;
    check(m_getMemory(&memory, handle), "cuDeviceTotalMem");
    const auto attribute = [&](CUdevice_attribute which) {
        int value = 0;
        check(m_getAttribute(&value, which, handle), "cuDeviceGetAttribute");
        return static_cast<std::uint32_t>(value);
    };
    return {.id = device,
            .name = name.data(),
            .computeMajor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            .computeMinor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            .smCount = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            .threadsPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
            .blocksPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
            .registersPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
            .sharedMemoryPerSm = Bytes{attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)},
            .sharedMemoryReservedPerBlock =
                Bytes{attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)},
            .copyEngines = attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
            .memory = bytesOf(memory)};
}

std::string DriverLibrary::busIdOf(DeviceId device) const
{
    CUdevice handle = 0;
    const auto attribute = [&](CUdevice_attribute which, int& value) {
        return m_getAttribute(&value, which, handle) == CUDA_SUCCESS;
    };
    int domain = 0;
    int bus = 0;
    int slot = 0;
    const bool isKnown = m_getDevice(&handle, static_cast<int>(device)) == CUDA_SUCCESS &&
                         attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, domain) &&
                         attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, bus) &&
                         attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, slot);
    return isKnown ? fmt::format("{:08x}:{:02x}:{:02x}.0", domain, bus, slot) : "";
}

std::string cudaVersionText(int version)
{
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::vector<DeviceId> machineDeviceNumbers()
{
    const std::string visible = environmentVariable("CUDA_VISIBLE_DEVICES").value_or("");
    std::vector<DeviceId> numbers;
    try {
        for (const std::string_view entry : split(visible, ','))
            numbers.push_back(static_cast<DeviceId>(parseInteger(entry, 0, 1023)));
    } catch (const InputError&) {
        numbers.clear();
    }
    return numbers;
}

std::vector<Setting> schedulingEnvironment()
{
    std::vector<Setting> settings;
    for (const char* name : {"CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
                             "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "CUDA_MODULE_DATA_LOADING",
                             "CUDA_SCALE_LAUNCH_QUEUES", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"}) {
        if (const auto value = environmentVariable(name))
            settings.push_back({name, *value});
    }
    return settings;
}

} // namespace streamscope
