#pragma once

#include "trace/trace_info.h"

#include <map>

namespace streamscope {

/// Sets readings of one GPU's power against its kernels, to find what it draws while one runs. Its memory
/// is bounded.
class PowerLedger {
public:
    void addReading(Time time, Milliwatts power);
    void addKernel(Interval time);
    /// All zero unless the GPU was fairly busy for some tenths of a second.
    PowerDraw drawUnder(Milliwatts limit) const;

private:
    struct Window {
        double summedPower = 0;
        int readings = 0;
        Duration kernels{};
    };

    /// Of the windows in which the GPU was fairly busy.
    struct Sums {
        double power = 0;
        double busyShares = 0;
        int windows = 0;

        void add(const Window& window);
    };

    Window& windowAt(std::int64_t index);

    std::map<std::int64_t, Window> m_windows;
    Sums m_earlier; ///< Of those that have left m_windows.
    Milliwatts m_least{std::numeric_limits<std::uint32_t>::max()};
};

} // namespace streamscope
