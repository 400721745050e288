#pragma once

#include "trace/trace.h"

#include <optional>
#include <stop_token>

// Where the GPU's time goes: by what ran, or by what launched it.
namespace streamscope {

enum class Grouping : std::uint8_t {
    Kernel, ///< With copies and memsets.
    Operator,
    Range, ///< Those that are neither operators nor a profiler's Python frames.
    Line,  ///< The sites of calls and samples.
};
constexpr auto namesOf(Grouping)
{
    return nameList("kernel", "operator", "range", "line");
}

/// Times are summed over threads, streams and processes. A range inside another of its row adds to the count
/// alone.
struct TableRow {
    std::string name;
    DetailId example = DetailId::None; ///< None for an operator that only its kernels' arguments name.
    std::size_t count = 0;
    Duration host{};
    Duration gpu{};       ///< That it ran, or that was launched inside it, wherever and whenever that ran.
    Duration ownGpu{};    ///< Without what was launched in the rows inside it.
    std::string launcher; ///< Kernels: the operator that launched the most of `gpu`. May be empty.
    Duration gpuOfLauncher{};
    Duration blocked{}; ///< Lines: the part of `host` in calls that waited for the GPU.
    Duration sampled{}; ///< Lines: the part of `host` between calls. `count` is of the calls alone.
};

struct SpanTable {
    std::vector<TableRow> rows; ///< The largest first: by GPU time, or for lines by the greater of the two.
    std::vector<std::uint32_t> rowOfDetail; ///< noIndex for what is in no row.
    Duration gpu{};                         ///< Of all the work that the table covers.
    Duration gpuOutside{};                  ///< Launched in no row. With each row's `ownGpu`, it makes `gpu`.
    bool showsPauses = false;               ///< Lines: the trace says where the host was between its calls.
};

/// What a table covers.
struct TablePart {
    /// Without them, all. A range that is not among them counts too if it launched work that is, with the
    /// time that it shares with them.
    std::optional<std::span<const SpanId>> spans;
    std::string_view stepName; ///< Steps::rangeName. "step 1" and "step 2" are then one row, "step #".
    /// Lines: a profiler's Python frames stand in for samples, each with the time in which it was innermost.
    bool takesPausesFromFrames = true;
};

/// Linear in the trace, but for sorting. Throws Cancelled.
SpanTable tableOf(const Trace& trace, Grouping grouping, const TablePart& part = {},
                  const std::stop_token& stop = {});

/// The name of a detail's row. A kernel's is its spanLabel() and its template arguments, without their
/// namespaces: they tell an addition from a product. A step's has a # for its number.
std::string rowName(const Catalog& catalog, DetailId detail, std::string_view stepName = {});

/// For a table without rows: why, and how to record what it lacks.
std::string_view whyEmpty(Grouping grouping);

} // namespace streamscope
