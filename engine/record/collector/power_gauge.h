#pragma once

#include "record/collector/power_ledger.h"

#include <mutex>
#include <thread>

namespace streamscope {

/// Reads one GPU's power while it lives. Where NVML is missing or refuses, it knows nothing.
class PowerGauge {
public:
    /// `origin` is the trace's time 0.
    PowerGauge(std::string busId, Time origin);

    void addKernel(Interval time);
    PowerDraw draw() const;

private:
    void read(const std::string& busId, Time origin, const std::stop_token& stop);

    mutable std::mutex m_mutex;
    PowerLedger m_ledger;
    Milliwatts m_limit{};
    std::jthread m_reader;
};

} // namespace streamscope
