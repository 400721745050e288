#include "timeline/viewport.h"

#include "document/span_facts.h"

#include <array>
#include <cmath>
#include <span>

namespace streamscope {
namespace {

constexpr double usualTickGap = 90;
/// So that a narrow picture still has two times on its axis.
constexpr double leastTickGap = 50;

/// The least of `mantissas` times a power of ten that is at least `value`.
double roundedUp(double value, std::span<const double> mantissas)
{
    const double power = std::pow(10.0, std::floor(std::log10(std::max(value, 1.0))));
    for (const double mantissa : mantissas) {
        if (mantissa * power >= value)
            return mantissa * power;
    }
    return 10 * power;
}

} // namespace

Viewport Viewport::of(Interval interval, Time origin)
{
    return {static_cast<double>((interval.start - origin).count()),
            static_cast<double>((interval.end - origin).count())};
}

Interval Viewport::on(Time origin) const
{
    return {origin + Duration{std::llround(start)}, origin + Duration{std::llround(end)}};
}

Viewport Viewport::zoomed(double factor, double anchor) const
{
    const double newLength = std::max(length() * factor, shortest);
    const double newStart = start + (length() - newLength) * anchor;
    return {newStart, newStart + newLength};
}

Viewport Viewport::within(Viewport bounds) const
{
    // Far from 0 a double cannot tell the ends of the shortest viewport apart.
    const double least = std::max(shortest, std::abs(end) * 1e-13);
    const double newLength = std::max(std::min(length(), bounds.length()), least);
    const double newStart = std::max(std::min(start, bounds.end - newLength), bounds.start);
    return {newStart, newStart + newLength};
}

Ruler rulerFor(Viewport viewport, double width)
{
    constexpr auto mantissas = std::to_array<double>({1, 2, 5});
    constexpr double mostStepsFromZero = 1e4;
    const double pixelsBetweenTicks = std::clamp(width / 6, leastTickGap, usualTickGap);
    const std::int64_t step =
        std::llround(roundedUp(viewport.length() * pixelsBetweenTicks / std::max(width, 1.0), mantissas));

    Ruler ruler;
    std::int64_t base = 0;
    if (viewport.end / static_cast<double>(step) > mostStepsFromZero) {
        const std::int64_t block = std::llround(roundedUp(viewport.length(), std::array{1.0}));
        base = static_cast<std::int64_t>(viewport.start) / block * block;
        ruler.base = exactTime(Duration{base}) + " +";
    }
    const Duration largest{std::llround(viewport.end) - base};
    const auto first = static_cast<std::int64_t>(std::ceil(viewport.start / static_cast<double>(step)));
    for (std::int64_t time = first * step; static_cast<double>(time) <= viewport.end; time += step)
        ruler.ticks.push_back(
            {static_cast<double>(time), time == base ? "0" : exactTime(Duration{time - base}, largest)});
    return ruler;
}

double steadyEnd(double length, double currentEnd)
{
    constexpr auto mantissas = std::to_array<double>({1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8});
    constexpr double headroom = 1.08;
    // A cure that makes a pass several times as quick should be seen to, on the axis of the slow one.
    constexpr double leastShare = 0.1;
    if (length <= currentEnd && length >= currentEnd * leastShare)
        return currentEnd;
    return roundedUp(std::max(length * headroom, Viewport::shortest), mantissas);
}

} // namespace streamscope
