#include "record/collector/power_gauge.h"

#include "protocol/nvml.h"

namespace streamscope {
namespace {

/// A reading takes about 0.1 ms. The energy counter would scatter less, but takes 3 to 30 ms, and NVML holds
/// a lock that the program's allocations need.
constexpr std::chrono::milliseconds readingPeriod{31};

/// nvmlFieldValue_t, for NVML_FI_DEV_POWER_INSTANT.
struct InstantPower {
    unsigned field = 186;
    unsigned scope = 0;
    long long timestamp = 0;
    long long latency = 0;
    int type = 0;
    int result = nvml::missing;
    alignas(8) Milliwatts value{};
};
static_assert(sizeof(InstantPower) == 40);

} // namespace

PowerGauge::PowerGauge(std::string busId, Time origin)
    : m_reader([this, busId = std::move(busId), origin](const std::stop_token& stop) {
          read(busId, origin, stop);
      })
{
}

void PowerGauge::read(const std::string& busId, Time origin, const std::stop_token& stop)
{
    void* device = nullptr;
    Milliwatts limit{};
    if (nvml::call("nvmlDeviceGetHandleByPciBusId_v2", busId.c_str(), &device) != nvml::success ||
        nvml::call("nvmlDeviceGetEnforcedPowerLimit", device, &limit) != nvml::success)
        return;
    for (; !stop.stop_requested(); std::this_thread::sleep_for(readingPeriod)) {
        InstantPower power;
        if (nvml::call("nvmlDeviceGetFieldValues", device, 1, &power) != nvml::success ||
            power.result != nvml::success)
            return;
        const std::scoped_lock lock{m_mutex};
        m_limit = limit;
        m_ledger.addReading(monotonicNow() - origin.time_since_epoch(), power.value);
    }
}

void PowerGauge::addKernel(Interval time)
{
    const std::scoped_lock lock{m_mutex};
    m_ledger.addKernel(time);
}

PowerDraw PowerGauge::draw() const
{
    const std::scoped_lock lock{m_mutex};
    return m_ledger.drawUnder(m_limit);
}

} // namespace streamscope
