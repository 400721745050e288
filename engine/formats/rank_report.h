#pragma once

#include "formats/json_writer.h"
#include "formats/statistics_report.h"
#include "steps/overview.h"

// Who waits for whom, in words and as JSON.
namespace streamscope {

/// Which rank is late, or that none is. Empty unless ranks have met.
std::string lateRankSentence(const Overview& overview);
/// That sentence, and what qualifies it: missing ranks, short files, moved clocks, ranks that the trace does
/// not name.
std::vector<std::string> rankRemarks(const Trace& trace, const Overview& overview);

/// Each rank's shares of the time. Past `mostRows`, the latest ranks and a typical one. No rows unless ranks
/// have met.
FigureTable rankTable(const Trace& trace, const Overview& overview, std::size_t mostRows = 16);

/// The keys `straggler` and `ranks`.
void writeRanks(JsonWriter& json, const Trace& trace, const Overview& overview);

} // namespace streamscope
