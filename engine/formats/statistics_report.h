#pragma once

#include "formats/json_writer.h"
#include "steps/span_table.h"
#include "steps/steps.h"

#include <string>
#include <vector>

// A trace's statistics as `streamscope stats` and the HTML report give them.
namespace streamscope {

/// Text in rows and columns. The first column names each row.
struct FigureTable {
    std::string title;
    std::vector<std::string> headings; ///< Empty for a list of names and values.
    std::vector<std::vector<std::string>> rows;
};

/// For a terminal, without its title. It must have a row.
std::string aligned(FigureTable table);

/// The headline figures, then each stream's, then the callbacks'. A table without rows is left out.
std::vector<FigureTable> statisticsTables(const Trace& trace);

/// "MEASURED on NVIDIA H100", "IMPORTED from 2 x NVIDIA A100" or "PREDICTED for NVIDIA H100".
std::string provenanceOf(const TraceInfo& info);

/// The key `swaps`.
void writeSwaps(JsonWriter& json, const TraceInfo& info);
/// The key `recorder_costs_ns`.
void writeRecorderCosts(JsonWriter& json, const TraceInfo& info);

/// The title, the provenance and what each swap did, as lines for a terminal.
std::string headingOf(const TraceInfo& info);

/// For people. It begins with the step time and the budget, and ends with the trace's caveats. The figures
/// between are for the whole trace, or else they are the table that is asked for. `unrecorded` is as in
/// Overview.
std::string statisticsText(const Trace& trace, const StepsPtr& steps = {}, std::optional<Grouping> table = {},
                           std::optional<Duration> unrecorded = {});

/// For programs. Times are whole nanoseconds, and shares run from 0 to 1.
std::string statisticsJson(const Trace& trace, const StepsPtr& steps = {}, std::optional<Grouping> table = {},
                           std::optional<Duration> unrecorded = {});

} // namespace streamscope
