#include "record/collector/power_ledger.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Several readings long, since each lags behind the kernels and scatters by a fifth.
constexpr Duration windowLength = 100ms;
constexpr std::int64_t mostWindows = 4096;
/// In a window that is emptier, any error in the idle power would outweigh the kernels' own.
constexpr double leastBusyShare = 0.2;
constexpr int fewestBusyWindows = 3;
/// Of the limit. An H200 that is awake and idle draws 130 of its 700 W, and one that sleeps less.
constexpr double leastIdleShare = 0.18;
constexpr double mostIdleShare = 0.3;

} // namespace

void PowerLedger::Sums::add(const Window& window)
{
    if (const double share = ratio(window.kernels, windowLength);
        window.readings > 1 && share >= leastBusyShare) {
        power += window.summedPower / window.readings;
        busyShares += share;
        ++windows;
    }
}

PowerLedger::Window& PowerLedger::windowAt(std::int64_t index)
{
    if (std::ssize(m_windows) > mostWindows)
        m_earlier.add(m_windows.extract(m_windows.begin()).mapped());
    return m_windows[index];
}

void PowerLedger::addReading(Time time, Milliwatts power)
{
    Window& window = windowAt(time.time_since_epoch() / windowLength);
    window.summedPower += static_cast<double>(power);
    ++window.readings;
    m_least = std::min(m_least, power);
}

void PowerLedger::addKernel(Interval time)
{
    const std::int64_t last = time.end.time_since_epoch() / windowLength;
    const std::int64_t first = std::max(time.start.time_since_epoch() / windowLength, last - mostWindows);
    for (std::int64_t index = first; index <= last; ++index) {
        const Time start{windowLength * index};
        windowAt(index).kernels += std::min(time.end, start + windowLength) - std::max(time.start, start);
    }
}

PowerDraw PowerLedger::drawUnder(Milliwatts limit) const
{
    const auto most = static_cast<double>(limit);
    const double idle = std::clamp(static_cast<double>(m_least), leastIdleShare * most, mostIdleShare * most);
    Sums sums = m_earlier;
    for (const Window& window : m_windows | std::views::values)
        sums.add(window);
    if (sums.windows < fewestBusyWindows || limit == Milliwatts{})
        return {};
    const auto rounded = [](double power) { return static_cast<Milliwatts>(std::lround(power)); };
    return {.limit = limit,
            .idle = rounded(idle),
            .busy = rounded(idle + std::max(sums.power - idle * sums.windows, 0.0) / sums.busyShares)};
}

} // namespace streamscope
