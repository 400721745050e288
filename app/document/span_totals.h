#pragma once

#include "document/run.h"
#include "steps/span_table.h"

namespace streamscope {

/// A row of one of the window's tables.
struct SpanTotal {
    static constexpr std::size_t binCount = 24;

    struct Bin {
        std::uint32_t count = 0;
        SpanId example = SpanId::None;
    };

    QString name;
    SpanKind kind = SpanKind::Kernel;
    std::size_t count = 0;
    Duration total{}; ///< On the GPU for its work, and otherwise on the host.
    Duration blocked{};
    Duration gpu{}; ///< These four are as in TableRow.
    Duration sampled{};
    Duration ownGpu{};
    QString launcher;
    Duration shortest = Duration::max();
    Duration longest{};
    SpanId longestSpan = SpanId::None; ///< None for a row without spans of its own.
    /// Durations from the shortest to the longest, in equal ratios.
    std::array<Bin, binCount> bins{};

    Duration mean() const { return total / std::max<std::int64_t>(static_cast<std::int64_t>(count), 1); }
    /// In nanoseconds, where bin `index` begins. binCount gives the end of the last.
    double binEdge(std::size_t index) const;
};

/// Each has its largest row first.
struct Totals {
    std::vector<SpanTotal> kernels; ///< The first four are those of tableOf().
    std::vector<SpanTotal> operators;
    std::vector<SpanTotal> ranges;
    std::vector<SpanTotal> lines;
    std::vector<SpanTotal> calls; ///< All other host time, by name and kind.
    Duration gpu{};               ///< Of all the work.
};

/// Of `spans`, or without them of all. `stepName` is as in TablePart. Throws Cancelled.
Totals totalsOf(const Run& run, std::optional<std::span<const SpanId>> spans = {},
                const std::stop_token& stop = {}, std::string_view stepName = {});

/// For each detail, whether it belongs to a row of that name.
std::vector<bool> detailsOfRow(const Run& run, const QString& name);

struct Match {
    SpanId span = SpanId::None;
    std::size_t rank = 0; ///< From 1, in order of start.
    std::size_t count = 0;
};

/// Of the spans whose detail is marked in `details`, the next after `from`, which starts at `time` (or the
/// one before it, backwards), going round at the end. `from` may be None.
Match nextMatch(const Trace& trace, const std::vector<bool>& details, Time time, SpanId from, bool backwards);

} // namespace streamscope
