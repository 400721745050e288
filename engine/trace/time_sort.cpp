#include "trace/time_sort.h"

#include "base/stopping.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace streamscope {

void sortTimes(std::vector<Time>& times, const std::stop_token& stop)
{
    constexpr unsigned widestDigit = 12;
    if (std::ranges::is_sorted(times))
        return;
    if (times.size() < std::size_t{1} << widestDigit) {
        std::ranges::sort(times);
        return;
    }
    // A radix sort, from the lowest digit up, over only those bits in which the times differ.
    const auto [first, last] = std::ranges::minmax(times);
    const auto offsetOf = [origin = static_cast<std::uint64_t>(nanosecondsOf(first))](Time time) {
        return static_cast<std::uint64_t>(nanosecondsOf(time)) - origin;
    };
    const auto bits = static_cast<unsigned>(std::bit_width(offsetOf(last)));
    const unsigned passes = (bits + widestDigit - 1) / widestDigit;
    const unsigned digitBits = (bits + passes - 1) / passes;
    std::vector<Time> sorted(times.size());
    std::vector<std::size_t> places(std::size_t{1} << digitBits);
    for (unsigned shift = 0; shift < bits; shift += digitBits) {
        const auto digitOf = [&, mask = places.size() - 1](Time time) {
            return offsetOf(time) >> shift & mask;
        };
        throwIfStopped(stop);
        std::ranges::fill(places, 0);
        for (const Time time : times)
            ++places[digitOf(time)];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
        for (const Time time : times)
            sorted[places[digitOf(time)]++] = time;
        times.swap(sorted);
    }
}

} // namespace streamscope
