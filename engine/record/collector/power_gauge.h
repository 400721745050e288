#pragma once

#include "record/collector/power_ledger.h"

#include <future>
#include <memory>

namespace streamscope {

/// Reads one GPU's power while kernels come. Where NVML is missing, refuses or hangs, it knows nothing.
class PowerGauge {
public:
    /// `origin` is the trace's time 0.
    PowerGauge(std::string busId, Time origin);
    ~PowerGauge();
    PowerGauge(const PowerGauge&) = delete;
    PowerGauge& operator=(const PowerGauge&) = delete;

    void addKernel(Interval time);
    PowerDraw draw() const;

private:
    struct Readings;

    /// Shared with the reading thread, which is not joined: the collector also drains the program's output.
    std::shared_ptr<Readings> m_readings;
    std::future<void> m_ended;
};

} // namespace streamscope
