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

/// By name, the largest total first. Of `spans`, or without them of all. Throws Cancelled.
std::vector<SpanTotal> totalsOf(const Run& run, std::optional<std::span<const SpanId>> spans = {},
                                const std::stop_token& stop = {});

struct Match {
    SpanId span = SpanId::None;
    std::size_t rank = 0; ///< From 1, in order of start.
    std::size_t count = 0;
};

/// Of the spans whose detail is marked in `details`, the next after `from`, which starts at `time` (or the
/// one before it, backwards), going round at the end. `from` may be None.
Match nextMatch(const Trace& trace, const std::vector<bool>& details, Time time, SpanId from, bool backwards);

} // namespace streamscope
