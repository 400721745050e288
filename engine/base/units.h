#pragma once

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>

namespace streamscope {

using Duration = std::chrono::nanoseconds;

/// The clock of one trace. Its zero is the trace's own, so only differences carry over to another.
struct TraceClock {
    using duration = Duration;
    using rep = Duration::rep;
    using period = Duration::period;
};
using Time = std::chrono::time_point<TraceClock, Duration>;

constexpr Time timeAt(std::int64_t nanoseconds)
{
    return Time{Duration{nanoseconds}};
}

constexpr std::int64_t nanosecondsOf(Time time)
{
    return time.time_since_epoch().count();
}

/// The machine's monotonic clock, which every recorder and CUPTI are set to read.
inline Time monotonicNow()
{
    return Time{std::chrono::steady_clock::now().time_since_epoch()};
}

/// `part / whole`, or 0 when there is no whole.
constexpr double ratio(Duration part, Duration whole)
{
    return whole.count() == 0 ? 0.0 : static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

/// Half-open: [start, end).
struct Interval {
    Time start;
    Time end;

    constexpr Duration length() const { return end - start; }
    constexpr bool contains(Time time) const { return start <= time && time < end; }
    constexpr bool overlaps(Interval other) const { return start < other.end && other.start < end; }
    constexpr Interval hull(Interval other) const
    {
        return {std::min(start, other.start), std::max(end, other.end)};
    }
    friend constexpr bool operator==(Interval, Interval) = default;
};

/// A size, or a signed change in one.
class Bytes {
public:
    constexpr Bytes() = default;
    constexpr explicit Bytes(std::int64_t count) : m_count(count) {}

    constexpr std::int64_t count() const { return m_count; }
    /// For the C interfaces that take a size.
    constexpr std::size_t size() const { return static_cast<std::size_t>(m_count); }

    constexpr Bytes& operator+=(Bytes other)
    {
        m_count += other.m_count;
        return *this;
    }
    friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes{a.m_count + b.m_count}; }
    friend constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes{a.m_count - b.m_count}; }
    friend constexpr Bytes operator-(Bytes a) { return Bytes{-a.m_count}; }
    friend constexpr Bytes operator*(Bytes a, std::int64_t factor) { return Bytes{a.m_count * factor}; }
    friend constexpr auto operator<=>(Bytes, Bytes) = default;

private:
    std::int64_t m_count = 0;
};

constexpr Bytes bytesOf(std::size_t size)
{
    return Bytes{static_cast<std::int64_t>(size)};
}

inline constexpr Bytes kibibyte{std::int64_t{1} << 10};
inline constexpr Bytes mebibyte{std::int64_t{1} << 20};
inline constexpr Bytes gibibyte{std::int64_t{1} << 30};

} // namespace streamscope
