// The NVML of describing_driver.cpp's GPU, which draws 500 of 700 W. FAKE_NVML_FAULT is "refuses" or "hangs".
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr int success = 0;
constexpr int notSupported = 3;

bool hasFault(std::string_view name)
{
    const char* fault = std::getenv("FAKE_NVML_FAULT");
    return fault != nullptr && name == fault;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2()
{
    return success;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* busId, void** /*device*/)
{
    return std::string_view{busId} == "00000001:01:01.0" ? success : notSupported;
}

int nvmlDeviceGetEnforcedPowerLimit(void* /*device*/, unsigned* limit)
{
    *limit = 700'000;
    return success;
}

/// The offsets are nvmlFieldValue_t's.
int nvmlDeviceGetFieldValues(void* /*device*/, int /*count*/, char* field)
{
    while (hasFault("hangs"))
        pause();
    const int result = hasFault("refuses") ? notSupported : success;
    constexpr unsigned milliwatts = 500'000;
    std::memcpy(field + 28, &result, sizeof result);
    std::memcpy(field + 32, &milliwatts, sizeof milliwatts);
    return success;
}
}
// NOLINTEND(readability-identifier-naming)
