#pragma once

#include "trace/trace.h"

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

/// The headline figures, then each stream's, then the callbacks'. A table without rows is left out.
std::vector<FigureTable> statisticsTables(const Trace& trace);

/// "MEASURED on NVIDIA H100", "IMPORTED from 2 x NVIDIA A100" or "PREDICTED for NVIDIA H100".
std::string provenanceOf(const TraceInfo& info);

/// For people. It ends with the trace's caveats.
std::string statisticsText(const Trace& trace);

/// For programs. Times are whole nanoseconds, and shares run from 0 to 1.
std::string statisticsJson(const Trace& trace);

} // namespace streamscope
