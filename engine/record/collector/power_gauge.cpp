#include "record/collector/power_gauge.h"

#include "protocol/nvml.h"

#include <thread>
#include <utility>

namespace streamscope {
namespace {

/// A reading takes about 0.1 ms. The energy counter would scatter less, but takes 3 to 30 ms, and NVML holds
/// a lock that the program's allocations need.
constexpr std::chrono::milliseconds readingPeriod{31};

/// Without any for so long, as after --duration, it leaves the GPU alone.
constexpr std::chrono::seconds patienceForKernels{5};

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

struct PowerGauge::Readings {
    std::mutex mutex;
    PowerLedger ledger;
    Milliwatts limit{};
    std::uint64_t kernels = 0;
    std::atomic<bool> isOver = false;

    void read(const std::string& busId, Time origin)
    {
        void* device = nullptr;
        Milliwatts enforced{};
        if (nvml::call("nvmlDeviceGetHandleByPciBusId_v2", busId.c_str(), &device) != nvml::success ||
            nvml::call("nvmlDeviceGetEnforcedPowerLimit", device, &enforced) != nvml::success)
            return;
        Time lastKernel = monotonicNow();
        for (; !isOver; std::this_thread::sleep_for(readingPeriod)) {
            std::unique_lock lock{mutex};
            limit = enforced;
            if (std::exchange(kernels, 0) > 0)
                lastKernel = monotonicNow();
            lock.unlock();
            if (monotonicNow() - lastKernel > patienceForKernels)
                continue;
            InstantPower power;
            if (nvml::call("nvmlDeviceGetFieldValues", device, 1, &power) != nvml::success ||
                power.result != nvml::success)
                return;
            lock.lock();
            ledger.addReading(monotonicNow() - origin.time_since_epoch(), power.value);
        }
    }
};

PowerGauge::PowerGauge(std::string busId, Time origin) : m_readings(std::make_shared<Readings>())
{
    std::packaged_task reading{
        [readings = m_readings, busId = std::move(busId), origin] { readings->read(busId, origin); }};
    m_ended = reading.get_future();
    std::thread{std::move(reading)}.detach();
}

PowerGauge::~PowerGauge()
{
    m_readings->isOver = true;
    m_ended.wait_for(4 * readingPeriod);
}

void PowerGauge::addKernel(Interval time)
{
    const std::scoped_lock lock{m_readings->mutex};
    m_readings->ledger.addKernel(time);
    ++m_readings->kernels;
}

PowerDraw PowerGauge::draw() const
{
    const std::scoped_lock lock{m_readings->mutex};
    return m_readings->ledger.drawUnder(m_readings->limit);
}

} // namespace streamscope
