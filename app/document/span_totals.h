#pragma once

#include "document/run.h"

namespace streamscope {

/// The spans of one name and kind.
struct SpanTotal {
    static constexpr std::size_t binCount = 24;

    struct Bin {
        std::uint32_t count = 0;
        SpanId example = SpanId::None;
    };

    QString name;
    SpanKind kind = SpanKind::Kernel;
    std::size_t count = 0;
    Duration total{};
    Duration blocked{};
    Duration shortest = Duration::max();
    Duration longest{};
    SpanId longestSpan = SpanId::None;
    /// Durations from the shortest to the longest, in equal ratios.
    std::array<Bin, binCount> bins{};

    Duration mean() const { return total / static_cast<std::int64_t>(count); }
    /// In nanoseconds, where bin `index` begins. binCount gives the end of the last.
    double binEdge(std::size_t index) const;
};

/// By name, the largest total first. `spans` chooses some; none means all.
std::vector<SpanTotal> totalsOf(const Run& run, std::optional<std::span<const SpanId>> spans = {});

/// The match that starts next after `from` (or before it, backwards), going round at the end.
struct Match {
    SpanId span = SpanId::None;
    std::size_t rank = 0; ///< From 1, in order of start.
    std::size_t count = 0;
};
Match nextMatch(const Trace& trace, const std::vector<bool>& details, Time time, SpanId from, bool backwards);

} // namespace streamscope
